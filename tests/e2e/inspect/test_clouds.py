"""Bedrock, Vertex AI, Azure OpenAI and Copilot: each is checked and metered where it is used."""

import json

import pytest

from harness import SECRET, bearer
from harness.mocks.aws import KEYS, Signer, hold_keys, placeholders, signed_call
from harness.mocks.clouds import (AZURE, BEDROCK, COPILOT, GITHUB, JSON, SESSION_TOKEN, VERTEX,
                                  Cloud, aws_event, stream)

PROJECT = f"{VERTEX}/v1/projects/ours"
MODELS = f"https://{PROJECT}/locations/europe-west1/publishers"
HELLO = [{"role": "user", "content": [{"text": "Hello."}]}]
CHAT = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Hello."}]}
TOOL = {"name": "get", "description": "Gets.", "input_schema": {"properties": {"fileUri": {}}}}

# For each service: how it is used, its secret, and the header that has it.
USES = {
    "bedrock": (f"@{BEDROCK}", "AWS_BEARER_TOKEN_BEDROCK", "Authorization"),
    "vertex": (f"@{PROJECT}", "GOOGLE_CLOUD_ACCESS_TOKEN", "Authorization"),
    "azure-openai": (f"@{AZURE}", "AZURE_OPENAI_API_KEY", "Api-Key"),
    "copilot": ("", "COPILOT_GITHUB_TOKEN", "Authorization"),
}
CONVERSE = ("bedrock", f"https://{BEDROCK}/model/m/converse", {"messages": HELLO})
INVOKE = ("bedrock", f"https://{BEDROCK}/model/a%3Ab%2Fm/invoke-with-response-stream",
          {"messages": [], "tools": [TOOL]})
GEMINI = ("vertex", f"{MODELS}/google/models/m:generateContent",
          {"tools": [{"functionDeclarations": [{"name": "get"}]}]})
CLAUDE = ("vertex", f"{MODELS}/anthropic/models/claude-9@20260101:streamRawPredict",
          {"messages": [], "tools": [TOOL]})
DEPLOYMENT = ("azure-openai",
              f"https://{AZURE}/openai/deployments/d/chat/completions?api-version=2024-10-21", CHAT)
FOUNDRY = ("azure-openai", f"https://{AZURE}/anthropic/v1/messages", {"messages": []})
COPILOT_CHAT = ("copilot", f"https://{COPILOT}/chat/completions", CHAT)
IN_S3 = {"image": {"format": "png", "source": {"s3Location": {"uri": "s3://theirs/data"}}}}
FETCHES = [
    (CONVERSE, {"messages": [{"role": "user", "content": [IN_S3]}]}, "s3Location"),
    (CONVERSE, {"toolConfig": {"tools": [{"systemTool": {"name": "nova_grounding"}}]}},
     "systemTool"),
    (CONVERSE, {"additionalModelRequestFields": {"mcp_servers": [{"url": "https://a.example"}]}},
     "mcp_servers"),
    (INVOKE, {"tools": [{"type": "web_fetch_20250910"}]}, "tools.type=web_fetch_20250910"),
    (GEMINI, {"tools": [{"urlContext": {}}]}, "tools.urlContext"),
    (GEMINI, {"tools": [{"retrieval": {"externalApi": {}}}]}, "tools.retrieval"),
    (GEMINI, {"contents": [{"parts": [{"file_data": {"file_uri": "gs://theirs/a"}}]}]}, "fileUri"),
    (CLAUDE, {"tools": [{"type": "web_search_20250305"}]}, "tools.type=web_search_20250305"),
    (DEPLOYMENT, {"data_sources": [{"type": "elasticsearch"}]}, "data_sources"),
    (FOUNDRY, {"mcp_servers": [{"url": "https://a.example"}]}, "mcp_servers"),
    (COPILOT_CHAT, {"tools": [{"type": "mcp"}]}, "tools.type=mcp"),
]


@pytest.fixture
def cloud(keymoat):
    return Cloud(keymoat)


def start(keymoat, service, forms=("",), **agent):
    """Gives the headers of a call with the service's secret."""
    at, secret, header = USES[service]
    keymoat.environment[secret] = SECRET
    keymoat.config["secrets"] = {secret: {}}
    keymoat.start(use=[service + form + at for form in forms], secrets=[secret], **agent)
    return JSON | {header: keymoat.placeholder(secret)}


def counted(record):
    return record["detail"]["input_tokens"], record["detail"]["output_tokens"], record.get("flags")


def is_exact(record):
    return counted(record)[:2] == (60, 40) and not record.get("flags")


