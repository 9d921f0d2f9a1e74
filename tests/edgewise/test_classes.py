import io
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy import ndimage

import edgewise
from benchmarks.generated.classed import cells_with_nuclei, classed_tracings, two_kinds
from edgewise import ObjectClass, geometry, tiling
from edgewise.class_training import with_classes
from edgewise.classes import checked, classes_of, marked
from edgewise.classifying.learner import with_neighbours
from edgewise.fine_tuning import Checkpoint, TrainingSet, fine_tune
from edgewise.formats import model_file
from edgewise.image import as_image


def outlines_of(labels, names):
    shapes = geometry.vectorize(labels, smooth=True)
    return [edgewise.Annotation(shapes[n], origin="imported", class_name=str(names[n])) for n in shapes]


def classed(model, image, outlines):
    proposals = [replace(each, origin="proposed", class_name=None) for each in outlines]
    return model.classify(image, proposals)


def accuracy(model, image, outlines):
    pairs = zip(classed(model, image, outlines), outlines, strict=True)
    return np.mean([found.class_name == true.class_name for found, true in pairs])


def reloaded(model):
    model.save(file := io.BytesIO())
    return edgewise.load_model(file)


@pytest.fixture(scope="module")
def bright():
    """A model of dim and bright nuclei, its image, and all of that image's outlines."""
    pixels, labels, names = two_kinds("brightness")
    image, outlines = as_image(pixels), outlines_of(labels, names)
    return edgewise.train([image], [outlines], quick=True), image, outlines


@pytest.fixture(scope="module")
def nested():
    pixels, cells, nuclei = cells_with_nuclei((256, 256), diameter=50)
    image = as_image(pixels)
    drawn = classed_tracings(cells, "cell", 6) + classed_tracings(nuclei, "nucleus", 6, wobble=1)
    (snapped,) = edgewise.snap([image], [drawn], pretrained="off")
    return edgewise.train([image], [snapped], quick=True), image, snapped


@pytest.mark.parametrize("difference", ["brightness", "texture", "surroundings"])
def test_classes_that_differ_in_one_respect_are_told_apart(bright, difference):
    (pixels, *truth), (unseen, *its_truth) = (two_kinds(difference, seed=seed) for seed in (0, 1))
    model = with_classes(bright[0], [pixels], [outlines_of(*truth)])
    assert accuracy(model, unseen, outlines_of(*its_truth)) > 0.85


def test_two_examples_of_each_class_are_enough_and_the_rest_are_predicted(bright):
    model, image, outlines = bright
    few = [each for name in "ab" for each in [o for o in outlines if o.class_name == name][:2]]
    rest = [replace(each, class_name=None) for each in outlines if each not in few]
    model = with_classes(model, [image], [few + rest])
    assert {name: of for name, (_, of) in model.classifier.held_out.items()} == {"a": 2, "b": 2}
    assert accuracy(model, image, outlines) > 0.8
    given = model.classify(image, few + rest)
    assert [each.class_doubt for each in given[:4]] == [None] * 4
    assert all(each.class_name and 0 <= each.class_doubt <= 0.5 for each in given[4:])
    assert with_classes(model, [image], [given]).fingerprint == model.fingerprint  # Guesses teach nothing.


def test_beside_a_single_class_no_class_is_learned_too(bright):
    model, image, outlines = bright
    only_b = [replace(each, class_name=None) if each.class_name == "a" else each for each in outlines]
    assert accuracy(with_classes(model, [image], [only_b]), image, only_b) > 0.9


def test_a_few_outlines_that_merely_lack_the_only_class_are_no_class_of_their_own(bright):
    model, image, outlines = bright
    forgotten = [replace(each, class_name="nucleus" if n % 5 else None) for n, each in enumerate(outlines)]
    model = with_classes(model, [image], [forgotten])
    assert {each.class_name for each in model.classify(image, forgotten)} == {"nucleus"}


def test_changing_classes_gives_the_model_that_training_would_without_looking_again(bright, monkeypatch):
    model, image, outlines = bright
    changed = [replace(outlines[0], class_name="c"), *outlines[1:]]
    expected = edgewise.train([image], [changed], quick=True)
    monkeypatch.delattr("edgewise.classifying.object_features.View.describe")
    again = with_classes(reloaded(model), [as_image(image.pixels)], [changed])
    assert again.fingerprint == expected.fingerprint


def test_classes_hold_in_other_units_and_at_another_scale(bright):
    model, image, outlines = bright
    assert accuracy(model, image.pixels.astype(np.uint16) * 16, outlines) > 0.9
    larger = [
        replace(each, geometry=shapely.transform(each.geometry, lambda xy: 2 * xy)) for each in outlines
    ]
    assert accuracy(model.scaled(2), ndimage.zoom(image.pixels, (2, 2, 1), order=1), larger) > 0.9


