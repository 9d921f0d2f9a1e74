"""Seeded damage to each kind of file, which must then open or be refused in one line.

    python -m tests.mutations TRIALS [KIND...]

The command tries many mutants of each kind, and also reports those that take much time or memory (Linux).
"""

import io
import json
import logging
import re
import shutil
import struct
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import tifffile
from click.testing import CliRunner
from shapely import box

import edgewise
from edgewise.formats.pixel_size_table import read_scales
from edgewise.webapp.cli import main
from tests import microscope_files as microscopes
from tests.app_client import call, opened
from tests.edgewise.formats.annotations import test_other_tools as other_tools
from tests.second_version import MODELS, PROJECT

SAMPLES = Path(__file__).parent / "files/annotations"
ODD_NUMBERS = [0, -1, 1, 2, 3, 99, 70_000, 2**31, 10**9, 2**63, 10**30, 1e-300, 1e-9, 0.5, 1e9, 1e300]
ODD_VALUES = [None, True, float("nan"), "", "x", "\ud800", "\0", "../x", [], [[]], [1], {}]


def mutated(data, rng):
    """A file with one fault. In a zip, an array or JSON, that mostly lies within a sound wrapping."""
    if rng.random() < 0.85:
        if data.startswith(b"PK"):
            return _in_zip(data, rng)
        if data.startswith(b"\x93NUMPY"):
            return _in_array(np.load(io.BytesIO(data), allow_pickle=True), rng) or _in_bytes(data, rng)
        if data.startswith((b"{", b"[")):
            return json.dumps(_in_json(json.loads(data), rng)).encode()
    return _in_bytes(data, rng)


def _in_zip(data, rng):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        members = {name: file.read(name) for name in file.namelist() if not name.endswith("/")}
    described = [name for name, content in members.items() if content.startswith(b"{")]
    name = rng.choice(described if described and rng.random() < 0.6 else list(members))
    if rng.random() < 0.08:
        del members[name]
    else:
        members[name] = mutated(members[name], rng)
    return zipped(members)


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def _in_array(array, rng):
    if array.dtype == object:
        return None
    if array.tobytes().startswith(b"PK"):
        array = np.frombuffer(mutated(array.tobytes(), rng), np.uint8)
    elif rng.random() < 0.3:
        array = rng.choice(
            [array[:0], array[1:], array[..., :1], array.T, array[None], array.astype(np.int64)]
        )
    else:
        with np.errstate(all="ignore"):
            odd = np.array(float(rng.choice(ODD_NUMBERS))).astype(array.dtype)
        array.flat[rng.choice([slice(None), rng.randrange(array.size)])] = odd
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _in_json(node, rng):
    if isinstance(node, str) and node.startswith("{"):
        return json.dumps(_in_json(json.loads(node), rng))
    if not (node and isinstance(node, list | dict)) or rng.random() < 0.04:
        return rng.choice(ODD_NUMBERS if isinstance(node, int | float) and rng.random() < 0.8 else ODD_VALUES)
    keys = list(node) if isinstance(node, dict) else range(len(node))
    # Branches are chosen more often than leaves, or the deep fields would hardly be reached.
    (key,) = rng.choices(keys, [len(str(node[key])) ** 0.4 for key in keys])
    if (chance := rng.random()) < 0.06:
        del node[key]
    elif chance < 0.1:
        node[key] = node[rng.choice(keys)]
    else:
        node[key] = _in_json(node[key], rng)
    return node


def _in_bytes(data, rng):
    numbers = list(re.finditer(rb'(?<=[">=: ,\[\n])[\d.]+|(?<="\0)(\d\0)+', data))
    if (chance := rng.random()) < 0.1:
        return data[: rng.randrange(len(data))]
    if chance < 0.5 and numbers:
        number = rng.choice(numbers)
        odd = str(rng.choice([*ODD_NUMBERS, "nan", "inf"])).encode()
        if b"\0" in data:  # A binary file's offsets must stay right.
            odd = re.sub(rb"[\d.]", lambda _: rng.choice([b"0", b"0", b"9", b"9", b"-", b"e"]), number[0])
        return data[: number.start()] + odd + data[number.end() :]
    # Lengths, counts and offsets are small numbers, and so end where zeros begin.
    fields = [found.start() for found in re.finditer(rb"[^\0]\0\0|\0\0\0(?=[^\0])", data)]
    at = rng.choice(fields) if fields and chance < 0.85 else rng.randrange(len(data))
    odd = rng.choice(
        [rng.randbytes(1), struct.pack("<i", rng.choice([0, -1, 1, 255, 40_000, 2**24, 2**31 - 1]))]
    )
    return data[:at] + odd + data[at + len(odd) :]


def _answered(client, method, path, **request):
    """The answer, or None for a refusal."""
    answer = client.open(f"/api/{path}", method=method, buffered=True, **request)
    if answer.status_code < 300:
        return answer
    assert answer.status_code == 422 and "\n" not in answer.json["message"], (path, answer.json)
    return None


