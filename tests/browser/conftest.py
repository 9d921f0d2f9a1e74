"""A real server and Chromium. A test fails if its page logs an error."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from benchmarks.editor import PATIENCE, Editor, Server, as_upload, system_chromium

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return browser_type_launch_args | {"executable_path": system_chromium()}


@pytest.fixture(scope="session")
def browser_context_args():
    return {"viewport": {"width": 1280, "height": 720}}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("workspace")).start()
    yield running
    running.stop()


@pytest.fixture
def expected_errors():
    """A test that provokes a refusal adds a part of the browser's line about it."""
    return []


@pytest.fixture
def tab(page, server, expected_errors):
    """A signed-in tab with nothing open."""
    errors = []
    page.context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.context.on("weberror", lambda event: errors.append(event.error.stack or str(event.error)))
    yield Editor(page, server.link)
    assert [error for error in errors if not any(part in error for part in expected_errors)] == []


@pytest.fixture
def editor(tab, scene):
    """A new project, open on the scene. It does without SAM, and its learning is paused, to save time."""
    tab.create(as_upload("nuclei.tif", scene.image.pixels[..., 0]))
    tab.api("PATCH", f"/projects/{tab.project_id}", {"auto_train": False, "settings": {"pretrained": "off"}})
    return tab


@pytest.fixture
def held(page):
    """`with held(pattern):` keeps the page's matching requests from the server until the block ends."""

    @contextmanager
    def hold(pattern):
        waiting, holding = [], True
        page.route(pattern, lambda route: waiting.append(route) if holding else route.fallback())
        yield
        holding = False
        for route in waiting:
            route.fallback()

    return hold


@pytest.fixture
def trained(editor, model_path):
    """The same with the scene's model, which stays in use: its proposals are on show and do not change."""
    editor.upload(model_path, "models")
    editor.proposals()
    return editor
