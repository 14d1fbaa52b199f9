"""tls:// and tcp:// rules, under which keymoat relays bytes that it does not read."""

import contextlib
import random
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import API, OTHER, SECRET, free_address, run, wait_until
from harness.process import memory_in_use, open_files
from harness.protocols.raw import DATABASE, RawOrigin, assert_carries, client_hello
from harness.wire import Cut

PINNED = "pinned.example.com"
each_end = pytest.mark.parametrize("order", [1, -1], ids=["client", "origin"])


@pytest.fixture
def server(keymoat):
    """The origin of both DATABASE and PINNED."""
    with RawOrigin() as server:
        keymoat.hosts.update({DATABASE: server.address, PINNED: server.address})
        keymoat.agent["allow"] += [f"tcp://{DATABASE}:5432", f"tls://{PINNED}"]
        yield server


def connected(keymoat, authority):
    client = keymoat.open()
    assert client.connect(authority).status == 200
    return client


def both_ends(keymoat, server):
    return connected(keymoat, f"{DATABASE}:5432"), server.accept()


def both_tls_ends(keymoat, server):
    client, hello = connected(keymoat, f"{PINNED}:443"), client_hello(PINNED)
    client.send(hello)
    peer = server.accept()
    assert peer.read(len(hello)) == hello
    return client, peer


def assert_reset(stream):
    with pytest.raises(Cut):
        stream.read_rest(may_be_cut=False)


@pytest.mark.release
def test_tls_shows_the_origins_own_certificate(keymoat, origin):
    client = connected(keymoat.start(allow=[f"tls://{OTHER}"]), f"{OTHER}:443")
    client.trust = ssl.create_default_context(cafile=origin.authority.path)
    # Python 3.13 also asks for key identifiers, which the certificates of test origins lack.
    client.trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    client.start_tls(OTHER)
    assert client.request("/closed", headers={"X-Key": keymoat.placeholder()}).body == b"ok"
    client.close()
    record = keymoat.record(kind="tunnel", scheme="tls", host=OTHER, port=443, path=None,
                            verdict="allow", rule=f"tls://{OTHER}", address="127.0.0.1")
    assert record["sent"] > len(origin.received) and record["received"] > 0
    assert origin.targets == ["/closed"] and SECRET.encode() not in origin.received
    with pytest.raises(ssl.SSLCertVerificationError):
        keymoat.tunnel(OTHER)


def test_one_bundle_serves_inspected_and_closed_hosts(keymoat, origin):
    keymoat.start(allow=[API, f"tls://{OTHER}"])
    result = keymoat.run_client("curl", "-sS", f"https://{API}/a", f"https://{OTHER}/b")
    assert (result.stdout, origin.targets) == ("okok", ["/a", "/b"])
    assert [record["scheme"] for record in keymoat.records(2)] == ["https", "tls"]


@pytest.mark.parametrize("sent, reason", [
    pytest.param(client_hello(API), "authority_mismatch", id="another name"),
    pytest.param(client_hello(f"a.{PINNED}"), "authority_mismatch", id="a name below"),
    pytest.param(client_hello(None), "authority_mismatch", id="no name"),
    pytest.param(client_hello(PINNED)[:-1], "malformed", id="cut"),
    pytest.param(b"\x16\3\1\0\4\2\0\0\0", "malformed", id="no hello"),
    pytest.param(f"GET / HTTP/1.1\r\nHost: {PINNED}:443\r\n\r\n", "not_allowed", id="no TLS"),
])
def test_tls_needs_its_own_name(keymoat, server, sent, reason):
    client = connected(keymoat.start(), f"{PINNED}:443")
    client.send(sent)
    client.socket.shutdown(socket.SHUT_WR)
    client.read_rest()
    keymoat.record(host=PINNED, verdict="deny", reason=reason)
    assert not server.has_caller
    assert_carries(*both_tls_ends(keymoat, server))


def test_a_hello_in_many_records_arrives_unchanged(keymoat, server):
    client, hello = connected(keymoat.start(), f"{PINNED}:443"), client_hello(PINNED)
    parts = [hello[start:start + 50] for start in range(5, len(hello), 50)]
    records = [b"\x16\3\1\0" + bytes([len(part)]) + part for part in parts]
    for record in records:
        client.send(record)
    assert server.accept().read(sum(map(len, records))) == b"".join(records)


@pytest.mark.release
def test_the_server_speaks_first_and_after_the_record(keymoat, server):
    client = keymoat.start().open()
    client.send(f"CONNECT {DATABASE}:5432 HTTP/1.1\r\n\r\n")
    peer = server.accept()
    files = (keymoat.state / "audit").glob("*worker*.jsonl")
    assert any(DATABASE.encode() in file.read_bytes() for file in files)
    peer.send("hello")
    assert (client.read_head().status, client.read(5)) == (200, b"hello")
    assert [record["ended"] for record in keymoat.log()] == ["unknown"]


