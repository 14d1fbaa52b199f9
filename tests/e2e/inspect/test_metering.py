"""A model's tokens reach the record, the report and the metrics, and limits.model_tokens holds."""

import gzip
import json
import urllib.request

import pytest

from harness import API, SECRET, bearer, chunk, free_address, wait_until
from harness.protocols.http2 import Http2Client
from harness.programs.tools import node_script
from harness.protocols.websocket import DEFLATE, accept, open_websocket

ANTHROPIC, OPENAI = "api.anthropic.com", "api.openai.com"
GEMINI = "generativelanguage.googleapis.com"
MESSAGES = f"https://{ANTHROPIC}/v1/messages"
JSON = {"Content-Type": "application/json"}
STREAM = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
ASKED = json.dumps({"model": "asked", "max_tokens": 50})
USAGE = {"input_tokens": 60, "output_tokens": 40}
CHAT_USAGE = {"prompt_tokens": 60, "completion_tokens": 40, "total_tokens": 100}
MESSAGE = {"id": "m", "type": "message", "role": "assistant", "model": "claude", "usage": USAGE,
           "content": [{"type": "text", "text": "Hello."}]}
EVENTS = [
    {"type": "message_start",
     "message": MESSAGE | {"content": [], "usage": USAGE | {"output_tokens": 1}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 40}},
    {"type": "message_stop"},
]


@pytest.fixture
def models(keymoat):
    """Plain rules allow the hosts of three providers."""
    keymoat.hosts |= dict.fromkeys([ANTHROPIC, OPENAI, GEMINI], keymoat.origin.address)
    keymoat.agent["allow"] += [ANTHROPIC, OPENAI, GEMINI]
    return keymoat


def events(*documents):
    return "".join((f"event: {document['type']}\n" if "type" in document else "")
                   + f"data: {json.dumps(document)}\n\n" for document in documents)


def serve(origin, path, whole, streamed=()):
    """Answers with one document, gzipped if that is offered, or with events if asked to stream."""
    def script(peer, request):
        if peer.read_body(request).json().get("stream"):
            peer.respond(events(*streamed), headers={"Content-Type": "text/event-stream"})
        elif "gzip" in (request["Accept-Encoding"] or ""):
            peer.respond(gzip.compress(json.dumps(whole).encode()),
                         headers=JSON | {"Content-Encoding": "gzip"})
        else:
            peer.respond(json.dumps(whole), headers=JSON)

    origin.script(path, script)


def used(keymoat, sandbox="agent"):
    entry, = (entry for entry in keymoat.status()["sandboxes"] if entry["name"] == sandbox)
    return entry["limits"]["model_tokens"]["used"]


def counted(record):
    detail = record["detail"]
    return (detail["model"], detail["input_tokens"], detail["output_tokens"],
            *record.get("flags", []))


