"""The server of `keymoat console`: who gets in, and what it tells them."""

import contextlib
import re
import socket

import pytest

from harness import API, SECRET, UNLISTED, bearer, free_address, wait_until
from harness.console import Console
from harness.process import paused

NEWS = "/api/news?after=0"


@pytest.fixture
def console(keymoat):
    with Console(keymoat) as running:
        yield running


def calls_in(news):
    """In the order of `log`; the console has them as they ended."""
    return sorted((entry for entry in news["calls"] if entry["call"]["kind"] != "admin"),
                  key=lambda entry: entry["call"]["time"])


def held_by(console):
    """The console's path for the one held call."""
    daemon, = console.news()["daemons"]
    path = f"/api/daemons/{daemon}/pending"
    held, = wait_until(lambda: console.ask("GET", path)["pending"], "a call to be held")
    return f"{path}/{held['id']}"


def test_the_link_works_once(keymoat, console):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#[0-9a-f]{40}", console.link)
    for authorization in (None, "Bearer", "Bearer " + "0" * 40, f"Bearer {console.token[:-1]}"):
        assert console.request("POST", "/api/session", Authorization=authorization).status == 401
        assert console.request("GET", NEWS, Authorization=authorization).status == 401
    console.ask("GET", NEWS, console.token, status=401)

    console.enter()
    assert console.news().items() >= {"calls": [], "daemons": []}.items()
    for spent in (console.token, console.key):
        console.ask("POST", "/api/session", spent, status=401)
    console.ask("GET", NEWS, console.token, status=401)
    assert console.request("GET", NEWS, Authorization=None, Cookie=console.key).status == 401
    with Console(keymoat, "--listen", "[::1]") as other:
        other.enter().ask("GET", NEWS, console.key, status=401)
    assert not keymoat.state.exists()


def test_other_sites_are_refused_even_with_the_token_or_key(console):
    port = console.address.split(":")[1]
    strangers = [{"Host": host} for host in (
        f"rebound.example:{port}", f"localhost:{port}", "127.0.0.1", console.address + "0")]
    strangers += [{"Origin": origin} for origin in (
        "https://site.example", "null", "http://127.0.0.1:1", f"https://{console.address}",
        console.origin + "0")]
    for fields in [*strangers, {"Origin": None}]:
        assert console.request("POST", "/api/session", console.token, **fields).status == 403
    console.enter()
    for fields in strangers:
        for method, path in (("GET", "/"), ("GET", NEWS), ("OPTIONS", NEWS)):
            assert console.request(method, path, **fields).status == 403, fields
    assert console.request("GET", "http://site.example/").status == 403
    assert console.request("GET", NEWS, Origin=None).status == 200


def test_answers_carry_the_policy_and_no_cookie(console):
    page = console.request("GET", "/", Authorization=None, Origin=None)
    files = [console.request("GET", f"/{name}")
             for name in re.findall(r'(?:src|href)="(.*?)"', page.body.decode())]
    assert {(file.status, file.headers.get_content_type()) for file in files} == {
        (200, "image/svg+xml"), (200, "text/css"), (200, "text/javascript")}
    for response in (page, *files, console.request("GET", NEWS),
                     console.request("POST", "/api/session", console.token)):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and response.headers["X-Content-Type-Options"] == "nosniff"
        assert not re.search("(?i)set-cookie|access-control", str(response.headers))


def test_bad_requests_and_idle_connections_do_not_stop_it(console):
    console.enter()
    host, port = console.address.split(":")
    with contextlib.ExitStack() as sockets:
        idle = [sockets.enter_context(socket.create_connection((host, port))) for _ in range(140)]
        idle[-1].sendall(b"GET / HTTP/1.1\n\n")
        assert idle[-1].recv(12) == b"HTTP/1.1 400"
        assert console.request("POST", "/api/session", body="{}").status == 400
        console.ask("GET", "/api/news?after=-1", status=400)
        console.ask("GET", "/../meson.build", status=404)
        console.ask("GET", "/api/daemons/gone/pending", status=503)
        assert idle[0].recv(1, socket.MSG_DONTWAIT) == b""


def test_wrong_usage(keymoat, console):
    for address in ("0.0.0.0:7411", "[::]", "localhost:7411"):
        assert "loopback" in keymoat.command("console", "--listen", address, status=2).stderr
    taken = keymoat.command("console", "--listen", console.address, status=1)
    assert f"cannot listen on {console.address}" in taken.stderr and not taken.stdout


