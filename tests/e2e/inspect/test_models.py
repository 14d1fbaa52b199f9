"""`models` limits the models of every model service, wherever a call names them."""

import json

import pytest

from harness.protocols.websocket import DEFLATE, echo, open_websocket

JSON = {"Content-Type": "application/json"}
PARTS = {"Content-Type": "multipart/form-data; boundary=b"}
MESSAGES = "https://api.anthropic.com/v1/messages"
OPENAI = "https://api.openai.com/v1"
GEMINI = "https://generativelanguage.googleapis.com/v1beta"
ROUTED = "https://openrouter.ai/api/v1/chat/completions"
BEDROCK, AZURE = "bedrock-runtime.us-east-1.amazonaws.com", "mine.openai.azure.com"
VERTEX = "us-east5-aiplatform.googleapis.com/v1/projects/models"
SERVICES = ["anthropic-write", "openai-write", "gemini", "openrouter", "copilot",
            f"bedrock@{BEDROCK}", f"azure-openai@{AZURE}", f"vertex@{VERTEX}"]


def form(*models, size=10):
    parts = [('name="file"; filename="a"', "x" * size)] + [('name="model"', one) for one in models]
    return "".join(f"--b\r\nContent-Disposition: form-data; {name}\r\n\r\n{value}\r\n"
                   for name, value in parts) + "--b--\r\n"


# NAME stands for the model, in the URL or the body.
PLACES = [
    ("json:/model", MESSAGES, {"model": "NAME", "metadata": {"model": "x"},
                               "tools": [{"input_schema": {"model": "x"}}]}),
    ("json:/tools/model", MESSAGES, {"model": "small", "tools": [{"model": "NAME"}]}),
    ("json:/fallbacks/model", MESSAGES, {"model": "small", "fallbacks": [{"model": "NAME"}]}),
    ("json:/requests/params/model", f"{MESSAGES}/batches",
     {"requests": [{"params": {"model": "small"}}] * 100 + [{"params": {"model": "NAME"}}]}),
    ("json:/model", f"{OPENAI}/embeddings", {"input": [{"model": "x"}], "model": "NAME"}),
    ("query:model", f"{OPENAI}/responses?model=NAME", {"model": "small"}),
    ("form:model", f"{OPENAI}/audio/transcriptions", form("NAME")),
    ("form:model", f"{OPENAI}/audio/transcriptions", form("small", "NAME", size=20000)),
    ("json:/models", ROUTED, {"models": ["small", "NAME"]}),
    ("json:/model", "https://api.githubcopilot.com/chat/completions", {"model": "NAME"}),
    ("path", f"{GEMINI}/models/NAME:streamGenerateContent?alt=sse", {}),
    ("json:/requests/model", f"{GEMINI}/models/small:batchEmbedContents",
     {"requests": [{"model": "models/NAME"}]}),
    ("json:/model", "https://cloudcode-pa.googleapis.com/v1internal:generateContent",
     {"model": "NAME", "request": {}}),
    ("path", f"https://{BEDROCK}/model/NAME-v1%3A0/converse", {}),
    ("path", f"https://{AZURE}/openai/deployments/NAME/chat/completions?api-version=1", {}),
    ("path", f"https://{VERTEX}/locations/us/publishers/anthropic/models/NAME@1:rawPredict", {}),
]


def start(keymoat, **keys):
    for _, url, _ in PLACES:
        keymoat.hosts[url.split("/")[2]] = keymoat.origin.address
    return keymoat.start(**{"use": SERVICES, "models": ["small*"]} | keys)


def send(proxy, url, body, name="", **options):
    headers, text = (PARTS, body) if isinstance(body, str) else (JSON, json.dumps(body))
    return proxy.call(url.replace("NAME", name), "POST", headers, text.replace("NAME", name),
                      **options)


def test_each_place_of_each_service(keymoat, origin):
    proxy = start(keymoat)
    for place, url, body in PLACES:
        assert send(proxy, url, body, "small-1").status == 200, url
        response = send(proxy, url, body, "large")
        assert (response.status, response["Keymoat-Reason"]) == (403, "model_not_allowed"), url
        message = response.json()["message"]
        assert f"model {place}=large" in message and "allowed: small*" in message
    assert len(origin.requests) == len(PLACES) and b"large" not in origin.received


