import gc
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.annotations.reading import import_annotations, read_annotations
from edgewise.formats.images.reading import read_image
from edgewise.formats.result_files import write_annotations

FILES = Path(__file__).parents[3] / "files"
EXPECTED = json.loads((FILES / "expected.json").read_bytes())["annotations"]
READABLE = [name for name, case in EXPECTED.items() if "refuse" not in case]
SCENE = read_image(FILES / "images/scene.png")
# Where our sentence differs from the cause in expected.json by more than its articles.
WORDING = {
    "labelme_wrong_size.json": "made for 256 x 192 pixels, but scene.png is 128 x 96",
    "mask_transposed.png": "mask is 96 x 128, but the image is 128 x 96",
    "scene_seg.npy": "pickled Python data",
}
mutating = settings(max_examples=300, suppress_health_check=list(HealthCheck))


def sample(name):
    return FILES / "annotations" / name


def feature(kind, coordinates, class_name=None, **geometry):
    properties = {"classification": {"name": class_name}} if class_name else None
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates, **geometry},
        "properties": properties,
    }


@pytest.fixture
def path(tmp_path):
    return tmp_path / "upload"


@pytest.mark.parametrize("name", READABLE)
def test_sample_file_has_its_known_objects(name):
    case, found = EXPECTED[name], []
    for image_name in np.atleast_1d(case["image"]).tolist():
        imported = import_annotations(sample(name), read_image(FILES / "images" / image_name))
        found += [(each, image_name) for each in imported.annotations if each.kind == "object"]
        lines = sum(each.kind == "boundary" for each in imported.annotations)
        assert lines + len(imported.notes) == case.get("skipped", 0)
    assert len(found) == case["count"]
    centroids = shapely.get_coordinates(shapely.centroid([each.geometry for each, _ in found]))
    for expected in case["objects"]:
        distances = np.hypot(*(centroids - expected["centroid"]).T)
        annotation, image_name = found[distances.argmin()]
        assert distances.min() < 0.02
        assert annotation.geometry.is_valid
        assert annotation.geometry.area == pytest.approx(expected["area"], rel=0.002)
        assert annotation.class_name == expected.get("label")
        assert annotation.name == str(
            expected.get("name") or expected.get("value")
        ) or not expected.keys() & {"name", "value"}
        assert image_name == expected.get("image", image_name)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in READABLE])
def test_bad_sample_file_is_refused_with_its_cause(name):
    with pytest.raises(InputError, match=f"^{name}: .*{WORDING.get(name, EXPECTED[name]['refuse'])}"):
        read_annotations(sample(name), SCENE)
    assert gc.isenabled()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["qupath.geojson", "coco_rle.json", "labelme_shapes.json"])
def test_json_reads_as_windows_editors_save_it(path, name, encoding):
    text = json.dumps(json.loads(sample(name).read_bytes()), indent="\t", ensure_ascii=False, sort_keys=True)
    path.write_text(f"\n{text}\n\n", encoding, newline="\r\n")
    assert read_annotations(path, SCENE) == read_annotations(sample(name), SCENE)


def test_masks_are_finished_and_complete_and_vectors_rough_unless_the_user_says():
    def states(name, **options):
        return {(each.kind, each.origin) for each in read_annotations(sample(name), SCENE, **options)}

    assert states("mask8.png") == {("object", "imported"), ("complete", "imported")}
    assert states("mask8.png", finished=False) == states("RoiSet.zip") == {("object", "traced")}
    assert states("RoiSet.zip", finished=True) == {("object", "imported")}


def test_class_names_mark_strokes_and_regions(path):
    ring, line = [[[1, 1], [9, 1], [9, 9]]], [[1, 1, 0], [9, 9, 0]]
    drawn = [feature("Polygon", ring, name) for name in ("Complete", "Excluded", "Background", "cell")]
    path.write_text(
        json.dumps([*drawn, feature("LineString", line, "Background"), feature("LineString", line)])
    )
    kinds = [each.kind for each in read_annotations(path, SCENE)]
    assert kinds == ["complete", "excluded", "background", "object", "background", "boundary"]


def test_class_name_is_the_same_however_it_was_typed(path):
    path.write_text(json.dumps(feature("Polygon", [[[1, 1], [9, 1], [9, 9]]], " Du\u0308nn ")))
    assert read_annotations(path, SCENE)[0].class_name == "Dünn"


