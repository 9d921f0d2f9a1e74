"""Arrays from a model file, checked before any kernel indexes with them."""

from collections.abc import Mapping

import numpy as np

from edgewise.errors import InputError


def stored_array(
    arrays: Mapping[str, np.ndarray],
    name: str,
    dtype: type[np.generic],
    shape: tuple[int | None, ...],
    *,
    below: int | None = None,
) -> np.ndarray:
    """A copy of the named array, which must be finite and of this type and shape (None: any length).

    With `below`, it holds indices from 0 up to that.
    """
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
        or not np.isfinite(array).all()
        or (below is not None and not ((array >= 0) & (array < below)).all())
    ):
        raise InputError(f"the model file is damaged: its array {name} is missing or does not fit")
    return np.array(array, order="C")
