"""The model services' routes beyond chat: what passes, what is a provider fetch, what is counted,
and which rules keymoat does not suggest."""

import json

import pytest

from harness.programs.tools import node_script
from harness.protocols.websocket import echo, open_websocket

JSON = {"Content-Type": "application/json"}
OPENAI = "https://api.openai.com/v1"
CODEX = "https://chatgpt.com/backend-api/codex"
GEMINI = "https://generativelanguage.googleapis.com/v1beta"
INTERACTIONS = f"{GEMINI}/interactions"
CODE_ASSIST = "https://cloudcode-pa.googleapis.com/v1internal"
CLAUDE_CHAT = "https://api.anthropic.com/v1/chat/completions"
ADDRESS = "https://elsewhere.example/private-words"
PICTURE = "data:image/png;base64,AAAA"
SCHEMA = {"properties": {"uri": {"type": "string"}, "image_url": {"type": "string"}}}

PLAIN = [
    (f"{OPENAI}/images/generations", {"prompt": ADDRESS, "background": "opaque"}),
    (f"{CODEX}/images/generations", {"prompt": ADDRESS}),
    (f"{CODEX}/images/edits", {"images": [{"image_url": PICTURE}]}),
    (f"{OPENAI}/conversations/c/items", {"items": [{"content": [{"image_url": PICTURE}]}]}),
    (CLAUDE_CHAT, {"tools": [{"type": "function", "function": {"parameters": SCHEMA}}]}),
    (INTERACTIONS, {"tools": [{"type": "function", "name": "a", "parameters": SCHEMA}],
                    "input": [{"type": "function_call", "arguments": {"uri": ADDRESS}},
                              {"type": "image", "uri": f"{GEMINI}/files/a"}]}),
    (f"{CODE_ASSIST}:streamGenerateContent?alt=sse",
     {"request": {"tools": [{"functionDeclarations": [{"parameters": SCHEMA}]}]}}),
]
FETCHING = [
    (f"{OPENAI}/alpha/search", {"commands": {"open": [{"ref_id": ADDRESS}]}}, "search"),
    (f"{CODEX}/alpha/search", {"input": ADDRESS}, "search"),
    (f"{CODEX}/alpha/search", {}, "search"),
    (f"{OPENAI}/images/edits", {"mask": {"image_url": ADDRESS}}, "image_url"),
    (f"{CODEX}/images/edits", {"images": [{"image_url": ADDRESS}]}, "image_url"),
    (f"{OPENAI}/conversations", {"items": [{"content": [{"file_url": ADDRESS}]}]}, "file_url"),
    (CLAUDE_CHAT, {"messages": [{"content": [{"image_url": {"url": ADDRESS}}]}]}, "image_url.url"),
    (INTERACTIONS, {"tools": [{"type": "url_context"}]}, "tools.type=url_context"),
    (INTERACTIONS, {"tools": [{"name": "a", "url": ADDRESS}]}, "tools.url"),
    (INTERACTIONS, {"input": [{"result": [{"type": "video", "uri": ADDRESS}]}]}, "uri"),
    (INTERACTIONS, {"agent": "deep-research"}, "agent"),
    (INTERACTIONS, {"environment": {"type": "remote"}}, "environment"),
    (INTERACTIONS, {"webhook_config": {"uris": [ADDRESS]}}, "webhook_config"),
    (f"{CODE_ASSIST}:generateContent", {"request": {"tools": [{"googleSearch": {}}]}},
     "tools.googleSearch"),
]
WRITE_ONLY = [f"{GEMINI}/models/m:batchGenerateContent", f"{GEMINI}/batches/b:cancel",
              f"{OPENAI}/realtime/calls", f"{CODE_ASSIST}:onboardUser"]


def start(keymoat, ending=""):
    for url in (OPENAI, CODEX, GEMINI, CODE_ASSIST, CLAUDE_CHAT):
        keymoat.hosts[url.split("/")[2]] = keymoat.origin.address
    return keymoat.start(use=[name + ending for name in ("anthropic", "openai", "gemini")])


@pytest.mark.parametrize("ending, requests", [
    ("", PLAIN), ("-write", FETCHING + [(url, {}) for url in WRITE_ONLY])])
