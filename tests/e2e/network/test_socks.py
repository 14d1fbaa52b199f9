"""SOCKS5 on the proxy's port."""

import pytest

from harness import API, OTHER, SECRET, UNLISTED, free_address, run
from harness.protocols.queries import Dig
from harness.protocols.raw import (DATABASE, assert_carries, socks_connect, socks_login,
                                   socks_reply, socks_request)

SUCCEEDED, FAILED, NOT_ALLOWED, UNREACHABLE, REFUSED, UNSUPPORTED = 0, 1, 2, 4, 5, 7


@pytest.fixture
def shared(keymoat):
    """A shared listener, with a sandbox "guest" that only its token identifies."""
    address = free_address()
    keymoat.config["listen"] = [{"proxy": address}]
    keymoat.config["sandboxes"]["guest"] = {"allow": [API, f"tcp://{API}:22"]}
    return address


def curl(keymoat, proxy, *arguments, status=0):
    (keymoat.folder / "ca.pem").write_text(keymoat.command("ca").stdout)
    return run(["curl", "-sS", "--cacert", "ca.pem", "--proxy", f"socks5h://{proxy}", *arguments],
               keymoat.folder, status=status).stdout


@pytest.mark.release
def test_curl_is_inspected(proxy, origin, dns):
    key = f"Authorization: Bearer {proxy.placeholder()}"
    assert curl(proxy, proxy.address, "-H", key, f"https://{API}/a") == "ok"
    assert curl(proxy, proxy.address, f"http://{OTHER}/b") == "ok"
    assert "not_allowed" in curl(proxy, proxy.address, f"https://{UNLISTED}/c")
    curl(proxy, proxy.address, f"https://{API}:8443/d", status=97)
    assert (origin.targets, dns.queries) == (["/a", "/b"], [])
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    assert [(record["kind"], record["port"], record["reason"]) for record in proxy.records(4)] == [
        ("http", 443, None), ("http", 80, None), ("http", 443, "not_allowed"),
        ("tunnel", 8443, "not_allowed")]


def test_curl_with_a_token(keymoat, origin, shared):
    name, token = keymoat.start().login("guest")
    for login in ("", f"{name}:wrong@", f"agent:{token}@"):
        curl(keymoat, login + shared, f"https://{API}/refused", status=97)
    keymoat.records(3, sandbox=None, reason="unknown_sandbox")
    assert curl(keymoat, f"{name}:{token}@{shared}", f"https://{API}/control") == "ok"
    keymoat.record(sandbox="guest", status=200)
    assert origin.targets == ["/control"]
    assert token not in keymoat.command("log", "--json").stdout


@pytest.mark.parametrize("by", ["listener", "source"])
def test_a_token_that_contradicts(keymoat, shared, by):
    keymoat.start(source=["127.0.0.2"])
    client = keymoat.open() if by == "listener" else keymoat.open(shared, source="127.0.0.2")
    client.send(b"\5\1\2" + socks_login(*keymoat.login("guest")) + socks_request(API, 22))
    assert client.read_rest() == b"\5\2\1\1"
    keymoat.record(sandbox="agent", reason="unknown_sandbox")
    assert keymoat.origin.peers == []
    keymoat.assert_only_control_arrives()


def test_a_login_without_a_password_is_no_token(keymoat, database):
    client = keymoat.start().open(login=("someone", ""))
    assert socks_connect(client, DATABASE, 5432) == SUCCEEDED
    assert_carries(client, database.accept())


@pytest.mark.parametrize("greeting", [b"\5\0", b"\5\1\1"])
def test_no_method_in_common(proxy, greeting):
    client = proxy.open()
    client.send(greeting)
    assert client.read_rest() == b"\5\xff"
    proxy.record(kind="tunnel", verdict="deny")


@pytest.mark.parametrize("size", [1, 1000], ids=["single bytes", "all at once"])
def test_a_client_that_waits_for_no_answer(keymoat, database, size):
    client = keymoat.start().open()
    sent = b"\5\1\0" + socks_request(DATABASE, 5432) + b"early"
    for start in range(0, len(sent), size):
        client.send(sent[start:start + size])
    peer = database.accept()
    assert (client.read(2), socks_reply(client), peer.read(5)) == (b"\5\0", SUCCEEDED, b"early")
    peer.close()
    client.close()
    keymoat.record(kind="tunnel", scheme="tcp", host=DATABASE, status=None, sent=5,
                   ended="complete")


