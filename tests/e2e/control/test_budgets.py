"""limits.requests, sent and received are exact across workers, and hold inside open transfers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import API, OTHER, UNLISTED, Closed, bearer, chunk, wait_until
from harness.protocols.http2 import Http2Client
from harness.process import on_both_workers
from harness.protocols.raw import DATABASE, RawOrigin
from harness.protocols.websocket import BINARY, echo, open_websocket

CHUNKED = {"Transfer-Encoding": "chunked"}


def use_of(keymoat, limit, sandbox="agent"):
    entry, = (entry for entry in keymoat.status()["sandboxes"] if entry["name"] == sandbox)
    return entry["limits"][limit]


def head_size(method, host, target, headers=()):
    return len(method + host + target + "".join(map("".join, dict(headers).items())))


def assert_spent(keymoat, response, limit):
    assert (response.status, response["Keymoat-Reason"]) == (429, "over_budget"), response
    assert f"limits.{limit} is spent" in response.json()["message"]
    assert 3000 < int(response["Retry-After"]) <= 3600
    return keymoat.record(id=response.json()["id"], reason="over_budget")


@pytest.mark.release
def test_a_budget_of_ten_admits_ten(keymoat, origin):
    keymoat.config["workers"] = 2
    keymoat.start(limits={"requests": "10/h", "received": "20GiB/h", "sent": "1TiB/day"})
    assert keymoat.call(f"https://{UNLISTED}/").status == 403
    assert keymoat.call(f"https://{API}/", headers=bearer("foreign")).status == 403
    clients = on_both_workers(keymoat, 32, keymoat.tunnel)
    with ThreadPoolExecutor(len(clients)) as pool:
        statuses = list(pool.map(lambda client: client.request("/").status, clients))
    assert sorted(statuses) == [200] * 10 + [429] * 22
    assert len(origin.requests) == 10
    assert assert_spent(keymoat, clients[0].request("/"), "requests")["verdict"] == "deny"

    assert use_of(keymoat, "sent")["used"] == 10 * head_size("GET", API, "/")
    assert use_of(keymoat, "received").items() >= {"used": 20, "limit": 20 << 30}.items()
    text = keymoat.command("status").stdout
    assert "requests       10 of 10, renewed in " in text and "20 B of 20 GiB" in text

    keymoat.reload(limits={"requests": "11/h"})
    assert [client.request("/").status for client in (clients[0], clients[-1])] == [200, 429]


def test_a_new_period_begins(keymoat):
    client = keymoat.start(limits={"requests": "1/h"}).tunnel()
    assert [client.request("/").status for _ in range(2)] == [200, 429]
    keymoat.reload(limits={"requests": "1/50ms"})
    wait_until(lambda: client.request("/").status == 200, "the period to end")


def test_sent_counts_all_that_the_sandbox_chose(keymoat, origin):
    keymoat.start(limits={"sent": "1000/h", "requests": "100/h"})
    url, long = f"https://{OTHER}/", "x" * 1000
    for response in (keymoat.call(url + long), keymoat.call(f"{url}?{long}"),
                     keymoat.call(url, long), keymoat.call(url, headers={long: ""}),
                     keymoat.call(url, headers={"X": long}), keymoat.call(url, "PUT", body=long)):
        assert assert_spent(keymoat, response, "sent")["verdict"] == "deny"
    assert origin.received == b""
    assert use_of(keymoat, "requests")["used"] == 0

    body = "x" * (1000 - head_size("PUT", OTHER, "/?q", {"X": "y"}))
    assert keymoat.call(f"{url}?q", "PUT", {"X": "y"}, body + "x").status == 429
    assert keymoat.call(f"{url}?q", "PUT", {"X": "y"}, body).status == 200
    assert keymoat.record(verdict="allow")["sent"] == len(body)
    assert use_of(keymoat, "sent")["used"] == 1000


@pytest.mark.parametrize("excess", [chunk("!" * 2000), b"0\r\nT: " + b"!" * 2000 + b"\r\n\r\n"],
                         ids=["body", "trailers"])
def test_an_upload_is_cut_at_its_last_byte(keymoat, origin, excess):
    client = keymoat.start(limits={"sent": "1000/h"}).tunnel()
    client.send_request("/", "PUT", CHUNKED)
    client.send(chunk("!" * 500))
    wait_until(lambda: origin.received.count(b"!") == 500, "the first part")
    client.send(excess)
    assert assert_spent(keymoat, client.read_response(), "sent")["ended"] == "aborted"
    wait_until(lambda: origin.peers[0].ended, "the origin's connection to end")
    assert origin.received.count(b"!") <= 1000 - head_size("PUT", API, "/")
    assert not origin.received.endswith(b"\r\n0\r\n\r\n")


def test_racing_downloads_share_what_may_be_received(keymoat, origin):
    keymoat.config["workers"] = 2
    keymoat.start(limits={"received": "1MB/h"})
    gate = origin.gate()
    origin.answer("/", "HTTP/1.1 200 OK\r\nContent-Length: 2000000\r\n\r\n", gate, "x" * 2000000)
    clients = on_both_workers(keymoat, 8, lambda: keymoat.tunnel(OTHER))
    for client in clients:
        client.send_request("/")
        assert client.read_head().status == 200
    gate.set()
    with ThreadPoolExecutor(len(clients)) as pool:
        assert sum(map(len, pool.map(lambda client: client.read_rest(), clients))) == 1000000
    records = keymoat.records(8, reason="over_budget", ended="aborted")
    assert sum(record["received"] for record in records) == 1000000
    assert_spent(keymoat, Http2Client(keymoat).request(), "received")
    assert len(origin.requests) == 8


@pytest.mark.parametrize("limit", ["sent", "received"])
def test_a_websocket_ends_with_the_budget(keymoat, origin, limit):
    origin.script("/", echo)
    live = open_websocket(keymoat.start(limits={limit: "10kB/h"}).tunnel())
    live.assert_echoes(b"!" * 6000, BINARY)
    with pytest.raises((Closed, ConnectionError)):
        live.assert_echoes(b"!" * 6000, BINARY)
    assert keymoat.record(status=101, reason="over_budget", ended="aborted")[limit] <= 10000


@pytest.mark.parametrize("limit", ["sent", "received"])
def test_a_tunnel_ends_with_the_budget(keymoat, limit):
    with RawOrigin() as server:
        keymoat.hosts[DATABASE] = server.address
        keymoat.start(allow=[f"tcp://{DATABASE}:5432"], limits={limit: "1000/h", "requests": "9/h"})
        client = keymoat.open()
        assert client.connect(f"{DATABASE}:5432").status == 200
        sender, receiver = [client, server.accept()][::1 if limit == "sent" else -1]
        left = 1000 - len(DATABASE) * (limit == "sent")
        sender.send(b"x" * left)
        assert receiver.read(left) == b"x" * left
        sender.send(b"!")
        assert receiver.read_rest() == b""
        assert keymoat.record(kind="tunnel", reason="over_budget")[limit] == left
        assert_spent(keymoat, keymoat.open().connect(f"{DATABASE}:5432"), limit)
        assert not server.has_caller
        assert use_of(keymoat, "requests")["used"] == 1
