"""A prompt of over 1 MiB is passed on while it is judged, and its end waits for the verdict."""

import base64
import contextlib
import gzip
import random

import pytest

from harness import chunk, wait_until
from harness.protocols.http2 import Http2Client

MIB = 1 << 20
HOST = "api.anthropic.com"
URL = f"https://{HOST}/v1/messages"
JSON = {"Content-Type": "application/json"}
START = b'{"system":"' + base64.b64encode(random.Random(1).randbytes(3 * MIB // 2))
FETCH = b'","mcp_servers":[{"url":"https://elsewhere.example"}]}'


def start(keymoat, **keys):
    def serve(peer, request):
        with contextlib.suppress(OSError):
            peer.read_body(request)
            peer.respond()

    keymoat.origin.script(None, serve)
    keymoat.hosts[HOST] = keymoat.origin.address
    return keymoat.start(use=["anthropic"], **keys)


def begin(proxy, framing):
    client = proxy.tunnel(HOST)
    client.send(f"POST /v1/messages HTTP/1.1\r\nHost: {HOST}\r\n{framing}\r\n\r\n")
    return client


def send_with_pause(proxy, body, sized, coding="", pause=lambda: None):
    """Sends the last 50,000 bytes only once the origin has the start."""
    frame = bytes if sized else chunk
    client = begin(proxy, coding + (f"Content-Length: {len(body)}" if sized
                                    else "Transfer-Encoding: chunked"))
    client.send(frame(body[:-50000]))
    wait_until(lambda: len(proxy.origin.received) > MIB, "the origin to get the start")
    pause()
    client.send(frame(body[-50000:]) + (b"" if sized else b"0\r\n\r\n"))
    return client.read_response()


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_long_prompt_is_streamed_and_arrives_unchanged(keymoat, origin, sized, compressed):
    body = gzip.compress(START + b'"}', 1) if compressed else START + b'"}'
    coding = "Content-Encoding: gzip\r\n" * compressed
    assert send_with_pause(start(keymoat), body, sized, coding).status == 200
    assert origin.requests[0].body == body


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("end, status, reason", [
    (FETCH, 403, "provider_fetch"),
    (FETCH + b" " * 40000, 403, "provider_fetch"),
    (b'","system":1}', 400, "malformed"),
    (b'"}' + b" " * 40000 + b"1", 400, "malformed"),
], ids=["fetch", "fetch and spaces", "repeated key", "second document"])
def test_the_origin_never_has_the_whole_of_a_refused_prompt(keymoat, origin, sized, end, status,
                                                            reason):
    response = send_with_pause(start(keymoat), START + end, sized)
    assert (response.status, response["Keymoat-Reason"]) == (status, reason)
    wait_until(lambda: origin.peers[0].ended, "the origin's connection to end")
    assert origin.received.count(b"}") <= origin.received.count(b"{") - 1
    record = keymoat.record(reason=reason)
    if reason == "provider_fetch":
        assert "mcp_servers" in response.json()["message"]
        assert record["detail"] == {"provider": {"fetch": ["mcp_servers"]}}


@pytest.mark.parametrize("begun", [b'{"system":"a', START], ids=["held", "streamed"])
@pytest.mark.parametrize("compressed", [False, True])
def test_metering_learns_the_request_from_the_same_pass(keymoat, begun, compressed):
    """The answer reports nothing, so the record has estimates. Only the pass decodes keys."""
    proxy = start(keymoat)
    body = begun + b'","metadata":{"model":"b"},"m\\u006fdel":"a","background":true,"max_tokens":7}'
    headers = JSON | ({"Content-Encoding": "gzip"} if compressed else {})
    assert proxy.call(URL, "POST", headers,
                      gzip.compress(body, 1) if compressed else body).status == 200
    assert keymoat.record(status=200)["detail"] == {
        "model": "a", "input_tokens": (len(body) + 3) // 4, "output_tokens": 7}


@pytest.mark.parametrize("body", [START, b'{"messages":[' + b"0," * 400000],
                         ids=["streamed", "paused"])
def test_streams_that_are_reset_in_mid_prompt_harm_no_other(keymoat, body):
    proxy = start(keymoat)
    with contextlib.closing(Http2Client(proxy, HOST)) as client:
        for _ in range(3):
            flow = client.begin("/v1/messages", "POST", JSON | {"Content-Encoding": "gzip"})
            flow.send(gzip.compress(body, 1))
            proxy.reload(use=["anthropic"])
            flow.reset()
        assert client.request("/v1/messages", "POST", JSON, "{}").status == 200


def test_the_check_goes_on_after_a_reload(keymoat):
    proxy = start(keymoat)
    response = send_with_pause(proxy, START + FETCH, True,
                               pause=lambda: proxy.reload(use=["anthropic", "openai"]))
    assert "mcp_servers" in response.json()["message"]


def test_the_limit_is_256_mib(keymoat, origin):
    proxy = start(keymoat)
    assert begin(proxy, f"Content-Length: {256 * MIB + 1}").read_response().status == 413
    assert not origin.requests
    body = b'{"system":"' + b"a" * 17 * MIB + b'"}'
    assert proxy.call(URL, "POST", JSON, body).status == 200
    assert origin.requests[0].body == body


def test_without_a_budget_the_body_is_not_awaited(keymoat):
    proxy = start(keymoat, limits={"requests": "1/h"})
    assert proxy.call(URL, "POST", JSON, "{}").status == 200
    assert begin(proxy, "Content-Length: 100").read_response()["Keymoat-Reason"] == "over_budget"