@pytest.mark.parametrize("command", [2, 3], ids=["BIND", "UDP"])
def test_only_connect_is_served(keymoat, database, command):
    client = keymoat.start().open()
    assert socks_connect(client, DATABASE, 5432, command) == UNSUPPORTED
    assert client.read_rest() == b""
    keymoat.record(kind="tunnel", reason="malformed")
    assert not database.has_caller
    assert socks_connect(keymoat.open(), DATABASE, 5432) == SUCCEEDED


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_addresses_need_rules_of_their_own(keymoat, new_origin, host):
    origin = new_origin(host=host)
    keymoat.start(allow=["*"])
    assert socks_connect(keymoat.open(), host, origin.port) == NOT_ALLOWED
    keymoat.record(host=host, reason="not_allowed")
    assert origin.peers == []
    keymoat.reload(allow=[f"tcp://{origin.address}"])
    for form in (host, host.encode()):
        client = keymoat.open()
        assert socks_connect(client, form, origin.port) == SUCCEEDED
        assert client.exchange("GET /raw HTTP/1.1\r\n\r\n").body == b"ok"
    assert origin.received == 2 * b"GET /raw HTTP/1.1\r\n\r\n"


def test_bad_requests(proxy, dns):
    hosts = [b"", f"{API}\0.x".encode(), f"{API}\r\nX: y".encode(), f"{API}:443".encode(),
             b"a..b", b"\xff.example.com", b"0x7f.1", b"a" * 255]
    requests = [*(socks_request(host, 443) for host in hosts), socks_request(API, 0),
                b"\5\1\0\2", b"\5\1\1", b"\4"]
    for request in requests:
        client = proxy.open()
        client.send(b"\5\1\0" + request)
        assert (client.read(2), socks_reply(client), client.read_rest()) == (b"\5\0", FAILED, b"")
    proxy.records(len(requests), reason="malformed")
    proxy.assert_only_control_arrives()
    assert dns.queries == []


def test_failures_have_their_codes(keymoat, dns):
    dns.zone["inside.example.com"] = ["127.0.0.1"]
    keymoat.hosts["closed.example.com"] = free_address()
    cases = {"inside": (NOT_ALLOWED, "private_address"), "closed": (REFUSED, "connect_failed"),
             "absent": (UNREACHABLE, "resolve_failed"), "denied": (NOT_ALLOWED, "denied")}
    keymoat.start(allow=[f"tcp://{name}.example.com:22" for name in cases],
                  deny=["denied.example.com"])
    for name, (code, reason) in cases.items():
        assert socks_connect(keymoat.open(), f"{name}.example.com", 22) == code
        keymoat.record(host=f"{name}.example.com", reason=reason)
    assert dns.names == {"inside.example.com", "absent.example.com"}


def test_addresses_from_keymoats_dns_stand_for_names(keymoat, database, origin):
    server = free_address()
    keymoat.agent["listen"].append({"dns": server})
    address, = Dig(keymoat.start(), server, DATABASE).answers
    client = keymoat.open()
    assert socks_connect(client, address, 5432) == SUCCEEDED
    assert_carries(client, database.accept())
    client = keymoat.open()
    assert socks_connect(client, "198.18.0.1", 443) == SUCCEEDED
    client.start_tls(API)
    assert client.request("/named", headers={"Host": API}).status == 200
    assert origin.targets == ["/named"]
    assert [record["host"] for record in keymoat.log()] == [DATABASE, DATABASE, API]


def test_the_connection_limit_holds(keymoat, database):
    first = keymoat.start(limits={"connections": 1}).open()
    assert socks_connect(first, DATABASE, 5432) == SUCCEEDED
    assert socks_connect(keymoat.open(), DATABASE, 5432) == NOT_ALLOWED
    keymoat.record(host=DATABASE, reason="over_budget")
    assert_carries(first, database.accept())
    assert not database.has_caller


def test_a_client_leaves_after_each_byte(keymoat, database):
    keymoat.start()
    sent = b"\5\1\2" + socks_login("a", "") + socks_request(DATABASE, 5432)
    for length in range(len(sent)):
        client = keymoat.open()
        client.send(sent[:length])
        client.reset() if length % 2 else client.close()
    keymoat.assert_only_control_arrives()
    keymoat.wait_for_connections(0)
    assert not database.has_caller
