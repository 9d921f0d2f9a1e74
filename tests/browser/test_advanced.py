import shapely
from playwright.sync_api import expect

from edgewise import geometry
from edgewise.annotations import Annotation


def test_od_moe_is_chosen_trained_and_explained(editor, scene):
    page = editor.page
    page.get_by_role("tab", name="Model").click()
    page.get_by_text("Advanced", exact=True).click()
    expect(page.get_by_label("Experts")).to_be_disabled()
    page.get_by_label("Learner").select_option("OD-MoE")
    page.get_by_label("Experts").select_option("Linear")
    page.get_by_label("Snapping").select_option("Algorithm 2")
    page.get_by_label("Kernel width θ").fill("0.5")
    page.get_by_label("Kernel width θ").press("Enter")
    editor.until("store.project.value.settings.theta === 0.5")

    outlines = [Annotation(shape, origin="as_drawn") for shape in geometry.vectorize(scene.labels).values()]
    editor.add([*outlines, Annotation(shapely.box(0, 0, 256, 256), "complete", "as_drawn")])
    page.get_by_role("button", name="Resume learning").click()
    expect(page.get_by_role("list", name="Feature importance")).to_contain_text("wavelength 12 px")
    saved = editor.read("store.status.value.model.description.settings")
    chosen = {"method": "od-moe", "expert": "linear", "selection": "extended", "theta": 0.5}
    assert chosen.items() <= saved.items()

    page.get_by_role("button", name="View components").click()
    expect(page.get_by_role("img", name="Labels, wavelength 12 px")).to_be_visible()
    page.get_by_role("button", name="Difference of Gaussians").click()
    expect(page.get_by_role("img", name="Image, detail up to σ = 2 px")).to_be_visible()
    editor.press("Escape")

    editor.pause_learning()
    page.get_by_role("button", name="Restore defaults").click()
    editor.until("store.project.value.settings.method === 'auto'")
    expect(page.get_by_label("Kernel width θ")).to_have_value("")
    assert editor.api("GET", f"/projects/{editor.project_id}")["settings"]["theta"] is None


def test_a_refused_value_does_not_stay_on_show_and_advanced_stays_open(editor, expected_errors):
    expected_errors.append("422")
    page = editor.page
    page.get_by_role("tab", name="Model").click()
    page.get_by_text("Advanced", exact=True).click()
    for refused in "-1", "1.5", "many":
        page.get_by_label("Seed").fill(refused)
        editor.press("Enter")
        expect(page.get_by_label("Seed")).to_have_value("0")
    expect(page.get_by_text("Seed was not changed").first).to_be_visible()
    page.route("**/api/projects/*", lambda route: route.fulfill(status=422, json={"message": "No."}), times=1)
    page.get_by_label("Learner").select_option("OD-MoE")
    expect(page.get_by_label("Learner")).to_have_value("Automatic")
    for name in "Layers", "Model":
        page.get_by_role("tab", name=name).click()
    expect(page.get_by_label("Seed")).to_be_visible()


def test_changing_the_learner_resets_what_only_the_last_one_read(editor):
    page = editor.page
    page.get_by_role("tab", name="Model").click()
    page.get_by_text("Advanced", exact=True).click()
    features = page.get_by_role("combobox", name="Features")
    expect(features.locator("option")).to_have_text(["Automatic"])
    page.get_by_label("Learner").select_option("OD-MoE")
    features.select_option("Difference of Gaussians")
    page.get_by_label("Experts").select_option("Linear")
    editor.until("store.project.value.settings.expert === 'linear'")
    page.get_by_label("Learner").select_option("Random forest")
    editor.until("store.project.value.settings.method === 'forest'")
    expect(features).to_have_value("Automatic")
    expect(page.get_by_label("Experts")).to_have_value("Trees")
