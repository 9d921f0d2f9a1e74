"""Who gets in: a browser that has opened the secret link, or a script that sends the token."""

import hmac
import ipaddress
import os
import socket
from urllib.parse import urlsplit

from apiflask import APIFlask, HTTPError
from flask import current_app, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug import Response

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})

_COOKIE_SECONDS = 365 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def protect(app: APIFlask, host: str) -> None:
    """Guard every request to a server that listens on `host`."""
    named = os.environ.get("EDGEWISE_HOSTS", "").lower().replace(",", " ").split()
    app.config["SHARED"] = host not in LOOPBACK
    app.config["HOSTS"] = {*LOOPBACK, *named}
    if app.config["SHARED"]:
        machine = socket.gethostname().lower()
        app.config["HOSTS"] |= {host.lower(), machine, f"{machine}.local"}
    app.security_schemes = {"token": {"type": "http", "scheme": "bearer"}}
    app.spec_processor(lambda spec: {**spec, "security": [{"token": []}]})
    app.before_request(_admit)
    app.after_request(_add_headers)


def _admit() -> ResponseReturnValue | None:
    if not _is_our_host():
        raise HTTPError(
            403, "This server does not answer to that host name. Add it to EDGEWISE_HOSTS if it is yours."
        )
    if request.endpoint == "static":
        return None
    is_page = request.endpoint == "page.index"
    if not is_page and not _is_our_origin():
        raise HTTPError(403, "Requests from other sites are refused.")
    if is_page and _is_token(request.args.get("token")):
        return _welcome()
    bearer = request.authorization.token if request.authorization else None
    if _is_token(bearer) or _is_token(request.cookies.get(_cookie_name())):
        return None
    if is_page:
        return render_template("locked.html"), 401
    raise HTTPError(401, "Open the link that Edgewise printed at start, or send its token as a Bearer token.")


def _is_our_host() -> bool:
    """Whether the Host is a name of ours, or a bare address. Any other name may be DNS rebinding."""
    try:
        name = urlsplit(f"//{request.host}").hostname or ""
        return name in current_app.config["HOSTS"] or bool(
            current_app.config["SHARED"] and ipaddress.ip_address(name)
        )
    except ValueError:
        return False


def _is_our_origin() -> bool:
    """Whether no other site sent this. Only localhost and HTTPS get Sec-Fetch-Site; all get Origin."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    return request.origin in (None, f"http://{request.host}", f"https://{request.host}")


def _is_token(offered: str | None) -> bool:
    return hmac.compare_digest((offered or "").encode(), current_app.config["TOKEN"].encode())


def _cookie_name() -> str:
    """A name with the port in it, since two servers on one machine share their cookies."""
    return f"edgewise-{request.environ['SERVER_PORT']}"


def _welcome() -> Response:
    """Trade the token in the address for a cookie, which keeps it out of bookmarks and screenshots."""
    response = redirect("/")
    response.set_cookie(
        _cookie_name(), current_app.config["TOKEN"], max_age=_COOKIE_SECONDS, httponly=True, samesite="Lax"
    )
    return response


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
