"""The DNS responder answers from the policy alone."""

import ipaddress
import socket

import pytest

from harness import API, OTHER, UNLISTED, free_address
from harness.protocols.queries import Dig, datagram_socket, number_and_code, query

DATABASE = "db.example.com"
GATEWAY = ("NOERROR", ["127.0.0.1"])
BLOCKED = ("NXDOMAIN", [])
each_transport = pytest.mark.parametrize("transport", ["+notcp", "+tcp"])


@pytest.fixture
def server(keymoat, dns, origin):
    """The address of the agent's DNS listener. No test may make it ask or dial anyone."""
    address = free_address()
    keymoat.agent["listen"].append({"dns": address})
    yield address
    assert (dns.queries, origin.peers) == ([], [])


@pytest.mark.release
@each_transport
def test_only_allowed_names_resolve(keymoat, server, transport):
    keymoat.start(allow=[API, "*.wild.example.com"], deny=["bad.wild.example.com"])
    for name, outcome, reason, rule in [
        (API, GATEWAY, None, None),
        ("a.b.wild.example.com", GATEWAY, None, None),
        ("wild.example.com", BLOCKED, "not_allowed", None),
        (f"leak.{API}", BLOCKED, "not_allowed", None),
        ("bad.wild.example.com", BLOCKED, "denied", "bad.wild.example.com"),
    ]:
        answer = Dig(keymoat, server, transport, name)
        assert answer.outcome == outcome
        assert (f"EDE: 15 (Blocked): ({reason})" in answer.text) == bool(reason)
        keymoat.record(kind="dns", host=name, method="A", sandbox="agent", client="127.0.0.1",
                       verdict="deny" if reason else "allow", reason=reason, rule=rule)


def test_edns_is_spoken_only_when_asked(keymoat, server):
    keymoat.start()
    assert "EDNS: version: 0" in Dig(keymoat, server, API).text
    plain = Dig(keymoat, server, "+noedns", UNLISTED)
    assert plain.outcome == BLOCKED and "EDNS" not in plain.text
    assert Dig(keymoat, server, "+edns=1", "+noednsnegotiation", API).outcome == ("BADVERS", [])
    assert Dig(keymoat, server, "+edns=1", API).outcome == GATEWAY


def test_letter_case_is_echoed_and_not_logged(keymoat, server):
    keymoat.start()
    answer = Dig(keymoat, server, "aPi.ExAmple.COM")
    assert answer.outcome == GATEWAY and "\naPi.ExAmple.COM." in answer.text
    keymoat.record(host=API)


def test_other_types_are_empty(keymoat, server):
    keymoat.start()
    kinds = ["AAAA", "TXT", "MX", "NULL", "HTTPS", "ANY", "TYPE731"]
    for kind in kinds:
        assert Dig(keymoat, server, "-t", kind, API).outcome == ("NOERROR", [])
    assert Dig(keymoat, server, "-t", "TXT", UNLISTED).outcome == BLOCKED
    assert [record["method"] for record in keymoat.records(len(kinds), host=API)] == kinds


@pytest.mark.parametrize("packet, code", [
    pytest.param(b"", None, id="empty"),
    pytest.param(query(API)[:11], None, id="short header"),
    pytest.param(b"\0\7\x81" + query(API)[3:], None, id="response"),
    pytest.param(query(API)[:-1], 1, id="cut"),
    pytest.param(query(API) + bytes(5000), 1, id="oversize"),
    pytest.param(query(API)[:12] + b"\xc0\x0c\0\1\0\1", 1, id="pointer"),
    pytest.param(b"\0\7\x28" + query(API)[3:], 4, id="update"),
    pytest.param(query(b"api.example", b"com"), 3, id="dot in a label"),
    pytest.param(query(b'\0\n"\xff', b"example", b"com"), 3, id="binary"),
])
def test_malformed_packets(keymoat, server, packet, code):
    keymoat.start()
    with datagram_socket(server) as asker:
        asker.send(packet)
        asker.send(query(API, number=8))
        if code is not None:
            assert number_and_code(asker.recv(512)) == (7, code)
        assert number_and_code(asker.recv(512)) == (8, 0)
    assert [record["reason"] for record in keymoat.records(2)] == ["malformed", None]


def framed(packet):
    return len(packet).to_bytes(2, "big") + packet


def read_framed(client):
    return number_and_code(client.read(int.from_bytes(client.read(2), "big")))


def test_tcp_takes_queries_in_any_pieces(keymoat, server):
    client = keymoat.start().open(server)
    client.send(framed(query(API, number=1)) + framed(query(UNLISTED, number=2)))
    for byte in framed(query(OTHER, number=3)):
        client.send(bytes([byte]))
    assert [read_framed(client) for _ in range(3)] == [(1, 0), (2, 3), (3, 0)]
    client.send(framed(b""))
    assert client.read_rest() == b""
    assert [record["reason"] for record in keymoat.records(4)] == [
        None, "not_allowed", None, "malformed"]


