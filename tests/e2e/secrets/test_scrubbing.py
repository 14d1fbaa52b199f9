"""No form of a secret comes back in an answer from its hosts."""

import base64
import gzip
import json
import os
import random
import threading
import zlib
from urllib.parse import quote, quote_plus

import pytest

from harness import API, OTHER, SECRET, Closed, basic, bearer, wait_until
from harness.process import memory_in_use
from harness.sources import caller, hold, written_down
from harness.protocols.versions import each_client, each_origin, script
from harness.protocols.websocket import (CLOSE, CONTINUATION, DEFLATE, PING, TEXT, accept, echo,
                                         frame, open_websocket)

MIB = 1 << 20
STARS = "*" * len(SECRET)
SCRUBBED = ["secret_scrubbed"]
AWKWARD = "".join(random.Random(5).sample('abcdefXYZ0189/+"\\&?>', 20)) + " é~"


def forms_of(value):
    """Texts that show the value, each with the part of it that must not get out."""
    raw = value.encode()
    whole = [raw, raw.hex().encode(), raw.hex().upper().encode(), quote(raw, safe="").encode(),
             quote_plus(raw).encode(), json.dumps(value)[1:-1].encode(),
             json.dumps(value, ensure_ascii=False)[1:-1].encode()]
    forms = [(form, form) for form in whole]
    for before in (b"", b"u:", b"git:"):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            text = encode(before + raw + b"\n")
            forms.append((text, text[(8 * len(before) + 5) // 6:len(before + raw) * 8 // 6]))
    return forms


def splits():
    """Each form in two pieces, cut at each boundary, and what the two must become."""
    for text, telling in forms_of(AWKWARD):
        masked = b"[" + text.replace(telling, b"*" * len(telling)) + b"]\n"
        for cut in range(len(text) + 1):
            yield b"[" + text[:cut], text[cut:] + b"]\n", masked


def assert_masked(seen, masked):
    """A neighbouring character of base64 may be masked too."""
    assert len(seen) == len(masked) and seen.count(b"*") <= masked.count(b"*") + 1, seen
    assert all(got in (wanted, ord("*")) for got, wanted in zip(seen, masked)), seen


@pytest.fixture
def awkward(keymoat):
    keymoat.environment["API_KEY"] = AWKWARD
    yield keymoat.start()
    assert written_down(keymoat, [text.decode("latin-1") for text, _ in forms_of(AWKWARD)]) == set()


def show(origin, text, headers=()):
    origin.script("/", lambda peer, _: peer.respond(text, headers=headers))


@each_client
@each_origin
def test_each_form_split_at_each_boundary(awkward, origin, connect):
    """The second piece is sent only once the client has seen the first one's bracket."""
    arrived = threading.Semaphore(0)

    def answer(flow, _):
        flow.send_head()
        for first, second, _ in splits():
            flow.send(first)
            assert arrived.acquire(timeout=30)
            flow.send(second)
        flow.finish()

    script(origin, "/", answer)
    flow, seen = connect(awkward).begin(end=True), b""
    assert flow.read_head().status == 200
    for _, _, masked in splits():
        seen = seen or flow.read_some()
        arrived.release()
        while len(seen) < len(masked):
            seen += flow.read_some()
        assert_masked(seen[:len(masked)], masked)
        seen = seen[len(masked):]
    assert seen + flow.read_some() == b""
    assert awkward.record(ended="complete")["flags"] == SCRUBBED


def test_each_form_split_between_the_frames_of_a_message(awkward, origin):
    def answer(peer, request):
        accept(peer, request)
        for first, second, _ in splits():
            peer.send(frame(first, final=False) + frame(b"", PING) + frame(second, CONTINUATION))
        peer.send(frame(b"\x03\xe8" + AWKWARD.encode(), CLOSE))
        peer.close(politely=True)

    origin.script("/", answer)
    live = open_websocket(awkward.tunnel())
    for first, _, masked in splits():
        one, ping, two = (live.read_frame() for _ in range(3))
        assert (one.opcode, len(one.data), ping.opcode, two.final) == (TEXT, len(first), PING, True)
        assert_masked(one.data + two.data, masked)
    assert live.read() == (CLOSE, b"\x03\xe8" + b"*" * len(AWKWARD.encode()))
    live.stream.close()
    assert awkward.record()["flags"] == SCRUBBED


@each_client
@each_origin
def test_an_answer_without_a_secret_is_unchanged(proxy, origin, connect):
    chance = random.Random(7)
    body = b"".join(chance.randbytes(chance.randrange(9000)) + b"\0" + SECRET[:size].encode()
                    for size in range(len(SECRET)))
    show(origin, body)
    assert connect(proxy).request("/").body == body
    assert proxy.record()["flags"] == []


@each_client
@each_origin
def test_interim_answers_headers_and_trailers(proxy, origin, connect):
    def answer(flow, request):
        flow.send_head(103, {"Link": request["Authorization"]})
        flow.send_head(401, {"X-Seen": basic("me", SECRET), f"x-{SECRET}": "1"})
        flow.send(request["Authorization"])
        flow.finish({"x-last": SECRET})

    script(origin, "/", answer)
    flow = connect(proxy).begin(headers=bearer(proxy.placeholder()) | {"TE": "trailers"}, end=True)
    assert flow.read_response()["Link"] == f"Bearer {STARS}"
    response = flow.read_response()
    assert (response.status, response.body) == (401, f"Bearer {STARS}".encode())
    assert (response["X-Seen"], response[f"x-{STARS}"]) == ("Basic bWU6" + "*" * 40, "1")
    assert response.trailers == f"x-last: {STARS}\r\n".encode()
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    assert proxy.record()["flags"] == SCRUBBED


def test_the_status_line_and_an_answer_that_ends_with_its_connection(proxy, origin):
    origin.answer("/", f"HTTP/1.1 401 Bad {SECRET}\r\n\r\n{SECRET} {SECRET[:9]}", close=True)
    client = proxy.tunnel()
    client.send_request("/")
    assert client.read_head().first_line == f"HTTP/1.1 401 Bad {STARS}"
    body = client.read_rest()
    assert STARS.encode() in body and SECRET[:9].encode() in body and SECRET.encode() not in body
    assert proxy.record()["flags"] == SCRUBBED


def test_only_a_possible_beginning_is_held_back(proxy, origin):
    gate = origin.gate()
    origin.answer("/", f"HTTP/1.1 200 OK\r\nContent-Length: 15\r\n\r\ndata: 1\n\n{SECRET[:5]}",
                  gate, "!")
    client = proxy.tunnel()
    client.send_request("/")
    client.read_head()
    assert (client.read(9), client.unread) == (b"data: 1\n\n", b"")
    gate.set()
    assert client.read(6) == SECRET[:5].encode() + b"!"
    assert proxy.record()["flags"] == []


@each_client
@pytest.mark.parametrize("coding, bits", [("gzip", 31), ("deflate", 15), ("deflate", -15)])
def test_a_compressed_stream_is_live_and_is_cut_before_a_match(proxy, origin, connect, coding,
                                                               bits):
    packer, gate = zlib.compressobj(wbits=bits), origin.gate()
    first, *rest = (packer.compress(text.encode()) + packer.flush(zlib.Z_SYNC_FLUSH)
                    for text in ("data: 1\n\n", SECRET[:-1], SECRET[-1:]))

    def answer(flow, _):
        flow.send_head(200, {"Content-Encoding": coding})
        flow.send(first)
        gate.wait()
        for piece in rest:
            flow.send(piece)

    script(origin, "/", answer)
    flow = connect(proxy).begin(end=True)
    assert (flow.read_head()["Content-Encoding"], flow.read_some()) == (coding, first)
    gate.set()
    with pytest.raises(Closed):
        flow.read_some()
    record = proxy.record()
    assert (record["reason"], record["flags"], record["ended"]) == (
        "unscannable", SCRUBBED, "aborted")


@each_origin
def test_gzip_without_a_secret_is_unchanged(proxy, origin):
    body = gzip.compress(random.Random(1).randbytes(MIB).hex().encode()) + gzip.compress(b"more")
    show(origin, body, {"Content-Encoding": "gzip"})
    assert proxy.call(f"https://{API}/").body == body
    assert proxy.record(ended="complete")["flags"] == []


@pytest.mark.parametrize("offer, passed", [
    ("br, gzip;q=0.5, dcz, zstd, deflate", "br, gzip;q=0.5, zstd, deflate"),
    ("compress", "identity"), ("*", "identity")])
def test_only_what_can_be_scanned_is_offered(proxy, origin, offer, passed):
    for host in (API, OTHER):
        proxy.assert_serves(f"https://{host}/", headers={"Accept-Encoding": offer})
    assert [seen["Accept-Encoding"] for seen in origin.requests] == [passed, offer]


def test_no_websocket_extension_is_offered(proxy, origin):
    origin.script("/", echo)
    open_websocket(proxy.tunnel(), headers=DEFLATE).assert_echoes()
    assert origin.requests[0]["Sec-WebSocket-Extensions"] is None


@pytest.mark.parametrize("headers", [
    {"Content-Encoding": "xz"}, {"Content-Encoding": "gzip, gzip"}, {"grpc-encoding": "gzip"},
    [("Content-Encoding", "gzip"), ("Content-Encoding", "gzip")]])
def test_a_coding_that_cannot_be_scanned(proxy, origin, headers):
    show(origin, "opaque", headers)
    response = proxy.call(f"https://{API}/")
    assert (response.status, response["Keymoat-Reason"]) == (502, "unscannable")
    assert proxy.record()["reason"] == "unscannable"
    assert proxy.call(f"https://{OTHER}/").body == b"opaque"


def test_a_bomb_costs_no_memory_and_a_neighbour_is_served(keymoat, origin):
    neighbour = keymoat.add_sandbox("neighbour", allow=[OTHER])
    member, gate = gzip.compress(bytes(16 * MIB)), origin.gate()
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: {16 * len(member)}"
    origin.answer("/", head + "\r\n\r\n", member * 15, gate, member)
    client = keymoat.start().tunnel()
    client.request("/warm")
    worker, = keymoat.workers()
    before = memory_in_use(worker, peak=True)
    client.send_request("/")
    response = client.read_head()
    keymoat.assert_serves(f"https://{OTHER}/control", address=neighbour)
    gate.set()
    assert client.read_body(response).body == member * 16
    assert memory_in_use(worker, peak=True) - before < 32 * MIB


def test_past_values_are_scrubbed_after_rotations_and_a_reload(keymoat, origin):
    values, path = [f"made-up-turn-{turn}" for turn in range(3)], keymoat.folder / "secret"

    def rotate(value):
        path.with_suffix(".new").write_text(value)
        os.replace(path.with_suffix(".new"), path)

    def shown():
        return keymoat.call(f"https://{API}/").body.decode().split()

    rotate(values[0])
    hold(keymoat, "API_KEY", {"file": "secret"})
    show(origin, " ".join(values))
    call, stars = caller(keymoat.start(), "API_KEY", "/call"), "*" * len(values[0])
    rotate(values[1])
    wait_until(lambda: call() == values[1], "the new value")
    assert shown() == [stars, stars, values[2]]
    rotate(values[2])
    keymoat.reload()
    assert shown() == [stars] * 3
    assert written_down(keymoat, values) == set()


def test_a_secret_that_the_sandbox_does_not_hold_but_only_on_its_hosts(keymoat, origin):
    show(origin, SECRET)
    keymoat.start(secrets=[])
    assert keymoat.call(f"https://{API}/").body == STARS.encode()
    assert keymoat.call(f"https://{OTHER}/").body == SECRET.encode()
    assert [record["flags"] for record in keymoat.records(2)] == [SCRUBBED, []]


def test_a_parent_that_quotes_its_login(keymoat, new_origin):
    parent, login = new_origin(), basic("corp", "made-up-password-41c7")
    parent.script(None, lambda peer, request: peer.respond(request.head, 503))
    keymoat.hosts.clear()
    keymoat.environment["PARENT_LOGIN"] = "corp:made-up-password-41c7"
    keymoat.config["upstream"] |= {"proxy": f"http://{parent.address}",
                                   "proxy_auth": {"from": {"env": "PARENT_LOGIN"}}}
    response = keymoat.start().call(f"http://{OTHER}/")
    assert parent.requests[0]["Proxy-Authorization"] == login
    assert f"Basic {'*' * (len(login) - 6)}\r\n".encode() in response.body
    assert keymoat.record()["flags"] == SCRUBBED
