import numpy as np
import shapely

from edgewise import geometry, synthetic
from edgewise.geometry import contours
from edgewise.image import as_image, contrast
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Maps
from edgewise.objects import upsampling
from edgewise.objects.passes import combined
from edgewise.objects.prediction import Prediction
from edgewise.objects.segmentation import Segmentation


def test_a_large_image_comes_out_the_same_however_its_rows_are_shared_out(monkeypatch):
    _, labels = synthetic.cells((48, 40), diameter=12)
    noise = np.random.default_rng(0).random((4, 48, 40), np.float32)
    window, whole = ScaledWindow(0, 0, 48, 40, 6.5), (slice(0, 312), slice(0, 260))

    def results():
        enlarged, _ = upsampling.upsample_labels(labels, noise[0] + 0.1, window, *whole)
        image = as_image(enlarged.astype(np.uint8))
        return (
            enlarged,
            Prediction(window, Maps(noise[0], 3 * noise[1], *noise[2:])).ridges(*whole),
            shapely.get_coordinates(list(geometry.vectorize(enlarged, smooth=True).values())),
            contrast.Stretched(image, [0], np.zeros(1, "f4"), np.full(1, 99, "f4")).read(window),
        )

    at_once = results()
    monkeypatch.setattr(upsampling, "_BAND", 7 * 260)
    monkeypatch.setattr(upsampling, "_LARGE", 0)
    monkeypatch.setattr(contours, "_STRIP", 5 * 260)
    monkeypatch.setattr(contrast, "_BAND", 40)
    for one, other in zip(at_once, results(), strict=True):
        assert one.any()
        assert np.array_equal(one, other)


def test_two_passes_whose_labels_are_bytes_may_hold_more_objects_than_a_byte():
    main, other = np.zeros((2, 1, 400), np.uint8)
    main[0, :200] = other[0, 200:] = range(1, 201)
    table = {"score": np.ones(200)}
    found = combined(Segmentation(main, table), Segmentation(other, table), 10)
    assert found.labels.tolist() == [list(range(1, 401))]