def test_comment_before_json_is_named(path):
    path.write_bytes(b"// exported today\n" + sample("qupath.geojson").read_bytes())
    with pytest.raises(InputError, match="remove the comment"):
        read_annotations(path, SCENE)


def test_stroke_that_had_to_be_repaired_is_kept_as_the_tracing():
    [bowtie] = read_annotations(sample("bowtie.geojson"), SCENE)
    assert not bowtie.tracing.is_simple
    assert all(each.tracing is None for each in read_annotations(sample("qupath.geojson"), SCENE))


def test_what_is_left_out_is_logged(path, caplog):
    rings = [[[1, 1], [9, 1], [9, 9]], [[500, 1], [509, 1], [509, 9]], [[1, 1], [2, 2]]]
    path.write_text(json.dumps([feature("Polygon", [ring]) for ring in rings]))
    assert len(read_annotations(path, SCENE)) == 1
    assert "1 shape outside the image" in caplog.text
    assert "1 empty shape" in caplog.text


def test_qupath_planes_count_through_z_then_time(path):
    ring, stack = [[[1, 1], [9, 1], [9, 9]]], read_image(FILES / "images/tczyx.ome.tif")
    path.write_text(json.dumps([feature("Polygon", ring), feature("Polygon", ring, plane={"z": 2, "t": 1})]))
    assert [each.plane for each in read_annotations(path, stack)] == [0, 5]
    with pytest.raises(InputError, match="has 3 planes"):
        read_annotations(path, read_image(FILES / "images/imagej_z3.tif"))


def test_zip_made_by_the_finder_is_read(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.mkdir("rois")
        archive.write(sample("oval.roi"), "rois/oval.roi")
        archive.writestr("__MACOSX/rois/._oval.roi", b"resource fork")
    assert [each.name for each in read_annotations(path, SCENE)] == ["oval"]


def test_small_oval_has_the_pixels_that_imagej_measures(path):
    path.write_bytes(ImagejRoi(roitype=ROI_TYPE.OVAL, left=-3, top=1, right=3, bottom=7).tobytes())
    assert read_annotations(path, SCENE)[0].geometry.area == 16


def test_rounded_and_spline_rois_are_curved(path):
    path.write_bytes(
        ImagejRoi(roitype=ROI_TYPE.RECT, right=40, bottom=30, rounded_rect_arc_size=20).tobytes()
    )
    assert read_annotations(path, SCENE)[0].geometry.area == pytest.approx(
        1200 - 400 + 100 * np.pi, rel=0.001
    )
    angles = np.arange(6) * np.pi / 3
    roi = ImagejRoi.frompoints(40 + 20 * np.column_stack([np.cos(angles), np.sin(angles)]))
    roi.options |= ROI_OPTIONS.SPLINE_FIT
    path.write_bytes(roi.tobytes())
    assert read_annotations(path, SCENE)[0].geometry.area == pytest.approx(400 * np.pi, rel=0.01)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_rois_on_a_turned_tiff_refer_to_its_stored_pixels(tmp_path, orientation):
    stored = np.zeros((50, 70), np.uint8)
    stored[12:32, 10:40] = 1
    tifffile.imwrite(tmp_path / "turned.tif", stored, extratags=[(274, "H", 1, orientation)])
    image = read_image(tmp_path / "turned.tif")
    [rectangle] = read_annotations(sample("rectangle.roi"), image)
    assert rectangle.geometry.equals(read_annotations(tmp_path / "turned.tif", image)[0].geometry)
    write_annotations(tmp_path / "back.roi", [rectangle], image)
    assert read_annotations(tmp_path / "back.roi", SCENE)[0].geometry.bounds == (10, 12, 40, 32)


@pytest.mark.parametrize(
    ("limit", "name", "cause"),
    [
        ("MAX_OBJECTS", "qupath.geojson", "shapes"),
        ("MAX_OBJECTS", "mask8.png", "shapes"),
        ("MAX_VERTICES", "coco_polygons.json", "vertices"),
        ("MAX_VERTICES", "RoiSet.zip", "vertices"),
        ("MAX_OUTLINE_LENGTH", "mask8.png", "pixels of outline"),
        ("MAX_OUTLINE_LENGTH", "oval.roi", "pixels of outline"),
        ("MAX_ANNOTATION_BYTES", "oval.roi", "bytes in the file"),
        ("MAX_UNPACKED_BYTES", "mask32.tif", "bytes to unpack"),
    ],
)
def test_limits_are_refused_by_name(monkeypatch, limit, name, cause):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"too many {cause}.*the limit is 3"):
        read_annotations(sample(name), SCENE)


