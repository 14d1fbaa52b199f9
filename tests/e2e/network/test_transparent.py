"""Clients that know of no proxy: by SNI, by Host, and by the address that they dialled."""

import pytest

from harness import API, OTHER, SECRET, UNLISTED, bearer, free_address
from harness.protocols.queries import Dig
from harness.protocols.raw import DATABASE, assert_carries, client_hello
from harness.machines.redirect import GATEWAY, LISTENERS, redirecting_network, run_unaware

DIRECT = f"{GATEWAY}:3129"
WAYS = [(DIRECT, DIRECT), (f"{GATEWAY}:443", f"{GATEWAY}:80"), ("[::1]:443", "[::1]:80")]
each_way = pytest.mark.parametrize("secure, plain", WAYS, ids=["direct", "redirect", "IPv6"])


@pytest.fixture(autouse=True)
def network(tmp_path):
    with redirecting_network(tmp_path):
        yield


@pytest.fixture
def keymoat(keymoat, dns):
    keymoat.agent["listen"] += LISTENERS
    yield keymoat
    assert dns.queries == []


def secured(keymoat, address, name, **options):
    client = keymoat.open(address, **options)
    client.start_tls(name)
    client.authority = name
    return client


def address_of(keymoat, name):
    return Dig(keymoat, f"{GATEWAY}:53", name).answers[0]


@pytest.mark.release
@each_way
def test_by_sni_and_by_host(proxy, origin, secure, plain):
    key = bearer(proxy.placeholder())
    assert secured(proxy, secure, API).request("/sni", headers=key).body == b"ok"
    assert proxy.open(plain).request("/host", headers={"Host": OTHER}).body == b"ok"
    assert origin.targets == ["/sni", "/host"]
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    proxy.record(kind="http", scheme="https", host=API, port=443, secrets=["API_KEY"], status=200)
    proxy.record(kind="http", scheme="http", host=OTHER, port=80, status=200)


@each_way
def test_unlisted_names_get_a_readable_refusal(proxy, secure, plain):
    proxy.assert_refused(secured(proxy, secure, UNLISTED).request("/"), 403, "not_allowed")
    proxy.assert_refused(proxy.open(plain).request("/", headers={"Host": UNLISTED}),
                         403, "not_allowed")
    proxy.assert_only_control_arrives()


@each_way
def test_a_connection_keeps_to_its_first_name(proxy, origin, secure, plain):
    for client in (secured(proxy, secure, API), proxy.open(plain)):
        assert client.request("/first", headers={"Host": API}).status == 200
        proxy.assert_refused(client.request("/second", headers={"Host": OTHER}),
                             421, "authority_mismatch")
    assert origin.targets == ["/first", "/first"]


def test_the_port_is_the_one_dialled(proxy, origin):
    for host, *refusal in ((f"{API}:8443", 403, "not_allowed"), (API, 421, "authority_mismatch")):
        response = proxy.open(f"{GATEWAY}:8443").request("/", headers={"Host": host})
        proxy.assert_refused(response, *refusal)
    with pytest.raises(OSError):
        secured(proxy, f"{GATEWAY}:8443", API)
    proxy.record(kind="tunnel", host=API, port=8443, reason="not_allowed")
    proxy.reload(allow=[f"{API}:8443"])
    client = secured(proxy, f"{GATEWAY}:8443", API)
    assert client.request("/control", headers={"Host": f"{API}:8443"}).status == 200
    assert origin.targets == ["/control"]


@pytest.mark.parametrize("sent", [
    pytest.param(client_hello(None), id="no SNI"),
    pytest.param(b"\x16\3\1\0\4\2\0\0\0", id="no hello"),
    pytest.param(b"SSH-2.0-client\r\n", id="another protocol"),
])
def test_a_client_that_names_nothing(proxy, sent):
    client = proxy.open(DIRECT)
    client.send(sent)
    assert client.read_rest() == b""
    proxy.record(kind="tunnel", verdict="deny", reason="malformed", host=None)
    proxy.assert_only_control_arrives()


