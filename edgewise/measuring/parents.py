"""Which object each inner object lies in."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry


def parents_of(inner: Sequence[BaseGeometry], outer: Sequence[BaseGeometry]) -> np.ndarray:
    """For each inner area the outer one that holds most of it, counted from 1. 0 if half of it is in none."""
    children, parents = np.fromiter(inner, object), np.fromiter(outer, object)
    child, parent = shapely.STRtree(parents).query(children, "intersects")
    shares = shapely.area(shapely.intersection(children[child], parents[parent]))
    shares /= shapely.area(children[child])
    # Of several that hold it whole, the last one has the pixels.
    order = np.lexsort((parent, shares.round(6)))
    found = np.zeros(len(children), np.int64)
    found[child[order]] = parent[order] + 1
    return np.where(np.bincount(child, shares, len(children)) > 0.5, found, 0)
