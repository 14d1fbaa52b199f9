"""A request is read strictly and an answer in one way only, so that none hides inside another."""

import pytest

from harness import API, UNLISTED, chunk

HOST = f"Host: {API}\r\n"
POST = f"POST / HTTP/1.1\r\n{HOST}"
SMUGGLED = f"GET /smuggled HTTP/1.1\r\n{HOST}\r\n"
OK = "HTTP/1.1 200 OK\r\n"

# test_untidy_answers.py shows that an answer may have these.
UNTIDY_FIELDS = {
    "bare LF": "A: 1\nB: 2\r\n",
    "bare CR": "A: 1\rB: 2\r\n",
    "folding": "A: 1\r\n 2\r\n",
    "space before a colon": "Content-Length : 0\r\n",
    "no colon": "A\r\n",
    "no name": ": 1\r\n",
    "NUL": "A: 1\0002\r\n",
    "one length twice": "Content-Length: 5\r\nContent-Length: 5\r\n",
    "list of lengths": "Content-Length: 5, 5\r\n",
    "length and coding": "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
    "identity coding": "Transfer-Encoding: identity\r\n",
    "chunked twice": "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n",
}

BAD_FIELDS = {
    "two lengths": "Content-Length: 0\r\nContent-Length: 5\r\n",
    "list of two lengths": "Content-Length: 5, 0\r\n",
    "control in a length's name": "Content-Length\v: 5\r\n",
    "signed length": "Content-Length: +5\r\n",
    "negative length": "Content-Length: -1\r\n",
    "hexadecimal length": "Content-Length: 0x5\r\n",
    "wrapping length": "Content-Length: 18446744073709551621\r\n",
    "unknown coding": "Transfer-Encoding: other\r\n",
    "two codings": "Transfer-Encoding: gzip, chunked\r\n",
}

BAD_REQUESTS = {name: f"{POST}{fields}\r\n0\r\n\r\n"
                for name, fields in (UNTIDY_FIELDS | BAD_FIELDS).items()} | {
    "two hosts": f"{POST}{HOST}\r\n",
    "no host": "GET / HTTP/1.1\r\n\r\n",
    "LF only": f"GET / HTTP/1.1\nHost: {API}\n\n",
    "two spaces": f"GET  / HTTP/1.1\r\n{HOST}\r\n",
    "space in the target": f"GET /a b HTTP/1.1\r\n{HOST}\r\n",
    "control in the target": f"GET /\x1b HTTP/1.1\r\n{HOST}\r\n",
    "no version": "GET /\r\n\r\n",
    "unknown version": f"GET / HTTP/3.7\r\n{HOST}\r\n",
    "relative target": f"GET a HTTP/1.1\r\n{HOST}\r\n",
    "chunked HTTP/1.0": f"POST / HTTP/1.0\r\n{HOST}Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
}

BAD_RESPONSES = {name: f"{OK}{fields}\r\n0\r\n\r\n" for name, fields in BAD_FIELDS.items()} | {
    "not HTTP": "SSH-2.0-Made_Up\r\n\r\n",
    "short status": "HTTP/1.1 20 OK\r\n\r\n",
    "upgrade unasked": "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
}

UNTIDY_CHUNKS = [" 1\r\nx\r\n", "1 \r\nx\r\n", "1\nx\r\n", "1\r\nx\n"]
BAD_CHUNKS = ["zz\r\n", "-1\r\n", "0x1\r\nx\r\n", "1\r\nxy\r\n", "1;a\nb\r\nx\r\n",
              "10000000000000001\r\nx\r\n"]


def test_malformed_requests_harm_no_other_call(proxy, origin):
    finish = proxy.begin_download()
    for name, raw in BAD_REQUESTS.items():
        print(name)
        client = proxy.tunnel()
        proxy.assert_refused(client.exchange(raw + SMUGGLED), 400, "malformed")
        assert client.read_rest() == b""
    finish()
    assert origin.received == origin.requests[0].head


def test_malformed_responses(proxy, origin):
    for name, raw in BAD_RESPONSES.items():
        print(name)
        origin.answer("/", raw)
        proxy.assert_refused(proxy.call(f"https://{API}/"), 502, "origin_malformed")
    proxy.assert_serves()
    assert {len(peer.received.split(b"\r\n\r\n")) for peer in origin.peers} == {2}


def test_a_bad_chunk_from_the_sandbox_never_completes_a_request(proxy, origin):
    for bad in UNTIDY_CHUNKS + BAD_CHUNKS:
        client = proxy.tunnel()
        response = client.exchange(
            f"{POST}Transfer-Encoding: chunked\r\n\r\n{bad}0\r\n\r\n{SMUGGLED}")
        proxy.assert_refused(response, 400, "malformed")
        assert client.read_rest() == b""
    proxy.assert_serves()
    assert [request.target for request in origin.requests if request.complete] == ["/control"]
    assert b"smuggled" not in origin.received


def test_a_bad_chunk_from_the_origin_is_a_truncation(proxy, origin):
    for bad in BAD_CHUNKS:
        gate = origin.gate()
        origin.answer("/", f"{OK}Transfer-Encoding: chunked\r\n\r\n", gate, f"{bad}0\r\n\r\n")
        proxy.tunnel().assert_body_is_cut(gate)
    proxy.records(len(BAD_CHUNKS), reason="origin_malformed", ended="aborted")


