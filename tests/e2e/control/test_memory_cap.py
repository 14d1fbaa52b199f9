"""Input far past a limit is refused before its end, by a program that has little memory.

test_limits.py and test_places.py find where each limit lies.
"""

import contextlib
import os
import ssl
import zlib

import pytest

from harness import API, OTHER, PATIENCE, chunk, run, wait_until
from harness.protocols.websocket import accept, open_websocket

pytestmark = pytest.mark.release

MIB = 1 << 20
CAP = 128 * MIB
TEXT = "a" * 65536
HEADERS = {"Content-Type": "application/json"}
JSON = "Content-Type: application/json\r\n"
CHUNKED = JSON + "Transfer-Encoding: chunked\r\n\r\n"
HUGE = 1 << 40


@pytest.fixture
def cap(keymoat):
    """A wrapper. ASan reserves terabytes at its start, so it is given a limit of its own."""
    if not keymoat.sanitized:
        return ["prlimit", f"--data={CAP}"]
    keymoat.environment["ASAN_OPTIONS"] += f":mmap_limit_mb={3 * CAP // MIB}"
    return []


@pytest.fixture
def capped(keymoat, cap):
    """Holds bodies for a secret's places on API, and for entries on OTHER."""
    keymoat.config["secrets"]["API_KEY"]["in"] = ["json:/key", "websocket:/key"]
    return keymoat.start(cap, graphql=[f"{OTHER}/graphql"],
                         mcp=[{"endpoint": f"{OTHER}/mcp", "tools": ["search"]}])


def post(host, path, rest):
    return f"POST {path} HTTP/1.1\r\nHost: {host}\r\n{rest}"


def has_answered(stream):
    stream.socket.setblocking(False)
    try:
        return stream.receive()
    except OSError as error:
        return not isinstance(error.__cause__, ssl.SSLWantReadError)
    finally:
        stream.socket.settimeout(PATIENCE)


def flood(stream, start, piece):
    """Repeats `piece` until the peer answers or goes, which it must long before the cap."""
    with contextlib.suppress(OSError):
        stream.send(start)
        for _ in range(CAP // 2 // len(piece)):
            if has_answered(stream):
                return
            stream.send(piece)
        pytest.fail("half of the cap was read without a refusal")


def outcomes(proxy, count):
    return [(record["status"], record["reason"]) for record in proxy.records(count)]


def test_a_request_head_without_end(capped):
    for start, piece in [("GET /", TEXT), (post(API, "/", "X: "), TEXT),
                         (post(API, "/", ""), "X: 1\r\n" * 10000)]:
        flood(capped.tunnel(), start, piece)
    assert outcomes(capped, 3) == [(414, "too_large"), (431, "too_large"), (431, "too_large")]
    capped.assert_only_control_arrives()


def test_a_response_head_without_end(capped, origin):
    pieces = {"/value": TEXT, "/fields": "1\r\nX: " * 10000}
    for path in pieces:
        origin.script(path, lambda peer, request: flood(
            peer, "HTTP/1.1 200 OK\r\nX: ", pieces[request.path]))
        capped.assert_refused(capped.call(f"https://{API}{path}"), 502, "origin_malformed")
    capped.assert_serves()


@pytest.mark.parametrize("host, path", [(API, "/"), (OTHER, "/graphql"), (OTHER, "/mcp")])
def test_a_held_body_without_end(capped, host, path):
    cases = [
        (JSON + f"Content-Length: {HUGE}\r\n\r\n", TEXT),
        (CHUNKED + chunk('{"query":"').decode(), chunk(TEXT)),
        (CHUNKED + chunk('{"variables":').decode(), chunk("[" * 65536)),
        (CHUNKED + "0\r\nX: ", TEXT),
    ]
    for rest, piece in cases:
        flood(capped.tunnel(host), post(host, path, rest), piece)
    assert outcomes(capped, 4) == [(413, "too_large")] * 3 + [(431, "too_large")]
    capped.assert_only_control_arrives()


def test_a_body_that_is_small_for_what_it_holds(capped):
    ping = '{"jsonrpc":"2.0","id":1,"method":"ping"},'
    cases = [("/graphql", '{"query":"%s"}' % text) for text in
             ("{a}" * 100000, "mutation{" + "a " * 100000 + "}")]
    cases += [("/graphql", '{"variables":' + "[" * 200 + "]" * 200 + "}"),
              ("/mcp", f"[{ping * 2000}{ping[:-1]}]")]
    for path, body in cases:
        capped.call(f"https://{OTHER}{path}", "POST", HEADERS, body)
    assert outcomes(capped, len(cases)) == [(413, "too_large")] * len(cases)
    deep = '{"query":"%s"}' % ("{a" * 100000 + "}" * 100000)
    assert b"128 levels" in capped.call(f"https://{OTHER}/graphql", "POST", HEADERS, deep).body
    capped.assert_only_control_arrives()


def test_a_held_body_that_inflates(capped):
    packer = zlib.compressobj(wbits=31)
    start, piece = (packer.compress(text) + packer.flush(zlib.Z_FULL_FLUSH)
                    for text in (b'{"query":"', b" " * MIB))
    body = start + piece * (4 * CAP // MIB)
    headers = HEADERS | {"Content-Encoding": "gzip"}
    capped.call(f"https://{OTHER}/graphql", "POST", headers, body)
    assert outcomes(capped, 1) == [(413, "too_large")]
    capped.assert_only_control_arrives()


def test_a_held_message_without_end(capped, origin):
    origin.script("/live", lambda peer, request: (accept(peer, request), peer.read_rest()))
    live = open_websocket(capped.tunnel(), "/live")
    flood(live.stream, b"\x81\xff" + HUGE.to_bytes(8, "big") + bytes(4), TEXT)
    assert capped.record()["reason"] == "too_large"
    wait_until(lambda: origin.peers[0].ended, "the origin's connection to end")
    assert origin.received == origin.requests[0].head


def refusal_of(keymoat, cap, status=2):
    return run([*cap, keymoat.program, "check", "-c", keymoat.path], keymoat.folder,
               keymoat.environment, status).stderr


def test_files_that_are_far_too_large(keymoat, cap):
    secret = keymoat.folder / "secret"
    secret.touch()
    os.truncate(secret, 8 * CAP)
    keymoat.config["secrets"]["API_KEY"]["from"] = {"file": "secret"}
    keymoat.write_config()
    assert "limit" in refusal_of(keymoat, cap, status=0)
    os.truncate(keymoat.path, 8 * CAP)
    assert "limit" in refusal_of(keymoat, cap)


@pytest.mark.parametrize("text, cause", [
    ("[" * 15 * MIB, "32 levels"),
    ("{a: " * 3 * MIB, "32 levels"),
    pytest.param("[" + "a," * 7 * MIB, "1000000 keys and values", marks=pytest.mark.slow),
    ("- &a0 x\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases expand"),
], ids=["lists", "maps", "values", "aliases"])
def test_a_configuration_that_is_small_for_what_it_holds(keymoat, cap, text, cause):
    keymoat.path.write_text(text)
    assert cause in refusal_of(keymoat, cap)
