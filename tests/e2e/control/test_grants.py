"""Grants are exact across workers, end what relies on them, and are known on every way in."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import API, UNLISTED, Closed, bearer, free_address, wait_until
from harness.control import Control
from harness.process import on_both_workers
from harness.protocols.queries import Dig
from harness.protocols.raw import DATABASE, RawOrigin, assert_carries, socks_connect
from harness.runner import OBEY, ask

URL = f"https://{UNLISTED}/"


def grant(keymoat, rule=UNLISTED, *bounds, sandbox="agent", lasting="1h"):
    return keymoat.command("grant", sandbox, rule, "--for", lasting, *bounds).stdout.strip()


def changes(keymoat):
    return [(record["method"], record["grant"], record["detail"].get("cause"))
            for record in keymoat.log(kind="admin") if record.get("grant")]


def begin_download(keymoat):
    keymoat.origin.hold("/held")
    client = keymoat.tunnel(UNLISTED)
    client.send_request("/held")
    assert (client.read_head().status, client.read(5)) == (200, b"first")
    return client


def assert_cut(client):
    with pytest.raises((Closed, ConnectionError)):
        client.read(1)


@pytest.mark.release
def test_three_uses_are_three(keymoat, origin):
    keymoat.config["workers"] = 2
    given = grant(keymoat.start(), f"GET {UNLISTED}/", "--uses", "3")
    clients = on_both_workers(keymoat, 32, lambda: keymoat.tunnel(UNLISTED))
    assert clients[0].request("/other").status == 403
    with ThreadPoolExecutor(len(clients)) as pool:
        statuses = list(pool.map(lambda client: client.request("/").status, clients))
    assert sorted(statuses) == [200] * 3 + [403] * 29
    assert origin.targets == ["/"] * 3
    keymoat.records(3, grant=given, verdict="allow", rule_source="grant")
    listed, = keymoat.objects("grants")
    assert listed.items() >= {"id": given, "sandbox": "agent", "uses": 3, "uses_left": 0}.items()


def test_bytes_are_exact_across_workers(keymoat, origin):
    keymoat.config["workers"] = 2
    origin.answer("/", "HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n" + "x" * 1000)
    given = grant(keymoat.start(), UNLISTED, "--bytes", "5500")
    idle = on_both_workers(keymoat, 2, lambda: begin_download(keymoat))
    clients = on_both_workers(keymoat, 16, lambda: keymoat.tunnel(UNLISTED))
    for client in clients:
        client.send_request("/")
    for client in idle:
        assert_cut(client)
    assert sum(record["received"] for record in keymoat.records(18)) == 5500
    # Each worker may see the last byte go before the keeper hears of it.
    wait_until(lambda: changes(keymoat) == [("grant", given, None), ("expire", given, "bytes")],
               "the record of the expiry")


def test_an_upload_stops_at_the_last_byte(proxy, origin):
    grant(proxy, UNLISTED, "--bytes", "100")
    assert proxy.call(URL, "POST", body="#" * 101).status == 403
    assert proxy.record()["sent"] == 100
    wait_until(lambda: origin.peers[0].ended, "the origin's connection to end")
    assert origin.received.count(b"#") <= 100


def test_the_last_use_cuts_nothing_and_revoking_does(proxy):
    given = grant(proxy, UNLISTED, "--uses", "2")
    finish, other = proxy.begin_download(UNLISTED), proxy.begin_download(API)
    cut = begin_download(proxy)
    assert proxy.call(URL).status == 403
    proxy.reload()
    finish()
    proxy.command("revoke", given)
    assert_cut(cut)
    other()
    assert "no such grant" in proxy.command("revoke", given, status=1).stderr
    assert changes(proxy) == [("grant", given, None), ("revoke", given, None)]
    assert all(record["user"] for record in proxy.log(kind="admin", grant=given))


def test_expiry_cuts_only_what_the_file_does_not_allow(proxy):
    given = grant(proxy, "*.example.com", lasting="1h")
    finish = proxy.begin_download(API)
    proxy.command("revoke", given)
    finish()

    # The grant must outlast the start of a call, however slow the machine is.
    proxy.origin.hold("/held")
    for milliseconds in (300, 3000, 10000):
        client = proxy.tunnel(UNLISTED)
        given = Control(proxy).ask("POST", "/v1/grants", {"sandbox": "agent", "rule": UNLISTED,
                                                          "for": f"{milliseconds}ms"})["id"]
        with contextlib.suppress(ConnectionError):
            client.send_request("/held")
            if client.read_head().status == 200 and client.read(5) == b"first":
                break
    else:
        pytest.fail("no call began under its grant")
    assert_cut(client)
    wait_until(lambda: ("expire", given, "time") in changes(proxy), "the record of the expiry")
    assert proxy.call(URL).status == 403 and proxy.objects("grants") == []


def test_a_grant_beats_ask_and_never_deny(keymoat, origin):
    keymoat.start(ask=[UNLISTED], deny=[f"{UNLISTED}/secret"])
    grant(keymoat)
    keymoat.assert_refused(keymoat.call(URL + "secret"), 403, "denied")
    keymoat.assert_only_control_arrives(URL + "control")


def test_a_call_that_is_refused_later_spends_no_use(keymoat):
    grant(keymoat.start(allow=[]), API, "--uses", "1")
    refused = keymoat.call(f"https://{API}/", headers=bearer("foreign"))
    keymoat.assert_refused(refused, 403, "foreign_credential")
    keymoat.assert_only_control_arrives()
    assert keymoat.call(f"https://{API}/").status == 403


def test_every_way_in_knows_a_grant(keymoat):
    server, transparent = free_address(), free_address()
    keymoat.agent["listen"] += [{"dns": server}, {"transparent": transparent}]
    with RawOrigin() as database:
        keymoat.hosts[DATABASE] = database.address
        keymoat.start()
        assert [Dig(keymoat, server, name).status for name in (UNLISTED, DATABASE)] == [
            "NXDOMAIN"] * 2
        grant(keymoat)
        given = grant(keymoat, f"tcp://{DATABASE}:5432", "--uses", "2")
        assert Dig(keymoat, server, UNLISTED).status == "NOERROR"
        client = keymoat.open(transparent)
        client.start_tls(UNLISTED)
        assert client.request("/", headers={"Host": UNLISTED}).status == 200

        alias, = Dig(keymoat, server, DATABASE).answers
        by_socks, by_connect = keymoat.open(), keymoat.open()
        assert socks_connect(by_socks, alias, 5432) == 0
        assert_carries(by_socks, database.accept())
        assert by_connect.connect(f"{DATABASE}:5432").status == 200
        assert keymoat.open().connect(f"{DATABASE}:5432").status == 403
        assert_carries(by_connect, database.accept())
        keymoat.command("revoke", given)
        for client in (by_socks, by_connect):
            assert_cut(client)
        assert Dig(keymoat, server, DATABASE).status == "NXDOMAIN"

        grant(keymoat, f"tcp://{DATABASE}:5432", "--bytes", "30")
        client = keymoat.open()
        client.connect(f"{DATABASE}:5432")
        assert_carries(client, peer := database.accept())
        peer.send(b"0123456789")
        assert client.read(6) == b"012345"
        assert_cut(client)


def test_a_grant_reaches_the_daemon_of_run(runner):
    process = runner.hold(OBEY, "--sandbox", "agent")
    unaware = f"env -i curl -s --cacert $SSL_CERT_FILE {URL} || echo closed"
    assert ask(process, unaware) == "closed"
    assert UNLISTED in ask(process, "env -i curl -s http://keymoat.internal/")
    runner.outside(runner.program, "grant", "agent", UNLISTED, "--for", "1h", "--uses", "1")
    assert ask(process, unaware) == "ok"
    assert "not_allowed" in ask(process, unaware)


def test_a_new_worker_has_the_grants_and_a_new_daemon_has_none(proxy):
    grant(proxy, UNLISTED, "--uses", "3")
    proxy.assert_serves(URL)
    proxy.kill_worker(*proxy.workers())
    proxy.assert_serves(URL)
    assert proxy.objects("grants")[0]["uses_left"] == 1
    proxy.stop()
    assert proxy.start().call(URL).status == 403


def test_a_child_needs_its_parents_grant_too_and_spends_both(keymoat):
    keymoat.start()
    address = free_address()
    child = {"name": "child", "from": "agent", "parent": "agent", "listen": [address]}
    Control(keymoat).ask("POST", "/v1/sandboxes", child)
    own = grant(keymoat, UNLISTED, "--uses", "5", sandbox="child")
    assert keymoat.call(URL, address=address).status == 403
    grant(keymoat, UNLISTED, "--uses", "1")
    assert [keymoat.call(URL, address=address).status for _ in range(2)] == [200, 403]
    assert [entry["uses_left"] for entry in keymoat.objects("grants")] == [4, 0]

    keymoat.command("sandbox", "rm", "child")
    assert changes(keymoat)[-1] == ("expire", own, "sandbox_removed")
    Control(keymoat).ask("POST", "/v1/sandboxes", child)
    grant(keymoat)
    assert keymoat.call(URL, address=address).status == 403


def test_bad_grants_change_nothing(proxy):
    for arguments, status, words in [
        (("agent", UNLISTED), 2, "needs --for"),
        (("agent", UNLISTED, "--for", "36500d"), 2, "no longer than ten years"),
        (("agent", UNLISTED, "--for", "1m", "--uses", "0"), 2, "--uses takes"),
        (("agent", UNLISTED, "--for", "1m", "--bytes", "many"), 2, "--bytes takes"),
        (("agent", "ftp://example.com", "--for", "1m"), 2, "ftp"),
        (("agent", "no rule at all", "--for", "1m"), 2, "not a usual method"),
        (("agent", f"tls://{API}", "--for", "1m"), 2, "would hide"),
        (("nobody", UNLISTED, "--for", "1m"), 1, "no daemon serves"),
    ]:
        assert words in proxy.command("grant", *arguments, status=status).stderr
    good = {"sandbox": "agent", "rule": UNLISTED, "for": "1m"}
    for change, status in [({"uses": -1}, 400), ({"bytes": "1"}, 400), ({"for": "0s"}, 400),
                           ({"more": 1}, 400), ({"rule": ""}, 422), ({"sandbox": "x"}, 404)]:
        Control(proxy).ask("POST", "/v1/grants", good | change, status)
    assert (proxy.objects("grants"), changes(proxy)) == ([], [])