def _sent(client, path, name, data, **fields):
    return _answered(client, "POST", path, data={"file": (io.BytesIO(data), name), **fields})


def _empty_project(client):
    project = call(client, "POST", "projects", json={"name": "Mutants", "settings": {"pretrained": "off"}})
    call(client, "PATCH", f"projects/{project['id']}", json={"auto_train": False})
    return f"projects/{project['id']}"


def _look_at(client, project, *routes):
    for image in call(client, "GET", f"{project}/images"):
        for route in routes:
            _answered(client, "GET", f"images/{image['id']}/{route}")


def open_image(client, name, data):
    project = _empty_project(client)
    added = _sent(client, f"{project}/images", name, data)
    assert added or not call(client, "GET", f"{project}/images"), "some scenes were kept"
    if added:
        square = {"id": "a", "origin": "as_drawn", "geometry": box(0, 0, 3, 3).__geo_interface__}
        call(client, "POST", f"images/{added.json['id']}/changes", json={"id": "a", "created": [square]})
        _look_at(client, project, "thumbnail")
        _answered(client, "GET", f"images/{added.json['id']}/measurements?plane=0")
        job = call(client, "POST", f"{project}/archive")
        assert not call(client, "GET", f"jobs/{job['id']}")["error"], "its project cannot be packed"
    return added


def open_annotations(client, name, data, shape=(100, 200)):
    project = _empty_project(client)
    tifffile.imwrite(blank := io.BytesIO(), np.zeros(shape, np.uint8), photometric="minisblack")
    id = _sent(client, f"{project}/images", "my field.tif", blank.getvalue()).json["id"]
    imported = _sent(client, f"{project}/imports", name, data, image_id=id, mode="finished")
    if imported:
        _look_at(client, project, "annotations", "measurements")
    else:
        assert not call(client, "GET", f"images/{id}")["revision"], "some shapes were kept"
    return imported


def open_archive(client, name, data):
    def stored():
        root = client.application.config["WORKSPACE"].root
        newest = call(client, "GET", "projects")[:1]
        return newest, sorted([*root.glob("images/*"), *root.glob("models/*"), *root.glob(".*")])

    before = stored()
    if not (imported := _sent(client, "archives", name, data)):
        assert stored() == before, "a part of the project was kept"
        return False
    project = f"projects/{imported.json['id']}"
    call(client, "PATCH", project, json={"auto_train": False})
    _look_at(client, project, "thumbnail", "annotations", "measurements")
    for route in "status", "score", "models", "measurements":
        _answered(client, "GET", f"{project}/{route}")
    _answered(client, "POST", f"{project}/checks/frame")
    call(client, "DELETE", project)
    return True


def open_model(client, name, data):
    pixels = edgewise.read_image(MODELS / name.replace(".edgewise", ".png")).pixels[:96, :96]
    if uploaded := _sent(client, f"{_empty_project(client)}/models", name, data):
        with suppress(edgewise.InputError):
            edgewise.load_model(io.BytesIO(data)).objects(pixels)
    return uploaded


def open_table(_client, name, data):
    Path(name).write_bytes(data)
    with suppress(edgewise.InputError):
        return all(size is None or 0 < size.x * size.y < np.inf for size in read_scales(Path(name)).values())
    return False


def open_label_stack(_client, name, data):
    Path(name).write_bytes(data)
    line = ["measure", "series.tif", "--labels", name, "-o", "measured"]
    return CliRunner().invoke(main, line, catch_exceptions=False).exit_code == 0


def _written(write, name, **options):
    write(path := Path(name), **options)
    if path.is_dir():
        return zipped({str(each): each.read_bytes() for each in sorted(path.rglob("*")) if each.is_file()})
    return path.read_bytes()


