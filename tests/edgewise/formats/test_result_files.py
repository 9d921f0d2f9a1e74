import base64
import io
import json
import zipfile
from dataclasses import replace
from functools import reduce

import numpy as np
import PIL.Image
import pytest
import roifile
import shapely
import tifffile
from pycocotools.coco import COCO
from scipy import ndimage
from shapely import LineString, Point, Polygon, box

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations import coco
from edgewise.formats.annotations.masks import read_labels, write_labels
from edgewise.formats.annotations.reading import read_annotations
from edgewise.formats.result_files import write_annotations
from edgewise.geometry import rasterize
from edgewise.image import Image, as_image

IMAGE = as_image(np.zeros((60, 90), np.uint8))
OBJECTS = [
    Annotation(Point(20.3, 15.1).buffer(9.7), class_name="细胞", name="../first"),
    Annotation(box(40, 5, 80, 35) - box(45, 10, 50, 20) - box(60, 10, 70, 30), class_name="=1+1"),
    Annotation(box(0, 40, 10, 60) | box(70, 45, 90, 60), class_name="grain"),
]
AREAS = [each.geometry for each in OBJECTS]
STROKE = Annotation(LineString([(30, 40), (50, 50.5), (60, 42)]), "background")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def assert_same_areas(found):
    assert shapely.area(shapely.symmetric_difference(found, AREAS)) == pytest.approx([0, 0, 0], abs=1e-3)


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.json", "a.labelme.json"])
def test_holes_parts_and_classes_survive(tmp_path, name):
    write_annotations(tmp_path / name, OBJECTS, IMAGE)
    found = read_annotations(tmp_path / name, IMAGE)
    assert_same_areas([each.geometry for each in found])
    assert [each.class_name for each in found] == ["细胞", "=1+1", "grain"]
    assert found[0].name == "../first"


@pytest.mark.parametrize("name", ["a.json", "a.labelme.json"])
def test_an_image_whose_name_is_not_utf8_is_named_and_found_again(tmp_path, name):
    image = replace(IMAGE, name=b"caf\xe9.tif".decode(errors="surrogateescape"))
    write_annotations(tmp_path / name, OBJECTS, image)
    assert json.dumps("café.tif") in (tmp_path / name).read_text("ascii")
    assert_same_areas([each.geometry for each in read_annotations(tmp_path / name, image)])


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.json", "a.labelme.json", "a.tif", "a.png"])
def test_no_objects_make_a_file_that_reads_as_none(tmp_path, name):
    write_annotations(tmp_path / name, [], IMAGE)
    assert read_annotations(tmp_path / name, IMAGE, finished=False) == []


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.json", "a.labelme.json"])
@pytest.mark.parametrize("blur", [0.6, 1.5])
def test_mask_to_polygons_to_mask_is_exact(tmp_path, name, blur):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=IMAGE.shape), blur)
    labels = np.array([0, 70_000, 3])[np.digitize(noise / noise.std(), [-0.8, 0.8])]
    write_labels(tmp_path / "mask.tif", labels)
    write_annotations(tmp_path / name, read_annotations(tmp_path / "mask.tif", IMAGE), IMAGE)
    write_annotations(tmp_path / "back.tif", read_annotations(tmp_path / name, IMAGE), IMAGE, keep_ids=True)
    assert np.array_equal(read_labels(tmp_path / "back.tif"), labels)


def test_geojson_gives_back_equal_annotations(tmp_path):
    stack = Image(np.zeros((4, 60, 90, 1), np.uint8), time_points=2)
    tracing = LineString(np.random.default_rng(0).uniform(-5, 70, (9, 2)))
    annotations = [
        replace(OBJECTS[0], origin="snapped", tracing=tracing, zoom=1 / 3, band=4.5, plane=3),
        replace(OBJECTS[1], origin="proposed", doubt=np.float32(0.25), plane=-1),
        replace(OBJECTS[2], origin="rejected", class_name="Complete"),
        replace(STROKE, kind="boundary", origin="as_drawn", plane=0),
        STROKE,
        Annotation(box(0, 0, 90, 60), "complete", class_name="grain"),
        Annotation(box(0, 0, 5, 5), "excluded"),
    ]
    assert write_annotations(tmp_path / "a.geojson", annotations, stack) == []
    assert read_annotations(tmp_path / "a.geojson", stack) == annotations


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.json", "a.labelme.json"])
@pytest.mark.parametrize("plane", [-1, 2])
def test_origins_classes_doubts_and_planes_come_back(tmp_path, name, plane):
    stack = Image(np.zeros((3, 60, 90, 1), np.uint8))
    facts = [
        ("snapped", None, None),
        ("proposed", None, 0.25),
        ("edited", "object", None),
        ("accepted", "Background", None),
        ("imported", "Region*", None),
        ("as_drawn", "🔬 µ", None),
    ]
    objects = [
        Annotation(box(10 * n, 5, 10 * n + 8, 15), origin=origin, class_name=label, doubt=doubt, plane=plane)
        for n, (origin, label, doubt) in enumerate(facts)
    ]
    write_annotations(tmp_path / name, objects, stack.at_plane(plane))
    assert [replace(each, name=None) for each in read_annotations(tmp_path / name, stack)] == objects


