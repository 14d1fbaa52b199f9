"""Either side may vanish in any state. Nothing leaks, and the next call is served."""

import contextlib
import socket

import pytest

from harness import API, UNLISTED, wait_until
from harness.process import open_files, paused

either_way = pytest.mark.parametrize("leave", ["close", "reset"])


def sockets_of(pid):
    return sum("socket:" in name for name in open_files(pid))


@contextlib.contextmanager
def nothing_left_open(proxy):
    worker, = proxy.workers()
    before = sockets_of(worker)
    yield
    wait_until(lambda: sockets_of(worker) <= before, "the worker to close its sockets")
    proxy.wait_for_connections(0)
    proxy.assert_serves()


@either_way
def test_a_client_leaves_before_any_call(proxy, origin, leave):
    with nothing_left_open(proxy):
        clients = [proxy.open() for _ in range(6)] + [proxy.tunnel() for _ in range(3)]
        clients[1].send("CONN")
        clients[2].send(f"CONNECT {API}:443 HTTP/1.1\r\n\r\n")
        clients[3].connect(f"{API}:443")
        clients[4].connect(f"{API}:443")
        clients[4].send(b"\x16\x03\x01\x02\x00\x01")
        clients[5].send_request(f"http://{UNLISTED}/", "POST", {"Content-Length": 10})
        clients[7].send("GET / HTTP/1.1\r\nHo")
        clients[8].send_request("/", headers={"Host": UNLISTED})
        for client in clients:
            getattr(client, leave)()
    assert origin.targets == ["/control"]


@either_way
def test_a_client_leaves_while_its_leaf_is_minted(proxy, leave):
    with nothing_left_open(proxy), paused(proxy.process.pid):
        leaves = proxy.open()
        leaves.send(f"CONNECT {API}:443 HTTP/1.1\r\n\r\n")
        # The one worker has read that by the time it has answered a later client.
        assert proxy.call(f"http://{UNLISTED}/").status == 403
        getattr(leaves, leave)()
        assert proxy.call(f"http://{UNLISTED}/").status == 403


def test_a_client_leaves_while_the_name_is_resolved(keymoat, origin, dns):
    keymoat.config["upstream"]["private"] = {"slow.example.com": ["127.0.0.1/32"]}
    dns.zone["slow.example.com"] = ["127.0.0.1"]
    url = f"http://slow.example.com:{origin.port}"
    keymoat.start(allow=[url])
    with dns.holding():
        leaves, stays = keymoat.open(), keymoat.open()
        leaves.send_request(f"{url}/leaves")
        wait_until(lambda: dns.queries, "the query")
        stays.send_request(f"{url}/stays")
        leaves.reset()
        assert keymoat.record(path="/leaves")["ended"] == "aborted"
    assert stays.read_response().status == 200
    assert origin.targets == ["/stays"]


@pytest.mark.parametrize("state", ["dialling", "handshake"])
def test_a_client_leaves_while_the_origin_is_reached(keymoat, black_hole, state):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = black_hole("127.0.0.1") if state == "dialling" else mute.getsockname()[1]
        keymoat.hosts[UNLISTED] = f"127.0.0.1:{port}"
        with nothing_left_open(keymoat.start(allow=[API, UNLISTED])):
            client = keymoat.tunnel(UNLISTED)
            client.send_request("/")
            wait_until(keymoat.log, "the call to begin")
            client.reset()
            assert keymoat.record()["ended"] == "aborted"


@either_way
@pytest.mark.parametrize("state", ["uploading", "waiting", "downloading", "backed up"])
def test_a_client_leaves_during_a_call(proxy, origin, leave, state):
    def script(peer, request):
        peer.read_body(request)
        if state == "downloading":
            peer.send("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nfirst")
        if state == "backed up":
            peer.respond(bytes(64 << 20))

    origin.script("/", script)
    with nothing_left_open(proxy):
        client = proxy.tunnel()
        client.send_request("/", "POST", {"Content-Length": 10 if state == "uploading" else 0})
        wait_until(lambda: origin.requests, "the request")
        if state in ("downloading", "backed up"):
            client.read_head()
        getattr(client, leave)()
        assert proxy.record()["ended"] == "aborted"


@either_way
@pytest.mark.parametrize("sent", ["", "HTTP/1.1 200 OK\r\nContent-", "HTTP/1.1 103 Hints\r\n\r\n"])
def test_an_origin_leaves_before_its_answer(proxy, origin, leave, sent):
    def script(peer, _):
        peer.send(sent)
        getattr(peer, leave)()

    origin.script("/", script)
    with nothing_left_open(proxy):
        client = proxy.tunnel()
        response = client.request("/", "POST")
        if response.status == 103:
            response = client.read_response()
        assert (response.status, proxy.record()["verdict"]) == (502, "allow")
        client.close()
    assert origin.targets == ["/", "/control"]


@either_way
def test_last_bytes_and_the_end_arrive_in_one_wake_up(proxy, origin, leave):
    gate = origin.gate()

    def script(peer, _):
        gate.wait()
        peer.send("HTTP/1.1 200 OK\r\nContent-")
        getattr(peer, leave)()

    origin.script("/", script)
    stays, leaves = proxy.tunnel(), proxy.tunnel()
    stays.send_request("/")
    wait_until(lambda: origin.requests, "the request")
    with paused(proxy.workers()[0]):
        leaves.send_request("/upload", "POST", {"Content-Length": 10})
        getattr(leaves, leave)()
        gate.set()
        wait_until(lambda: origin.peers[0].ended, "the origin to leave")
    assert stays.read_response().status == 502
    proxy.wait_for_connections(1)


@either_way
def test_an_origin_leaves_during_an_upload(proxy, origin, leave):
    origin.script("/", lambda peer, _: getattr(peer, leave)())
    with nothing_left_open(proxy):
        client = proxy.tunnel()
        assert client.request("/", "POST", {"Content-Length": 10}).status == 502
        assert proxy.record()["status"] == 502
        client.close()


def test_an_origin_leaves_during_its_handshake(keymoat):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        keymoat.hosts[UNLISTED] = "%s:%d" % listener.getsockname()
        with nothing_left_open(keymoat.start(allow=[API, UNLISTED])):
            client = keymoat.tunnel(UNLISTED)
            client.send_request("/")
            listener.settimeout(client.socket.gettimeout())
            listener.accept()[0].close()
            keymoat.assert_refused(client.read_response(), 502, "connect_failed")
            client.close()
