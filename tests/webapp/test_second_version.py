"""A workspace at migration 0002, and its archive of version 2, open whole and give what they gave."""

import io
import shutil

from tests.app_client import call, opened
from tests.second_version import PROJECT, contents, recorded


def test_the_workspace_keeps_its_results_its_history_and_its_merged_class(tmp_path):
    with opened(shutil.copytree(PROJECT / "workspace", tmp_path / "old")) as client:
        assert contents(client, 1) == recorded(PROJECT)
        (link,) = call(client, "POST", "images/2/redo?plane=2", json={"id": "again"})["annotations"]
        assert (link["kind"], link["origin"], link["to_plane"]) == ("link", "accepted", 1)
        call(client, "POST", "projects/1/classes/5/restore")
        assert call(client, "GET", "images/1/annotations")["annotations"][0]["class_name"] == "faint"


def test_the_archive_gives_the_same_results(client):
    file = io.BytesIO((PROJECT / "second.edgewise-project").read_bytes()), "second.edgewise-project"
    project = call(client, "POST", "archives", data={"file": file})
    assert contents(client, project["id"]) == recorded(PROJECT)
