"""Lets a request wait until something has changed, so that the page hears of it at once."""

import secrets
import threading

MAX_WAITING = 12
"""Requests that may wait at a time. Each holds one of the server's threads; any more are answered at once."""


class Notifier:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting = 0
        self.stamp = secrets.token_hex(6)

    def announce(self) -> None:
        """Renew the stamp, and wake all who wait for that."""
        with self._changed:
            self.stamp = secrets.token_hex(6)
            self._changed.notify_all()

    def wait(self, since: str | None, seconds: float) -> str:
        """Return the present stamp, once it is no longer `since` or the time is up."""
        with self._changed:
            if self._waiting < MAX_WAITING:
                self._waiting += 1
                self._changed.wait_for(lambda: self.stamp != since, seconds)
                self._waiting -= 1
            return self.stamp
