"""How slow work reports to whoever waits for it."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work done, 0 to 1. It cancels the work by raising."""


def silent(share: float) -> None:
    """The progress callback of a caller who is not watching."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a stage that takes the whole from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))
