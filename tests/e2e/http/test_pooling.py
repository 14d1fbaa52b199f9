"""Connections to origins are reused within a sandbox, and only there."""

import socket

import pytest

from harness import API, OTHER, wait_until
from harness.protocols.versions import each_origin


def test_connections_are_shared_by_sandbox_and_origin(keymoat, origin):
    second = keymoat.add_sandbox("second", allow=[API])
    keymoat.start()
    for _ in range(2):
        keymoat.assert_serves(f"https://{API}/")
        keymoat.assert_serves(f"https://{API}/", address=second)
        keymoat.assert_serves(f"https://{OTHER}/")
        keymoat.assert_serves(f"http://{API}/")
    assert [origin.peers.index(request.peer) for request in origin.requests] == [0, 1, 2, 3] * 2


@pytest.mark.parametrize("leave", ["close", "reset"])
def test_a_post_after_the_origin_closed_an_idle_connection(proxy, origin, leave):
    gate = origin.gate()

    def answer_and_leave(peer, _):
        peer.respond()
        gate.wait()
        getattr(peer, leave)()

    origin.script("/first", answer_and_leave)
    client = proxy.tunnel()
    client.request("/first")
    gate.set()
    wait_until(lambda: origin.peers[0].ended, "the origin to close")
    assert client.request("/second", "POST", body="once").status == 200
    assert [(seen.target, seen.body) for seen in origin.requests[1:]] == [("/second", b"once")]


def test_a_post_that_the_origin_may_have_acted_on_is_not_sent_again(proxy, origin):
    origin.answer("/charge", close=True)
    client = proxy.tunnel()
    client.request("/first")
    assert client.request("/charge", "POST", body="once").status == 502
    assert origin.targets == ["/first", "/charge"]


@pytest.mark.parametrize("head", ["HTTP/1.1 200 OK\r\nConnection: close", "HTTP/1.0 200 OK"])
def test_a_connection_that_the_origin_means_to_close_is_not_reused(proxy, origin, head):
    origin.answer("/", f"{head}\r\nContent-Length: 2\r\n\r\nok")
    for _ in range(2):
        proxy.assert_serves(f"https://{API}/")
    assert len(origin.peers) == 2


def test_a_connection_with_an_unfinished_upload_is_not_reused(proxy, origin):
    origin.script("/", lambda peer, _: peer.respond())
    assert proxy.call(f"https://{API}/", "POST", {"Content-Length": 1000}).status == 200
    proxy.assert_serves()
    assert len(origin.peers) == 2


def test_an_idle_connection_that_speaks_is_dropped(proxy, origin):
    gate = origin.gate()
    origin.answer("/", "HTTP/1.1 204 No Content\r\n\r\n", gate, "HTTP/1.1 408 Timeout\r\n\r\n")
    assert proxy.call(f"https://{API}/").status == 204
    gate.set()
    wait_until(lambda: origin.peers[0].ended, "keymoat to close")
    proxy.assert_serves()


@pytest.mark.parametrize("method", ["GET", "DELETE", "OPTIONS"])
def test_a_body_that_an_origin_may_leave_unread_ends_the_connection(proxy, origin, method):
    def ignore_the_body(peer, request):
        peer.respond()
        if request["Connection"] == "close":
            peer.read_rest()

    origin.script("/", ignore_the_body)
    smuggled = f"GET /smuggled HTTP/1.1\r\nHost: {API}\r\n\r\n"
    assert proxy.call(f"https://{API}/", method, body=smuggled).status == 200
    wait_until(lambda: origin.peers[0].ended, "keymoat to close")
    proxy.assert_serves()
    assert (origin.targets, len(origin.peers)) == (["/", "/control"], 2)


@each_origin
def test_a_get_is_sent_again_when_a_reused_connection_closes(proxy, origin):
    def leave_once(end, request):
        if request.peer is origin.peers[0]:
            return socket.socket.shutdown(request.peer.socket, socket.SHUT_RDWR)
        end.respond()

    origin.script("/again", leave_once)
    proxy.assert_serves()
    proxy.assert_serves(f"https://{API}/again")
    assert origin.targets == ["/control", "/again", "/again"]
    assert proxy.record(path="/again")["status"] == 200
