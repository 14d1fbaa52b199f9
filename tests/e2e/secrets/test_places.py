"""Each place of a secret, injection, and credentials that are not the sandbox's own."""

import gzip
import json
import os
from urllib.parse import parse_qs, quote

import pytest

from harness import API, OTHER, SECRET, basic, bearer, wait_until
from harness.process import writable_memory
from harness.sources import caller, written_down
from harness.protocols.versions import Http1Client, each_client, each_origin
from harness.protocols.websocket import (BINARY, CONTINUATION, TEXT, accept, echo, frame,
                                         open_websocket)

MIB = 1 << 20
URL = f"https://{API}/"
VALUE = 'made up/"value"&7f3a=+\\9c1e%'
FOREIGN = "another-accounts-made-up-key-0123456789"
JSON = {"Content-Type": "application/json; charset=utf-8"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def secret(keymoat):
    return keymoat.config["secrets"]["API_KEY"]


@pytest.fixture
def placed(keymoat, secret, origin):
    """Serves a secret that has a place of each kind, and gives its placeholder."""
    (keymoat.folder / "secret").write_text(VALUE)
    secret["from"] = {"file": "secret"}
    secret["in"] = ["header:Authorization", "query:key", "path", "form:key", "json:/auth/key",
                    "websocket:/key"]
    origin.script("/live", echo)
    yield keymoat.start().placeholder()
    assert written_down(keymoat, [VALUE, "7f3a="]) == set()


def document(key, **more):
    return json.dumps({"auth": {"key": key}, **more}).encode()


@each_client
@each_origin
def test_each_place(keymoat, placed, origin, connect):
    client = connect(keymoat)
    for call in [(f"/bot{placed}/send?a=%41&key={placed}&z",),
                 ("/", "POST", FORM, f"note={placed}&key=Bearer+{placed}"),
                 ("/", "POST", JSON, document(placed, prompt=placed))]:
        assert client.request(*call).body == b"ok"
    url, form, body = origin.requests
    encoded = quote(VALUE, safe="")
    assert url.target == f"/bot{encoded}/send?a=%41&key={encoded}&z"
    assert parse_qs(form.body.decode()) == {"note": [placed], "key": [f"Bearer {VALUE}"]}
    assert body.body == document(VALUE, prompt=placed)
    assert [int(seen["Content-Length"]) for seen in (form, body)] == [len(form.body),
                                                                      len(body.body)]
    assert keymoat.records(3, secrets=["API_KEY"], flags=[])[0]["path"] == f"/bot{placed}/send"


@each_client
@each_origin
def test_a_body_in_pieces_that_expects_100(keymoat, placed, origin, connect):
    flow = connect(keymoat).begin("/", "POST", JSON | {"Expect": "100-continue"})
    assert flow.read_head().status == 100
    for byte in document(placed):
        flow.send(bytes([byte]))
    flow.finish()
    assert flow.read_response().body == b"ok"
    seen, = origin.requests
    assert (seen.body, seen["Expect"]) == (document(VALUE), None)
    assert keymoat.record()["secrets"] == ["API_KEY"]


@each_client
def test_the_size_of_a_held_body(keymoat, placed, origin, connect):
    room = 16 * MIB - len(f"key={placed}&z=")
    for size in (room - 1, room):
        body = f"key={placed}&z={'x' * size}"
        assert connect(keymoat).request("/", "POST", FORM, body).status == 200
        assert origin.requests.pop().body == f"key={quote(VALUE, safe='')}&z={'x' * size}".encode()
    flow = connect(keymoat).begin("/", "POST", FORM | {"Content-Length": 16 * MIB + 1})
    keymoat.assert_refused(flow.read_response(), 413, "too_large")
    flow = connect(keymoat).begin("/", "POST", FORM)
    flow.send(body + "x")
    keymoat.assert_refused(flow.read_response(), 413, "too_large")
    assert origin.requests == []


@each_origin
def test_a_long_body_leaves_no_copy_of_its_secret(keymoat, placed, origin):
    """What follows the key overwrites it in nghttp2's one frame buffer, which is not ours."""
    body = f"a={'x' * 300000}&key={placed}&z={'x' * 33000}"
    swapped = f"&key={quote(VALUE, safe='')}".encode()
    assert keymoat.call(URL, "POST", FORM, body).status == 200
    assert swapped in origin.requests[0].body
    keymoat.record()
    memory = [mapping for worker in keymoat.workers() for mapping in writable_memory(worker)]
    assert any(VALUE.encode() in mapping for mapping in memory)
    assert not any(swapped in mapping for mapping in memory)


def test_the_size_of_what_is_in_a_place(keymoat, placed, origin):
    for headers, body in [(FORM, "key=&" * 65), (FORM, f"key={placed}" + "+a" * 65536),
                          (JSON, document(placed + " a" * 65536))]:
        response = keymoat.call(URL, "POST", headers, body)
        keymoat.assert_refused(response, 413, "too_large")
        assert "in the places of credentials" in response.json()["message"]
    assert origin.requests == []


def test_a_foreign_credential_far_into_a_pair(keymoat, placed):
    for body in [f"a={'x' * 20000};key={FOREIGN}", f"{'+' * 20000}key={FOREIGN}"]:
        keymoat.assert_refused(keymoat.call(URL, "POST", FORM, body), 403, "foreign_credential")


def test_the_depth_of_json(keymoat, placed, origin):
    def call(depth):
        inner = "[" * (depth - 1) + "]" * (depth - 1)
        return keymoat.call(URL, "POST", JSON, f'{{"z":{inner},"auth":{{"key":"{placed}"}}}}')

    assert [call(depth).status for depth in (127, 128)] == [200, 200]
    keymoat.assert_refused(call(129), 413, "too_large")
    assert [seen.json()["auth"]["key"] for seen in origin.requests] == [VALUE] * 2


def test_a_body_that_cannot_be_read(keymoat, placed):
    for headers, body in [({}, document(placed) + b"}"), ({}, '{"auth":{"key":"","KEY":""}}'),
                          ({"Content-Encoding": "gzip"}, gzip.compress(document(FOREIGN)))]:
        keymoat.assert_refused(keymoat.call(URL, "POST", JSON | headers, body), 400, "malformed")
    keymoat.assert_only_control_arrives()


@each_client
def test_a_client_that_leaves_while_its_body_is_held(keymoat, placed, connect):
    client = connect(keymoat)
    flow = client.begin("/", "POST", JSON | {"Expect": "100-continue"})
    assert flow.read_head().status == 100
    flow.send(document(placed))
    client.close()
    keymoat.wait_for_connections(0)
    keymoat.assert_only_control_arrives()


@pytest.mark.parametrize("to, allow, reason", [
    (API, API, None), (f"GET {API}", API, "secret_out_of_scope"), (API, OTHER, "not_allowed")])
def test_a_reload_while_a_body_is_held(keymoat, secret, placed, origin, to, allow, reason):
    flow = Http1Client(keymoat).begin("/", "POST", JSON | {"Expect": "100-continue"})
    assert flow.read_head().status == 100
    flow.send(document(placed))
    secret["to"] = [to]
    keymoat.reload(allow=[allow, f"GET {API}"])
    if allow == API:
        flow.finish()
    assert flow.read_response()["Keymoat-Reason"] == keymoat.record()["reason"] == reason
    assert [seen.body for seen in origin.requests] == ([] if reason else [document(VALUE)])


def test_websocket_messages(keymoat, placed):
    live, message = open_websocket(keymoat.tunnel(), "/live"), json.dumps({"key": placed})
    live.send_frame(message[:12].encode(), final=False)
    live.send_frame(message[12:].encode(), CONTINUATION)
    masked = json.dumps({"key": "*" * (len(json.dumps(VALUE)) - 2)})
    assert live.read() == (TEXT, masked.encode())
    live.assert_echoes(f"not JSON: {placed}".encode())
    live.assert_echoes(message.encode(), BINARY)
    live.send(json.dumps({"key": FOREIGN}).encode())
    live.assert_refused("foreign_credential")
    record = keymoat.record()
    assert (record["reason"], record["secrets"]) == ("foreign_credential", ["API_KEY"])


def test_the_size_of_a_held_message(keymoat, placed, origin):
    def count(peer, request):
        live = accept(peer, request)
        while True:
            live.send(str(len(peer.read(16 * MIB + 14))))

    origin.script("/count", count)
    live = open_websocket(keymoat.tunnel(), "/count")
    live.stream.send(b"\x81\xff" + (16 * MIB).to_bytes(8, "big") + bytes(4) + b"x" * 16 * MIB)
    assert live.read() == (TEXT, b"%d" % (16 * MIB + 14))
    live.stream.send(b"\x01\xff" + (16 * MIB).to_bytes(8, "big") + bytes(4) + b"x" * 16 * MIB)
    live.send(b"x", CONTINUATION)
    live.assert_refused("too_large")
    assert keymoat.record()["reason"] == "too_large"


def test_an_unmasked_frame_is_not_passed_on(keymoat, placed, origin):
    live = open_websocket(keymoat.tunnel(), "/live")
    live.stream.send(frame(json.dumps({"key": FOREIGN})))
    live.assert_refused("malformed")
    assert keymoat.record()["reason"] == "malformed"
    assert FOREIGN.encode() not in origin.received


def test_a_websocket_is_not_given_a_value_newer_than_itself(keymoat, placed):
    live, call = open_websocket(keymoat.tunnel(), "/live"), caller(keymoat, "API_KEY")
    (keymoat.folder / "next").write_text("made-up-next-value")
    os.replace(keymoat.folder / "next", keymoat.folder / "secret")
    wait_until(lambda: call() == "made-up-next-value", "the new value")
    live.assert_echoes(b"{}")
    live.send(json.dumps({"key": placed}).encode())
    live.assert_refused("secret_unavailable")
    assert keymoat.record(method="WS")["reason"] == "secret_unavailable"


def test_inject(keymoat, secret, origin):
    secret |= {"to": [f"{API}/v1/**"], "inject": "X-Key: key {}!"}
    keymoat.start()
    for url in (f"{URL}v1/a", f"{URL}v2", f"https://{OTHER}/v1/a", f"http://{API}/v1/a"):
        keymoat.assert_serves(url)
    keymoat.assert_serves(f"{URL}v1/a", headers={"X-Key": keymoat.placeholder()})
    assert [record["secrets"] for record in keymoat.records(5)] == [
        ["API_KEY"], [], [], [], ["API_KEY"]]
    keymoat.assert_refused(keymoat.call(f"{URL}v1/a", headers={"X-Key": FOREIGN}), 403,
                           "foreign_credential")
    assert [seen["X-Key"] for seen in origin.requests] == [f"key {SECRET}!", *[None] * 3, SECRET]


def test_an_injected_cookie_arrives(keymoat, secret, origin):
    secret["inject"] = "Cookie: session={}"
    keymoat.start().assert_serves()
    assert origin.requests[0]["Cookie"] == f"session={SECRET}"


@each_client
def test_foreign_credentials(keymoat, placed, connect):
    for call in [("/", "GET", bearer(FOREIGN)), ("/", "GET", bearer(f"{FOREIGN} {placed}")),
                 ("/", "GET", {"Authorization": basic("me", "pw")}),
                 (f"/?key={placed}&k%65y={FOREIGN}",), ("/", "POST", FORM, f"key={FOREIGN}"),
                 ("/", "POST", JSON, document(FOREIGN)),
                 ("/", "POST", [("Content-Type", "text/plain"), *JSON.items()],
                  document(FOREIGN))]:
        record = keymoat.assert_refused(connect(keymoat).request(*call), 403, "foreign_credential")
        assert record["secrets"] == []
    keymoat.assert_only_control_arrives(f"https://{OTHER}/control", headers=bearer(FOREIGN))
    assert written_down(keymoat, [FOREIGN]) == set()


@pytest.mark.parametrize("foreign, host, kept", [
    ("refuse", API, None), ("allow", API, "a=1"), ("refuse", OTHER, "a=1")])
def test_cookies_both_ways(keymoat, secret, origin, foreign, host, kept):
    secret["foreign"] = foreign
    origin.script("/", lambda peer, _: peer.respond(headers={"Set-Cookie": "a=1"}))
    headers = {"Cookie": "a=1"} | (bearer(FOREIGN) if kept else {})
    response = keymoat.start().call(f"https://{host}/", headers=headers)
    assert (response.status, response["Set-Cookie"]) == (200, kept)
    assert origin.requests[0]["Cookie"] == kept