@pytest.mark.parametrize("head", [
    "GET / HTTP/1.0\r\n\r\n",
    "GET / HTTP/1.1\r\n\r\n",
    "GET / HTTP/1.1\r\nHost: a b\r\n\r\n",
    f"GET / HTTP/1.1\r\nHost: {API}\r\nHost: {OTHER}\r\n\r\n",
    f"CONNECT {API}:443 HTTP/1.1\r\nHost: {API}\r\n\r\n",
])
def test_a_request_without_one_host(proxy, head):
    proxy.assert_refused(proxy.open(DIRECT).exchange(head), 400, "malformed")
    proxy.assert_only_control_arrives()


def test_a_head_in_single_bytes(proxy, origin):
    client = proxy.open(DIRECT)
    for letter in f"GET /slow HTTP/1.1\r\nHost: {API}\r\n\r\n":
        client.send(letter)
    assert client.read_response().body == b"ok"
    assert origin.targets == ["/slow"]


def test_a_spare_connection_is_no_attempt(proxy):
    for address in (DIRECT, f"{GATEWAY}:443"):
        proxy.open(address).close()
    proxy.assert_only_control_arrives()
    proxy.wait_for_connections(0)
    proxy.record()


def test_a_shared_listener_goes_by_source(keymoat, origin):
    shared = free_address()
    keymoat.config["listen"] = [{"transparent": shared}]
    keymoat.start(source=["127.0.0.2"])
    with pytest.raises(OSError):
        secured(keymoat, shared, API, source="127.0.0.3")
    keymoat.record(client="127.0.0.3", sandbox=None, reason="unknown_sandbox")
    assert secured(keymoat, shared, API, source="127.0.0.2").request("/control").status == 200
    assert [peer.received for peer in origin.peers] == [origin.requests[0].head]


def test_curl_with_only_a_name_server(proxy, origin):
    (proxy.folder / "ca.pem").write_text(proxy.command("ca").stdout)
    curl = ["curl", "-sS", "--cacert", "ca.pem"]
    assert run_unaware(proxy, *curl, f"https://{API}/a", f"http://{OTHER}/b").stdout == "okok"
    run_unaware(proxy, *curl, f"https://{UNLISTED}/", status=6)
    assert origin.targets == ["/a", "/b"]
    assert proxy.log(kind="dns", host=UNLISTED, reason="not_allowed")


def test_tls_is_left_closed_by_sni(keymoat, origin):
    keymoat.start(allow=[API, f"tls://{OTHER}"])
    curl = ["curl", "-sS", "--cacert", origin.authority.path]
    assert run_unaware(keymoat, *curl, f"https://{OTHER}/closed").stdout == "ok"
    run_unaware(keymoat, *curl, f"https://{API}/inspected", status=60)
    keymoat.record(kind="tunnel", scheme="tls", host=OTHER, port=443, verdict="allow")
    assert origin.targets == ["/closed"]


@pytest.mark.release
def test_tcp_goes_by_address(keymoat, database):
    client = keymoat.start().open(f"{address_of(keymoat, DATABASE)}:5432")
    peer = database.accept()
    assert_carries(peer, client)
    peer.close()
    client.close()
    keymoat.record(kind="tunnel", scheme="tcp", host=DATABASE, port=5432, verdict="allow",
                   sent=12, received=12, ended="complete")


@pytest.mark.parametrize("sent", [b"", b"\0\0\0\x08"], ids=["silent", "speaking"])
def test_a_tcp_address_on_another_port(keymoat, database, sent):
    address = address_of(keymoat.start(), DATABASE)
    client = keymoat.open(f"{address}:5433")
    client.send(sent)
    assert client.read_rest() == b""
    keymoat.record(kind="tunnel", scheme="tcp", host=DATABASE, port=5433, reason="not_allowed")
    assert not database.has_caller
    assert_carries(keymoat.open(f"{address}:5432"), database.accept())


def test_a_tcp_address_tells_another_sandbox_nothing(keymoat, database):
    keymoat.config["listen"] = LISTENERS
    keymoat.add_sandbox("second", source=["127.0.0.2"], allow=[API])
    address = address_of(keymoat.start(listen=[], source=[GATEWAY]), DATABASE)
    client = keymoat.open(f"{address}:5432", source="127.0.0.2")
    client.send(b"\0\0\0\x08")
    assert client.read_rest() == b""
    keymoat.record(kind="tunnel", sandbox="second", host=address, reason="not_allowed")
    assert not database.has_caller
    assert_carries(keymoat.open(f"{address}:5432"), database.accept())
