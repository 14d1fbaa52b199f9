"""The model services refuse a request that has the provider fetch an address, but for `-write`."""

import json

import pytest

from harness import wait_until
from harness.programs.tools import node_script
from harness.protocols.websocket import (BINARY, CONTINUATION, DEFLATE, PING, TEXT, echo,
                                         open_websocket)

JSON = {"Content-Type": "application/json"}
SERVICES = ["anthropic", "openai", "gemini", "openrouter"]
MESSAGES = "https://api.anthropic.com/v1/messages"
RESPONSES = "https://api.openai.com/v1/responses"
CHAT = "https://api.openai.com/v1/chat/completions"
GENERATE = "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
ROUTED = "https://openrouter.ai/api/v1/chat/completions"
ADDRESS = "https://elsewhere.example/private-words"
PICTURE = "data:image/png;base64," + "A" * 4000


def said(*content):
    return {"messages": [{"role": "user", "content": list(content)}]}


def parts(*each):
    return {"contents": [{"parts": list(each)}]}


def tools(*each):
    return {"tools": list(each)}


def image(url):
    return said({"type": "image_url", "image_url": {"url": url}})


LINKED = {"type": "image", "source": {"type": "url", "url": ADDRESS}}
PLAIN = [
    (MESSAGES, said({"type": "text", "text": ADDRESS},
                    {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
                    {"type": "tool_use", "input": LINKED | {"id": 1, "ID": 2}})),
    (MESSAGES, tools({"name": "web_fetch", "input_schema": {"mcp_servers": 1}},
                     {"type": "bash_20250124"}) | {"mcp_servers": []}),
    (f"{MESSAGES}/count_tokens?beta=true", said()),
    (RESPONSES, tools({"type": "function", "parameters": {"image_url": {"type": "string"}}},
                      {"type": "web_search", "external_web_access": False})),
    (CHAT, image(PICTURE)),
    (f"{GENERATE}?$alt=json", parts({"fileData": {"fileUri": "files/a"}})
     | tools({"functionDeclarations": [{"name": "a"}]})),
    (ROUTED, image(PICTURE) | {"model": "a/b", "plugins": [{"id": "file-parser"}]}),
]
FETCHING = [
    (MESSAGES, tools({"type": "web_fetch_20250910"}), "tools.type=web_fetch_20250910"),
    (MESSAGES, tools({"type": "not_yet_invented"}), "tools.type=not_yet_invented"),
    (MESSAGES, {"mcp_servers": [{"type": "url", "url": ADDRESS}]}, "mcp_servers"),
    (MESSAGES, {"MCP_Servers": [{"url": ADDRESS}]}, "mcp_servers"),
    (MESSAGES, said({"type": "tool_result", "content": [LINKED]}), "source.type=url"),
    (f"{MESSAGES}/count_tokens", said(LINKED), "source.type=url"),
    (RESPONSES, tools({"type": "web_search"}), "tools.type=web_search"),
    (RESPONSES, tools({"type": "web_search", "external_web_access": True},
                      {"type": "function", "external_web_access": False}), "tools.type=web_search"),
    (RESPONSES, tools({"type": "web_search", "External_Web_Access": False}),
     "tools.type=web_search"),
    (RESPONSES, tools({"type": 1}), "tools.type"),
    (RESPONSES, tools({"type": "mcp", "server_url": ADDRESS}), "tools.type=mcp"),
    (RESPONSES, {"input": [{"content": [{"file_url": ADDRESS}]}]}, "file_url"),
    (CHAT, image(ADDRESS), "image_url.url"),
    (CHAT, {"web_search_options": {}}, "web_search_options"),
    (CHAT, {"model": "gpt-4o-search-preview"}, "model=gpt-4o-search-preview"),
    (GENERATE, tools({"url_context": {}}), "tools.url_context"),
    (GENERATE, parts({"file_data": {"file_uri": ADDRESS}}), "fileUri"),
    (ROUTED, {"models": ["a/b", "a/b:online"]}, "models=a/b:online"),
    (ROUTED, {"plugins": [{"id": "web"}]}, "plugins.id=web"),
]


def start(keymoat, ending=""):
    for url in (MESSAGES, RESPONSES, GENERATE, ROUTED):
        keymoat.hosts[url.split("/")[2]] = keymoat.origin.address
    return keymoat.start(use=[service + ending for service in SERVICES])


@pytest.mark.release
@pytest.mark.parametrize("ending, requests", [("", PLAIN), ("-write", FETCHING)])
def test_what_a_form_allows_arrives_unchanged(keymoat, origin, ending, requests):
    proxy = start(keymoat, ending)
    for url, body, *_ in requests:
        proxy.assert_serves(url, method="POST", headers=JSON, body=json.dumps(body))
    assert [request.json() for request in origin.requests] == [row[1] for row in requests]


def test_a_fetch_is_refused_by_name_and_its_address_is_not_recorded(keymoat):
    proxy = start(keymoat)
    for url, body, feature in FETCHING:
        response = proxy.call(url, "POST", JSON, json.dumps(body))
        assert (response.status, response["Keymoat-Reason"]) == (403, "provider_fetch"), body
        assert feature in response.json()["message"] and "-write" in response.json()["message"]
    records = proxy.records(len(FETCHING), verdict="deny")
    assert [record["detail"] for record in records] == [
        {"provider": {"fetch": [feature]}} for _, _, feature in FETCHING]
    assert "private-words" not in json.dumps(records)
    proxy.assert_only_control_arrives("https://api.anthropic.com/v1/models")


def test_a_request_that_could_be_read_in_two_ways_is_refused(keymoat):
    proxy = start(keymoat)
    for reason, url, headers, body in [
        ("malformed", MESSAGES, JSON, '{"tools": [], "tools": []}'),
        ("malformed", MESSAGES, JSON, '{"tools": [{"type": "custom", "Type": "custom"}]}'),
        ("malformed", RESPONSES, JSON, '{"tools": [{"type": "web_search", '
                                       '"external_web_access": false, "external_web_access": 1}]}'),
        ("malformed", MESSAGES, JSON, "{} {}"),
        ("malformed", GENERATE, JSON, "{tools: [{urlContext: {}}]}"),
        ("provider_fetch", MESSAGES, JSON, '{"mcp\\u005fservers": [{}]}'),
        ("provider_fetch", GENERATE, {"Content-Type": "application/x-protobuf"}, "{}"),
        ("provider_fetch", f"{GENERATE}?%24ct=application/x-protobuf", JSON, "{}"),
        ("provider_fetch", f"{GENERATE}?contents%2Eparts%2EfileData%2EfileUri=a", JSON, "{}"),
    ]:
        assert proxy.call(url, "POST", headers, body)["Keymoat-Reason"] == reason, (url, body)
    tuned = GENERATE.replace("models", "tunedModels")
    assert proxy.call(f"{tuned}?$httpMethod=POST&$req=e30")["Keymoat-Reason"] == "not_allowed"
    proxy.assert_only_control_arrives("https://api.anthropic.com/v1/models")


@pytest.mark.parametrize("opcode", [TEXT, BINARY])
def test_a_websocket_is_cut_before_a_fetch_leaves(keymoat, origin, opcode):
    origin.script("/v1/responses", echo)
    proxy = start(keymoat)
    socket = open_websocket(proxy.tunnel("api.openai.com"), "/v1/responses", DEFLATE)
    assert not socket.deflates
    socket.assert_echoes(b'{"input": "hello"}', opcode)
    arrived = len(origin.received)
    socket.send_frame(b'{"tools": [{"type": "web_', opcode, final=False)
    socket.send_frame(b'search"}]}', CONTINUATION)
    socket.assert_refused("provider_fetch")
    assert proxy.record(reason="provider_fetch")["ended"] == "aborted"
    assert len(origin.received) == arrived


def test_a_ping_passes_within_a_message_and_a_second_start_does_not(keymoat, origin):
    origin.script("/v1/responses", echo)
    socket = open_websocket(start(keymoat).tunnel("api.openai.com"), "/v1/responses")
    socket.send_frame(b'{"input": ', final=False)
    socket.send_frame(b"there?", PING)
    wait_until(lambda: len(origin.received.partition(b"\r\n\r\n")[2]) == 12, "the ping alone")
    arrived = len(origin.received)
    socket.send_frame(b'"hello"}')
    assert keymoat.record(reason="malformed")["ended"] == "aborted"
    assert len(origin.received) == arrived


SDKS = """
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const anthropic = new Anthropic(), openai = new OpenAI(), url = process.argv[2];
const create = more => anthropic.messages.create(
  {model: "m", max_tokens: 9, messages: [{role: "user", content: "Hello"}], ...more});
const respond = more => openai.responses.create({model: "m", input: "Hello", ...more});
const outcomes = [];
for (const call of [
  () => create({}),
  () => respond({}),
  () => create({tools: [{type: "web_fetch_20250910", name: "web_fetch"}]}),
  () => respond({tools: [{type: "mcp", server_label: "a", server_url: url}]}),
])
  outcomes.push(await call().then(answer => answer.id,
                                  error => `${error.constructor.name} ${error.message}`));
console.log(JSON.stringify(outcomes));
"""


@pytest.mark.slow
def test_the_official_sdks(keymoat, origin):
    def serve(peer, request):
        peer.read_body(request)
        peer.respond('{"id": "answered"}', headers=JSON)

    def outcomes():
        return json.loads(proxy.run_client(*node_script(keymoat.folder, SDKS), ADDRESS).stdout)

    keys = {"ANTHROPIC_API_KEY": "made-up-key-7d20c4e1", "OPENAI_API_KEY": "made-up-key-93b6f5a8"}
    keymoat.environment |= keys
    keymoat.config["secrets"] = {name: {} for name in keys}
    keymoat.agent["secrets"] = list(keys)
    origin.script(None, serve)
    proxy = start(keymoat)
    *allowed, by_anthropic, by_openai = outcomes()
    assert allowed == ["answered"] * 2
    assert by_anthropic.startswith("PermissionDeniedError 403") and "web_fetch" in by_anthropic
    assert by_openai == 'PermissionDeniedError 403 "provider_fetch"'
    assert origin.targets == ["/v1/messages", "/v1/responses"]
    assert all(key.encode() in origin.received for key in keys.values())
    assert b"web_fetch" not in origin.received and ADDRESS.encode() not in origin.received

    proxy.reload(use=["anthropic-write", "openai-write"])
    assert outcomes() == ["answered"] * 4


OWN = """
version: 1
summary: our model
read: [POST llm.corp.example/v1/chat]
prompts: [llm.corp.example/v1/chat]
"""


def use_own(keymoat, keys):
    (keymoat.folder / "own").mkdir(exist_ok=True)
    (keymoat.folder / "own/llm.yaml").write_text(OWN + keys)
    keymoat.config["services"] = "own"
    keymoat.agent["use"] = ["llm"]


def test_a_service_of_one_s_own_names_its_places(keymoat):
    use_own(keymoat, "fetches: [{at: .plugins}, {at: url, allow: 'data:*'}]\nuser_data: [notes]")
    path = keymoat.folder / "body.json"
    for body, operation in [
        ({"a": {"plugins": 1, "url": PICTURE}, "notes": {"url": ADDRESS}}, None),
        ({"plugins": 1}, "provider fetch plugins"),
        ({"a": [{"url": ADDRESS}]}, "provider fetch url"),
    ]:
        path.write_text(json.dumps(body))
        [answer] = keymoat.objects("explain", "agent", "llm.corp.example/v1/chat", "--body", path,
                                   status=int(bool(operation)))
        assert answer.get("operation") == operation


def test_a_mistake_in_fetches_is_explained(keymoat):
    for item, cause in [("{allow: a}", 'needs "at"'),
                        ("{at: a..b}", "keys with dots between"),
                        ("{at: a, allow: b, refuse: c}", "not both"),
                        ("{at: a, allow_if_false: b}", "one value and a key")]:
        use_own(keymoat, f"fetches: [{item}]")
        assert cause in keymoat.command("services", status=2).stderr