def test_trailers_never_join_the_headers(proxy, origin):
    trailers = f"Authorization: Bearer {proxy.placeholder()}\r\nX-Late: 1\r\n\r\n"
    origin.answer("/", f"{OK}Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Late: 2\r\n\r\n")
    response = proxy.tunnel().exchange(
        f"{POST}Transfer-Encoding: chunked\r\n\r\n4;name=value\r\nsent\r\n0\r\n{trailers}")
    request, = origin.requests
    assert (request.body, request["Authorization"], request["X-Late"]) == (b"sent", None, None)
    assert (response.body, response["X-Late"]) == (b"ok", None)
    assert b"name=value" not in origin.received
    assert proxy.record()["secrets"] == []


def test_pipelined_requests_are_judged_one_by_one(keymoat, origin):
    client = keymoat.start(deny=[f"{API}/second"]).tunnel()
    client.send("".join(f"GET /{name} HTTP/1.1\r\n{HOST}\r\n"
                        for name in ("first", "second", "third")))
    assert client.read_response().status == 200
    keymoat.assert_refused(client.read_response(), 403, "denied")
    assert client.read_response().status == 200
    assert origin.targets == ["/first", "/third"]


@pytest.mark.parametrize("framing", [
    f"Content-Length: {len(SMUGGLED)}\r\n\r\n{SMUGGLED}",
    "Transfer-Encoding: chunked\r\n\r\n" + (chunk(SMUGGLED) + chunk("")).decode(),
], ids=["length", "chunked"])
def test_the_body_of_a_refused_request_is_not_a_request(keymoat, framing):
    client = keymoat.start(deny=[f"POST {API}/"]).tunnel()
    keymoat.assert_refused(client.exchange(f"{POST}Connection: close\r\n{framing}"), 403, "denied")
    assert client.read_rest() == b""
    client = keymoat.tunnel()
    keymoat.assert_refused(client.exchange(POST + framing), 403, "denied")
    keymoat.assert_only_control_arrives()
    assert keymoat.log(path="/smuggled") == []


def test_connection_cannot_take_the_framing_away(proxy, origin):
    response = proxy.call(f"https://{API}/", "POST", {"Connection": "Content-Length, Host"},
                          SMUGGLED)
    assert [(seen["Host"], seen.body) for seen in origin.requests] == (
        [(API, SMUGGLED.encode())] if response.status == 200 else [])


def test_bytes_after_an_answer_do_not_become_the_next_answer(proxy, origin):
    origin.answer("/", f"{OK}Content-Length: 2\r\n\r\nok{OK}Content-Length: 6\r\n\r\nforged")
    client = proxy.tunnel()
    assert [client.request(path).body for path in ("/", "/next")] == [b"ok", b"ok"]


def test_after_a_declined_upgrade_the_next_bytes_face_the_policy(keymoat, origin):
    client = keymoat.start(deny=[f"{API}/smuggled"]).tunnel()
    client.send(f"GET / HTTP/1.1\r\n{HOST}Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n{SMUGGLED}")
    assert client.read_response().status == 200
    keymoat.assert_refused(client.read_response(), 403, "denied")
    assert [(request.target, request["Upgrade"]) for request in origin.requests] == [("/", None)]


@pytest.mark.parametrize("port, raw, reason", [
    (443, "SSH-2.0-Made_Up\r\n\r\n", "malformed"),
    (80, "SSH-2.0-Made_Up\r\n\r\n", "malformed"),
    (443, "\x16\x03\x01\x00\x05hello", "malformed"),
    (80, "\x16\x03\x01\x00\x05hello", "not_allowed"),  # no rule allows TLS on this port
])
def test_a_tunnel_carries_nothing_but_tls_and_http(proxy, port, raw, reason):
    client = proxy.open()
    assert client.connect(f"{API}:{port}").status == 200
    client.send(raw)
    client.read_rest()
    record = proxy.record()
    assert (record["verdict"], record["reason"]) == ("deny", reason)
    proxy.assert_only_control_arrives()


def test_plain_http_in_a_tunnel_needs_an_http_rule(keymoat):
    client = keymoat.start(allow=[API]).open()
    client.connect(f"{API}:443")
    assert client.request("/", headers={"Host": f"{API}:443"}).status in (400, 403)
    assert keymoat.record()["verdict"] == "deny"
    keymoat.assert_only_control_arrives()


def test_no_connect_inside_a_tunnel(proxy):
    assert proxy.tunnel().connect(f"{UNLISTED}:443").status in (400, 421)
    assert proxy.record()["verdict"] == "deny"
    proxy.assert_only_control_arrives()


def test_a_request_that_comes_a_byte_at_a_time(proxy, origin):
    client = proxy.tunnel()
    for letter in f"{POST}Transfer-Encoding: chunked\r\n\r\n4\r\nsent\r\n0\r\n\r\n":
        client.send(letter)
    assert (client.read_response().status, origin.requests[0].body) == (200, b"sent")
