"""upstream.proxy and proxy_auth, behind a real Squid."""

import pytest

from harness import API, OTHER, SECRET, basic, bearer, free_address, wait_until
from harness.protocols.http2 import Http2Client, Http2Origin
from harness.protocols.raw import RawOrigin, assert_carries
from harness.programs.servers import squid
from harness.protocols.websocket import echo, open_websocket

USER, PASSWORD = "corp", "made-up-password-41c7"
FORMS = [PASSWORD, basic(USER, PASSWORD).split()[1].rstrip("=")]
BARRED = "barred.example.com"


class Parent:
    def __init__(self, folder, address):
        self.address = address
        self._log = folder / "access.log"
        self._earlier = len(self._log.read_text()) if self._log.exists() else 0

    def wait_for(self, method, target):
        """Squid logs a tunnel when it has closed."""
        wait_until(lambda: f" {method} {target} {USER} " in self._log.read_text()[self._earlier:],
                   f"Squid to log {method} {target}")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("squid")
    with squid(folder, USER, PASSWORD, [API, OTHER, BARRED]) as address:
        yield folder, address


@pytest.fixture
def parent(server):
    return Parent(*server)


@pytest.fixture
def place(origin):
    return f"{API}:{origin.port}"


@pytest.fixture
def keymoat(keymoat, origin, parent, place):
    keymoat.hosts.clear()
    keymoat.environment["PARENT_LOGIN"] = f"{USER}:{PASSWORD}"
    keymoat.config["upstream"] |= {"proxy": f"http://{parent.address}",
                                   "proxy_auth": {"from": {"env": "PARENT_LOGIN"}}}
    keymoat.config["secrets"]["API_KEY"]["to"] = [place]
    keymoat.agent["allow"] = [place, f"http://{place}"]
    yield keymoat
    shown = [keymoat.stderr, origin.received.decode("latin-1"), str(keymoat.env()),
             str(keymoat.status()), *(path.read_text() for path in keymoat.state.glob("audit/*"))]
    assert not any(form in text for form in FORMS for text in shown)


@pytest.mark.release
@pytest.mark.parametrize("origin", [Http2Origin], indirect=True)
def test_https(proxy, origin, parent, place, dns):
    assert proxy.call(f"https://{place}/", headers=bearer(proxy.placeholder())).body == b"ok"
    seen, = origin.requests
    assert (seen[":authority"], seen["Authorization"]) == (place, f"Bearer {SECRET}")
    record = proxy.record()
    assert (record["host"], record["address"], record["status"]) == (API, None, 200)
    proxy.reload()
    parent.wait_for("CONNECT", place)
    assert dns.queries == []


def test_plain_http(proxy, origin, parent, place, dns):
    for path in ("/first", "/second"):
        assert proxy.call(f"http://{place}{path}", "POST", body="sent").body == b"ok"
        parent.wait_for("POST", f"http://{place}{path}")
        assert proxy.record(path=path)["status"] == 200
    assert [(seen.target, seen.body) for seen in origin.requests] == [
        ("/first", b"sent"), ("/second", b"sent")]
    assert dns.queries == []


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_a_websocket(proxy, origin, parent, place, scheme):
    origin.script("/", echo)
    client = proxy.open()
    open_websocket(client, f"{scheme}://{place}/").assert_echoes()
    client.close()
    parent.wait_for("CONNECT", place)
    assert (proxy.record()["method"], proxy.record()["status"]) == ("WS", 101)


def test_a_tcp_tunnel_whose_server_speaks_first(keymoat, dns):
    with RawOrigin() as database:
        client = keymoat.start(allow=[f"tcp://{OTHER}:{database.port}"]).open()
        assert client.connect(f"{OTHER}:{database.port}").status == 200
        assert_carries(database.accept(), client)
    assert dns.queries == []


def test_fixed_and_private_names_go_direct(keymoat, origin, dns):
    keymoat.hosts[OTHER] = origin.address
    keymoat.config["upstream"]["private"] = {API: ["127.0.0.0/8"]}
    dns.zone[API] = ["127.0.0.1"]
    urls = [f"http://{OTHER}", f"http://{API}:{origin.port}", f"http://{origin.address}"]
    keymoat.start(allow=urls)
    for url in urls:
        keymoat.assert_serves(f"{url}/")
    assert [seen["Via"] for seen in origin.requests] == [None] * 3
    keymoat.records(3, address="127.0.0.1")


def test_the_parents_own_name_is_resolved(keymoat, parent, place, dns):
    dns.zone["parent.example.com"] = ["127.0.0.1"]
    port = parent.address.split(":")[1]
    keymoat.config["upstream"]["proxy"] = f"http://parent.example.com:{port}"
    keymoat.start().assert_serves(f"https://{place}/")
    assert dns.names == {"parent.example.com"}


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_a_wrong_password(keymoat, origin, place, scheme):
    keymoat.environment["PARENT_LOGIN"] = f"{USER}:wrong"
    response = keymoat.start().call(f"{scheme}://{place}/")
    keymoat.assert_refused(response, 502, "connect_failed")
    assert "proxy_auth" in response.json()["message"]
    assert (response["Proxy-Authenticate"], origin.peers) == (None, [])


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_a_login_that_cannot_be_read(keymoat, origin, place, scheme):
    del keymoat.environment["PARENT_LOGIN"]
    keymoat.assert_refused(keymoat.start().call(f"{scheme}://{place}/"), 503, "secret_unavailable")
    assert origin.peers == []


def test_a_login_in_a_file_is_reread(keymoat, place):
    file = keymoat.folder / "login"
    file.write_text(f"{USER}:outdated\n")
    keymoat.config["upstream"]["proxy_auth"] = {"from": {"file": str(file)}}
    assert keymoat.start().call(f"https://{place}/").status == 502
    file.write_text(f"{USER}:{PASSWORD}\n")
    wait_until(lambda: keymoat.call(f"https://{place}/").status == 200, "the new login")


def test_a_host_that_the_parent_refuses(keymoat):
    response = Http2Client(keymoat.start(allow=[BARRED]), BARRED).request("/")
    keymoat.assert_refused(response, 502, "connect_failed")
    assert "the parent proxy refuses" in response.json()["message"]


def test_the_parents_error_pages_do_not_show_the_login(keymoat):
    closed = f"http://{API}:{free_address().split(':')[1]}"
    keymoat.start(allow=[f"http://{BARRED}", closed])
    for url in (f"http://{BARRED}/", f"{closed}/"):
        response = keymoat.call(url)
        assert response.status >= 400
        assert not any(form.encode() in response.head + response.body for form in FORMS)


def test_a_parent_that_is_down_is_not_gone_round(keymoat, origin, place, dns):
    keymoat.config["upstream"]["proxy"] = f"http://{free_address()}"
    keymoat.assert_refused(keymoat.start().call(f"https://{place}/"), 502, "connect_failed")
    assert (origin.peers, dns.queries) == ([], [])


def test_a_wildcard_does_not_reach_the_parents_own_machine(keymoat, origin):
    keymoat.start(allow=[f"http://*:{origin.port}"])
    for name in ("localhost", "a.localhost"):
        response = keymoat.call(f"http://{name}:{origin.port}/")
        keymoat.assert_refused(response, 403, "private_address")
    assert origin.peers == []
