"""Ordinary messages arrive as they were sent."""

import gzip
import hashlib
import random
import threading

import pytest

from harness import API, OTHER, SECRET, UNLISTED, bearer, chunk, wait_until
from harness.process import memory_in_use

OK = "HTTP/1.1 200 OK\r\n"
MIB = 1 << 20


def test_the_target_is_forwarded_byte_for_byte(proxy):
    proxy.assert_only_control_arrives(f"https://{API}/@scope%2fname/%7e~;a=b?q=%2B+&&r=[1]|{{2}}")


def test_header_case_and_order_are_kept(proxy, origin):
    headers = [("X-API-KEY", "1"), ("x-b", "2"), ("X-Api-Key", "3"), ("Empty", ""),
               ("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("X-Text", "caf\xe9")]
    origin.script("/", lambda peer, _: peer.respond(headers=headers))
    response = proxy.call(f"https://{OTHER}/", headers=headers)
    for message in (origin.requests[0], response):
        assert [header for header in message.headers if header in headers] == headers


def test_hop_by_hop_headers_stay_behind(proxy, origin):
    headers = {"Connection": "X-Hop", "X-Hop": "1", "Keep-Alive": "timeout=5",
               "Proxy-Connection": "keep-alive", "X-End": "1"}
    origin.script("/", lambda peer, _: peer.respond(headers=headers))
    response = proxy.call(f"http://{API}/", headers=headers)
    for message in (origin.requests[0], response):
        assert [name for name in headers if message[name] == headers[name]] == ["X-End"]


def test_expect_100_continue(proxy, origin):
    def accept(peer, request):
        peer.send("HTTP/1.1 100 Continue\r\n\r\n")
        peer.read_body(request)
        peer.respond()

    origin.script("/", accept)
    client = proxy.tunnel()
    client.send_request("/", "PUT", {"Expect": "100-continue", "Content-Length": 4})
    assert client.read_response().status == 100
    assert client.exchange("sent").status == 200
    assert origin.requests[0].body == b"sent"


def test_a_refusal_comes_before_the_expected_body(proxy):
    response = proxy.call(f"https://{UNLISTED}/", "PUT",
                          {"Expect": "100-continue", "Content-Length": 4})
    proxy.assert_refused(response, 403, "not_allowed")
    proxy.assert_only_control_arrives()


def test_a_client_that_sends_its_whole_body_first_still_reads_the_refusal(proxy):
    response = proxy.call(f"https://{UNLISTED}/", "POST", body=bytes(8 * MIB))
    proxy.assert_refused(response, 403, "not_allowed")
    proxy.assert_only_control_arrives()


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_a_large_post_keeps_its_bytes_and_gets_the_secret(proxy, origin, coding):
    body = random.randbytes(MIB) + proxy.placeholder().encode()
    if coding == "gzip":
        body = gzip.compress(body)
    headers = bearer(proxy.placeholder()) | {"Content-Encoding": coding}
    proxy.assert_serves(method="POST", headers=headers, body=body)
    assert origin.requests[0].body == body
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    assert proxy.record()["sent"] == len(body)


class Flood:
    """Sends 300 MiB from a thread, as fast as the other side takes it."""

    SIZE = 300 * MIB

    def __init__(self):
        self.hash = hashlib.sha256()
        self.sent = 0

    def send(self, stream):
        block = random.randbytes(MIB)
        while self.sent < self.SIZE:
            piece = b"%016d" % self.sent + block[16:]
            self.hash.update(piece)
            stream.send(piece)
            self.sent += MIB

    def wait_until_stalled(self):
        readings = []

        def stalled():
            readings.append(self.sent)
            return self.sent and readings[-12:] == [self.sent] * 12

        wait_until(stalled, "back-pressure")
        assert self.sent < self.SIZE / 3

    def assert_arrives(self, stream):
        arrived = hashlib.sha256()
        for _ in range(self.SIZE // MIB):
            arrived.update(stream.read(MIB))
        assert arrived.digest() == self.hash.digest()


@pytest.fixture
def flat_memory(proxy):
    proxy.assert_serves()
    worker, = proxy.workers()
    before = memory_in_use(worker)
    yield
    assert memory_in_use(worker, peak=True) - before < (64 if proxy.sanitized else 8) * MIB


@pytest.mark.release
def test_a_download_to_a_slow_reader(proxy, origin, flat_memory):
    flood = Flood()

    def download(peer, _):
        peer.send(f"{OK}Content-Length: {flood.SIZE}\r\n\r\n")
        flood.send(peer)

    origin.script("/", download)
    client = proxy.tunnel()
    client.send_request("/")
    flood.wait_until_stalled()
    assert client.read_head().status == 200
    flood.assert_arrives(client)
    assert proxy.record(path="/")["received"] == flood.SIZE


@pytest.mark.release
def test_an_upload_to_a_slow_origin(proxy, origin, flat_memory):
    flood, gate = Flood(), origin.gate()

    def upload(peer, _):
        gate.wait()
        peer.recording = False
        flood.assert_arrives(peer)
        peer.respond()

    origin.script("/", upload)
    client = proxy.tunnel()
    client.send_request("/", "PUT", {"Content-Length": flood.SIZE})
    sender = threading.Thread(target=flood.send, args=(client,), daemon=True)
    sender.start()
    flood.wait_until_stalled()
    gate.set()
    sender.join()
    assert client.read_response().status == 200


def test_answers_without_a_body_on_one_connection(proxy, origin):
    origin.answer("/head", f"{OK}Content-Length: 1234\r\n\r\n")
    origin.answer("/chunked", f"{OK}Transfer-Encoding: chunked\r\n\r\n")
    origin.answer("/204", "HTTP/1.1 204 No Content\r\n\r\n")
    origin.answer("/304", "HTTP/1.1 304 Not Modified\r\nContent-Length: 99\r\n\r\n")
    client = proxy.tunnel()
    assert client.request("/head", "HEAD")["Content-Length"] == "1234"
    assert client.request("/chunked", "HEAD").status == 200
    assert [client.request(path).status for path in ("/204", "/304")] == [204, 304]
    assert client.request("/").body == b"ok"
    assert (client.unread, len(origin.peers)) == (b"", 1)


@pytest.mark.parametrize("kind", ["text/event-stream", "application/json"])
def test_each_piece_arrives_before_the_next_is_sent(proxy, origin, kind):
    pieces = {origin.gate(): f"piece {number}\n".encode() for number in range(3)}
    origin.answer("/", f"{OK}Content-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n",
                  *(part for gate, piece in pieces.items() for part in (gate, chunk(piece))),
                  chunk(""))
    client = proxy.tunnel()
    client.send_request("/", headers=bearer(proxy.placeholder()))
    client.read_head()
    for gate, piece in pieces.items():
        gate.set()
        assert client.read_chunk() == piece
    assert client.read_chunk() == b""


def test_each_piece_of_an_upload_arrives_before_the_next_is_sent(proxy, origin):
    client = proxy.tunnel()
    client.send_request("/", "POST", {"Transfer-Encoding": "chunked"})
    for piece in (b"first", b"second"):
        client.send(chunk(piece))
        wait_until(lambda: piece in origin.received, piece)
    assert client.exchange(chunk("")).status == 200


@pytest.mark.parametrize("then", ["closes", "stops reading"])
def test_an_early_413_reaches_a_client_that_is_still_uploading(proxy, origin, then):
    def refuse(peer, _):
        peer.respond("too large", 413, {"Connection": "close"})
        if then == "stops reading":
            origin.gate().wait()
        peer.close()

    origin.script("/body", refuse)
    with open(proxy.folder / "body", "wb") as file:
        file.truncate(64 * MIB)
    output = proxy.run_client("curl", "-sS", "-T", "body", "-H", "Expect:", "-w", " %{http_code}",
                              f"https://{API}/").stdout
    assert output == "too large 413"
    assert proxy.record()["status"] == 413


def test_early_hints_come_before_the_answer(proxy, origin):
    origin.answer("/", "HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
                       f"{OK}Content-Length: 2\r\n\r\nok")
    client = proxy.tunnel()
    hints, answer = client.request("/"), client.read_response()
    assert (hints.status, hints["Link"], answer.status, answer.body) == (
        103, "</a.css>", 200, b"ok")
    assert proxy.record()["status"] == 200


@pytest.mark.parametrize("scheme", ["https", "http"])
@pytest.mark.parametrize("length", [f"Content-Length: {3 * MIB}\r\n", ""])
def test_every_byte_before_a_close(proxy, origin, scheme, length):
    body = random.randbytes(3 * MIB)

    def answer(peer, _):
        peer.send(f"{OK}Connection: close\r\n{length}\r\n".encode() + body)
        peer.close(politely=not length)

    origin.script("/", answer)
    assert proxy.call(f"{scheme}://{API}/", headers={"Connection": "close"}).body == body
    assert proxy.record()["ended"] == "complete"


@pytest.mark.parametrize("start", [
    "Content-Length: 10\r\n\r\nfirst", "Transfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n",
    "\r\nfirst"], ids=["length", "chunked", "until close"])
def test_an_origin_that_dies_in_mid_body_is_never_a_clean_end(proxy, origin, start):
    gate = origin.gate()

    def die(peer, _):
        peer.send(OK + start)
        gate.wait()
        peer.reset()

    origin.script("/", die)
    proxy.tunnel().assert_body_is_cut(gate)
    assert proxy.record()["ended"] == "aborted"


def test_an_http_1_0_client_gets_no_chunks(proxy, origin):
    origin.answer("/", f"{OK}Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n")
    response = proxy.open().exchange(f"GET http://{API}/ HTTP/1.0\r\n\r\n")
    assert (response["Transfer-Encoding"], response.body) == (None, b"ok")
    assert origin.requests[0]["Host"] == API
