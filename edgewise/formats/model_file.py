"""The model file: a zip of `manifest.json` and plain `.npy` arrays. Nothing in it is ever run.

`Manifest` describes the first. These are the arrays, for a model that reads C channels.

Every method
    contrast (3, C): the least span between percentiles, the least span over noise, and where the median lay.
    judge (14,): the weights of the candidates' features, their size, and a constant.
    choosing (5,): the fields of `CandidateScorer` from `worth` on. Version 1 lacks it.
The default method
    layer0 (57 (C + 3) + 1, M), layer1 (M + 1, N), layer2 (N + 1, 3): the network, with biases in the last
    row. M and N are at most 64. An input whose row is all zeros is never computed.
    checkered (1,): whether it looks only at every other pixel.
    sparing (1,): whether one pixel of a block answers for all where it is sure. Version 1 lacks it.
    gauge_sizes (4,): what the full model found in the traced images. Without it, no scale is searched for.
    Other gauge_*: in a fine-tuned model, the full model's arrays where they differ.
With SAM, the fields of `Partner`
    partner (3,): zoom, agreement and traced share.
    partner_centre (256,), partner_examples (n, 256), partner_marks (n,).
With classes
    class_features, class_labels, class_images, class_keys: a row for each of the classifier's examples.
    inner: the bytes of the model file for the objects that lie inside others.
The papers' methods
    kept: for each of the forest's groups of features, whether it is in use.
    boundary_*, region_*: its two sets of trees.
    experts_*: OD-MoE's set of trees, or the weights of its linear experts.

A set of trees is `roots`, and for each node its `feature`, `threshold`, two `children` and `value`, with the
features' `importance`. A sample above the threshold goes to the second child. A leaf is its own child.
"""

import io
import math
import zipfile
from collections.abc import Mapping
from os import PathLike
from typing import IO, Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from edgewise import limits
from edgewise.classes import ObjectClass
from edgewise.classifying.classifier import Description
from edgewise.errors import InputError
from edgewise.settings import Settings

VERSION = 2
MAX_BYTES = 512 * 2**20
_MANIFEST = "manifest.json"

_Count = Annotated[int, Field(ge=0, lt=2**53)]
File = str | PathLike[str] | IO[bytes]
WhyAlone = Literal["untried", "off", "unavailable", "no help"]
"""Why a model does without SAM."""

_OUR_OWN = "Our own learner outlines the objects"
IN_USE = {
    "used": "SAM 2.1 outlines the objects, and our learner picks those that you want.",
    "untried": f"{_OUR_OWN}.",
    "no help": f"{_OUR_OWN}: SAM 2.1 fits your outlines no better.",
    "off": f"{_OUR_OWN}: SAM 2.1 is switched off.",
    "unavailable": f"{_OUR_OWN}: the weights of SAM 2.1 could not be had. The manual says how to bring them.",
}
"""`Manifest.pretrained` in a line for the user."""


class Header(BaseModel):
    """What every version of the manifest starts with."""

    format: Literal["edgewise-model"]
    version: int


class BuiltOn(BaseModel):
    """The model that another refines, its outlines, and whether it made little of the new images."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    fingerprint: str = Field(pattern="^[0-9a-f]{64}$")
    outlines: _Count
    new_look: bool


class Manifest(Header):
    """A model file's description of its model.

    Attributes
    ----------
    quick
        Whether it is a preview: the quick model, or a fine-tuned one.
    outlines
        How many it learned from.
    image_channels, channels
        How many channels an image must have, and those that are read, from 0. Grey and RGB with three
        equal channels stand for each other.
    step, size
        The image pixels in one working pixel, and across the median outline.
    pixel_size
        In µm, of the pixels that those two count. None if it is not known, as in version 1.
    pretrained
        Whether SAM outlines the objects, or why not.
    source
        What finds objects in the maps, if training chose otherwise than the settings imply.
    other_scales
        Of the passes for mixed sizes, as multiples of `step`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    settings: Settings
    quick: bool
    outlines: _Count
    image_channels: int = Field(ge=1, le=limits.MAX_CHANNELS)
    channels: list[NonNegativeInt] = Field(min_length=1, max_length=limits.MAX_CHANNELS)
    step: float = Field(ge=0.01, le=10_000)
    size: float = Field(gt=0, le=100_000)
    fills_image: bool
    pixel_size: float | None = Field(default=None, gt=0)
    pretrained: Literal["used"] | WhyAlone = "untried"
    source: str | None = Field(default=None, exclude_if=lambda source: source is None)
    built_on: BuiltOn | None = Field(default=None, exclude_if=lambda base: base is None)
    classes: tuple[ObjectClass, ...] = Field(default=(), exclude_if=lambda classes: not classes)
    classifier: Description | None = Field(default=None, exclude_if=lambda described: described is None)
    amount: float = Field(default=0, ge=-1, le=1)
    other_scales: tuple[Annotated[float, Field(ge=0.5, le=4)], ...] = Field(default=(), max_length=2)


def pack(manifest: Manifest, arrays: Mapping[str, np.ndarray]) -> bytes:
    """The file's bytes, which are equal for equal models."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest.model_dump_json(indent=2), zipfile.ZIP_DEFLATED)
        for name, array in sorted(arrays.items()):
            member = io.BytesIO()
            np.save(member, np.ascontiguousarray(array), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def unpack(file: File) -> tuple[Manifest, dict[str, np.ndarray]]:
    """A model file's manifest and arrays, which are all finite. Their shapes are for their users to check."""
    try:
        with zipfile.ZipFile(file) as archive:
            limits.check(sum(each.file_size for each in archive.infolist()), MAX_BYTES, "bytes in the model")
            limits.check_json(text := archive.read(_MANIFEST))
            if (version := Header.model_validate_json(text).version) > VERSION:
                raise InputError(
                    f"the model is of format {version}, from a newer Edgewise: upgrade to open it"
                )
            names = (name for name in archive.namelist() if name.endswith(".npy"))
            arrays = {name.removesuffix(".npy"): _array(archive.read(name)) for name in names}
            return Manifest.model_validate_json(text), arrays
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the model's manifest is damaged at {first['loc']}: {first['msg']}") from error
    except Exception as error:  # On bad bytes zipfile and numpy raise errors of every type.
        raise InputError("this is not an Edgewise model file, or it is damaged") from error


def _array(member: bytes) -> np.ndarray:
    """The array of a .npy file. Unlike `np.load`, this sets no memory aside for what a header claims."""
    stream = io.BytesIO(member)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran or dtype.kind not in "biuf" or not dtype.isnative:
        raise InputError("the model holds an array that is not plain numbers")
    array = np.frombuffer(member, dtype, math.prod(shape), stream.tell()).reshape(shape).copy()
    if not np.isfinite(array).all():
        raise InputError("the model holds numbers that are not finite")
    return array
