"""Requests generated from our own OpenAPI description, valid and not: none may end in a server error."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings, strategies
from schemathesis.transport.wsgi import WSGI_TRANSPORT

from edgewise.annotations import Annotation

# Requests for each route. Set it for a long run, which also breaks the schemas on purpose.
LONG_RUN = os.environ.get("EDGEWISE_FUZZ_EXAMPLES")
EXAMPLES = int(LONG_RUN or 3)
MODES = list(schemathesis.GenerationMode) if LONG_RUN else [schemathesis.GenerationMode.POSITIVE]


@pytest.mark.usefixtures("held_model")
def test_generated_requests_get_no_server_error(app, client, draw, tracings, monkeypatch, model):
    monkeypatch.setattr("edgewise.train", lambda *_, **__: model)
    (drawn,) = draw([Annotation(tracings[0].geometry)])["annotations"]
    real_ids = {"annotation_id": drawn["id"], "z": 0, "x": 0, "y": 0}
    schema = schemathesis.openapi.from_dict(client.get("/api/openapi.json").json)
    operations = [each.ok() for each in schema.get_all_operations()]
    failures = []

    def send(case):
        # Random ids would only ever test "not found".
        path = case.path.format(**{name: real_ids.get(name, 1) for name in case.path_parameters or {}})
        request = WSGI_TRANSPORT.serialize_case(case)
        answer = client.open(**request | {"path": path})
        if answer.status_code >= 500:
            failures.append((case.method, path, case.query, case.body))

    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        strategy = strategies.one_of([operation.as_strategy(generation_mode=mode) for mode in MODES])
        options = settings(
            max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
        )
        options(given(strategy)(send))()
        client.post("/api/projects/1/restore")
        client.post("/api/images/1/restore")
    assert len(operations) > 40
    assert failures == []