def test_calls_come_with_their_rules_and_outlast_the_daemon(keymoat, console):
    console.enter()
    key = bearer(keymoat.start().placeholder())
    keymoat.call(f"https://{API}/fine?q=private", headers=key)
    keymoat.call(f"https://{UNLISTED}/a*b", "POST")
    keymoat.call(f"https://{API}/", headers=bearer("not-ours"))
    news = console.news(lambda news: len(calls_in(news)) == 3)
    assert [entry["call"] for entry in calls_in(news)] == keymoat.records(3)
    assert [(entry.get("rule"), "doubt" in entry) for entry in calls_in(news)] == [
        (None, False), (f"POST {UNLISTED}/a%2Ab", False), (None, True)]
    assert news["report"] == keymoat.objects("audit", "report")[0]
    assert SECRET not in str(news) and "q=private" not in str(news)
    assert console.news(after=news["count"]).keys() == {"daemons", "since", "count", "calls"}

    keymoat.stop()
    keymoat.start().call(f"https://{API}/later")
    later, = calls_in(console.news(calls_in, after=news["count"]))
    assert later["call"]["path"] == "/later"
    keymoat.stop()
    with Console(keymoat, "--sandbox", "other") as narrowed:
        assert narrowed.enter().news()["calls"] == []


def test_no_rule_is_offered_for_a_prompt(keymoat, console):
    keymoat.start().call("https://api.openai.com/v1/alpha/search", "POST")
    entry, = calls_in(console.enter().news(calls_in))
    assert "provider fetches" in entry["doubt"] and "rule" not in entry


def test_ordinary_calls_are_capped_and_push_out_no_refusal(keymoat, console):
    client = keymoat.start().tunnel()
    keymoat.call(f"https://{UNLISTED}/first")
    for _ in range(300):
        client.request("/" + "x" * 8000)
    news = console.enter().news(lambda news: news["report"]["calls"] == 301)
    assert calls_in(news)[0]["call"]["path"] == "/first"
    assert 200 < len(news["calls"]) < (2 << 20) / 8000


def test_decisions_and_no_more_of_the_control_api(keymoat, console, origin):
    client = keymoat.start(ask=[f"POST {API}/risky"]).tunnel()
    console.enter()
    for action, status in (("refuse", 403), ("approve", 200), ("grant", 200)):
        client.send_request("/risky", "POST")
        held = held_by(console)
        console.ask("POST", f"{held}/{action}", "wrong", status=401)
        console.ask("GET", f"{held}/{action}", status=404)
        assert bool(console.ask("POST", f"{held}/{action}")["grant"]) == (action == "grant")
        assert client.read_response().status == status
        assert console.ask("POST", f"{held}/{action}", status=404)["error"] == "not_pending"
    assert len(origin.requests) == 2

    daemon = held.split("/pending/")[0]
    for method, path in (("GET", f"{daemon}/status"), ("POST", f"{daemon}/reload"),
                         ("POST", f"{daemon}/pending/../approve"),
                         ("GET", "/api/daemons/../control/pending")):
        assert console.ask(method, path, status=404) == {"message": "the console has nothing here"}

    with paused(keymoat.process.pid), contextlib.closing(keymoat.open(console.address)) as stalled:
        stalled.send(f"GET {daemon}/pending HTTP/1.1\r\nHost: {console.address}\r\n"
                     f"Authorization: Bearer {console.key}\r\n\r\n".encode())
        assert len(calls_in(console.news(lambda news: len(calls_in(news)) >= 3))) == 3


def test_a_sandbox_that_is_led_there_gains_nothing(keymoat):
    address = free_address()
    keymoat.hosts["console.example.com"] = address
    keymoat.start(allow=["http://console.example.com", f"http://{address}"], ask=[API])
    with Console(keymoat, "--listen", address) as console:
        keymoat.tunnel().send_request("/risky")
        held = held_by(console.enter())
        for host, status in (("console.example.com", 403), (address, 401)):
            for method, path in (("GET", NEWS), ("POST", f"{held}/approve"),
                                 ("POST", "/api/session")):
                response = keymoat.call(f"http://{host}{path}", method, {"Origin": console.origin})
                assert (response.status, list(response.json())) == (status, ["message"])
        assert held_by(console) == held
