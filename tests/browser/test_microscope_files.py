from playwright.sync_api import expect

from tests import microscope_files as files


def test_a_folder_gives_each_scene_of_its_files_and_of_its_zarr_folders(tab, tmp_path):
    page, folder = tab.page, tmp_path / "day1"
    files.write_ome_zarr(folder / "wells.ome.zarr", version=2)
    files.write_lif(folder / "stack.lif")

    tab.create()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").click()
    chooser.value.set_files(folder)
    tab.until("store.images.value.length === 4")
    page.get_by_role("link", name="wells_scene1.ome.zarr").click()
    page.get_by_role("tab", name="Layers").click()
    for fact in ("B2", "2 µm", "30 s"):
        expect(page.get_by_text(fact, exact=True)).to_be_visible()
