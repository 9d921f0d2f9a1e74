import json
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

import edgewise
from benchmarks.editor import Server
from edgewise.webapp.request import MAX_JSON_BYTES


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


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_onto_a_full_disk_is_answered_with_the_cause(server, monkeypatch, chunked):
    monkeypatch.setattr(tempfile, "TemporaryFile", Path("/dev/full").open)
    headers, body = {"Authorization": f"Bearer {server.app.config['TOKEN']}"}, bytes(8 * 2**20)
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("POST", "/api/archives", iter([body]) if chunked else body, headers)
        answer = connection.getresponse()
        assert answer.status == 507
        assert "is full" in json.load(answer)["message"]


@pytest.mark.parametrize("item", [b"[]", b"[[[[[[]]]]]]", b"{}"])
def test_json_of_empty_lists_is_refused_before_it_is_parsed(client, tmp_path, item):
    body = b"[" + b",".join([item] * 200_000) + b"]"
    answer = client.post("/api/projects", data=body, content_type="application/json")
    assert answer.status_code == 422
    assert "too many lists" in answer.json["message"]
    (tmp_path / "a.geojson").write_bytes(body)
    with pytest.raises(edgewise.InputError, match="too many lists"):
        edgewise.read_annotations(tmp_path / "a.geojson", np.zeros((9, 9)))
