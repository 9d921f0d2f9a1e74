"""The ONNX file as a BioImage.IO package, with a generated test image and Edgewise's own maps of that."""

import hashlib
import io
import math
import re
import unicodedata
import zipfile

import numpy as np
import yaml

from edgewise import synthetic
from edgewise.exporting.onnx_file import MAPS, OPSET, TOLERANCE, about, maps_of, to_onnx
from edgewise.image import as_image
from edgewise.model import Model

_TEST_SIDE = 256
_VALIDATION = (
    "The test image is generated, and the test output is Edgewise's own answer to it. So the package's test "
    "shows that it runs rightly. To learn whether it suits your images, compare its maps with your outlines."
)


def to_bioimageio(model: Model, name: str) -> bytes:
    """The zip's bytes. Authors, licence and citation are the user's to add."""
    weights, channels = to_onnx(model), model.contrast.image_channels
    least = max(math.ceil(2 * model.downscale), 16)
    side = max(_TEST_SIDE, least)
    image = as_image(synthetic.cells((side, side), diameter=np.clip(model.size, 8, 64), channels=channels)[0])
    title, maps = _title(name), maps_of(model, image)
    files = {
        "weights.onnx": weights,
        "test_input.npy": _npy(np.moveaxis(image.pixels, 2, 0)),
        "test_output.npy": _npy(maps),
        "README.md": "\n\n".join([f"# {title}", *about(model), "## Validation", _VALIDATION + "\n"]).encode(),
    }

    def file(name: str) -> dict[str, str]:
        return {"source": name, "sha256": hashlib.sha256(files[name]).hexdigest()}

    def tensor(id: str, test: str, text: str, names: list[str], sizes: list[dict]) -> dict:
        space = [{"type": "space", "id": axis, "size": size} for axis, size in zip("yx", sizes, strict=True)]
        axes = [{"type": "batch", "size": 1}, {"type": "channel", "channel_names": names}, *space]
        return {
            "id": id,
            "description": text,
            "axes": axes,
            "data": {"type": "float32"},
            "test_tensor": file(test),
        }

    channel_names = [f"channel{number + 1}" for number in range(channels)]
    any_size = [{"min": least, "step": 1} for _ in "yx"]
    same_size = [{"tensor_id": "image", "axis_id": axis} for axis in "yx"]
    tolerance = {
        "absolute_tolerance": min(TOLERANCE, float(maps.max()) / 101),  # The format allows 1% of that.
        "relative_tolerance": 0,
        "mismatched_elements_per_million": 0,
    }
    description = {
        "type": "model",
        "format_version": "0.5.6",
        "name": title,
        "description": "Maps of boundary, inside and depth, learned in Edgewise. It does not find objects.",
        "documentation": "README.md",
        "tags": ["2d", "semantic-segmentation", "onnx", "edgewise"],
        "inputs": [tensor("image", "test_input.npy", "Raw values of a whole image", channel_names, any_size)],
        "outputs": [tensor("maps", "test_output.npy", "Each from 0 to 1", list(MAPS), same_size)],
        "weights": {"onnx": file("weights.onnx") | {"opset_version": OPSET}},
        "config": {"bioimageio": {"reproducibility_tolerance": [tolerance]}},
    }
    files["rdf.yaml"] = yaml.safe_dump(description, sort_keys=False).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member, content in files.items():
            archive.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _title(name: str) -> str:
    """A name that the format allows: 5 to 64 characters, and only plain ones."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return " ".join([*re.findall(r"[\w+()-]+", plain[:50]), "(Edgewise)"])


def _npy(planes: np.ndarray) -> bytes:
    np.save(stream := io.BytesIO(), np.ascontiguousarray(planes[None], np.float32))
    return stream.getvalue()
