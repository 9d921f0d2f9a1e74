"""Running the app on waitress."""

import errno
import hmac
import json
import logging
import re
import signal
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from pathlib import Path
from threading import Thread

from flask import Flask
from waitress import create_server
from waitress.adjustments import Adjustments
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer
from waitress.utilities import Error

from edgewise import limits
from edgewise.errors import InputError

from .app import close_app, create_app
from .notifier import MAX_WAITING
from .request import MAX_JSON_BYTES
from .scheduler import WARM_UP, shorten_gil_turns
from .services import jit_warm_up
from .state import memory, scheduler

_THREADS = MAX_WAITING + 36
_CREDENTIALS = "AUTHORIZATION", "COOKIE"


def serve(
    workspace: Path, host: str, port: int, open_browser: bool, prepare: Callable[[], str | None] | None = None
) -> None:
    """Serve until interrupted. `prepare` runs first, in the app's context, and may name the view to open."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    shorten_gil_turns()
    app = create_app(workspace, host=host)
    try:
        server = listen(app, host, port)
        with app.app_context():
            view = prepare() if prepare else None
            scheduler().submit(WARM_UP, "kernels", jit_warm_up.run)
        link = f"{_address(host, server.socket.getsockname()[1])}/?token={app.config['TOKEN']}{view or ''}"
        print(f"Edgewise keeps your work in {app.config['WORKSPACE'].root}. Press Ctrl+C to stop.")
        print(f"Open {link}", flush=True)
        if open_browser:
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
        for stop in signal.SIGINT, signal.SIGTERM:
            signal.signal(stop, partial(_stop, app))
        server.run()
    finally:
        close_app(app, patience=1)


def listen(app: Flask, host: str, port: int) -> BaseWSGIServer:
    """Take the port, or any free one for 0. The server answers once its `run` is called."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use: choose another with --port") from None
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    server = create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        max_request_body_size=limits.MAX_IMAGE_BYTES,
        recv_bytes=2**18,
        ident="Edgewise",
    )
    server.channel_class = _guarded_channel(app.config["TOKEN"])
    return server


class _Body(OverflowableBuffer):
    """Takes in the rest of a body that the disk has no room for: a browser hears no answer before its end."""

    failure: OSError | None = None

    def append(self, data: bytes) -> None:
        if self.failure:
            return
        try:
            super().append(data)
            if self.overflowed:
                self.getfile().flush()
        except OSError as error:
            self.failure = error
            self.close()

    def __len__(self) -> int:
        return 0 if self.failure else super().__len__()

    def close(self) -> None:
        with suppress(OSError):  # Closing tries once more to write.
            super().close()


class _NoRoom(Error):
    """The answer to a request that could not be stored, in the shape of all the API's errors."""

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        message = (
            f"The disk of the temporary folder is full or cannot be written to ({self.body.strerror}). "
            "Nothing saved is lost: free some space and try again."
        )
        body = json.dumps({"message": message, "detail": {}}).encode()
        return "507 Insufficient Storage", [("Content-Type", "application/json")], body


def _guarded_channel(token: str) -> type[HTTPChannel]:
    """A channel that takes a large body only with the token: waitress stores it before the app is asked."""

    class Parser(HTTPRequestParser):
        adj: Adjustments
        _body: _Body | None = None

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            words = re.split(r"[\s;=]", " ".join(self.headers.get(name, "") for name in _CREDENTIALS))
            if not any(hmac.compare_digest(word.encode(), token.encode()) for word in words):
                self.adj = copy(self.adj)
                self.adj.max_request_body_size = MAX_JSON_BYTES
            if self.body_rcv is not None:
                self.body_rcv.buf = self._body = _Body(self.adj.inbuf_overflow)

        def received(self, data: bytes) -> int:
            consumed = super().received(data)
            if self.completed and self._body is not None and self._body.failure:
                self.error = _NoRoom(self._body.failure)
            return consumed

    class Channel(HTTPChannel):
        parser_class = Parser

    return Channel


def _stop(app: Flask, *_: object) -> None:
    """Stop the server. Waitress waits for its requests, so the long polls are answered first."""
    with app.app_context():
        memory().notifier.announce()
    raise KeyboardInterrupt


def _address(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
