"""What the user's hand has said about one object."""

from dataclasses import dataclass

import numpy as np
from shapely.geometry.base import BaseGeometry

XY = tuple[float, float]


@dataclass(frozen=True)
class Prompt:
    """Clicks and a box, in the image's (x, y). There is an `inside` point or a box.

    Attributes
    ----------
    box
        Left, top, right and bottom.
    outline
        The shape that the clicks so far gave, which `latest` is to change.
    latest
        The point of `inside` or `outside` that is new.
    """

    inside: tuple[XY, ...] = ()
    outside: tuple[XY, ...] = ()
    box: tuple[float, float, float, float] | None = None
    outline: BaseGeometry | None = None
    latest: XY | None = None

    @property
    def middle(self) -> XY:
        """Where the object is sought from."""
        x, y = np.reshape(self.box, (2, 2)).mean(axis=0).tolist() if self.box else self.inside[0]
        return x, y

    @property
    def bounds(self) -> np.ndarray:
        """Left, top, right and bottom of all that is given."""
        boxes = [each for each in (self.box, self.outline and self.outline.bounds) if each]
        points = np.concatenate([np.reshape(each, (-1, 2)) for each in (self.inside, self.outside, boxes)])
        return np.r_[points.min(axis=0), points.max(axis=0)]
