"""A client of the app on any workspace, for tests and for the scripts beside them."""

from contextlib import contextmanager

from edgewise.webapp import close_app, create_app, state


@contextmanager
def opened(workspace):
    """A client of a server on this folder."""
    app = create_app(workspace)
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {app.config['TOKEN']}"
    try:
        yield client
    finally:
        close_app(app)


def call(client, method, path, **request):
    """The answer to a request that must succeed, once any job that it started has ended."""
    answer = client.open(f"/api/{path}", method=method, buffered=True, **request)
    assert answer.status_code < 300, answer.text
    if answer.status_code == 202:
        with client.application.app_context():
            assert state.scheduler().wait_until_idle(120, horizon=0)
    return answer.json if answer.is_json and answer.data else answer.data
