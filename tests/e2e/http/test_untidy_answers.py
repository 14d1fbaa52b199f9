"""An answer that breaks HTTP/1's grammar but has one reading is scrubbed and written anew."""

import pytest

from harness import API, OTHER, SECRET
from harness.protocols.raw import RawOrigin, assert_carries

OK = "HTTP/1.1 200 OK\r\n"
NOTE = "X-Note: one two\r\n"
SIZED = "Content-Length: 2\r\n\r\nok"
CHUNKED = "Transfer-Encoding: chunked\r\n"
CHUNKS = "2\r\nok\r\n0\r\n\r\n"

# Each has the body "ok" and the field NOTE, in its head or as a trailer.
UNTIDY = {
    "bare LF": "HTTP/1.1 200 OK\nX-Note: one two\nContent-Length: 2\n\nok",
    "bare LF as the blank line": f"{OK}{NOTE}Content-Length: 2\r\n\nok",
    "two CRs": f"{OK}X-Note: one two\r\r\n{SIZED}",
    "blank line first": f"\r\n{OK}{NOTE}{SIZED}",
    "spaces in the status line": f"HTTP/1.1  200  OK\r\n{NOTE}{SIZED}",
    "control in the phrase": f"HTTP/1.1 200 O\x01K\r\n{NOTE}{SIZED}",
    "later minor version": f"HTTP/1.2 200 OK\r\n{NOTE}{SIZED}",
    "one length twice": f"{OK}{NOTE}Content-Length: 2\r\n{SIZED}",
    "list of one length": f"{OK}{NOTE}Content-Length: 2, 2\r\n\r\nok",
    "length before chunked": f"{OK}{NOTE}Content-Length: 1\r\n{CHUNKED}\r\n{CHUNKS}",
    "length after chunked": f"{OK}{NOTE}{CHUNKED}Content-Length: 99\r\n\r\n{CHUNKS}",
    "chunked twice": f"{OK}{NOTE}{CHUNKED}{CHUNKED}\r\n{CHUNKS}",
    "list of chunked": f"{OK}{NOTE}Transfer-Encoding: chunked, chunked\r\n\r\n{CHUNKS}",
    "identity coding": f"{OK}{NOTE}Transfer-Encoding: identity\r\n{SIZED}",
    "chunked HTTP/1.0": f"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n{NOTE}{CHUNKED}\r\n{CHUNKS}",
    "fold": f"{OK}X-Note: one\r\n\t two\r\n{SIZED}",
    "space before a colon": f"{OK}X-Note : one two\r\nContent-Length : 2\r\n\r\nok",
    "bad names": f"{OK} Bad: 1\r\nBad name: 1\r\n Bad: 2\r\nBad\r\n: Bad\r\n{NOTE}{SIZED}",
    "NUL in a value": f"{OK}X-Note: one\0two\r\n{SIZED}",
    "CR in a value": f"{OK}X-Note: one\rtwo\r\n{SIZED}",
    "bare LF after a size": f"{OK}{NOTE}{CHUNKED}\r\n2\nok\r\n0\r\n\r\n",
    "bare LF after a chunk": f"{OK}{NOTE}{CHUNKED}\r\n2\r\nok\n0\r\n\r\n",
    "bare LF after the last chunk": f"{OK}{NOTE}{CHUNKED}\r\n2\r\nok\r\n0\r\n\n",
    "padded size": f"{OK}{NOTE}{CHUNKED}\r\n2  \r\nok\r\n0\r\n\r\n",
    "trailers": f"{OK}{CHUNKED}\r\n2\r\nok\r\n0\r\nBad\r\nX-Note : one\n two\r\n\r\n",
    "interim answer": f"HTTP/1.1 103 Hints\nLink : </a>\n\n{OK}{NOTE}{SIZED}",
    "blank line after an interim answer": f"HTTP/1.1 100 Go\r\n\r\n\r\n{OK}{NOTE}{SIZED}",
    "interim with a length": f"HTTP/1.1 100 Go\r\nContent-Length: 2\r\n\r\n{OK}{NOTE}{SIZED}",
}