def test_tokens_reach_the_record_the_report_and_the_metrics(models, origin):
    metrics, path = free_address(), "/v1beta/models/gemini-9:generateContent"
    models.config["listen"] = [{"metrics": metrics}]
    models.start()
    serve(origin, "/v1/messages", MESSAGE)
    serve(origin, path, {"usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 2}})

    answer = models.call(MESSAGES, "POST", JSON | {"Accept-Encoding": "xz, gzip, zstd"}, ASKED)
    assert json.loads(gzip.decompress(answer.body)) == MESSAGE
    assert origin.requests[0]["Accept-Encoding"] == "gzip, zstd"
    assert Http2Client(models, ANTHROPIC).request("/v1/messages", "POST", JSON, ASKED).status == 200
    models.call(f"https://{GEMINI}{path}", "POST", JSON, "{}")
    models.call(f"https://{API}/v1/messages", "POST", JSON, ASKED)

    assert list(map(counted, models.records(2, host=ANTHROPIC))) == [("claude", 60, 40)] * 2
    assert counted(models.record(host=GEMINI)) == ("gemini-9", 7, 2)
    assert not models.record(host=API).get("detail")
    report = models.command("audit", "report").stdout
    assert any(line.split()[:1] == ["claude"] and {"120", "80"} <= set(line.split())
               for line in report.splitlines()), report
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{metrics}/metrics") as page:
        lines = page.read().decode().splitlines()
    series = 'keymoat_model_tokens_total{{sandbox="agent",model="{}",direction="{}"}} {}'
    assert {series.format("claude", "input", 120), series.format("claude", "output", 80),
            series.format("gemini-9", "output", 2)} <= set(lines)


def test_a_stream_is_not_delayed_and_overshoots_once(models, origin):
    client = models.start(limits={"model_tokens": "50/h"}).tunnel(ANTHROPIC)
    gate = origin.gate()
    origin.answer("/v1/messages", STREAM, chunk(events(*EVENTS[:3]) + "event: cont"), gate,
                  chunk(events(*EVENTS[3:]).removeprefix("event: cont")), chunk(""))
    client.send_request("/v1/messages", "POST", JSON, ASKED)
    client.read_through(b"Hello.")
    assert used(models) == 60
    refusal = models.call(MESSAGES, "POST", JSON, ASKED)
    models.assert_refused(refusal, 429, "over_budget")
    assert "limits.model_tokens is spent" in refusal.json()["message"]
    gate.set()
    client.read_through(b"message_stop")
    assert counted(models.record(status=200)) == ("claude", 60, 40)
    assert used(models) == 100 and len(origin.requests) == 1
    assert models.call(f"{MESSAGES}/count_tokens", "POST", JSON, ASKED).status == 200


def test_hanging_up_is_charged_and_an_error_is_not(models, origin):
    models.start(limits={"model_tokens": "1M/day"})
    origin.answer("/v1/messages", "HTTP/1.1 529 Overloaded\r\nContent-Length: 2\r\n\r\n{}")
    assert models.call(MESSAGES, "POST", JSON, ASKED).status == 529
    assert not models.record(status=529).get("detail") and used(models) == 0

    origin.answer("/v1/messages", origin.gate())
    client = models.tunnel(ANTHROPIC)
    client.send_request("/v1/messages", "POST", JSON, ASKED)
    wait_until(lambda: origin.received.count(ASKED.encode()) == 2, "the request")
    client.close()
    assert counted(models.records(2, host=ANTHROPIC)[1]) == ("asked", 9, 50, "usage_estimated")
    assert used(models) == 59


def test_a_limit_refuses_what_cannot_be_counted(models, origin):
    models.start(allow=[ANTHROPIC, f"tcp://{OPENAI}:443"], limits={"model_tokens": "1M/day"})
    for refusal in (models.call(f"{MESSAGES}/batches", "POST", JSON, "{}"),
                    models.open().connect(f"{OPENAI}:443")):
        models.assert_refused(refusal, 403, "over_budget")
        assert "cannot be counted" in refusal.json()["message"] and not refusal["Retry-After"]
    models.assert_only_control_arrives(f"https://{ANTHROPIC}/v1/models")
    models.reload(limits={})
    assert models.call(f"{MESSAGES}/batches", "POST", JSON, "{}").status == 200


def test_a_websocket_gets_no_turn_once_the_tokens_are_spent(models, origin):
    heard = []

    def converse(peer, request):
        socket = accept(peer, request)
        while True:
            heard.append(socket.read()[1])
            socket.send(json.dumps({"type": "response.created", "response": {"model": "gpt"}}))
            socket.send(json.dumps({"type": "response.completed", "response": {"usage": USAGE}}))

    origin.script("/v1/responses", converse)
    client = models.start(limits={"model_tokens": "150/h"}).tunnel(OPENAI)
    live = open_websocket(client, "/v1/responses", DEFLATE)
    for turn in (1, 2):
        live.send("{}")
        live.read(), live.read()
        assert used(models) == 100 * turn
    live.send("{}")
    live.assert_refused("over_budget")
    assert counted(models.record(reason="over_budget", status=101)) == ("gpt", 120, 80)
    assert len(heard) == 2


def test_a_service_of_ones_own_is_metered_and_a_secret_names_no_model(keymoat, origin):
    (keymoat.folder / "own").mkdir()
    (keymoat.folder / "own/gateway.yaml").write_text(json.dumps(
        {"read": [API], "meter": {"openai": [f"POST {API}/chat"]}}))
    keymoat.config["services"] = "own"
    serve(origin, "/chat", {"model": SECRET, "usage": CHAT_USAGE})
    keymoat.start().call(f"https://{API}/chat", "POST", bearer(keymoat.placeholder()), "{}")
    assert counted(keymoat.record()) == (None, 60, 40, "secret_scrubbed")


@pytest.mark.parametrize("limit, amount", [
    ("requests", "2/h"), ("sent", "1kB/h"), ("received", f"{2 * len(json.dumps(MESSAGE))}/h"),
    ("model_tokens", "200/h")])
def test_children_spend_the_budgets_of_all_above_them(models, origin, limit, amount):
    shared = free_address()
    models.config.update(workers=2, listen=[{"proxy": shared}])
    models.config["sandboxes"]["helper"] = {"allow": [ANTHROPIC]}
    models.start(limits={limit: amount})
    serve(origin, "/v1/messages", MESSAGE)
    body, ways = ASKED.ljust(400), []
    for name, parent in (("child", "agent"), ("grandchild", "child")):
        made, = models.objects("sandbox", "create", name, "--from", "helper", "--parent", parent)
        ways.append({"address": shared, "login": (name, made["token"])})
    assert [models.call(MESSAGES, "POST", JSON, body, **way).status for way in ways] == [200] * 2
    for way in (*ways, {}):
        refusal = models.call(MESSAGES, "POST", JSON, body, **way)
        assert refusal.status == 429 and f"limits.{limit} is spent" in refusal.json()["message"]
    assert len(origin.requests) == 2


SDK_CALLS = """
const messages = [{role: "user", content: "Hello?"}];
const client = new Client({maxRetries: 0});
for (const stream of [false, true, false]) {
    console.log(await ask(stream).catch(error => `${error.constructor.name} ${error.message}`));
}
"""
ANTHROPIC_SDK = """
import Client from "@anthropic-ai/sdk";
async function ask(stream) {
    const asked = {model: "claude", max_tokens: 50, messages};
    const call = stream ? client.messages.stream(asked).finalMessage()
                        : client.messages.create(asked);
    return (await call).content[0].text;
}
"""
OPENAI_SDK = """
import Client from "openai";
async function ask(stream) {
    const asked = {model: "gpt", messages}, chat = client.chat.completions;
    const call = stream ? chat.stream({...asked, stream_options: {include_usage: true}})
                              .finalChatCompletion()
                        : chat.create(asked);
    return (await call).choices[0].message.content;
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("service, source, model, shown", [
    pytest.param("anthropic", ANTHROPIC_SDK, "claude", "model_tokens is spent", id="anthropic"),
    pytest.param("openai", OPENAI_SDK, "gpt", "over_budget", id="openai")])
def test_the_official_sdks(models, origin, service, source, model, shown):
    said, key = {"role": "assistant", "content": "Hello."}, f"{service.upper()}_API_KEY"
    chat, choice = {"id": "c", "model": "gpt"}, {"index": 0, "finish_reason": "stop"}
    serve(origin, "/v1/messages", MESSAGE, EVENTS)
    serve(origin, "/v1/chat/completions",
          chat | {"choices": [choice | {"message": said}], "usage": CHAT_USAGE},
          [chat | {"choices": [choice | {"delta": said}]},
           chat | {"choices": [], "usage": CHAT_USAGE}])
    models.environment[key] = SECRET
    models.config["secrets"][key] = {}
    models.start(allow=[], use=[service], secrets=[key], limits={"model_tokens": "200/day"})

    *allowed, refused = models.run_client(
        *node_script(models.folder, source + SDK_CALLS),
        env={"NODE_EXTRA_CA_CERTS": str(models.state / "ca.pem")}).stdout.splitlines()
    assert allowed == ["Hello."] * 2
    assert refused.startswith("RateLimitError 429") and shown in refused
    assert [SECRET.encode() in request.head for request in origin.requests] == [True] * 2
    assert list(map(counted, models.records(2, verdict="allow"))) == [(model, 60, 40)] * 2
    assert models.record(verdict="deny")["reason"] == "over_budget"
