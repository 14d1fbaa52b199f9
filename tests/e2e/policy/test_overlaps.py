"""Every check that covers a call applies, in any order of the services."""

import itertools
import json

import pytest

HOST = "api.anthropic.com"
MODELS = {
    "read": [f"POST {HOST}/v1/messages"],
    "prompts": [f"{HOST}/v1/messages"],
    "user_data": ["tools"],
    "fetches": [{"at": ".model", "allow": ["small-*"]}],
}
FETCH = {"model": "small-1", "tools": [{"type": "web_fetch_20250910"}]}


def ask(keymoat, body):
    return keymoat.call(f"https://{HOST}/v1/messages", "POST",
                        {"Content-Type": "application/json"}, json.dumps(body).encode())


@pytest.mark.parametrize("use", [
    *itertools.permutations(["anthropic", "models"]),
    *itertools.permutations(["anthropic-write", "models"]),
    *itertools.permutations(["anthropic", "models-write"]),
], ids=",".join)
def test_each_service_checks_a_prompt(keymoat, origin, use):
    (keymoat.folder / "services.d").mkdir()
    (keymoat.folder / "services.d/models.yaml").write_text(json.dumps(MODELS))
    keymoat.hosts[HOST] = origin.address
    keymoat.start(use=list(use))

    passed = 0
    for service, body in [("anthropic", FETCH), ("models", {"model": "large-1"})]:
        response = ask(keymoat, body)
        if service in use:
            keymoat.assert_refused(response, 403, "provider_fetch")
            assert f"service {service}-write" in response.json()["message"]
        else:
            assert response.status == 200
            passed += 1
    assert ask(keymoat, {"model": "small-1"}).status == 200
    assert len(origin.requests) == passed + 1
