import io
import logging
import re
import zipfile

import pytest

from edgewise.webapp import close_app, create_app
from edgewise.webapp.services import projects


@pytest.fixture
def stranger(app):
    return app.test_client()


def test_every_route_but_the_static_files_needs_the_token(app, stranger, image):
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint != "static"]
    assert len(rules) > 40
    for rule in rules:
        for method in rule.methods:
            for headers in {}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}:
                answer = stranger.open(re.sub("<.*?>", "1", rule.rule), method=method, headers=headers)
                assert answer.status_code == 401, (method, rule)
    assert stranger.get("/static/css/locked.css").status_code == 200


def test_the_link_trades_its_token_for_a_cookie_of_that_port(app, stranger):
    token = app.config["TOKEN"]
    assert stranger.get(f"/api/projects?token={token}").status_code == 401
    welcome = stranger.get(f"/?token={token}", base_url="http://localhost:8401")
    assert (welcome.status_code, welcome.location) == (302, "/")
    assert "HttpOnly" in welcome.headers["Set-Cookie"]
    page = stranger.get("/", base_url="http://localhost:8401")
    assert page.status_code == 200
    assert token not in page.text
    assert stranger.get("/api/projects", base_url="http://localhost:8402").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Host": "192.0.2.7"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(client, headers):
    assert client.post("/api/projects", json={"name": "a"}, headers=headers).status_code == 403
    assert client.get("/api/projects", headers={"Origin": "http://localhost"}).json == []


def test_a_shared_server_answers_to_addresses_and_to_the_names_given(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEWISE_HOSTS", "lab.example")
    app = create_app(tmp_path, host="0.0.0.0")
    hosts = ["192.0.2.7:8000", "[2001:db8::1]", "lab.example", "evil.example"]
    assert [app.test_client().get("/", headers={"Host": host}).status_code for host in hosts] == [
        401,
        401,
        401,
        403,
    ]
    close_app(app)


def test_every_answer_has_a_strict_policy(client, stranger):
    for answer in client.get("/"), client.get("/api/nothing"), stranger.get("/"):
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'self';")
        assert "unsafe" not in policy


def test_the_token_stays_out_of_the_log_and_of_all_that_is_handed_on(
    app, client, stranger, image, held_model, settle, caplog, monkeypatch
):
    token = app.config["TOKEN"]
    caplog.set_level(logging.INFO)
    stranger.get(f"/?token={token}")
    client.post("/api/projects/1/archive")
    client.post("/api/projects/1/exports", json={"formats": ["labels", "geojson", "coco", "labelme"]})
    client.post("/api/projects/1/measure", json={"file": "report.html"})
    settle()
    *zips, report = (client.get(f"/api/jobs/{id}/file", buffered=True).data for id in (1, 2, 3))
    members = [
        each.read(name) for each in map(zipfile.ZipFile, map(io.BytesIO, zips)) for name in each.namelist()
    ]
    assert b"<html" in report
    assert not any(token.encode() in content for content in (*members, report))

    monkeypatch.setattr(projects, "listing", lambda **_: 1 / 0)
    assert client.get(f"/api/projects?token={token}").status_code == 500
    assert "ZeroDivisionError" in caplog.text
    assert token not in caplog.text


def test_only_its_owner_can_read_the_token(app):
    assert (app.config["WORKSPACE"].root / "token").stat().st_mode & 0o077 == 0