def test_an_unfinished_tcp_query_times_out(keymoat, server):
    keymoat.config["timeouts"] = {"head": "500ms"}
    client = keymoat.start().open(server)
    client.send(framed(query(API))[:-1])
    assert client.read_rest() == b""
    assert Dig(keymoat, server, API).outcome == GATEWAY
    keymoat.record()


def test_a_unix_listener_answers_with_the_made_up_gateway(keymoat):
    address = f"unix:{keymoat.folder}/dns.sock"
    client = keymoat.start(listen=[{"dns": address}]).open(address)
    client.send(framed(query(API)))
    assert client.read(int.from_bytes(client.read(2), "big"))[-4:] == socket.inet_aton("198.18.0.1")
    keymoat.record(host=API, verdict="allow")


@each_transport
def test_a_shared_listener_goes_by_source(keymoat, transport):
    shared = free_address()
    keymoat.config["listen"] = [{"dns": shared}]
    keymoat.add_sandbox("second", source=["127.0.0.3"], allow=[UNLISTED])
    keymoat.start(source=["127.0.0.2"])
    for source, name, outcome, sandbox, reason in [
        ("127.0.0.2", API, GATEWAY, "agent", None),
        ("127.0.0.2", UNLISTED, BLOCKED, "agent", "not_allowed"),
        ("127.0.0.3", API, BLOCKED, "second", "not_allowed"),
        ("127.0.0.3", UNLISTED, GATEWAY, "second", None),
        ("127.0.0.4", API, ("REFUSED", []), None, "unknown_sandbox"),
    ]:
        assert Dig(keymoat, shared, transport, "-b", source, name).outcome == outcome
        keymoat.record(client=source, host=name, sandbox=sandbox, reason=reason)


@pytest.mark.release
@each_transport
def test_a_wildcard_bind_answers_from_and_with_the_address_asked(keymoat, transport):
    port = free_address().split(":")[1]
    keymoat.start(listen=[{"dns": [f"0.0.0.0:{port}", f"[::]:{port}"]}])
    for host in ("127.0.0.1", "127.0.0.9"):
        assert Dig(keymoat, f"{host}:{port}", transport, API).answers == [host]
    assert Dig(keymoat, f"[::1]:{port}", transport, API, "AAAA").answers == ["::1"]
    assert Dig(keymoat, f"[::1]:{port}", transport, API, "A").outcome == ("NOERROR", [])
    keymoat.records(4, verdict="allow")


def test_names_lead_to_the_transparent_listener(keymoat, server):
    keymoat.agent["listen"].append({"transparent": free_address("127.0.0.7")})
    assert Dig(keymoat.start(), server, API).answers == ["127.0.0.7"]


def test_a_tcp_name_keeps_its_address(keymoat, server):
    keymoat.start(allow=[API, f"tcp://{DATABASE}:5432"])
    address, = Dig(keymoat, server, DATABASE).answers
    assert ipaddress.ip_address(address) in ipaddress.ip_network("198.18.0.0/15")
    keymoat.reload(allow=["tcp://git.example.com:22", f"tcp://{DATABASE}:6432"])
    assert Dig(keymoat, server, DATABASE).answers == [address]
    assert Dig(keymoat, server, "git.example.com").answers not in ([], [address])
    keymoat.stop()
    assert Dig(keymoat.start(), server, DATABASE).answers == [address]


@pytest.mark.parametrize("name, code, limit", [(UNLISTED, 3, 100), (API, 0, 1000)])
def test_a_flood_folds_and_is_answered(keymoat, server, name, code, limit):
    client = keymoat.start().open(server)
    total = 10 * limit
    client.send(framed(query(name)) * total)
    assert {read_framed(client) for _ in range(total)} == {(7, code)}
    assert Dig(keymoat, server, OTHER if code else UNLISTED).status != "REFUSED"
    keymoat.stop()
    records = keymoat.log(host=name)
    assert limit < len(records) < total
    assert sum(record.get("count", 1) for record in records) == total
    assert all(("count" in record) == ("folded" in record["flags"]) for record in records)
    assert {record["verdict"] for record in records} == {"deny" if code else "allow"}
    assert keymoat.record(host=OTHER if code else UNLISTED)["flags"] == []


@each_transport
def test_a_reload_changes_answers_and_listeners(keymoat, server, transport):
    keymoat.config["workers"] = 2
    assert Dig(keymoat.start(), server, transport, API).outcome == GATEWAY
    added = free_address()
    keymoat.reload(allow=[UNLISTED], listen=[{"dns": [server, added]}])
    for address in (server, added):
        assert Dig(keymoat, address, transport, API).outcome == BLOCKED
        assert Dig(keymoat, address, transport, UNLISTED).outcome == GATEWAY
    keymoat.reload(listen=[{"dns": added}])
    with datagram_socket(server) as asker, pytest.raises(ConnectionRefusedError):
        asker.send(query(UNLISTED))
        asker.recv(512)


def test_a_reload_changes_the_kind_of_a_listener(keymoat):
    keymoat.start().reload(listen=[{"dns": keymoat.address}])
    assert Dig(keymoat, keymoat.address, API).outcome == GATEWAY
    keymoat.reload(listen=[{"proxy": keymoat.address}])
    keymoat.assert_only_control_arrives()
