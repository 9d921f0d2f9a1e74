from contextlib import closing
from http.client import HTTPConnection

import pytest

from benchmarks.editor import Server
from webapp.request import MAX_JSON_BYTES


@pytest.fixture
def server(tmp_path):
    running = Server(tmp_path).start()
    yield running
    running.stop()


def upload(server, headers, body=None):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        sizes = {"Content-Length": MAX_JSON_BYTES + 1, "Content-Type": "multipart/form-data; boundary=x"}
        connection.request("POST", "/api/nowhere", body, headers | sizes)
        return connection.getresponse().status


def test_only_the_token_gets_a_large_body_taken_in(server):
    token, body = server.app.config["TOKEN"], bytes(MAX_JSON_BYTES + 1)
    assert upload(server, {}) == upload(server, {"Authorization": "Bearer wrong"}) == 413
    assert upload(server, {"Authorization": f"Bearer {token}"}, body) == 404
    assert upload(server, {"Cookie": f"a=b; edgewise-{server.port}={token}; c=d"}, body) == 404