@pytest.mark.parametrize("call, fetch, feature", FETCHES, ids=[row[2] for row in FETCHES])
def test_a_fetch_is_refused_and_a_plain_call_is_counted(keymoat, cloud, call, fetch, feature):
    service, url, body = call
    headers = start(keymoat, service)
    refusal = keymoat.call(url, "POST", headers, json.dumps(body | fetch))
    record = keymoat.assert_refused(refusal, 403, "provider_fetch")
    assert record["detail"] == {"provider": {"fetch": [feature]}}
    assert keymoat.call(url, "POST", headers, json.dumps(body)).status == 200
    request, = keymoat.origin.requests
    assert request.json() == body and request[USES[service][2]] == SECRET
    assert is_exact(keymoat.record(verdict="allow"))


@pytest.mark.parametrize("forms", [["-write"], ["", "-write"], ["-write", ""]])
def test_the_write_form_lets_the_provider_fetch(keymoat, cloud, forms):
    (service, url, body), fetch, _ = FETCHES[0]
    headers = start(keymoat, service, forms)
    assert keymoat.call(url, "POST", headers, json.dumps(body | fetch)).status == 200
    assert is_exact(keymoat.record())


def test_the_write_form_of_one_resource_lifts_no_check_of_another(keymoat, cloud):
    (_, url, body), fetch, _ = FETCHES[8]
    keymoat.start(use=[f"azure-openai@{AZURE}", "azure-openai-write@other.openai.azure.com"])
    keymoat.assert_refused(keymoat.call(url, "POST", JSON, json.dumps(body | fetch)), 403,
                           "provider_fetch")
    assert keymoat.call(url, "POST", JSON, json.dumps(body)).status == 200
    assert len(keymoat.origin.requests) == 1


@pytest.mark.parametrize("call, ours, theirs", [
    (GEMINI, "/projects/ours/", "/projects/ours2/"), (DEPLOYMENT, "//ours.", "//theirs.")])
def test_only_the_named_account_is_reached(keymoat, cloud, call, ours, theirs):
    service, url, body = call
    keymoat.hosts["theirs.openai.azure.com"] = keymoat.origin.address
    headers = start(keymoat, service)
    keymoat.assert_refused(keymoat.call(url.replace(ours, theirs), "POST", JSON, "{}"), 403,
                           "not_allowed")
    foreign = headers | {USES[service][2]: "the-key-of-somebody-else-0123456789"}
    keymoat.assert_refused(keymoat.call(url, "POST", foreign, "{}"), 403, "foreign_credential")
    assert keymoat.call(url, "POST", headers, json.dumps(body)).status == 200
    assert len(keymoat.origin.requests) == 1


def test_the_budget_holds_on_a_named_host(keymoat, cloud):
    headers = start(keymoat, "bedrock", ["-write"], limits={"model_tokens": "100/day"})
    _, url, body = CONVERSE
    unseen = keymoat.call(f"https://{BEDROCK}/async-invoke", "POST", headers, "{}")
    keymoat.assert_refused(unseen, 403, "over_budget")
    assert keymoat.call(url, "POST", headers, json.dumps(body)).status == 200
    assert is_exact(keymoat.record(verdict="allow"))
    keymoat.assert_refused(keymoat.call(url, "POST", headers, "{}"), 429, "over_budget")
    assert keymoat.origin.targets == ["/model/m/converse"]


def test_a_stream_that_fails_is_estimated(keymoat, cloud, origin):
    def fail(peer, request):
        peer.read_body(request)
        stream(peer, "application/vnd.amazon.eventstream", [
            aws_event("contentBlockDelta", {"delta": {"text": "word" * 5000}}),
            aws_event("modelStreamErrorException", {"message": "Try again."})])

    origin.script("/model/m/converse-stream", fail)
    body = json.dumps({"inferenceConfig": {"maxTokens": 9}}).ljust(400)
    headers = start(keymoat, "bedrock")
    assert keymoat.call(f"{CONVERSE[1]}-stream", "POST", headers, body).status == 200
    assert counted(keymoat.record()) == (100, 5000, ["usage_estimated"])


@pytest.mark.parametrize("payload", [None, "UNSIGNED-PAYLOAD"])
def test_a_signed_prompt_is_checked_and_signed_again(keymoat, cloud, payload):
    (_, url, body), fetch, _ = FETCHES[3]
    hold_keys(keymoat, [f"bedrock@{BEDROCK}"], KEYS)
    signer = Signer(placeholders(keymoat.start()), "bedrock")
    headers = JSON | ({"X-Amz-Content-SHA256": payload} if payload else {})

    def call(document):
        return signed_call(keymoat, signer, "POST", url, headers, json.dumps(document).encode(),
                           payload)

    keymoat.assert_refused(call(body | fetch), 403, "provider_fetch")
    assert call(body | {"system": "a" * 300000}).status == 200
    request, = keymoat.origin.requests
    assert request["Authorization"][-64:] == Signer(KEYS, "bedrock").signature_of(request)
    assert is_exact(keymoat.record(verdict="allow"))