def test_a_model_that_cannot_be_known_is_refused_and_free_calls_pass(keymoat, origin):
    proxy = start(keymoat)
    for url, body in [
        (ROUTED, {}), (ROUTED, {"Model": "small"}), (f"{ROUTED}?model=small", {}),
        (ROUTED, {"agent": "small"}), (ROUTED, {"modelId": "small"}),
        (ROUTED, {"tools": [{"model": "small"}]}), (ROUTED, {"model": "small", "preset": "a"}),
        (MESSAGES, {"model": "small,large"}), (MESSAGES, {"model": "small/../large"}),
        (MESSAGES, {"model": {"id": "small"}}), (f"{MESSAGES}?$req=e30", {"model": "small"}),
        (f"{OPENAI}/batches", {"model": "small", "input_file_id": "a"}),
        (f"{OPENAI}/audio/transcriptions", form()),
        (f"{OPENAI}/audio/transcriptions", form("small").replace('l"', 'l"; name*=x')),
        (f"https://{BEDROCK}/model/small%252Fx/converse", {}),
    ]:
        assert send(proxy, url, body)["Keymoat-Reason"] == "model_not_allowed", (url, body)
    assert origin.requests == []
    assert send(proxy, f"{MESSAGES}/count_tokens", {"model": "large"}).status == 200
    proxy.assert_serves(f"{OPENAI}/models/large")


def test_an_agent_stands_for_the_model_of_an_interaction(keymoat):
    proxy = start(keymoat, use=["gemini-write"])
    assert send(proxy, f"{GEMINI}/interactions", {"agent": "small"}).status == 200


@pytest.mark.parametrize("use", ["openai", "openai-write"])
def test_a_websocket_is_cut_before_another_model_is_named(keymoat, origin, use):
    origin.script("/v1/responses", echo)
    proxy = start(keymoat, use=[use])
    for passing, refused in [
        ([b'{"model": "small"}', b'{"input": "hi"}'], b'{"model": "large"}'),
        ([b'{"model": "small"}'],
         b'{"session": {"audio": {"input": {"transcription": {"model": "large"}}}}}'),
        ([], b'{"input": "large"}'),
    ]:
        socket = open_websocket(proxy.tunnel("api.openai.com"), "/v1/responses", DEFLATE)
        assert not socket.deflates
        for message in passing:
            socket.assert_echoes(message)
        arrived = len(origin.received)
        socket.send_frame(refused)
        socket.assert_refused("model_not_allowed")
        assert len(origin.received) == arrived
    assert proxy.records(3)[0]["detail"]["models"] == {
        "named": ["json:/model=small", "json:/model=large"]}


def test_a_long_prompt_is_judged_and_recorded(keymoat, origin):
    proxy = start(keymoat, use=["anthropic"])
    body = {"messages": "x" * 3000000, "model": "NAME"}
    assert send(proxy, MESSAGES, body, "small").status == 200
    detail = proxy.record(status=200)["detail"]
    assert detail["models"] == {"named": ["json:/model=small"]} and "input_tokens" in detail
    assert send(proxy, MESSAGES, body, "large")["Keymoat-Reason"] == "model_not_allowed"
    assert b'"large"}' not in origin.received
    proxy.stop()
    proxy.agent["models"] = ["large"]
    changed = proxy.objects("audit", "replay")
    assert (changed[0]["status"], changed[0]["now"]["verdict"]) == (200, "deny")


def test_a_list_replaces_what_it_extends_but_not_a_parents(keymoat):
    keymoat.config["sandboxes"].update(
        base={"allow": ["api.anthropic.com"], "models": ["a", "b"]},
        heir={"extends": "base"}, own={"extends": "base", "models": ["b", "c"]},
        none={"extends": "base", "models": []})
    proxy = keymoat.start()
    proxy.command("sandbox", "create", "kid", "--from", "own", "--parent", "base")
    path = keymoat.folder / "body"
    for sandbox, allowed in [("heir", "ab"), ("own", "bc"), ("none", ""), ("kid", "b")]:
        for model in "abc":
            path.write_text(json.dumps({"model": model}))
            [answer] = proxy.objects("explain", sandbox, MESSAGES, "--body", path,
                                     status=int(model not in allowed))
            assert answer["detail"] == {"models": {"named": [f"json:/model={model}"]}}
