import io
import json
import zipfile

import numpy as np
import pytest
import tifffile

from edgewise.webapp import close_app, create_app
from edgewise.webapp.database import writing
from edgewise.webapp.services import images

FEI = "[Scan]\r\nPixelWidth=2.5e-07\r\n[Image]\r\nResolutionX=30\r\nResolutionY=16\r\n"
FROM_DPI = {"x": 25.4 / 64, "y": 25.4 / 64, "unit": "mm"}
TYPED = {"x": 0.4, "y": 0.4, "unit": "mm"}
RENEWED = [{"x": 0.25, "y": 0.25, "unit": "µm"}, None, TYPED]


@pytest.fixture
def ids(client, project):
    """Files of 64 dpi as Edgewise 0.1 stored them: an FEI one, a bare one, and one with a typed size."""
    ids = []
    for name, tags, size in ("a", [(34682, "s", 0, FEI)], FROM_DPI), ("b", [], FROM_DPI), ("c", [], TYPED):
        file = io.BytesIO()
        tifffile.imwrite(file, np.eye(20, 30), resolution=(64, 64), resolutionunit="inch", extratags=tags)
        file.seek(0)
        added = client.post(f"/api/projects/{project['id']}/images", data={"file": (file, name)}).json
        with writing():
            row = images.get(added["id"])
            info = {key: value for key, value in row.info.items() if key != "data_bar"}
            row.info, row.pixel_size = info | {"pixel_size": FROM_DPI}, size
        ids.append(added["id"])
    return ids


def test_a_workspace_loses_its_invented_pixel_sizes_and_keeps_the_typed_ones(app, ids):
    close_app(app)
    again = create_app(app.config["WORKSPACE"].root)
    with again.app_context():
        rows = [*map(images.get, ids)]
        assert [row.pixel_size for row in rows] == RENEWED
        assert [row.info["data_bar"] for row in rows] == [4, 0, 0]
    close_app(again)


@pytest.mark.parametrize(("version", "sizes"), [(1, RENEWED), (2, [FROM_DPI, FROM_DPI, TYPED])])
def test_only_a_first_version_archive_loses_them(client, ids, version, sizes, job_file):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(job_file("archive"))) as source, zipfile.ZipFile(packed, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(
                name, json.dumps(json.loads(data) | {"version": version}) if name == "project.json" else data
            )
    packed.seek(0)
    opened = client.post("/api/archives", data={"file": (packed, "a.edgewise-project")}).json
    assert [image["pixel_size"] for image in client.get(f"/api/projects/{opened['id']}/images").json] == sizes
