"""Whatever keymoat forwards, nginx and Node read as the one request that was judged."""

import contextlib
import re
import socket

import pytest

from harness import API, OTHER, Closed
from harness.protocols.http2 import Http2Client
from harness.protocols.oddities import Oddities
from harness.programs.readers import reader

METHODS = ["GET", "POST", "PUT"]


def send_pipelined(proxy, oddities):
    client, root = proxy.open(), f"http://{API}"
    if oddities.chance.random() < 0.5:
        assert client.connect(f"{API}:80").status == 200
        root = ""
    client.send("".join(oddities.http1(API, root) for _ in range(oddities.chance.randint(1, 4))))
    client.socket.shutdown(socket.SHUT_WR)
    client.read_rest()
    client.close()


def send_over_http2(proxy, oddities, count):
    """The origins speak only HTTP/1, so each of these is rewritten."""
    client = Http2Client(proxy, OTHER)
    for _ in range(count):
        fields, body = oddities.http2(OTHER)
        flow = client.open(fields, end=not body)
        with contextlib.suppress(Closed):
            if body:
                flow.send(body)
                flow.finish()
            while flow.read_response().status < 200:
                pass
    client.close()


def name_in(path):
    return re.search(r"n\d+n", path)[0]


@pytest.mark.parametrize("kind", ["nginx", "node"])
@pytest.mark.parametrize("seed, rounds", [(1, 120), pytest.param(2, 2000, marks=pytest.mark.slow)])
def test_servers_read_what_was_judged(keymoat, tmp_path, kind, seed, rounds):
    oddities = Oddities(seed)
    with reader(kind, tmp_path, keymoat.origin.authority, OTHER) as (plain, secure, served):
        keymoat.hosts.update({API: plain, OTHER: secure})
        proxy = keymoat.start(
            allow=[f"{' '.join(METHODS)} {root}/open/**" for root in (f"http://{API}", OTHER)],
            deny=[f"{host}/open/closed/**" for host in (API, OTHER)], secrets=[])
        for _ in range(rounds):
            send_pipelined(proxy, oddities)
        send_over_http2(proxy, oddities, rounds // 2)
        proxy.stop()

    # Not by verdict, which becomes `deny` for a call that is cut off later.
    allowed = [record for record in proxy.log() if record["address"]]
    judged = {name_in(record["path"]): record for record in allowed}
    read = {name_in(request["target"]): request for request in served}
    assert len(judged) == len(allowed) and len(read) == len(served), "one became two"
    assert [request for name, request in read.items() if name not in judged] == [], "never allowed"
    assert {name for name, record in judged.items() if record["status"] == 200} <= set(read)
    for name, request in read.items():
        record, path = judged[name], request["target"].split("?")[0]
        assert path == record["path"]
        assert (request["method"], request["host"]) == (record["method"], record["host"])
        assert len(request["body"]) == record["sent"]
        # The rules hold for the server's own reading of the path and the method.
        assert re.match("/open/(?!closed/)", request["path"]), request
        assert request["override"] in ["", *METHODS], request
    for host, sent in ((API, rounds), (OTHER, rounds // 2)):
        assert sum(request["host"] == host for request in served) > sent // 4
    assert sum(record.get("count") or 1 for record in proxy.log(verdict="deny")) > rounds // 4