def test_no_tunnel_opens_without_its_record(keymoat, server):
    keymoat.command("ca")
    folder = keymoat.state / "audit"
    run(["mount", "-t", "tmpfs", "-o", "size=256k,mode=700", "audit", folder], keymoat.folder)
    try:
        assert_carries(*both_ends(keymoat.start(), server))
        with contextlib.suppress(OSError):
            (folder / "ballast").write_bytes(bytes(1 << 20))
        # What is left of the log's last page takes a few records more.
        for _ in range(100):
            response = keymoat.open().connect(f"{DATABASE}:5432")
            if response.status != 200:
                break
            server.accept()
        assert (response.status, response["Keymoat-Reason"]) == (503, "audit_unavailable")
        assert not server.has_caller
        (folder / "ballast").unlink()
        assert_carries(*both_ends(keymoat, server))
        server.close()
        keymoat.stop()
    finally:
        run(["umount", "--lazy", folder], keymoat.folder)


@each_end
def test_a_half_close_leaves_the_other_way_open(keymoat, server, order):
    first, second = both_ends(keymoat.start(), server)[::order]
    first.send("question")
    first.socket.shutdown(socket.SHUT_WR)
    assert second.read_rest(may_be_cut=False) == b"question"
    second.send("answer")
    second.close()
    assert first.read_rest(may_be_cut=False) == b"answer"
    sent, received = (8, 6)[::order]
    keymoat.record(kind="tunnel", scheme="tcp", host=DATABASE, port=5432, verdict="allow",
                   reason=None, status=200, sent=sent, received=received, ended="complete")


@each_end
def test_a_reset_is_passed_on(keymoat, server, order):
    first, second = both_ends(keymoat.start(), server)[::order]
    first.send("last words")
    first.reset()
    assert_reset(second)
    assert second.unread == b"last words"
    keymoat.record(verdict="allow", ended="aborted")
    keymoat.wait_for_connections(0)


@pytest.mark.release
def test_urgent_data_does_not_stall_a_tunnel(keymoat, server):
    client, peer = both_ends(keymoat.start(), server)
    client.send("before")
    client.socket.send(b"!", socket.MSG_OOB)
    client.send("after")
    assert peer.read(11) == b"beforeafter"


@pytest.mark.release
def test_what_a_budget_cuts_off_reaches_no_other_tunnel(keymoat, server):
    keymoat.start(limits={"received": "1KiB/day"})
    (_, talker), (other, listener) = both_ends(keymoat, server), both_ends(keymoat, server)
    talker.send(b"x" * 4096)
    keymoat.record(kind="tunnel", received=1024, ended="aborted")
    other.send("mine")
    assert listener.read(4) == b"mine"


def send_until_blocked(stream, data):
    """Gives how much went before the way stayed full for a second."""
    sent = 0
    patience = stream.socket.gettimeout()
    stream.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        while sent < len(data):
            sent += stream.socket.send(data[sent:])
    stream.socket.settimeout(patience)
    return sent


@pytest.mark.release
def test_large_transfers_both_ways_wait_for_their_readers(keymoat, server):
    ends = both_ends(keymoat.start(), server)
    worker, = keymoat.workers()
    before = memory_in_use(worker)
    data = [memoryview(random.Random(seed).randbytes(48 << 20)) for seed in (1, 2)]
    sent = [send_until_blocked(end, part) for end, part in zip(ends, data)]
    assert memory_in_use(worker) - before < (32 if keymoat.sanitized else 2) << 20
    keymoat.assert_serves()

    def send_rest(index):
        ends[index].send(data[index][sent[index]:])
        ends[index].socket.shutdown(socket.SHUT_WR)

    with ThreadPoolExecutor(4) as pool:
        arrived = [pool.submit(end.read_rest, may_be_cut=False) for end in reversed(ends)]
        list(pool.map(send_rest, (0, 1)))
        assert [future.result() == bytes(part) for future, part in zip(arrived, data)] == [True] * 2
    keymoat.record(kind="tunnel", sent=48 << 20, received=48 << 20, ended="complete")


@each_end
def test_a_reader_leaves_while_the_way_is_full(keymoat, server, order):
    sender, reader = both_ends(keymoat.start(), server)[::order]
    send_until_blocked(sender, memoryview(bytes(48 << 20)))
    reader.close()
    assert_reset(sender)
    keymoat.record(verdict="allow", ended="aborted")


