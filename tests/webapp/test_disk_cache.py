import os

from edgewise.webapp import disk_cache
from edgewise.webapp.workspace import Workspace


def test_the_entries_stay_within_the_budget_and_the_ones_in_use_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "BUDGET", 10_000)
    cache = disk_cache.DiskCache(tmp_path)
    cache.get(cache.folder / "used", lambda: b"u" * 1000)
    for number in range(30):
        cache.get(path := cache.folder / "tiles" / str(number), lambda: bytes(1000))
        os.utime(path, (number, number))
        assert cache.get(cache.folder / "used", bytes) == b"u" * 1000
    sizes = [path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()]
    assert 5000 < sum(sizes) <= 10_100


def test_an_upgrade_serves_nothing_that_the_old_code_made(tmp_path, monkeypatch):
    def serve(data):
        workspace = Workspace(tmp_path)
        workspace.claim()
        workspace.release()
        return workspace.disk_cache.get(workspace.disk_cache.folder / "entry", lambda: data)

    assert (serve(b"old"), serve(b"again")) == (b"old", b"old")
    monkeypatch.setattr(disk_cache, "code_version", lambda: "next")
    assert serve(b"new") == b"new"
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["next"]