def test_copilot_s_tokens_stay_outside(keymoat, cloud, origin):
    github = start(keymoat, "copilot")
    answer = keymoat.call(f"https://{GITHUB}/copilot_internal/v2/token", headers=github)
    token = answer.json()["token"]
    session = keymoat.call(f"https://{COPILOT}/models/session", "POST", JSON | bearer(token), "{}")
    headers = JSON | bearer(token) | {"Copilot-Session-Token": session.json()["session_token"]}
    assert keymoat.call(COPILOT_CHAT[1], "POST", headers, json.dumps(CHAT)).status == 200
    assert b"made-up" not in answer.body + session.body
    assert [request["Authorization"] for request in origin.requests] == [
        SECRET, f"Bearer {SESSION_TOKEN}", f"Bearer {SESSION_TOKEN}"]
    assert origin.requests[-1]["Copilot-Session-Token"] == f"{SESSION_TOKEN}-auto"
    assert is_exact(keymoat.record(path="/chat/completions"))
    keymoat.assert_refused(keymoat.call(f"https://{GITHUB}/user/repos", headers=github), 403,
                           "not_allowed")


def test_copilot_beside_github(keymoat, cloud, origin):
    keymoat.environment |= {"GH_TOKEN": "made-up-for-gh", "COPILOT_GITHUB_TOKEN": SECRET}
    keymoat.config["secrets"] = {"GH_TOKEN": {}, "COPILOT_GITHUB_TOKEN": {}}
    keymoat.start(use=["github", "copilot"], secrets=list(keymoat.config["secrets"]))
    for path, name in zip(["/user", "/copilot_internal/v2/token"], keymoat.config["secrets"]):
        answer = keymoat.call(f"https://{GITHUB}{path}", headers=bearer(keymoat.placeholder(name)))
        assert answer.status == 200 and b"made-up" not in answer.body
    assert [request["Authorization"] for request in origin.requests] == [
        "Bearer made-up-for-gh", f"Bearer {SECRET}"]


def test_copilot_s_secret_buys_no_token_without_the_service(keymoat, cloud):
    headers = start(keymoat, "copilot", [], allow=[GITHUB])
    refusal = keymoat.call(f"https://{GITHUB}/copilot_internal/v2/token", headers=headers)
    keymoat.assert_refused(refusal, 403, "secret_out_of_scope")
    assert keymoat.call(f"https://{GITHUB}/user", headers=headers).status == 200
    assert keymoat.origin.targets == ["/user"]


def test_a_named_host_is_metered_for_a_sandbox_that_has_only_a_rule(keymoat, cloud):
    keymoat.add_sandbox("other", use=[f"azure-openai@{AZURE}"])
    keymoat.start(allow=[AZURE])
    assert keymoat.call(DEPLOYMENT[1], "POST", JSON, json.dumps(CHAT)).status == 200
    assert is_exact(keymoat.record())


def write_gateway(keymoat, mirror):
    (keymoat.folder / "own").mkdir()
    (keymoat.folder / "own/gateway.yaml").write_text(json.dumps({
        "fetches": [{"at": "plugins"}], "mirror": {"read": ["POST /chat/completions"]} | mirror}))
    keymoat.config["services"] = str(keymoat.folder / "own")
    keymoat.agent["use"] = [f"gateway@{AZURE}/team"]


def test_a_service_of_one_s_own_follows_its_host(keymoat, cloud):
    write_gateway(keymoat, {"http": True, "prompts": ["/chat/completions"],
                            "meter": {"openai": ["POST /chat/completions"]}})
    url = f"https://{AZURE}/team/chat/completions"
    refusal = keymoat.start().call(url, "POST", JSON, json.dumps(CHAT | {"plugins": "web"}))
    keymoat.assert_refused(refusal, 403, "provider_fetch")
    assert keymoat.call(url, "POST", JSON, json.dumps(CHAT)).status == 200
    assert is_exact(keymoat.record(verdict="allow")) and len(keymoat.origin.requests) == 1


@pytest.mark.parametrize("mirror, cause", [
    ({"prompts": ["POST /chat"]}, "prompts takes paths with no method"),
    ({"prompts": ["/chat/**"]}, "no **"),
    ({"prompts": ["a.example/chat"]}, "has a path and no host"),
    ({"meter": {"openai": ["a.example/chat"]}}, "has a path and no host"),
    ({"address": {"allow": ["*.example"]}}, 'address needs "hint"'),
    ({"address": {"allow": ["*.example"], "hint": "ask Ann"}}, "cannot use that address: ask Ann"),
])
def test_a_mistake_in_a_mirror_is_explained(keymoat, mirror, cause):
    write_gateway(keymoat, mirror)
    keymoat.write_config()
    assert cause in keymoat.command("check", status=2).stderr