def test_only_an_idle_tunnel_times_out(keymoat, server):
    keymoat.config["timeouts"] = {"idle": "2s"}
    busy, idle = both_ends(keymoat.start(), server), both_ends(keymoat, server)
    wait_until(lambda: assert_carries(*busy) or keymoat.log(ended="aborted"), "the timeout")
    assert_carries(*busy)
    for end in idle:
        assert_reset(end)
    keymoat.record(verdict="allow", reason="origin_timeout", sent=0, ended="aborted")


@pytest.mark.parametrize("change, reason", [
    ({"allow": [f"tls://{PINNED}"]}, "not_allowed"),
    ({"deny": [DATABASE]}, "denied"),
])
def test_a_narrowing_reload_cuts_only_what_it_forbids(keymoat, server, change, reason):
    cut, kept = both_ends(keymoat.start(), server), both_tls_ends(keymoat, server)
    keymoat.reload(**change)
    for end in cut:
        assert_reset(end)
    keymoat.record(host=DATABASE, verdict="deny", reason=reason, ended="aborted")
    assert_carries(*kept)


def test_a_reload_cuts_tls_that_is_now_to_be_inspected(keymoat, server):
    ends = both_tls_ends(keymoat.start(), server)
    keymoat.reload(allow=[PINNED])
    for end in ends:
        assert_reset(end)
    keymoat.record(host=PINNED, verdict="deny", reason="not_allowed")


def test_a_reload_before_the_hello_is_heeded(keymoat, server):
    client = connected(keymoat.start(), f"{PINNED}:443")
    keymoat.reload(allow=[API])
    client.send(client_hello(PINNED))
    assert client.read_rest() == b""
    keymoat.record(host=PINNED, verdict="deny", reason="not_allowed")
    assert not server.has_caller


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
def test_the_address_guard_applies(keymoat, server, dns, scheme):
    name = "inside.example.com"
    dns.zone[name] = ["127.0.0.1"]

    def attempt():
        client = keymoat.open()
        client.send(f"CONNECT {name}:{server.port} HTTP/1.1\r\n\r\n".encode() + client_hello(name))
        return client

    keymoat.start(allow=[f"{scheme}://{name}:{server.port}"])
    attempt().read_rest()
    keymoat.record(scheme=scheme, verdict="deny", reason="private_address", sent=0)
    assert not server.has_caller

    keymoat.config["upstream"]["private"] = {name: ["127.0.0.0/8"]}
    keymoat.reload()
    attempt()
    peer = server.accept()
    assert peer.read(1) == b"\x16"

    del keymoat.config["upstream"]["private"]
    keymoat.reload()
    assert_reset(peer)
    keymoat.records(2, reason="private_address")


def test_refusals_at_the_connect(keymoat, server, dns):
    keymoat.hosts["closed.example.com"] = free_address()
    keymoat.hosts["loop.example.com"] = keymoat.address
    keymoat.agent["allow"] += ["tcp://closed.example.com:22", "tcp://loop.example.com:22"]
    keymoat.start()
    for authority, status, reason in [(f"{DATABASE}:22", 403, "not_allowed"),
                                      ("closed.example.com:22", 502, "connect_failed"),
                                      ("loop.example.com:22", 403, "private_address")]:
        response = keymoat.open().connect(authority)
        assert keymoat.assert_refused(response, status, reason)["scheme"] == "tcp"
        if reason == "not_allowed":
            assert response.json()["rule"] == f"tcp://{authority}"
    assert not server.has_caller and dns.queries == []
    assert_carries(*both_ends(keymoat, server))


@pytest.mark.parametrize("leave", ["close", "reset"])
def test_a_client_leaves_in_each_state(keymoat, server, dns, black_hole, leave):
    keymoat.config["timeouts"] = {"origin": "2s"}
    keymoat.hosts["hole.example.com"] = f"127.0.0.1:{black_hole('127.0.0.1')}"
    keymoat.agent["allow"] += ["tcp://hole.example.com:22", "tcp://slow.example.com:22"]
    worker, = keymoat.start().workers()
    descriptors = len(open_files(worker))

    def abandon(host, port, then=b""):
        client = keymoat.open()
        client.send(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode() + then)
        wait_until(lambda: host == PINNED and client.read_head() or keymoat.log(host=host), host)
        getattr(client, leave)()

    abandon(PINNED, 443)
    abandon(PINNED, 443, client_hello(PINNED)[:100])
    with dns.holding():
        abandon("slow.example.com", 22)
    abandon("hole.example.com", 22)
    assert not server.has_caller
    client, peer = both_ends(keymoat, server)
    getattr(client, leave)()
    assert peer.read_rest() == b""
    peer.close()

    keymoat.wait_for_connections(0)
    assert [record["sent"] for record in keymoat.records(4)] == [0] * 4
    wait_until(lambda: len(open_files(worker)) == descriptors, "the descriptors to close")
