"""The manual of 0.1.0 measured through these deep imports, so programs may rely on them."""

from edgewise.formats.tables import write_objects
from edgewise.measuring.measurement import measure_labels
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.study import Study


def test_the_first_manuals_way_of_measuring_still_works(scene, tmp_path):
    measured = measure_labels(scene.image, scene.labels, origin="model")
    study = Study([measured], MeasuringOptions(border="drop"))
    write_objects(tmp_path / "objects.csv", study)

    rows = (tmp_path / "objects.csv").read_text("utf-8").splitlines()[1:]
    assert 0 < study.overall.counts.counted == len(rows) <= scene.labels.max()
    assert study.overall.median > 0
    assert study.unit == "px"