def test_what_a_form_allows_arrives_unchanged(keymoat, origin, ending, requests):
    proxy = start(keymoat, ending)
    for url, body, *_ in requests:
        proxy.assert_serves(url, method="POST", headers=JSON, body=json.dumps(body))
    assert [request.json() for request in origin.requests] == [row[1] for row in requests]


def test_a_fetch_is_refused_with_no_rule(keymoat):
    proxy = start(keymoat)
    for url, body, _ in FETCHING:
        response = proxy.call(url, "POST", JSON, json.dumps(body))
        assert (response.status, response["Keymoat-Reason"]) == (403, "provider_fetch"), body
        assert response.json().get("rule") is None and "-write" in response.json()["message"]
    assert [record["detail"]["provider"]["fetch"]
            for record in proxy.records(len(FETCHING), verdict="deny")] == [
        [feature] for _, _, feature in FETCHING]
    proxy.assert_only_control_arrives(f"{OPENAI}/models")


def test_a_rule_does_not_lift_the_check_of_a_search(keymoat):
    keymoat.hosts["api.openai.com"] = keymoat.origin.address
    proxy = keymoat.start(use=["openai"], allow=["api.openai.com"])
    proxy.assert_refused(proxy.call(f"{OPENAI}/alpha/search", "POST"), 403, "provider_fetch")
    proxy.assert_only_control_arrives(f"{OPENAI}/models")


def test_a_service_s_own_fetch_needs_a_name(keymoat):
    keymoat.config["services"] = "own"
    (keymoat.folder / "own").mkdir()
    (keymoat.folder / "own/llm.yaml").write_text(
        "read: [llm.example]\nprompts: [{endpoint: llm.example/search, fetch: two words}]\n")
    assert "llm.yaml:2: fetch takes one word" in keymoat.command("check", status=2).stderr


def test_the_google_login_s_variable_is_set_unless_env_replaces_it(runner):
    runner.environment["GOOGLE_CLOUD_ACCESS_TOKEN"] = "made-up-key-41c7e09b"
    flags = ["--use", "gemini", "--secret", "GOOGLE_CLOUD_ACCESS_TOKEN"]
    show = ["--", "printenv", "GOOGLE_GENAI_USE_GCA"]
    assert runner.run(*flags, *show).stdout == "true\n"
    assert runner.run(*flags, "--env", "GOOGLE_GENAI_USE_GCA=no", *show).stdout == "no\n"


def test_a_realtime_session_is_closed_before_a_fetch_leaves(keymoat, origin):
    origin.script("/v1/realtime", echo)
    socket = open_websocket(start(keymoat).tunnel("api.openai.com"), "/v1/realtime?model=gpt-4.5")
    socket.assert_echoes(json.dumps(
        {"session": {"tools": [{"type": "function", "parameters": SCHEMA}]}}).encode())
    arrived = len(origin.received)
    socket.send(json.dumps({"session": {"tools": [{"type": "mcp", "server_url": ADDRESS}]}}))
    socket.assert_refused("provider_fetch")
    assert keymoat.record(reason="provider_fetch")["ended"] == "aborted"
    assert len(origin.received) == arrived


def test_tokens_are_counted(keymoat, origin):
    usage = {"usage": {"input_tokens": 7, "output_tokens": 3}}
    so_far = {"usage": {"total_input_tokens": 7, "total_output_tokens": 3, "total_tokens": 10}}
    background = {"background": True, "generation_config": {"max_output_tokens": 900}}
    rows = [
        (f"{OPENAI}/images/generations", {}, usage, 3),
        (f"{CODEX}/images/edits", {}, usage, 3),
        (f"{OPENAI}/audio/transcriptions", {}, usage, 3),
        (CLAUDE_CHAT, {}, {"usage": {"prompt_tokens": 7, "completion_tokens": 3}}, 3),
        (INTERACTIONS, {}, so_far, 3),
        (INTERACTIONS, background, so_far, 900),
    ]
    proxy = start(keymoat)
    for url, asked, answer, _ in rows:
        origin.script(None, lambda peer, request, answer=answer: (
            peer.read_body(request), peer.respond(json.dumps(answer))))
        assert proxy.call(url, "POST", JSON, json.dumps(asked)).status == 200
    assert [(record["detail"]["input_tokens"], record["detail"]["output_tokens"])
            for record in proxy.records(len(rows), kind="http")] == [(7, row[3]) for row in rows]


