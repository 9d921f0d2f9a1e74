import csv
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import shapely
import tifffile
from pycocotools.coco import COCO

import edgewise
from edgewise import Annotation, synthetic
from edgewise.exporting.layouts import write_training_set
from edgewise.exporting.training_set import TrainingSet
from edgewise.geometry import image_box, rasterize, vectorize
from edgewise.image import Image, as_image

SHAPE = 96, 128
WHOLE = Annotation(image_box(SHAPE), "complete", "as_drawn")


def outlined(seed, name=None):
    """An image, its labels, and all its outlines in two classes."""
    pixels, labels = synthetic.cells(SHAPE, seed, diameter=14)
    outlines = [
        Annotation(shape, origin="imported", class_name=("no", "größer")[label % 2])
        for label, shape in vectorize(labels).items()
    ]
    return replace(as_image(pixels), name=name or f"{seed}.tif"), labels, outlines


def names(data, side):
    return {crop.image.name for crop in data.sides[side].values()}


def same_objects(a, b):
    return len({*zip(a.ravel(), b.ravel(), strict=True)}) == len(np.unique(a)) == len(np.unique(b))


@pytest.mark.parametrize("tool", ["cellpose", "yolo", "coco"])
def test_each_file_holds_true_pixels_with_all_their_objects_and_classes(tool, tmp_path):
    disk, hole = shapely.Point(60, 50).buffer(45), shapely.box(50, 40, 70, 55)
    regions = [[WHOLE], [Annotation(disk, "complete")], [WHOLE, Annotation(hole, "excluded")], []]
    known = [WHOLE.geometry, disk, WHOLE.geometry - hole, shapely.Polygon()]
    scenes = [outlined(seed, f"{seed}_masks.tif") for seed in range(4)]
    wrong = [Annotation(shapely.box(40, 30, 60, 50), origin=origin) for origin in ("proposed", "rejected")]
    drawn = [outlines + more + wrong for (*_, outlines), more in zip(scenes, regions, strict=True)]
    notes = write_training_set(tmp_path, tool, TrainingSet.of([image for image, *_ in scenes], drawn))
    assert "Left out" in notes[0]

    covered = np.zeros((4, *SHAPE), int)
    for row in csv.DictReader((tmp_path / "sources.csv").read_text("utf-8-sig").splitlines()):
        number, stem, side = int(row["image"][0]), row["file"], row["split"]
        window = np.s_[int(row["top"]) : int(row["bottom"]), int(row["left"]) : int(row["right"])]
        covered[number][window] += 1
        pixels, truth = scenes[number][0].pixels[window], scenes[number][1][window]
        if tool == "cellpose":
            written, labels = (
                tifffile.imread(tmp_path / side / f"{stem}{end}.tif") for end in ("", "_masks")
            )
            table = csv.reader((tmp_path / "classes.csv").read_text("utf-8-sig").splitlines())
            classes = [name for file, _, name in table if file == f"{stem}_masks"]
        else:
            written = np.asarray(PIL.Image.open(picture := tmp_path / "images" / side / f"{stem}.png"))
            source = f"labels/{side}/{stem}.txt" if tool == "yolo" else f"annotations/instances_{side}.json"
            objects = edgewise.read_annotations(tmp_path / source, edgewise.read_image(picture))
            labels = rasterize([each.geometry for each in objects], truth.shape)
            classes = [each.class_name for each in objects]
        assert (np.atleast_3d(written) == pixels).all() and same_objects(labels, truth)
        assert classes == [("no", "größer")[truth[labels == n][0] % 2] for n in range(1, labels.max() + 1)]
    for mask, region, least in zip(covered, known, (1, 0.6, 1, 1), strict=True):
        allowed = rasterize([region], SHAPE)
        assert (mask <= allowed).all() and mask.sum() >= 0.85 * least * allowed.sum()
    if tool == "coco":
        training, validation = (
            COCO(tmp_path / f"annotations/instances_{side}.json") for side in ("train", "val")
        )
        assert training.cats == validation.cats and len(validation.anns) > 0


def test_yolo_keeps_holes_and_parts(tmp_path):
    image, *_ = outlined(0)
    shape = shapely.box(4, 4, 30, 30) - shapely.box(10, 10, 20, 20) | shapely.box(40, 8, 50, 20)
    drawn = [WHOLE, Annotation(shape, origin="imported")]
    write_training_set(tmp_path, "yolo", TrainingSet.of([image, outlined(1)[0]], [drawn, drawn]))
    (ring,) = [np.loadtxt(path)[1:].reshape(-1, 2) for path in (tmp_path / "labels/train").iterdir()]
    assert (rasterize([shapely.Polygon(ring * SHAPE[::-1])], SHAPE) == rasterize([shape], SHAPE)).all()


def test_cellpose_gets_whole_cells_and_their_nuclei_apart(tmp_path):
    shapes = {"cell": shapely.box(4, 4, 34, 34), "nucleus": shapely.box(10, 10, 20, 20)}
    drawn = [
        WHOLE,
        *(Annotation(shape, origin="imported", class_name=name) for name, shape in shapes.items()),
    ]
    write_training_set(tmp_path, "cellpose", TrainingSet.of([outlined(0)[0], outlined(1)[0]], [drawn, drawn]))
    assert [tifffile.imread(path).sum() for path in sorted(tmp_path.glob("train/*masks.tif"))] == [100, 900]


def test_the_split_follows_the_seed_and_keeps_copies_together_and_every_class_in_training():
    scenes = [outlined(seed) for seed in range(5)] + [outlined(0, "copy.tif")]
    images, drawn = [image for image, *_ in scenes], [[*outlines, WHOLE] for *_, outlines in scenes]
    drawn[1][0] = replace(drawn[1][0], class_name="rare")
    held_out = [names(TrainingSet.of(images, drawn, validation=0.4, seed=seed), "val") for seed in range(5)]
    assert held_out[3] == names(TrainingSet.of(images[::-1], drawn[::-1], validation=0.4, seed=3), "val")
    assert len(set(map(frozenset, held_out))) > 1
    for side in held_out:
        assert (
            len(side - {"copy.tif"}) == 2
            and ("0.tif" in side) == ("copy.tif" in side)
            and "1.tif" not in side
        )


def test_the_planes_of_a_stack_are_parted_only_if_it_is_the_only_image():
    image, _, outlines = outlined(0)
    stack = Image(np.stack([image.pixels] * 3), "stack.tif")
    drawn = [replace(each, plane=plane) for plane in range(3) for each in (*outlines, WHOLE)]
    both = TrainingSet.of([stack, outlined(1)[0]], [drawn, [*outlined(1)[2], WHOLE]])
    assert not names(both, "train") & names(both, "val") and not both.notes
    alone = TrainingSet.of([stack], [drawn])
    assert [len(side) for side in alone.sides.values()] == [2, 1] and "other planes" in alone.notes[0]


def test_a_single_image_is_cut_in_two_above_its_data_bar():
    image, _, outlines = outlined(0)
    data = TrainingSet.of([replace(image, data_bar=10)], [[*outlines, WHOLE]])
    left, right = (crop.box for *_, crop in data.each())
    assert (left, right) == ((0, 0, right[0], 86), (left[2], 0, 128, 86)) and "flatter" in data.notes[0]


def test_without_a_complete_region_there_is_no_set():
    image, _, outlines = outlined(0)
    with pytest.raises(edgewise.InputError, match="mark one complete"):
        TrainingSet.of([image], [outlines])
