"""The warm-up's way into the scheduler."""

from functools import partial

from .scheduler import WARM_UP
from .state import scheduler


class Worker:
    def __init__(self, name: str) -> None:
        self.put = partial(scheduler().submit, WARM_UP)
