"""A call means the same in each pairing of HTTP/1.1 and HTTP/2."""

import random

import pytest

from harness import API, OTHER, SECRET, UNLISTED, Closed, bearer, wait_until
from harness.protocols.http2 import Http2Origin
from harness.protocols.versions import each_client, each_origin, script

pytestmark = [each_origin, each_client]
LARGE = random.randbytes(3 << 20)


@pytest.mark.release
def test_the_swap(proxy, origin, connect):
    placeholder = proxy.placeholder()
    for host in (API, OTHER):
        response = connect(proxy, host).request("/a%2fb?c=d", headers=bearer(placeholder))
        assert (response.status, response.body) == (200, b"ok")
    name = ":authority" if isinstance(origin, Http2Origin) else "Host"
    assert [(seen[name], seen.target, seen["Authorization"]) for seen in origin.requests] == [
        (API, "/a%2fb?c=d", f"Bearer {SECRET}"), (OTHER, "/a%2fb?c=d", f"Bearer {placeholder}")]
    record = proxy.record(host=API)
    assert (record["method"], record["status"], record["secrets"], record["ended"]) == (
        "GET", 200, ["API_KEY"], "complete")


def test_refusals_leave_the_connection_in_use(keymoat, origin, connect):
    keymoat.start(deny=[f"{API}/denied"])
    keymoat.assert_refused(connect(keymoat, UNLISTED).request("/"), 403, "not_allowed")
    client = connect(keymoat)
    keymoat.assert_refused(client.request("/denied", "POST", body=LARGE), 403, "denied")
    keymoat.assert_refused(client.request("/a/../denied"), 400, "ambiguous_path")
    assert client.request("/denied", "HEAD").status == 403
    assert client.request("/control").body == b"ok"
    assert origin.targets == ["/control"]


@pytest.mark.release
@pytest.mark.parametrize("length", [{"Content-Length": len(LARGE)}, {}], ids=["sized", "streamed"])
def test_a_large_body_each_way(proxy, origin, connect, length):
    def reverse(flow, request):
        flow.read_body(request)
        flow.send_head(201, length)
        flow.send(request.body[::-1])
        flow.finish()

    script(origin, "/", reverse)
    flow = connect(proxy).begin("/", "PUT", length)
    flow.send(LARGE)
    flow.finish()
    response = flow.read_response()
    assert response.status == 201 and response.body[::-1] == origin.requests[0].body == LARGE
    record = proxy.record()
    assert (record["sent"], record["received"]) == (len(LARGE), len(LARGE))


def test_both_bodies_stream_at_once_and_end_in_trailers(proxy, origin, connect):
    def converse(flow, request):
        flow.send_head()
        for _ in range(3):
            flow.send(flow.read_some().upper())
        flow.read_body(request)
        flow.finish({"x-sum": "2"})

    script(origin, "/", converse)
    flow = connect(proxy, OTHER).begin("/", "POST", {"TE": "trailers"})
    response = flow.read_head()
    for piece in (b"a", b"b", b"c"):
        flow.send(piece)
        assert flow.read_some() == piece.upper()
    flow.finish({"x-sum": "1", "authorization": "belongs in a head"})
    assert flow.read_body(response).trailers == b"x-sum: 2\r\n"
    assert (origin.requests[0].trailers, origin.requests[0]["x-sum"]) == (b"x-sum: 1\r\n", None)
    assert proxy.record()["ended"] == "complete"


