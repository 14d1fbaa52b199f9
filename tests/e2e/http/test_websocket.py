"""WebSocket is the only upgrade, and begins only after a valid 101."""

import random
import socket
import time

import pytest

from harness import API, OTHER, SECRET, Closed, bearer, wait_until
from harness.protocols.http2 import Http2Origin
from harness.protocols.websocket import (BINARY, CLOSE, DEFLATE, KEY, OPENING, PING, PONG, TEXT,
                                         UPGRADE, accept, echo, frame, open_websocket, proof)
from harness.wire import format_message, pairs

SMUGGLED = f"GET /smuggled HTTP/1.1\r\nHost: {API}\r\n\r\n"
OPEN = format_message("GET /live HTTP/1.1", [("Host", API), *pairs(OPENING)], None)


@pytest.fixture(autouse=True)
def echoing(origin):
    origin.script("/", echo)


@pytest.mark.release
def test_messages_pass_and_the_opening_gets_the_secret(proxy, origin):
    live = open_websocket(proxy.tunnel(), headers=bearer(proxy.placeholder()))
    for size in (0, 125, 126, 1 << 16, 1 << 20):
        live.assert_echoes(random.randbytes(size), BINARY)
    live.send(b"there?", PING)
    assert live.read() == (PONG, b"there?")
    live.assert_echoes(b"\x03\xe8", CLOSE)
    assert live.stream.read_rest(may_be_cut=False) == b""
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    record = proxy.record()
    assert (record["method"], record["status"], record["ended"]) == ("WS", 101, "complete")
    assert min(record["sent"], record["received"]) > 1 << 20


def test_permessage_deflate_on_a_host_without_a_secret(proxy):
    live = open_websocket(proxy.tunnel(OTHER), headers=DEFLATE)
    assert live.deflates
    for _ in range(3):
        live.assert_echoes(b"again and " * 10000)


def test_plain_http_and_a_half_close(proxy, origin):
    def answer_last(peer, request):
        live = accept(peer, request)
        peer.read_rest(may_be_cut=False)
        live.send("last")
        peer.close()

    origin.script("/", answer_last)
    live = open_websocket(proxy.open(), f"http://{OTHER}/")
    live.stream.socket.shutdown(socket.SHUT_WR)
    assert live.read() == (TEXT, b"last")


@pytest.mark.parametrize("origin", [Http2Origin], indirect=True)
def test_an_origin_that_prefers_http_2_is_asked_in_http_1(proxy, origin):
    proxy.assert_serves()
    open_websocket(proxy.tunnel()).assert_echoes()
    assert [seen[":method"] for seen in origin.requests] == ["GET", None]


def test_frames_right_behind_the_heads(proxy, origin):
    head = pairs(UPGRADE | {"Sec-WebSocket-Accept": proof(KEY)})
    origin.answer("/live", format_message("HTTP/1.1 101 Go", head, None) + frame("first"))
    client, early = proxy.tunnel(), frame("early", mask=b"mask")
    assert client.exchange(OPEN + early).status == 101
    assert client.read(7) == frame("first")
    wait_until(lambda: origin.received.endswith(early), "the client's frame")


def test_silence_is_bounded_by_idle_and_not_by_origin(keymoat):
    keymoat.config["timeouts"] = {"origin": "1s", "idle": "4s"}
    live = open_websocket(keymoat.start().tunnel())
    time.sleep(2)
    live.assert_echoes()
    assert live.stream.read_rest() == b""
    assert keymoat.record()["ended"] == "aborted"


@pytest.mark.parametrize("rules, reason", [
    ({"allow": [f"GET POST {API}"]}, "not_allowed"),
    ({"deny": [f"WS {API}/live"]}, "denied"),
    ({"allow": [f"WS GET {API}"], "deny": [f"GET {API}/live"]}, "denied"),
])
def test_rules_that_refuse_one(keymoat, rules, reason):
    response = keymoat.start(**rules).tunnel().exchange(OPEN)
    assert keymoat.assert_refused(response, 403, reason)["method"] == "WS"
    keymoat.assert_only_control_arrives()


def test_a_ws_rule_allows_nothing_else(keymoat, origin):
    keymoat.start(allow=[f"WS {API}"])
    keymoat.assert_refused(keymoat.call(f"https://{API}/"), 403, "not_allowed")
    open_websocket(keymoat.tunnel()).assert_echoes()
    assert len(origin.requests) == 1


def test_malformed_openings(proxy):
    for method, headers, body in [("WS", {}, None), ("ws", OPENING, None), ("POST", OPENING, None),
                                  ("GET", {"X-HTTP-Method-Override": "WS"}, None),
                                  ("GET", OPENING, "body"), ("GET", UPGRADE, None)]:
        proxy.assert_refused(proxy.call(f"https://{API}/", method, headers, body), 400, "malformed")
    proxy.assert_only_control_arrives()


def test_after_a_declined_opening_the_next_bytes_face_the_policy(keymoat, origin):
    client = keymoat.start(deny=[f"{API}/smuggled"]).tunnel()
    assert client.exchange(OPEN + SMUGGLED.encode()).status == 200
    keymoat.assert_refused(client.read_response(), 403, "denied")
    assert origin.received == origin.requests[0].head


@pytest.mark.parametrize("asked, headers", [
    (OPEN, UPGRADE),
    (OPEN, UPGRADE | {"Sec-WebSocket-Accept": proof("another key")}),
    (OPEN, UPGRADE | {"Upgrade": "h2c", "Sec-WebSocket-Accept": proof(KEY)}),
    (OPEN.replace(b"websocket", b"h2c"), UPGRADE | {"Sec-WebSocket-Accept": proof(KEY)}),
], ids=["no proof", "wrong proof", "other protocol", "not asked for"])
def test_an_invalid_101_opens_nothing(keymoat, origin, asked, headers):
    origin.answer("/live", format_message("HTTP/1.1 101 Go", pairs(headers), None))
    client = keymoat.start(deny=[f"{API}/smuggled"]).tunnel()
    keymoat.assert_refused(client.exchange(asked + SMUGGLED.encode()), 502, "origin_malformed")
    wait_until(lambda: origin.peers[0].ended, "keymoat to close")
    assert origin.received == origin.requests[0].head


def test_a_reload_cuts_only_what_it_forbids(proxy):
    cut, kept = open_websocket(proxy.tunnel()), open_websocket(proxy.tunnel(OTHER))
    proxy.reload(allow=[f"GET {API}", f"WS {OTHER}"])
    with pytest.raises(Closed):
        cut.read()
    kept.assert_echoes()
    assert proxy.record(host=API)["reason"] == "not_allowed"


@pytest.mark.parametrize("leaver", ["client", "origin"])
def test_a_reset_is_passed_on(proxy, origin, leaver):
    gate = origin.gate()
    if leaver == "origin":
        origin.script("/", lambda peer, request: (accept(peer, request), gate.wait(), peer.reset()))
    live = open_websocket(proxy.tunnel())
    if leaver == "origin":
        gate.set()
        with pytest.raises(Closed):
            live.stream.read_rest(may_be_cut=False)
    live.stream.reset()
    wait_until(lambda: origin.peers[0].ended, "the origin's end")
    assert proxy.record()["ended"] == "aborted"
    proxy.wait_for_connections(0)