def test_a_class_of_fine_texture_survives_resampling(bright):
    pixels, labels, names = two_kinds("texture")
    model = with_classes(bright[0], [pixels], [outlines_of(labels, names)]).scaled(2)
    assert (
        accuracy(model, ndimage.zoom(pixels, (2, 2, 1)), outlines_of(ndimage.zoom(labels, 2, order=0), names))
        > 0.9
    )


def test_an_objects_features_do_not_depend_on_the_others(bright):
    model, image, outlines = bright
    slivers = [shapely.box(0, 0, 0.2, 9), shapely.box(0, 0, 256, 256)]
    shapes = np.array([each.geometry for each in outlines] + slivers)
    together = model.classifier.lens.features(as_image(image.pixels), shapes, None)
    alone = [model.classifier.lens.features(as_image(image.pixels), shapes[[n]], None)[0] for n in (0, 7, -2)]
    assert np.isfinite(together).all()
    np.testing.assert_allclose(alone, together[[0, 7, -2]], atol=0.01)


def test_neighbours_have_a_say_only_where_classes_gather():
    places = np.indices((12, 12)).reshape(2, -1).T
    gathered, mixed = (np.where(is_a, 0.9, 0.1) for is_a in (places[:, 0] < 6, places.sum(axis=1) % 2))
    for chances, is_swayed in (gathered, True), (mixed, False):
        chances[14] = 0.45
        assert (with_neighbours(np.c_[chances, 1 - chances], places)[14, 0] > 0.5) == is_swayed


def test_a_model_that_is_built_on_keeps_its_classes_and_learns_more(bright):
    base, image, outlines = bright
    pixels, labels, names = two_kinds("brightness", seed=1)
    new = [each for each in outlines_of(labels, names) if each.class_name == "a"][:3]
    model = edgewise.train([pixels], [new], base=base, quick=True)
    assert len(model.classifier.keys) == len(outlines) + 3
    assert len(with_classes(reloaded(model), [pixels], [new[:1]]).classifier.keys) == len(outlines) + 1
    assert accuracy(model, image, outlines) > 0.9


def test_nuclei_are_found_inside_whole_cells_in_any_tiles(nested, monkeypatch):
    model = reloaded(nested[0])
    assert [(each.name, each.inside) for each in model.classes] == [("cell", None), ("nucleus", "cell")]
    pixels, cells, nuclei = cells_with_nuclei((320, 320), seed=1, diameter=50)
    table = edgewise.measure(pixels, model.objects(pixels))
    is_cell = table["class"] == "cell"
    assert is_cell.sum() == pytest.approx(cells.max(), abs=2)
    assert table["children"][is_cell].sum() == (~is_cell).sum() == pytest.approx(nuclei.max(), abs=2)
    assert table["area"][is_cell].sum() == pytest.approx((cells > 0).sum(), rel=0.1)
    monkeypatch.setattr(tiling, "plan", lambda _, shape: _halves(*shape))
    tiled = edgewise.measure(pixels, model.objects(pixels))
    np.testing.assert_allclose(np.sort(tiled["area"]), np.sort(table["area"]), rtol=0.03)


def _halves(height, width):
    return [(slice(0, height), slice(0, width // 2)), (slice(0, height), slice(width // 2, width))]


def test_a_new_inner_outline_is_not_taught_to_the_outer_model(nested):
    model, image, snapped = nested
    drawn = marked(snapped, model.classes)
    assert (
        fine_tune([Checkpoint(model, TrainingSet([image], [drawn[:-1]]))], TrainingSet([image], [drawn]))
        is None
    )


def test_a_given_class_overrules_what_the_tracings_show(nested):
    assert not any(each.inside for each in classes_of([nested[2]], [ObjectClass(name="nucleus")]))


def test_names_that_number_the_objects_are_no_classes():
    box = shapely.box(0, 0, 1, 1)
    assert classes_of([[edgewise.Annotation(box, class_name=f"cell {n}") for n in range(300)]]) == ()


@pytest.mark.parametrize("inside", [{"a": "b"}, {"a": "a"}, {"a": "b", "b": "c", "c": None}])
def test_classes_that_cannot_lie_so_are_refused(inside):
    with pytest.raises(edgewise.InputError, match="'a'"):
        checked(ObjectClass(name=name, inside=outer) for name, outer in inside.items())


@pytest.mark.parametrize("name", ["class_features", "class_labels", "class_keys"])
def test_a_damaged_classifier_is_refused(bright, name):
    bright[0].save(file := io.BytesIO())
    manifest, arrays = model_file.unpack(file)
    with pytest.raises(edgewise.InputError, match="damaged"):
        edgewise.load_model(io.BytesIO(model_file.pack(manifest, arrays | {name: arrays[name][..., 1:]})))