def _write_pyramid(path):
    pixels = np.tile(microscopes.SCENES[0, 0, 0, 0] // 512, (6, 4))
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for _ in range(2):
            tiff.write(pixels, subifds=1, tile=(32, 32), compression="zlib")
            tiff.write(pixels[::2, ::2], subfiletype=1, tile=(32, 32), compression="zlib")


def _write_label_stack(path):
    """What `edgewise segment` writes for a series."""
    pixels = edgewise.read_image(MODELS / "nested.png").pixels[:100, :200, 0]
    tifffile.imwrite("series.tif", np.stack([pixels] * 3), imagej=True, metadata={"axes": "TYX"})
    line = ["segment", str(MODELS / "nested.edgewise"), "series.tif", "-o", "found", "--time-step", "2min"]
    assert CliRunner().invoke(main, [*line, "--format", "labels,geojson"]).exit_code == 0
    shutil.copy("found/series_labels.tif" if path.suffix == ".tif" else "found/series.geojson", path)


def _qupath():
    def feature(area, kind, **more):
        properties = {"objectType": kind, "classification": {"name": "Tumor", "color": [200, 0, 0]}}
        geometry = area.__geo_interface__ | {"plane": {"c": -1, "z": 0, "t": 0}}
        return {
            "type": "Feature",
            "geometry": geometry,
            "properties": properties | {"isLocked": True},
            **more,
        }

    nucleus = box(12, 12, 16, 16).__geo_interface__
    return [
        feature(box(2, 2, 70, 30), "annotation"),
        feature(box(10, 10, 18, 18), "cell", nucleusGeometry=nucleus),
    ]


def _text(content):
    return lambda _: (content if isinstance(content, str) else json.dumps(content)).encode()


def _sample(name):
    return (SAMPLES / name).read_bytes()


_SCENE = edgewise.read_image(SAMPLES.parent / "images/scene.png").shape
_IMAGES = {
    "raw.czi": microscopes.write_czi,
    "xr.czi": partial(microscopes.write_czi, compression=4),
    "zstd.czi": partial(microscopes.write_czi, compression=6),
    "raw.nd2": microscopes.write_nd2,
    "packed.nd2": partial(microscopes.write_nd2, packed=True),
    "a.lif": microscopes.write_lif,
    "a.dm3": microscopes.write_dm,
    "a.dm4": microscopes.write_dm,
    "a.mrc": microscopes.write_mrc,
    "scenes.ome.tif": microscopes.write_ome_tiff,
    "pyramid.ome.tif": _write_pyramid,
    "two.zarr.zip": partial(microscopes.write_ome_zarr, scenes=microscopes.SCENES[:1], version=2),
    "three.zarr.zip": partial(
        microscopes.write_ome_zarr, scenes=microscopes.SCENES[:1], shards=(2, 2, 3, 16, 32)
    ),
}
KINDS = {
    **{name: (partial(_written, write), open_image) for name, write in _IMAGES.items()},
    "label_studio.json": (_text(other_tools.TASKS), open_annotations),
    "label_studio_min.json": (_text(other_tools.MINIMAL), open_annotations),
    "via.json": (_text(other_tools.VIA), open_annotations),
    "cvat.xml": (_text(other_tools.CVAT), open_annotations),
    "yolo.txt": (_text(other_tools.YOLO), open_annotations),
    "qupath.geojson": (_text(_qupath()), open_annotations),
    **dict.fromkeys(
        ["labelme_shapes.json", "scene_cp_outlines.txt", "RoiSet_mixed.zip"],
        (_sample, partial(open_annotations, shape=_SCENE)),
    ),
    "planes.tif": (partial(_written, _write_label_stack), partial(open_annotations, shape=(3, 100, 200))),
    "planes.geojson": (partial(_written, _write_label_stack), partial(open_annotations, shape=(3, 100, 200))),
    "series_labels.tif": (partial(_written, _write_label_stack), open_label_stack),
    "sizes.csv": (_text("image,pixel_width,pixel_height,unit\na.png,0.5,0.25,um\nb.png,2,,nm\n"), open_table),
    "nested.edgewise": (lambda name: (MODELS / name).read_bytes(), open_model),
    "partnered.edgewise": (lambda name: (MODELS / name).read_bytes(), open_model),
    "second.edgewise-project": (lambda name: (PROJECT / name).read_bytes(), open_archive),
}
"""For each kind: what makes a sound file in the working folder, and what tries one and says if it opened."""


def _peak_megabytes():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def survey(client, name, seeds):
    """Print each mutant that fails, or takes 3 s or 300 MB more than the sound file. Returns the counts."""
    make, attempt = KINDS[name]
    sound, counts = make(name), Counter()
    assert attempt(client, name, sound), f"the sound {name} is refused"
    for seed in seeds:
        Path("/proc/self/clear_refs").write_text("5")
        start, held = time.process_time(), _peak_megabytes()
        print(name, seed, end="\r", file=sys.stderr)  # It stays in view after a native crash.
        try:
            counts[
                "opened" if attempt(client, name, mutated(sound, Random(f"{name} {seed}"))) else "refused"
            ] += 1
        except Exception:
            counts["faults"] += 1
            print(f"{name} {seed}: {traceback.format_exc(-2)}", flush=True)
        seconds, megabytes = time.process_time() - start, _peak_megabytes() - held
        if seconds > 3 or megabytes > 300:
            counts["faults"] += 1
            print(f"{name} {seed}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
    return counts


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    total = Counter()
    for kind in sys.argv[2:] or KINDS:
        with (
            tempfile.TemporaryDirectory() as folder,
            chdir(folder),
            opened(Path(folder, "workspace")) as client,
        ):
            total += (counts := survey(client, kind, range(int(sys.argv[1]))))
        print(kind, dict(counts), flush=True)
    sys.exit(bool(total["faults"]))
