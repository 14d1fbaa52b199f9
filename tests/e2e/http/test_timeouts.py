"""Every state has a deadline, and slow work that goes on is not cut."""

import socket
import threading
import time

import pytest

from harness import API, PATIENCE, Closed, chunk

CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def start(keymoat, **timeouts):
    keymoat.config["timeouts"] = timeouts
    return keymoat.start()


def test_a_client_that_misses_the_head_deadline_is_closed(keymoat):
    start(keymoat, head="1s")
    began = time.monotonic()
    silent, in_head, before_tls, in_tls = (keymoat.open() for _ in range(4))
    in_head.send("CONNECT ")
    before_tls.connect(f"{API}:443")
    in_tls.connect(f"{API}:443")
    in_tls.send(b"\x16\x03\x01")
    in_inner_head = keymoat.tunnel()
    in_inner_head.send("GET / HT")
    for client in (silent, in_head, before_tls, in_tls, in_inner_head):
        client.read_rest()
        assert 0.9 < time.monotonic() - began < PATIENCE / 2
    keymoat.assert_only_control_arrives()


def test_a_trickle_does_not_extend_the_head_deadline(keymoat):
    client = start(keymoat, head="1s").open()
    client.send(f"GET http://{API}/ HTTP/1.1\r\nX: ")
    with pytest.raises(ConnectionError):
        for _ in range(PATIENCE * 10):
            client.send("a")
            time.sleep(0.1)
    keymoat.assert_only_control_arrives()


def test_an_idle_connection_is_closed(keymoat):
    client = start(keymoat, head="1s", idle="1s").tunnel()
    assert client.request("/").status == 200
    assert client.read_rest() == b""
    keymoat.wait_for_connections(0)


def test_an_origin_may_think_for_longer_than_the_other_deadlines(keymoat, origin):
    gate = origin.gate()
    origin.answer("/", gate, CHUNKED, chunk("thought"), chunk(""))
    client = start(keymoat, head="1s", idle="1s").tunnel()
    threading.Timer(2, gate.set).start()
    assert client.request("/").body == b"thought"


def test_a_silent_origin(keymoat, origin):
    origin.answer("/", origin.gate())
    response = start(keymoat, origin="1s").call(f"https://{API}/")
    assert keymoat.assert_refused(response, 504, "origin_timeout")["duration_ms"] > 900
    keymoat.assert_serves()


def test_an_origin_that_never_finishes_its_handshake(keymoat):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        keymoat.hosts[API] = "%s:%d" % mute.getsockname()
        response = start(keymoat, head="1s", origin="1s").call(f"https://{API}/")
    assert (response.status, keymoat.record()["reason"]) in [
        (504, "origin_timeout"), (502, "connect_failed")]


def test_an_origin_that_falls_silent_in_mid_body(keymoat, origin):
    origin.hold("/")
    with pytest.raises(Closed):
        start(keymoat, origin="1s").call(f"https://{API}/")
    record = keymoat.record()
    assert (record["reason"], record["ended"]) == ("origin_timeout", "aborted")


def test_a_stream_outlives_every_deadline_while_it_flows(keymoat, origin):
    def drip(peer, _):
        peer.send(CHUNKED)
        for _ in range(25):
            peer.send(chunk("."))
            time.sleep(0.1)
        peer.send(chunk(""))

    origin.script("/", drip)
    start(keymoat, head="1s", origin="1s", idle="1s")
    assert keymoat.call(f"https://{API}/").body == b"." * 25


def test_a_client_that_stops_sending_its_body_is_let_go(keymoat, origin):
    client = start(keymoat, head="1s", origin="1s", idle="1s").tunnel()
    client.send_request("/", "POST", {"Content-Length": 10})
    client.read_rest()
    assert keymoat.record()["status"] != 200
    assert not origin.requests[0].complete


def test_a_client_that_stops_reading_is_let_go(keymoat, origin):
    origin.script("/", lambda peer, _: peer.respond(bytes(64 << 20)))
    start(keymoat, head="1s", origin="1s", idle="1s").tunnel().send_request("/")
    assert keymoat.record()["ended"] == "aborted"
    keymoat.wait_for_connections(0)


@pytest.mark.parametrize("stops", ["sending", "reading"])
def test_a_short_idle_deadline_holds_beside_a_long_origin_one(keymoat, origin, stops):
    origin.script("/reading", lambda peer, _: peer.respond(bytes(64 << 20)))
    client = start(keymoat, idle="1s", origin="1h").tunnel()
    client.send_request(f"/{stops}", "POST", {"Content-Length": 10 if stops == "sending" else 0})
    assert keymoat.record()["ended"] == "aborted"