def test_a_label_given_in_labelme_is_kept(tmp_path):
    path = tmp_path / "a.labelme.json"
    write_annotations(path, [Annotation(AREAS[0], origin="snapped")], IMAGE)
    path.write_text(path.read_text().replace('"label":"object"', '"label":"quartz"'))
    assert [each.class_name for each in read_annotations(path, IMAGE)] == ["quartz"]


def test_qupath_gets_a_colour_for_each_class_and_no_rejected_shape(tmp_path):
    wrong, region = Annotation(box(1, 1, 9, 9), origin="rejected"), Annotation(box(0, 0, 5, 5), "excluded")
    write_annotations(tmp_path / "a.geojson", [wrong, *OBJECTS, STROKE, region], IMAGE)
    features = json.loads((tmp_path / "a.geojson").read_text("ascii"))["features"]
    classes = [feature["properties"]["classification"] for feature in features]
    assert [each["name"] for each in classes] == ["细胞", "=1+1", "grain", "Background", "Excluded"]
    assert all(len(each["color"]) == 3 and set(each["color"]) <= set(range(256)) for each in classes)


@pytest.mark.parametrize("name", ["a.tif", "a.zip", "a.json", "a.labelme.json"])
def test_objects_in_an_excluded_region_are_left_out_or_cut(tmp_path, name):
    drawn = [Annotation(box(x, 5, x + 10, 15), origin="snapped") for x in (0, 25, 60)]
    notes = write_annotations(tmp_path / name, [*drawn, Annotation(box(0, 0, 30, 60), "excluded")], IMAGE)
    assert [each.geometry.area for each in read_annotations(tmp_path / name, IMAGE) if each.is_result] == [
        50,
        100,
    ]
    assert "Left out 1 of the objects" in notes[0]


def test_geojson_keeps_an_excluded_object_but_not_as_a_feature(tmp_path):
    drawn = [Annotation(box(x, 5, x + 10, 15)) for x in (0, 60)] + [Annotation(box(0, 0, 30, 60), "excluded")]
    write_annotations(tmp_path / "a.geojson", drawn, IMAGE)
    assert len(json.loads((tmp_path / "a.geojson").read_bytes())["features"]) == 2
    assert read_annotations(tmp_path / "a.geojson", IMAGE) == drawn


def test_labelme_finds_the_open_plane_in_the_file(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 60, 90, 3), np.uint8)
    write_annotations(tmp_path / "a.labelme.json", OBJECTS, Image(pixels, plane=1, is_rgb=True))
    embedded = base64.b64decode(json.loads((tmp_path / "a.labelme.json").read_text("ascii"))["imageData"])
    assert np.array_equal(PIL.Image.open(io.BytesIO(embedded)), pixels[1])


def test_coco_files_of_single_images_can_be_joined(tmp_path):
    for name in "ab":
        write_annotations(tmp_path / f"{name}.json", OBJECTS, replace(IMAGE, name=f"{name}.png"))
    first, second = COCO(tmp_path / "a.json"), COCO(tmp_path / "b.json")
    assert len(first.imgs | second.imgs) == 2
    assert len(first.anns | second.anns) == 2 * len(OBJECTS)


def test_shapely_reads_the_geojson(tmp_path):
    write_annotations(tmp_path / "a.geojson", OBJECTS, IMAGE)
    assert list(shapely.from_geojson((tmp_path / "a.geojson").read_bytes()).geoms) == AREAS


def test_roifile_reads_the_rois(tmp_path):
    write_annotations(tmp_path / "a.zip", OBJECTS, IMAGE)
    rois = roifile.roiread(tmp_path / "a.zip")
    assert_same_areas(
        [reduce(shapely.symmetric_difference, map(Polygon, roi.coordinates(multi=True))) for roi in rois]
    )
    assert rois[2].properties["class"] == "grain"


