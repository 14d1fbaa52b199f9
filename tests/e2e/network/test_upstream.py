"""Resolving and dialling. Every address here is loopback; the classifier has unit tests."""

import pytest

from harness import API, UNLISTED, NameServer, free_address, wait_until, with_mounts

NAME = "app.corp.example"


@pytest.fixture
def url(keymoat, origin):
    """An allowed URL whose name needs the resolver, and may lead to 127.0.0.1 or ::1."""
    keymoat.config["upstream"]["private"] = {"*.corp.example": ["127.0.0.1/32", "::1/128"]}
    keymoat.agent["allow"].append(f"*.corp.example:{origin.port}")
    return f"https://{NAME}:{origin.port}/"


def test_one_lookup_serves_many_calls(keymoat, origin, dns, url):
    dns.zone[NAME], dns.ttl = ["127.0.0.1"], 0
    origin.answer("/", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")
    keymoat.start()
    with dns.holding():
        clients = [keymoat.tunnel(NAME, origin.port) for _ in range(3)]
        for client in clients:
            client.send_request("/")
        wait_until(lambda: len(keymoat.log()) == 3, "the calls to begin")
    assert {client.read_response().status for client in clients} == {200}
    keymoat.assert_serves(url)
    assert len(origin.peers) == 4
    assert sorted(dns.queries) == [(NAME, 1), (NAME, 28)]
    keymoat.records(4, address="127.0.0.1")


def test_nothing_resolves_a_refused_name(keymoat, dns):
    keymoat.start(allow=[API, "GET get.example.org/**", "*.example.net"], deny=["no.example.net"])
    for url, reason in [("https://a.example.org/", "not_allowed"),
                        ("http://b.example.org/", "not_allowed"),
                        ("https://c.example.org:8443/", "not_allowed"),
                        ("https://get.example.org/", "not_allowed"),
                        ("https://no.example.net/", "denied")]:
        keymoat.assert_refused(keymoat.call(url, "POST"), 403, reason)
    keymoat.command("explain", "agent", "https://d.example.org/", status=1)
    keymoat.command("log")
    keymoat.tunnel("yes.example.net")
    keymoat.assert_only_control_arrives()
    assert dns.queries == []


@pytest.mark.parametrize("zone", [{}, {NAME: []}], ids=["no such name", "no address"])
def test_a_name_that_does_not_resolve(keymoat, dns, url, zone):
    dns.zone = zone
    keymoat.assert_refused(keymoat.start().call(url), 502, "resolve_failed")
    assert dns.names == {NAME}


def test_the_systems_settings_are_used_but_not_its_search_suffixes(keymoat, origin, url):
    system = NameServer("127.0.0.53", 53)
    system.zone = {NAME: ["127.0.0.1"], "short.corp.example": ["127.0.0.1"]}
    files = {"/etc/resolv.conf": "nameserver 127.0.0.53\nsearch corp.example\noptions ndots:5\n",
             "/etc/hosts": "127.0.0.1 listed.corp.example\n"}
    copies = {path: keymoat.folder / path.removeprefix("/etc/") for path in files}
    for path, copy in copies.items():
        copy.write_text(files[path])
    del keymoat.config["upstream"]["resolvers"]
    keymoat.agent["allow"].append("short")

    keymoat.start(wrapper=with_mounts(copies))
    keymoat.assert_serves(url)
    keymoat.assert_serves(url.replace("app", "listed"))
    keymoat.assert_refused(keymoat.call("https://short/"), 502, "resolve_failed")
    system.stop()
    assert system.names == {NAME, "short"}


@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1", "::1"])
def test_an_allowed_name_that_resolves_to_loopback(keymoat, origin, dns, url, address):
    dns.zone["rebound.example.com"] = [address]
    keymoat.agent["allow"].append(f"rebound.example.com:{origin.port}")
    response = keymoat.start().call(f"https://rebound.example.com:{origin.port}/")
    keymoat.assert_refused(response, 403, "private_address")
    assert origin.peers == []
    dns.zone[NAME] = ["127.0.0.1"]
    keymoat.assert_only_control_arrives(url)


def test_each_address_is_checked_as_it_is_dialled(keymoat, origin, new_origin, dns, url):
    forbidden = new_origin(host="127.0.0.2")
    keymoat.agent["allow"].append(f"{NAME}:{forbidden.port}")
    dns.zone[NAME] = ["127.0.0.2", "127.0.0.1"]
    keymoat.start().assert_serves(url)
    # On this port the permitted address refuses the connection, and the forbidden one would not.
    response = keymoat.call(f"https://{NAME}:{forbidden.port}/")
    keymoat.assert_refused(response, 502, "connect_failed")
    assert forbidden.peers == []


def test_a_wildcard_does_not_allow_an_address(keymoat, origin):
    keymoat.start(allow=[API, f"http://*:{origin.port}"])
    for host in ("127.0.0.1", "[::ffff:127.0.0.1]"):
        keymoat.assert_refused(keymoat.call(f"http://{host}:{origin.port}/"), 403, "not_allowed")
    keymoat.assert_only_control_arrives()


def test_keymoats_own_listeners_are_never_dialled(keymoat):
    wider = keymoat.add_sandbox("wider", allow=[f"http://{UNLISTED}"])
    everywhere = free_address("0.0.0.0")
    keymoat.config["listen"] = [{"proxy": everywhere}]
    keymoat.hosts["loop.example.com"] = wider
    hosts = ["loop.example.com", wider, everywhere.replace("0.0.0.0", "127.0.0.9")]
    keymoat.start(allow=[API, *(f"http://{host}" for host in hosts)])
    for host in hosts:
        keymoat.assert_refused(keymoat.call(f"http://{host}/"), 403, "private_address")
    keymoat.records(len(hosts))
    keymoat.assert_only_control_arrives()


def test_a_closed_port(keymoat):
    keymoat.hosts[API] = free_address()
    keymoat.assert_refused(keymoat.start().call(f"https://{API}/"), 502, "connect_failed")


def test_a_fixed_host_without_a_port_keeps_the_calls(keymoat, origin):
    keymoat.hosts[API] = "127.0.0.1"
    keymoat.start(allow=[f"{API}:{origin.port}"]).assert_serves(f"https://{API}:{origin.port}/")
    assert origin.requests[0]["Host"] == f"{API}:{origin.port}"


@pytest.mark.parametrize("dead, live", [("::1", "127.0.0.1"), ("127.0.0.1", "::1")])
def test_a_dead_address_beside_a_live_one(keymoat, new_origin, black_hole, dns, url, dead, live):
    port = black_hole(dead)
    new_origin(host=live, port=port)
    keymoat.start(allow=[f"http://*.corp.example:{port}"])
    for name in ("a.corp.example", "b.corp.example"):
        dns.zone[name] = [dead, live]
        keymoat.assert_serves(f"http://{name}:{port}/")
    assert min(record["duration_ms"] for record in keymoat.records(2, address=live)) < 1000


def test_pending_lookups_and_answers_belong_to_one_sandbox(keymoat, origin, dns):
    rules, url = [f"http://*:{origin.port}"], f"http://{{}}.example.net:{origin.port}/".format
    keymoat.config["upstream"]["private"] = {"*.example.net": ["127.0.0.1/32"]}
    second = keymoat.add_sandbox("second", allow=rules)
    dns.zone["shared.example.net"] = ["127.0.0.1"]
    keymoat.start(allow=rules)
    clients, neighbour = [keymoat.open() for _ in range(257)], keymoat.open(second)
    with dns.holding():
        for number, client in enumerate(clients[:256]):
            client.send_request(url(f"n{number}"))
        wait_until(lambda: len(dns.names) == 256, "the lookups")
        assert "too many names" in clients[256].request(url("over")).json()["message"]
        neighbour.send_request(url("shared"))
        wait_until(lambda: "shared.example.net" in dns.names, "the neighbour's lookup")
    assert neighbour.read_response().body == b"ok"
    assert {client.read_response().status for client in clients[:256]} == {502}
    dns.zone["shared.example.net"] = []
    keymoat.assert_refused(keymoat.call(url("shared")), 502, "resolve_failed")
