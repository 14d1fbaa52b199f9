"""A secret with its own `to` stays as the user wrote it when the catalogue learns its name."""

import json

import pytest

from harness import API, SECRET, bearer

NAMES = ["ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_AD_TOKEN",
         "AZURE_OPENAI_API_KEY", "COPILOT_GITHUB_TOKEN", "GOOGLE_CLOUD_ACCESS_TOKEN",
         "NUGET_API_KEY"]


def hold(keymoat, names, use):
    (keymoat.folder / "value").write_text(SECRET)
    (keymoat.folder / "value").chmod(0o600)
    keymoat.config["secrets"] = {name: {"from": {"file": "value"}, "to": [API]} for name in names}
    keymoat.agent.update(secrets=names, use=use, allow=[API])


@pytest.mark.parametrize("use", [[], ["gemini"]])
def test_it_keeps_its_placeholder_and_places(keymoat, origin, use):
    hold(keymoat, NAMES, use)
    keymoat.start()
    variables = keymoat.env()
    for name in NAMES:
        assert variables[name].startswith("keymoat_"), name
        keymoat.assert_serves(f"https://{API}/", headers=bearer(variables[name]))
        assert origin.requests[-1]["Authorization"] == f"Bearer {SECRET}"
    # The catalogue would close these places to any other value.
    keymoat.assert_serves(f"https://{API}/?key=a&api-key=b", headers={"X-Api-Key": "c"})


def test_a_sandbox_that_uses_the_service_gets_its_shape_and_places(keymoat, origin):
    hold(keymoat, ["AZURE_OPENAI_API_KEY"], [f"azure-openai@{API}"])
    keymoat.start()
    key = keymoat.env()["AZURE_OPENAI_API_KEY"]
    assert len(key) == 84 and key.isalnum()
    keymoat.assert_serves(f"https://{API}/openai/models", headers={"Api-Key": key})
    assert origin.requests[-1]["Api-Key"] == SECRET


def test_it_gets_no_further_variables(keymoat):
    hold(keymoat, ["NPM_TOKEN"], ["npm@mirror.example"])
    assert "YARN_NPM_AUTH_TOKEN" not in keymoat.env()


@pytest.mark.parametrize("name", ["azure-openai", "bedrock", "conda", "copilot", "node", "vertex"])
def test_the_user_s_service_hides_a_built_in_one(keymoat, name):
    (keymoat.folder / "own").mkdir()
    (keymoat.folder / f"own/{name}.yaml").write_text(json.dumps({"read": [f"GET {API}"]}))
    keymoat.config["services"] = "own"
    keymoat.agent.update(use=[name], allow=[], secrets=[])
    keymoat.start()
    keymoat.assert_serves(f"https://{API}/")
