"""What a running server holds in memory. It belongs to the app, so that two apps share nothing."""

import threading
from collections.abc import Callable
from typing import TypeVar

from flask import current_app

from edgewise.runtime.cache import KeyedLock

T = TypeVar("T")

alone = KeyedLock()
"""`with alone(*key):` lets in one thread at a time for each key."""

_creating = threading.RLock()


def per_app(factory: Callable[[], T]) -> Callable[[], T]:
    """A function that gives the current app's own `factory()`, made on first use."""

    def instance() -> T:
        with _creating:
            made = current_app.extensions.setdefault("edgewise", {})
            if instance not in made:
                made[instance] = factory()
            return made[instance]

    return instance
