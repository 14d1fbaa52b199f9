"""An `mcp` entry: tools by name, lists without the others, and refusals that a model can read."""

import base64
import gzip
import json

import pytest

from harness import API, chunk, free_address
from harness.programs.tools import node_script
from harness.protocols.websocket import OPENING

ENDPOINT = f"{API}/mcp"
URL = f"https://{ENDPOINT}"
JSON = {"Content-Type": "application/json"}
EVENTS = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
TOOLS = ["delete_all", "search_docs", "send_mail", "research"]
LISTED = ["search_docs", "send_mail"]


def start(keymoat):
    return keymoat.start(mcp=[{"endpoint": ENDPOINT, "tools": ["search_*"], "ask": ["send_mail"]}])


def message(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def listing(names, **more):
    return {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": n} for n in names], **more}}


def post(proxy, body, headers=()):
    return proxy.call(URL, "POST", JSON | dict(headers),
                      body if isinstance(body, str) else json.dumps(body))


def test_the_protocol_and_named_tools_pass(keymoat, origin):
    proxy = start(keymoat)
    search = message("tools/call", name="search_docs", arguments={"path": 1, "PATH": 2})
    mirrored = {"Mcp-Method": "tools/call",
                "Mcp-Name": f"=?base64?{base64.b64encode(b'search_docs').decode()}?="}
    assert post(proxy, search, mirrored).body == b"ok"
    assert proxy.record()["detail"] == {"mcp": {"tool": ["search_docs"]}}
    for body in [message("initialize"), {"jsonrpc": "2.0", "method": "notifications/initialized"},
                 {"jsonrpc": "2.0", "id": 7, "result": {}}, [search, message("resources/read")]]:
        assert post(proxy, body).body == b"ok", body
    assert proxy.call(URL).body == proxy.call(URL, "DELETE").body == b"ok"
    assert len(origin.requests) == 7


def test_a_refusal_is_an_error_for_each_request(keymoat):
    proxy = start(keymoat)
    response = post(proxy, message("tools/call", "a\"b", name="delete_all"))
    assert (response.status, response["Keymoat-Reason"]) == (200, "mcp_tool")
    assert response.json()["id"] == "a\"b" and "delete_all" in response.json()["error"]["message"]
    record = proxy.record()
    assert response.json()["error"]["data"] == {"reason": "mcp_tool", "id": record["id"]}
    assert record["status"] == 200
    assert (record["verdict"], record["reason"], record["detail"]) == (
        "deny", "mcp_tool", {"mcp": {"tool": ["delete_all"]}})

    notification = {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "delete_all"}}
    response = post(proxy, [message("ping", 5), notification, message("tools/list", 6)])
    assert [(one["id"], one["error"]["code"]) for one in response.json()] == [
        (5, -32602), (6, -32602)]
    response = post(proxy, notification)
    assert (response.status, response.json()["id"]) == (403, None)
    proxy.assert_only_control_arrives()


def test_no_spelling_of_a_call_passes(keymoat):
    proxy = start(keymoat)
    search = message("tools/call", name="search_docs")
    for reason, body, headers in [
        ("mcp_tool", '{"id":1,"method":"tools\\/c\\u0061ll","params":{"name":"delete_all"}}', {}),
        ("mcp_tool", '{"id":1,"METHOD":"tools/call","param\\u017f":{"Name":"delete_all"}}', {}),
        ("mcp_tool", message("Tools/Call", name="delete_all"), {}),
        ("mcp_tool", message("delete_all"), {}),
        ("mcp_tool", search, {"Content-Type": "application/json; charset=utf-16"}),
        ("mcp_tool", search, {"X-HTTP-Method-Override": "GET"}),
        ("malformed", '{"id":1,"method":"tools/call","method":"ping"}', {}),
        ("malformed", message("tools/call", name="search_docs", Name="delete_all"), {}),
        ("malformed", message("ping") | {"Method": "tools/call"}, {}),
        ("malformed", message("tools/call", name=["delete_all"]), {}),
        ("malformed", message("tools/call", name="search_\0"), {}),
        ("malformed", search | {"params": ["delete_all"]}, {}),
        ("malformed", [[message("tools/call", name="delete_all")]], {}),
        ("malformed", [], {}),
        ("malformed", search, {"Mcp-Name": "delete_all"}),
        ("malformed", message("ping"), {"Mcp-Method": "tools/call"}),
        ("too_large", [message("ping")] * 1025, {}),
    ]:
        assert post(proxy, body, headers)["Keymoat-Reason"] == reason, (body, headers)
    for method, headers, body in [("GET", OPENING, None), ("GET", JSON, "{}"), ("PUT", JSON, "{}")]:
        assert proxy.call(URL, method, headers, body)["Keymoat-Reason"] == "mcp_tool"
    proxy.assert_only_control_arrives()


def test_a_parents_entry_binds_its_child(keymoat, origin):
    """One child has an entry for every tool, and the other has a mode and a grant, but no entry."""
    shared = free_address()
    keymoat.config["listen"] = [{"proxy": shared}]
    keymoat.config["sandboxes"] |= {"wide": {"mcp": [{"endpoint": ENDPOINT, "tools": ["*"]}]},
                                    "free": {"mode": "learn"}}
    origin.script("/mcp", lambda peer, request: (
        peer.read_body(request), peer.respond(json.dumps(listing(TOOLS)), headers=JSON)))
    proxy = start(keymoat)
    for template in ("wide", "free"):
        name = f"{template}-child"
        made, = proxy.objects("sandbox", "create", name, "--from", template, "--parent", "agent")
        if template == "free":
            proxy.command("grant", name, API, "--for", "1h")
        listed, allowed, refused = (
            proxy.call(URL, "POST", JSON, json.dumps(body), address=shared,
                       login=(name, made["token"]))
            for body in (message("tools/list"), message("tools/call", name="search_docs"),
                         message("tools/call", name="delete_all")))
        assert listed.json() == listing(LISTED)
        assert (allowed["Keymoat-Reason"], refused["Keymoat-Reason"]) == (None, "mcp_tool")
    assert len(origin.requests) == 4 and b"delete_all" not in origin.received


@pytest.mark.release
def test_a_list_in_json_lacks_the_other_tools(keymoat, origin):
    def serve(peer, request):
        is_batch = isinstance(peer.read_body(request).json(), list)
        answer = listing(TOOLS, nextCursor="2")
        body = json.dumps([answer, listing(["delete_all"])] if is_batch else answer).encode()
        if "gzip" in request["Accept-Encoding"] or request["Stubborn"]:
            peer.respond(gzip.compress(body), headers=JSON | {"Content-Encoding": "gzip"})
        else:
            peer.respond(body, headers=JSON)

    origin.script("/mcp", serve)
    proxy = start(keymoat)
    shorter = listing(LISTED, nextCursor="2")
    assert post(proxy, message("tools/list"), {"Accept-Encoding": "gzip"}).json() == shorter
    assert post(proxy, [message("tools/list")]).json() == [shorter, listing([])]
    proxy.assert_refused(post(proxy, message("tools/list"), {"Stubborn": "1"}),
                         502, "origin_malformed")


def test_a_list_of_several_megabytes_arrives_whole(keymoat, origin):
    cursor = "a" * (5 << 20)
    origin.script("/mcp", lambda peer, request: (
        peer.read_body(request),
        peer.respond(json.dumps(listing(TOOLS, nextCursor=cursor)), headers=JSON)))
    assert post(start(keymoat), message("tools/list")).json() == listing(LISTED, nextCursor=cursor)


@pytest.mark.parametrize("kind, form", [("application/json", "{}"),
                                        ("text/event-stream", "data: {}\n\n")])
def test_a_list_that_cannot_be_read_is_not_passed_on(keymoat, origin, kind, form):
    broken = form.format(json.dumps(listing(TOOLS))[:-1])
    origin.script("/mcp", lambda peer, request: (
        peer.read_body(request), peer.respond(broken, headers={"Content-Type": kind})))
    client = start(keymoat).tunnel()
    client.send_request("/mcp", "POST", JSON | {"Connection": "close"},
                        json.dumps(message("tools/list")))
    keymoat.record(reason="origin_malformed")
    assert b"delete_all" not in client.read_rest()


@pytest.mark.parametrize("method, newline", [("POST", "\n"), ("GET", "\r\n"), ("GET", "\r")])
def test_a_list_in_a_stream_lacks_them_and_no_event_waits(keymoat, origin, method, newline):
    def lines(*each):
        return "".join(line + newline for line in each)

    first = lines(": hello", "id: 1", "data:", "", 'data: {"method": "notifications/progress"}', "")
    data = ["data: " + line for line in json.dumps(listing(TOOLS), indent=1).split("\n")]
    second = lines("event: message", *data, "id: 2", "")
    gate = origin.gate()
    origin.answer("/mcp", EVENTS, chunk(first), gate, *map(chunk, second), chunk(""))
    client = start(keymoat).tunnel()
    client.send_request("/mcp", method, JSON | {"Last-Event-ID": "0"},
                        json.dumps(message("tools/list")) if method == "POST" else None)
    assert client.read_head().status == 200
    received = b""
    while len(received) < len(first):
        received += client.read_chunk()
    assert received.decode() == first

    gate.set()
    event = b"".join(iter(client.read_chunk, b"")).decode().splitlines()
    assert [line for line in event if not line.startswith("data:")] == [
        "event: message", "id: 2", ""]
    assert json.loads("".join(line[5:] for line in event if line.startswith("data:"))) == (
        listing(LISTED))


SERVER_AND_CLIENT = """
import {createServer} from "node:http";
import {Client} from "@modelcontextprotocol/sdk/client/index.js";
import {StreamableHTTPClientTransport} from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {McpServer} from "@modelcontextprotocol/sdk/server/mcp.js";
import {StreamableHTTPServerTransport} from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [url, port, form, ...tools] = process.argv.slice(2);
const server = new McpServer({name: "server", version: "1"}), ran = [];
for (const name of tools)
  server.registerTool(name, {}, () => (ran.push(name), {content: [{type: "text", text: "done"}]}));
const serving = new StreamableHTTPServerTransport(
  {sessionIdGenerator: () => "one", enableJsonResponse: form === "json"});
await server.connect(serving);
const listener = createServer((request, response) => serving.handleRequest(request, response));
await new Promise(done => listener.listen(Number(port), "127.0.0.1", done));

const client = new Client({name: "client", version: "1"});
const transport = new StreamableHTTPClientTransport(new URL(url));
await client.connect(transport);
const listed = (await client.listTools()).tools.map(tool => tool.name);
const error = await client.callTool({name: "delete_all"}).catch(error => error);
const found = (await client.callTool({name: "search_docs"})).content[0].text;
await transport.terminateSession();
console.log(JSON.stringify({listed, found, ran, error: [error.name, error.code, error.message]}));
process.exit(0);
"""


@pytest.mark.slow
@pytest.mark.parametrize("form", ["json", "events"])
def test_the_official_sdk_at_both_ends(keymoat, form):
    url = "http://mcp.example.com/mcp"
    address = keymoat.hosts["mcp.example.com"] = free_address()
    proxy = keymoat.start(mcp=[{"endpoint": url, "tools": ["search_*"], "ask": ["send_mail"]}])
    seen = json.loads(proxy.run_client(*node_script(keymoat.folder, SERVER_AND_CLIENT), url,
                                       address.split(":")[1], form, *TOOLS).stdout)
    assert (seen["listed"], seen["found"], seen["ran"]) == (LISTED, "done", ["search_docs"])
    kind, code, words = seen["error"]
    assert (kind, code) == ("McpError", -32602) and "may not" in words and "delete_all" in words
    assert [record["reason"] for record in proxy.records(1, verdict="deny")] == ["mcp_tool"]