def test_a_refusal_names_no_rule_that_would_skip_the_check(keymoat):
    keymoat.hosts["api.openai.com"] = keymoat.origin.address
    proxy = keymoat.start(use=["openai"])
    for path in ("batches", "not/yet/invented"):
        refusal = proxy.call(f"{OPENAI}/{path}", "POST", JSON, "{}").json()
        assert (refusal["error"], refusal.get("rule")) == ("not_allowed", None)
        assert "keymoat services openai" in refusal["message"]
    assert proxy.call(f"{OPENAI}/a", "DELETE").json()["rule"] == "DELETE api.openai.com/v1/a"
    proxy.assert_only_control_arrives(f"{OPENAI}/models")


def test_run_suggests_no_rule_for_a_prompt_to_a_cloud(runner, keymoat, origin):
    hosts = {"bedrock": "bedrock-runtime.us-east-1.amazonaws.com",
             "vertex": "us-east5-aiplatform.googleapis.com", "azure-openai": "a.openai.azure.com"}
    keymoat.hosts.update(dict.fromkeys(hosts.values(), origin.address))
    calls = "".join(f"curl -sS -d {{}} https://{host}/a; " for host in hosts.values())

    errors = runner.shell(calls + "curl -sS -d {} https://elsewhere.example/; true").stderr
    assert errors.count("--allow") == 1 and "--allow 'POST elsewhere.example/'" in errors
    assert all(f"`keymoat services {service}`" in errors for service in hosts)
    assert origin.requests == []


def test_run_and_explain_suggest_the_service_in_place_of_a_rule(runner, keymoat, origin):
    keymoat.hosts["api.openai.com"] = origin.address
    calls = (f"curl -sS -d {{}} {OPENAI}/alpha/search; curl -sS -d {{}} {OPENAI}/threads/runs; "
             f"curl -sS -d {{}} {CODEX}/alpha/search; curl -sS https://elsewhere.example/; true")

    errors = runner.shell(calls).stderr
    assert (errors.count("`--use openai`"), errors.count("--allow")) == (2, 1)
    assert "--allow 'GET elsewhere.example/'" in errors

    errors = runner.shell(calls, "--use", "openai").stderr
    assert errors.count("--allow") == 1 and "--use" not in errors
    assert "provider_fetch: api.openai.com" in errors and "`keymoat services openai`" in errors
    assert origin.requests == []

    runner.config["sandboxes"] = {"a": {"use": ["openai"]}}
    answer = runner.outside(runner.program, "explain", "a", "POST", f"{OPENAI}/batches", status=1)
    assert "see_service: openai" in answer.stdout and "suggestion" not in answer.stdout


SDK_CALLS = """
import OpenAI, {toFile} from "openai";
const client = new OpenAI({maxRetries: 0});
const file = () => toFile(Buffer.from("sound"), "a.wav");
await client.images.generate({prompt: "a"});
await client.images.createVariation({image: await file()});
await client.audio.speech.create({model: "m", voice: "alloy", input: "a"});
await client.audio.transcriptions.create({model: "m", file: await file()});
await client.audio.translations.create({model: "m", file: await file()});
await client.conversations.create({items: [{role: "user", content: "a"}]});
await client.conversations.items.create("c", {items: []});
await new OpenAI({apiKey: process.env.ANTHROPIC_API_KEY,
                  baseURL: "https://api.anthropic.com/v1/"})
    .chat.completions.create({model: "m", messages: []});
"""


@pytest.mark.slow
def test_openai_s_sdk(keymoat, origin):
    keys = {"ANTHROPIC_API_KEY": "made-up-key-7d20c4e1", "OPENAI_API_KEY": "made-up-key-93b6f5a8"}
    keymoat.environment |= keys
    keymoat.config["secrets"] = {name: {} for name in keys}
    keymoat.agent["secrets"] = list(keys)
    origin.script(None, lambda peer, request: (
        peer.read_body(request), peer.respond("{}", headers=JSON)))
    start(keymoat).run_client(*node_script(keymoat.folder, SDK_CALLS))
    assert [request["Authorization"] for request in origin.requests] == [
        *[f"Bearer {keys['OPENAI_API_KEY']}"] * 7, f"Bearer {keys['ANTHROPIC_API_KEY']}"]
