"""Fetching the checkpoint, from a stand-in for the hub on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edgewise.pretrained import weights
from edgewise.pretrained.weights import WeightsError

CONTENT = b"weights " * 1000
DAMAGED = CONTENT.upper()


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", weights.REVISION)
        self.send_header("ETag", f'"{weights.SHA256}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.status, server.content = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("EDGEWISE_WEIGHTS", raising=False)
        monkeypatch.setattr(weights, "user_cache_path", lambda *names, **options: tmp_path / "cache")
        monkeypatch.setattr(weights, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(weights, "SIZE", len(CONTENT))
        yield server
        server.shutdown()


@pytest.fixture
def named_file(monkeypatch, tmp_path):
    monkeypatch.setenv("EDGEWISE_WEIGHTS", str(tmp_path))
    return tmp_path / "model.safetensors"


def downloads(hub):
    return sum(method == "GET" for method, _, _ in hub.requests)


def test_the_first_need_downloads_and_later_ones_neither_ask_nor_hash(hub, monkeypatch):
    assert not weights.is_here()
    assert hub.requests == []
    shares = []
    assert weights.fetch(shares.append).read_bytes() == CONTENT
    assert shares == sorted(shares) and shares[-1] == 1

    hub.requests.clear()
    monkeypatch.delattr(hashlib, "file_digest")
    assert weights.is_here()
    assert weights.fetch() == weights.location()
    assert hub.requests == []


def test_the_hub_is_asked_only_for_the_file_and_without_the_users_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_example")
    weights.fetch()
    for _, path, headers in hub.requests:
        assert path == f"/{weights.REPOSITORY}/resolve/{weights.REVISION}/model.safetensors"
        assert "Authorization" not in headers


def test_callers_at_once_share_one_download(hub):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: weights.fetch().read_bytes(), range(4))) == {CONTENT}
    assert downloads(hub) == 1


def test_a_damaged_download_is_not_kept(hub, monkeypatch):
    monkeypatch.setattr(weights, "_RETRY_AFTER", 0)
    hub.content = DAMAGED
    with pytest.raises(WeightsError, match="checksum"):
        weights.fetch()
    assert not weights.is_here()
    hub.content = CONTENT
    assert weights.fetch().read_bytes() == CONTENT


def test_a_cached_file_that_changed_is_fetched_again():
    weights.fetch().write_bytes(CONTENT[:100])
    assert not weights.is_here()
    assert weights.fetch().read_bytes() == CONTENT


def test_progress_cancels_the_download_with_its_own_error():
    def cancel(share):
        if share > 0:
            raise LookupError

    with pytest.raises(LookupError):
        weights.fetch(cancel)
    assert not weights.is_here()
    assert weights.fetch().read_bytes() == CONTENT


def test_an_offline_machine_is_told_how_to_bring_the_file(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(WeightsError, match=r"could not be downloaded.*model\.safetensors.*EDGEWISE_WEIGHTS"):
        weights.fetch()


def test_a_server_that_never_answers_is_given_up(hub, monkeypatch):
    hub.shutdown()
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "0.2")
    with pytest.raises(WeightsError, match="could not be downloaded"):
        weights.fetch()


@pytest.mark.parametrize("status", [403, 503])
def test_a_refusal_is_one_line_and_is_not_retried(hub, status):
    hub.status = status
    with pytest.raises(WeightsError, match=str(status)) as refusal:
        weights.fetch()
    assert "\n" not in str(refusal.value)
    assert len(hub.requests) == 1


def test_a_named_folder_is_used_even_without_a_cache(hub, named_file, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    named_file.write_bytes(CONTENT)
    assert weights.is_here()
    assert weights.fetch() == named_file
    assert hub.requests == []


def test_a_named_folder_without_the_right_file_is_refused_and_left_alone(hub, named_file):
    with pytest.raises(WeightsError, match="does not exist"):
        weights.fetch()
    named_file.write_bytes(DAMAGED)
    with pytest.raises(WeightsError, match="checksum"):
        weights.fetch()
    assert named_file.read_bytes() == DAMAGED
    assert hub.requests == []


def test_telemetry_is_off_before_the_libraries_load():
    code = (
        "import os, sys, edgewise.pretrained.weights;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], os.environ['HF_HUB_DISABLE_TELEMETRY'],"
        " {'onnxruntime', 'huggingface_hub'} & set(sys.modules))"
    )
    plain = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    result = subprocess.run([sys.executable, "-c", code], env=plain, capture_output=True, text=True)
    assert result.stdout.strip() == "1 1 set()"