def test_names_stay_apart_and_inside_the_archive(tmp_path):
    write_annotations(tmp_path / "a.zip", [OBJECTS[0], replace(OBJECTS[1], name=OBJECTS[0].name)], IMAGE)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.namelist() == ["___first.roi", "___first.2.roi"]


@pytest.mark.parametrize("axes", ["ZYX", "TZCYX"])
def test_rois_keep_their_plane(tmp_path, axes):
    stack = Image(np.zeros((6, 60, 90, 1), np.uint8), axes=axes, time_points=2 if "T" in axes else 1)
    write_annotations(tmp_path / "a.zip", [replace(OBJECTS[0], plane=4), OBJECTS[1]], stack)
    assert [each.plane for each in read_annotations(tmp_path / "a.zip", stack)] == [4, None]


@pytest.mark.parametrize("name", ["a.tif", "a.json", "a.labelme.json"])
def test_a_format_without_planes_gets_only_the_open_one(tmp_path, name):
    stack = Image(np.zeros((3, 60, 90, 1), np.uint8), plane=1)
    on_planes = [replace(each, plane=plane) for plane, each in enumerate(OBJECTS)]
    [note] = write_annotations(tmp_path / name, on_planes, stack)
    [found] = read_annotations(tmp_path / name, stack, finished=False)
    assert found.geometry.equals(AREAS[1])
    assert "2 of the shapes, which lie on other planes" in note


@pytest.mark.parametrize("plane", [-1, 0, 2])
def test_shapes_from_a_stack_apply_to_a_flat_copy_of_it(tmp_path, plane):
    stack = Image(np.zeros((3, 60, 90, 1), np.uint8))
    write_annotations(tmp_path / "a.geojson", [replace(OBJECTS[0], plane=plane)], stack)
    assert read_annotations(tmp_path / "a.geojson", IMAGE) == OBJECTS[:1]


def test_pycocotools_reads_a_file_of_several_images(tmp_path):
    other = replace(IMAGE, name="other.png")
    coco.write_dataset(tmp_path / "a.json", [(other, OBJECTS[2:]), (IMAGE, OBJECTS)])
    dataset = COCO(tmp_path / "a.json")
    for item, annotation in zip(dataset.imgToAnns[2], OBJECTS, strict=True):
        differing = dataset.annToMask(item) != rasterize([annotation.geometry], IMAGE.shape)
        assert differing.sum() <= (0.02 * item["area"] if annotation is OBJECTS[0] else 0)
        assert item["area"] == annotation.geometry.area
        assert dataset.cats[item["category_id"]]["name"] == annotation.class_name
    assert [each.class_name for each in read_annotations(tmp_path / "a.json", other)] == ["grain"]


def test_labelme_polygons_have_the_area_without_the_holes(tmp_path):
    write_annotations(tmp_path / "a.json", OBJECTS, IMAGE, format="labelme")
    drawn = json.loads((tmp_path / "a.json").read_bytes())["shapes"]
    assert Polygon(drawn[1]["points"]).area == AREAS[1].area
    assert [shape["group_id"] for shape in drawn] == [None, None, 3, 3]


def test_tifffile_reads_the_labels(tmp_path):
    assert write_annotations(tmp_path / "a.tif", OBJECTS, IMAGE) == []
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), rasterize(AREAS, IMAGE.shape))


@pytest.mark.parametrize("name", ["a.zip", "a.labelme.json"])
def test_background_strokes_survive(tmp_path, name):
    write_annotations(tmp_path / name, [STROKE], IMAGE)
    [found] = read_annotations(tmp_path / name, IMAGE)
    assert (found.kind, found.geometry) == ("background", STROKE.geometry)


def test_what_a_mask_cannot_hold_is_said(tmp_path):
    strokes, overlaps = write_annotations(
        tmp_path / "a.png", [*OBJECTS, Annotation(box(0, 0, 20, 20)), STROKE], IMAGE
    )
    assert "Left out 1 of the strokes" in strokes
    assert "overlaps" in overlaps


def test_refused_export_leaves_the_old_file(tmp_path):
    (tmp_path / "a.roi").write_text("old")
    with pytest.raises(InputError, match="holds one shape, not 3"):
        write_annotations(tmp_path / "a.roi", OBJECTS, IMAGE)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.roi", "old")]
    with pytest.raises(InputError, match="end the name in"):
        write_annotations(tmp_path / "a.shp", OBJECTS, IMAGE)