def test_archive_that_unpacks_too_far_is_refused_unread(path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ANNOTATION_BYTES", 10_000)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.roi", bytes(1_000_000))
    with pytest.raises(InputError, match="too many unpacked bytes"):
        read_annotations(path, SCENE)


def assert_read_or_refused(path):
    try:
        annotations = read_annotations(path, SCENE)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(each.geometry.is_valid for each in annotations)


@mutating
@given(st.sampled_from(READABLE), st.randoms(use_true_random=False))
def test_damaged_bytes_are_read_or_refused(path, name, random):
    data = bytearray(sample(name).read_bytes())
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data))
        data[at : at + random.choice([1, 1, 1, 9])] = random.randbytes(1)
    path.write_bytes(data)
    assert_read_or_refused(path)


@mutating
@given(
    st.sampled_from([name for name in READABLE if name.endswith("json")]),
    st.sampled_from([None, True, -1, 0, 1e300, 10**30, float("nan"), "", "x", "\ud800", [], [[]], [1], {}]),
    st.randoms(use_true_random=False),
)
def test_wrong_json_values_are_read_or_refused(path, name, value, random):
    node = document = json.loads(sample(name).read_bytes())
    while True:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], list | dict)) or random.random() < 0.15:
            break
        node = node[key]
    node[key] = value
    path.write_text(json.dumps(document))
    assert_read_or_refused(path)


def of_qupath(geometry, kind, class_name=None, **properties):
    classification = {"classification": {"name": class_name}} if class_name else {}
    properties |= {"objectType": kind, **classification}
    return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": properties}


CELLS = [shapely.box(x, 10, x + 8, 18) for x in (10, 30, 50)]
AROUND = shapely.box(2, 2, 70, 30)
DETECTED = [of_qupath(cell, "cell") for cell in CELLS]


@pytest.mark.parametrize(
    "features",
    [
        [of_qupath(AROUND, "annotation", "Tumor"), *DETECTED],
        [of_qupath(AROUND, "annotation", childObjects=DETECTED)],
        [of_qupath(shapely.box(0, 40, 90, 90), "annotation"), *DETECTED],
        [of_qupath(shapely.box(0, 40, 9, 49), "annotation", "Region*"), *DETECTED],
        [of_qupath(AROUND, "tile"), *DETECTED],
        [of_qupath(AROUND, "annotation"), *(of_qupath(cell, "annotation") for cell in CELLS)],
    ],
)
def test_qupaths_regions_are_no_objects(path, features):
    path.write_text(json.dumps(features))
    imported = import_annotations(path, SCENE)
    assert [each.geometry for each in imported.annotations] == CELLS
    assert imported.notes[0].startswith("Left out 1 region")


def test_a_composite_roi_may_have_curves(path):
    arch = [0, 10, 40, 2, 25, 10, 40, 40, 4]  # two thirds of its box, which is 30 by 15
    bulge = [0, 60, 40, 3, 60, 10, 90, 10, 90, 40, 4]  # three fifths of its handles' box
    steps = np.array(arch + bulge, np.float32)
    path.write_bytes(
        ImagejRoi(
            roitype=ROI_TYPE.RECT, right=90, bottom=40, multi_coordinates=steps, shape_roi_size=len(steps)
        ).tobytes()
    )
    (shape,) = read_annotations(path, SCENE)
    assert shape.geometry.area == pytest.approx(300 + 540, rel=0.02)


def test_a_turned_box_of_x_anylabeling_is_an_object(path):
    corners = [[30, 10], [50, 30], [40, 40], [20, 20]]
    path.write_text(json.dumps({"shapes": [{"points": corners, "shape_type": "rotation", "direction": 0.8}]}))
    assert [each.geometry.area for each in read_annotations(path, SCENE)] == [400]