def test_a_long_echo_does_not_deadlock(proxy, origin, connect):
    """The client writes up to two windows ahead of what it has read."""
    size, piece = 8 << 20, 1 << 14

    def echo(flow, request):
        request.peer.recording = False
        flow.send_head(200, {"Content-Length": size})
        for _ in range(size // piece):
            flow.send(flow.read(piece))
        flow.finish()

    script(origin, "/", echo)
    flow = connect(proxy, OTHER).begin("/", "PUT", {"Content-Length": size})
    assert flow.read_head().status == 200
    burst = LARGE[:4 * piece]
    flow.send(burst)
    for _ in range(size // len(burst) - 1):
        flow.send(burst)
        assert flow.read(len(burst)) == burst
    flow.finish()
    assert flow.read(len(burst)) == burst
    assert proxy.record()["received"] == size


def test_interim_answers(proxy, origin, connect):
    def hint(flow, request):
        flow.send_head(100)
        flow.read_body(request)
        flow.send_head(103, {"Link": "</a.css>"})
        flow.respond()

    script(origin, "/", hint)
    flow = connect(proxy).begin("/", "PUT", {"Expect": "100-continue", "Content-Length": 4})
    assert flow.read_response().status == 100
    flow.send("sent")
    flow.finish()
    hints, final = flow.read_response(), flow.read_response()
    assert (hints.status, hints["Link"], final.status, final.body) == (103, "</a.css>", 200, b"ok")
    assert (origin.requests[0].body, proxy.record()["status"]) == (b"sent", 200)


def test_answers_without_a_body(proxy, origin, connect):
    client = connect(proxy, OTHER)
    rows = [("HEAD", 200, "1234"), ("GET", 204, None), ("GET", 304, "1234"), ("POST", 200, "0")]
    for method, status, length in rows:
        headers = {"Content-Length": length} if length else {}
        script(origin, "/", lambda flow, _: flow.send_head(status, headers, end=True))
        response = client.request("/", method)
        assert (response.status, response["Content-Length"], response.body) == (status, length, b"")
    assert client.request("/last").body == b"ok"
    assert len(origin.peers) == 1
    proxy.records(5, ended="complete")


@pytest.mark.parametrize("length", [{"Content-Length": 10}, {}], ids=["sized", "streamed"])
def test_an_answer_that_is_cut_has_no_clean_end(proxy, origin, connect, length):
    gate = origin.gate()

    def die(flow, _):
        flow.send_head(200, length)
        flow.send("first")
        gate.wait()
        flow.reset()

    script(origin, "/", die)
    flow = connect(proxy).begin(end=True)
    head = flow.read_head()
    gate.set()
    with pytest.raises(Closed):
        flow.read_body(head)
    record = proxy.record()
    assert (record["reason"], record["ended"]) == ("origin_malformed", "aborted")


@pytest.mark.parametrize("leave", ["flow", "connection"])
def test_an_upload_that_is_cut_has_no_clean_end(proxy, origin, connect, leave):
    cut = []

    def read(flow, request):
        with pytest.raises(Closed):
            flow.read_body(request)
        cut.append(request)

    script(origin, "/", read)
    client = connect(proxy)
    flow = client.begin("/", "POST")
    flow.send("first")
    wait_until(lambda: origin.requests, "the head")
    flow.reset() if leave == "flow" else client.close()
    wait_until(lambda: cut, "the origin to learn of it")
    assert proxy.record()["ended"] == "aborted"


def test_a_413_during_an_upload(proxy, origin, connect):
    script(origin, "/", lambda flow, _: flow.respond("too much", 413))
    response = connect(proxy).request("/", "PUT", body=LARGE)
    assert (response.status, response.body, proxy.record()["status"]) == (413, b"too much", 413)


def test_a_value_that_ends_in_a_space_is_trimmed(proxy, origin, connect):
    script(origin, "/", lambda flow, _: flow.respond(headers={"X-Note": "padded "}))
    response = connect(proxy).request("/", headers={"X-Note": "padded "})
    assert response.status == 200
    assert b"padded\r\n" in response.head and b"padded\r\n" in origin.requests[0].head


def test_a_silent_origin(keymoat, origin, connect):
    script(origin, "/", lambda *_: origin.gate().wait())
    keymoat.config["timeouts"] = {"origin": "1s"}
    keymoat.assert_refused(connect(keymoat.start()).request("/"), 504, "origin_timeout")