def fetch_twice(proxy, *options, url=f"https://{API}/"):
    """Gives the first answer's heads and trailers as curl got them. The second is for /next."""
    result = proxy.run_client("curl", "-q", "-sS", *options, "-D", "heads", url, url + "next")
    assert result.stdout == "okok"
    return (proxy.folder / "heads").read_bytes().decode()


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_curl_reads_it_and_the_connection_is_not_reused(proxy, origin, version):
    for name, raw in UNTIDY.items():
        print(name)
        origin.answer("/", raw)
        heads = fetch_twice(proxy, version)
        assert f"\n{NOTE}".lower() in heads.lower() and "bad" not in heads.lower()
        assert heads.replace("\r\n", "").isprintable()
        first, second = origin.requests[-2:]
        assert first.peer is not second.peer
    proxy.records(2 * len(UNTIDY), status=200, reason=None)


def test_the_connection_of_a_tidy_answer_is_reused(proxy, origin):
    origin.answer("/", f"HTTP/1.1 100 Go\r\n\r\n{OK}{CHUNKED}\r\n2\r\nok\r\n0\r\n{NOTE}\r\n")
    assert NOTE in fetch_twice(proxy, "--http1.1")
    assert len(origin.peers) == 1


@pytest.mark.parametrize("gap", ["\r\n ", "\n\t", " \r\n \r\n\t ", "\0", "\r"])
def test_a_secret_that_is_split_is_scrubbed(proxy, origin, gap):
    parts = [SECRET[:10], SECRET[10:20], SECRET[20:]]
    field = f"X-Echo: before {gap.join(parts)} after\r\n"
    origin.answer("/", f"HTTP/1.1 103 Hints\r\n{field}\r\n"
                       f"{OK}{field}{CHUNKED}\r\n2\r\nok\r\n0\r\n{field}\r\n")
    heads = fetch_twice(proxy, "--http1.1")
    assert [part for part in parts if part in heads] == []
    assert heads.replace(" ", "").count(f"before{'*' * len(SECRET)}after") == 3
    assert "secret_scrubbed" in proxy.record(path="/")["flags"]


def test_a_secret_that_has_a_space_and_is_folded_is_scrubbed(keymoat, origin):
    keymoat.environment["API_KEY"] = "made-up pass-phrase"
    origin.answer("/", f"{OK}X-Echo: made-up\r\n\t  pass-phrase\r\n"
                       f"X-Again: made-up pass\r\n -phrase\r\n{SIZED}")
    response = keymoat.start().call(f"https://{API}/")
    assert (response["X-Echo"], response["X-Again"]) == ("*" * 19, "******* **** *******")


@pytest.fixture
def parent(keymoat):
    with RawOrigin() as server:
        keymoat.hosts.clear()
        keymoat.config["upstream"]["proxy"] = f"http://{server.address}"
        keymoat.start(allow=[f"tcp://{OTHER}:5432", f"http://{OTHER}"])
        yield server


def test_a_parent_proxy_opens_a_tunnel(keymoat, parent):
    for raw in ("HTTP/1.0 200 Connection established\n\n",
                f"\r\n{OK}Via : a\r\n b\r\nBad\r\n\r\n",
                f"{OK}Content-Length: -1\r\n{CHUNKED}\r\n",
                f"HTTP/1.1 100 Go\n\nHTTP/1.1 102 Wait\r\n\r\n{OK}\r\n"):
        client = keymoat.open()
        client.send(f"CONNECT {OTHER}:5432 HTTP/1.1\r\n\r\n")
        peer = parent.accept()
        peer.read_through(b"\r\n\r\n")
        peer.send(raw + "\nfirst")
        assert (client.read_head().status, client.read(6)) == (200, b"\nfirst")
        assert_carries(peer, client)


def test_a_parent_proxy_answers_a_plain_call(keymoat, parent):
    client = keymoat.open()
    for name in "bare LF", "fold":
        client.send_request(f"http://{OTHER}/")
        peer = parent.accept()
        peer.read_through(b"\r\n\r\n")
        peer.send(UNTIDY[name])
        response = client.read_response()
        assert (response["X-Note"], response.body, peer.read_rest()) == ("one two", b"ok", b"")
