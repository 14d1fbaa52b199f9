"""Sandboxes made at run time."""

import json
import os
import socket
from urllib.parse import urlsplit

import pytest

from harness import API, OTHER, SECRET, UNLISTED, Closed, bearer, free_address, wait_until
from harness.control import Control


@pytest.fixture
def shared(keymoat):
    """A daemon with two workers, a shared listener, and a template that has no way in."""
    keymoat.shared = free_address()
    keymoat.config.update(workers=2, listen=[{"proxy": keymoat.shared}])
    keymoat.config["sandboxes"]["coder"] = {"allow": [API, OTHER], "secrets": ["API_KEY"]}
    return keymoat


def create(proxy, name, *flags, template="coder"):
    made, = proxy.objects("sandbox", "create", name, "--from", template, *flags)
    return made


def way_in(proxy, made):
    return {"address": proxy.shared, "login": (made["name"], made["token"])}


def names(proxy):
    return [made["name"] for made in proxy.objects("sandbox", "list")]


def removals(proxy):
    return {record["sandbox"]: record["detail"]["cause"]
            for record in proxy.log(kind="admin", method="remove")}


def begin_download(proxy, made):
    proxy.origin.hold("/held")
    client = proxy.tunnel(**way_in(proxy, made))
    client.send_request("/held")
    return client, client.read_head()


def assert_cut(download):
    client, head = download
    with pytest.raises(Closed):
        client.read_body(head)


@pytest.mark.release
def test_life_of_one(shared, origin):
    proxy = shared.start()
    made = create(proxy, "task", "--label", "task=42", "--label", "who=é\"")
    labels, placeholder = {"task": "42", "who": "é\""}, made["variables"]["API_KEY"]
    assert urlsplit(made["variables"]["HTTPS_PROXY"]).password == made["token"]
    assert made["variables"].items() <= proxy.env("task").items()
    assert placeholder != proxy.placeholder(sandbox="coder")
    assert proxy.objects("explain", "task", f"https://{API}/")[0]["secrets"] == ["API_KEY"]
    assert "task" in [sandbox["name"] for sandbox in proxy.status()["sandboxes"]]
    assert "from coder" in proxy.command("sandbox", "list").stdout

    origin.script("/leak", lambda peer, request: peer.respond(SECRET))
    answer = proxy.call(f"https://{API}/leak", headers=bearer(placeholder), **way_in(proxy, made))
    assert answer.body == b"*" * len(SECRET)
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    refusal = proxy.call(f"https://{UNLISTED}/", **way_in(proxy, made))
    proxy.assert_refused(refusal, 403, "not_allowed")

    download = begin_download(proxy, made)
    proxy.command("sandbox", "rm", "task")
    assert_cut(download)
    assert names(proxy) == [] and os.listdir(proxy.state / "sandboxes") == []
    records = proxy.records(3, sandbox="task") + proxy.log(kind="admin", sandbox="task")
    assert [record["method"] for record in records] == ["GET"] * 3 + ["create", "remove"]
    assert all(record["labels"] == labels for record in records)
    assert all(record["user"] for record in records[3:])

    again = create(proxy, "task")
    assert again["token"] != made["token"] and again["variables"]["API_KEY"] != placeholder
    assert proxy.call(f"https://{API}/", **way_in(proxy, made)).status == 407
    proxy.assert_serves(**way_in(proxy, again))


def test_own_listeners_and_sources(shared):
    dns_address, own = free_address(), free_address()
    shared.config["listen"].append({"dns": dns_address})
    proxy, path = shared.start(), shared.folder / "own.sock"
    create(proxy, "task", "--listen", own, "--listen", "unix:own.sock", "--source", "127.0.0.9",
           "--label", "a=b")
    assert proxy.env("task")["HTTPS_PROXY"] == f"http://{own}"
    proxy.assert_serves(address=own)
    proxy.assert_serves(address=f"unix:{path}")
    proxy.assert_serves(address=proxy.shared, source="127.0.0.9")
    proxy.run_client("dig", "-b", "127.0.0.9", "-p", dns_address.split(":")[1], "@127.0.0.1", API)
    assert proxy.record(kind="dns", sandbox="task")["labels"] == {"a": "b"}

    idle = proxy.tunnel(address=own)
    proxy.command("sandbox", "rm", "task")
    with pytest.raises(Closed):
        idle.read_head()
    assert not path.exists()
    with pytest.raises(ConnectionRefusedError):
        proxy.open(own)
    assert proxy.call(f"https://{API}/", address=proxy.shared, source="127.0.0.9").status == 407
    create(proxy, "next", "--listen", own, "--source", "10.200.0.2")
    proxy.assert_serves(address=own)
    proxy.config["listen"].append({"transparent": "10.200.0.1:3129"})
    assert "10.200.0.2" in proxy.command("firewall", "--tap", "tap0", "--guest", "next").stdout


def test_outlives_reloads_workers_and_restarts(shared):
    proxy, own = shared.start(), free_address()
    top = create(proxy, "top", "--listen", own, "--for", "1h", "--label", "a=b")
    child = create(proxy, "child", "--parent", "top")
    listed = proxy.objects("sandbox", "list")

    def check():
        assert proxy.objects("sandbox", "list") == listed
        assert Control(proxy).ask("GET", "/v1/sandboxes/top") == top
        proxy.assert_serves(address=own)
        proxy.assert_serves(**way_in(proxy, child))

    gate = proxy.origin.hold("/held")
    client = proxy.tunnel(**way_in(proxy, child))
    client.send_request("/held")
    head = client.read_head()
    proxy.reload()
    gate.set()
    assert client.read_body(head).body == b"first last"
    check()
    create(proxy, "gone")
    proxy.command("sandbox", "rm", "gone")
    for pid in proxy.workers():
        proxy.kill_worker(pid)
    check()
    proxy.kill()
    assert proxy.placeholder(sandbox="child") == child["variables"]["API_KEY"]
    proxy.start()
    check()


def test_follows_its_template(shared):
    proxy, sandboxes = shared.start(), shared.config["sandboxes"]
    made = create(proxy, "task")
    create(proxy, "child", "--parent", "task", template="agent")
    create(proxy, "other", template="agent")

    sandboxes["task"] = {}
    assert "clashes with sandbox task" in proxy.command("reload", status=2).stderr
    del sandboxes["task"]
    sandboxes["coder"]["deny"] = [OTHER]
    proxy.reload()
    proxy.assert_refused(proxy.call(f"https://{OTHER}/", **way_in(proxy, made)), 403, "denied")
    sandboxes["coder"]["generation"] = 2
    proxy.reload()
    assert proxy.call(f"https://{API}/", **way_in(proxy, made)).status == 407

    download = begin_download(proxy, Control(proxy).ask("GET", "/v1/sandboxes/task"))
    template = sandboxes.pop("coder")
    proxy.reload()
    assert_cut(download)
    assert removals(proxy) == {"task": "template_removed", "child": "parent_removed"}
    sandboxes["coder"] = template
    proxy.reload()
    assert names(proxy) == ["other"]


def test_expiry_and_what_a_start_drops(shared):
    proxy, sandboxes = shared.start(), shared.config["sandboxes"]
    create(proxy, "brief", "--for", "1ms")
    wait_until(lambda: removals(proxy) == {"brief": "expired"}, "the expiry")
    for name in ("late", "namesake", "future", "damaged", "kept"):
        create(proxy, name, template="agent")
    create(proxy, "orphan")
    create(proxy, "child", "--parent", "namesake", template="agent")
    proxy.stop()

    files = {json.loads(path.read_text())["name"]: path
             for path in (proxy.state / "sandboxes").iterdir()}
    for name, change in (("late", {"expires_ms": 1}), ("future", {"version": 2})):
        files[name].write_text(json.dumps(json.loads(files[name].read_text()) | change))
    files["damaged"].write_text("{")
    sandboxes["namesake"] = sandboxes.pop("coder")
    proxy.command("env", "late", status=2)
    proxy.start()
    assert names(proxy) == ["kept"]
    assert removals(proxy) == {"brief": "expired", "late": "expired", "namesake": "clash",
                               "orphan": "template_removed", "child": "parent_removed"}
    assert "it has version 2" in proxy.stderr and "it is damaged" in proxy.stderr
    assert {name for name in files if files[name].exists()} == {"kept", "future", "damaged"}


def test_removal_reaches_draining_workers(shared):
    proxy = shared.start()
    download = begin_download(proxy, create(proxy, "task"))
    finish = proxy.begin_download()
    proxy.process.terminate()
    wait_until(lambda: proxy.status()["phase"] == "stopping", "the daemon to drain")
    proxy.command("sandbox", "create", "more", "--from", "coder", status=1)
    proxy.command("sandbox", "rm", "task")
    assert_cut(download)
    finish()
    proxy.wait_for_exit()
    assert names(proxy.start()) == []


def test_bad_requests_change_nothing(shared):
    proxy = shared.start()
    control = Control(proxy)
    create(proxy, "task", "--source", "10.0.0.1")
    create(proxy, "child", "--parent", "agent")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for change, status, words in [
            ({"name": "../x"}, 400, "cannot name a sandbox"),
            ({"name": "task"}, 409, "already"),
            ({"name": "agent"}, 409, "has the name"),
            ({"from": "codr"}, 422, "coder"),
            ({"from": "child"}, 422, "must descend from agent"),
            ({"parent": "nobody"}, 422, "nobody"),
            ({"parent": ""}, 400, "is empty"),
            ({"for": "0s"}, 400, "duration"),
            ({"for": "36500d"}, 400, "no longer than ten years"),
            ({"labels": {"a": 1}}, 400, "not a string"),
            ({"labels": {"a\"": "b"}}, 400, "cannot name a label"),
            ({"labels": {"a": "b" * 1024}}, 400, "over 1024"),
            ({"listen": ["localhost:80"]}, 400, "cannot listen"),
            ({"listen": ["unix:here"]}, 400, "absolute"),
            ({"listen": [proxy.address]}, 409, "another listener"),
            ({"listen": [f"unix:{proxy.path}"]}, 409, "in use"),
            ({"listen": [f"unix:{proxy.folder}/a", "127.0.0.1:%d" % taken.getsockname()[1]]},
             409, "in use"),
            ({"source": ["10.0.0.1"]}, 409, "belongs to sandbox task"),
            ({"source": ["10.0.0.1/8"]}, 400, "neither"),
            ({"source": ["10.0.0.2"] * 5}, 400, "at most 4"),
            ({"proxy": "nowhere"}, 400, "a host and a port"),
            ({"allow": ["*"]}, 400, "allow"),
        ]:
            body = {"name": "new", "from": "coder"} | change
            assert words in control.ask("POST", "/v1/sandboxes", body, status)["message"], change
    assert "written at" in proxy.command("sandbox", "rm", "agent", status=1).stderr
    assert "did you mean" in proxy.command("sandbox", "rm", "tusk", status=1).stderr
    for flags in ([], ["--from", "nobody"], ["--from", "coder", "--label", "a"]):
        proxy.command("sandbox", "create", "new", *flags, status=2)
    assert names(proxy) == ["child", "task"] and not (proxy.folder / "a").exists()
    assert len(os.listdir(proxy.state / "sandboxes")) == 2
    assert create(proxy, "new", template="task")["from"] == "coder"


def test_parents_bound_their_children(shared, origin):
    shared.config["sandboxes"].update(
        wide={"allow": [API, OTHER, UNLISTED], "secrets": ["API_KEY"]},
        bare={"allow": [API, UNLISTED]})
    proxy = shared.start()
    create(proxy, "middle", "--parent", "coder", template="bare")
    child = create(proxy, "child", "--parent", "middle", template="wide")
    sibling = create(proxy, "sibling", "--parent", "coder", template="wide")
    assert "API_KEY" not in child["variables"] and "API_KEY" in sibling["variables"]

    for host in (OTHER, UNLISTED):
        answer = proxy.call(f"https://{host}/", **way_in(proxy, child))
        proxy.assert_refused(answer, 403, "not_allowed")
        proxy.command("explain", "child", f"https://{host}/", status=1)
    # It holds no key for this host, yet an ancestor's bars anyone else's.
    answer = proxy.call(f"https://{API}/", headers=bearer("x" * 40), **way_in(proxy, child))
    proxy.assert_refused(answer, 403, "foreign_credential")
    proxy.assert_only_control_arrives(**way_in(proxy, child))
    stolen = proxy.placeholder(sandbox="coder")
    proxy.call(f"https://{API}/", headers=bearer(stolen), **way_in(proxy, child))
    assert SECRET.encode() not in origin.received

    download = begin_download(proxy, child)
    proxy.command("sandbox", "rm", "middle")
    assert_cut(download)
    assert removals(proxy) == {"middle": "asked", "child": "parent_removed"}
    assert names(proxy) == ["sibling"]

    control, parent = Control(proxy), "coder"
    for depth in range(1, 10):
        body = {"name": f"d{depth}", "from": "wide", "parent": parent}
        parent = control.ask("POST", "/v1/sandboxes", body, 200 if depth <= 8 else 409).get("name")
    proxy.assert_serves(**way_in(proxy, control.ask("GET", "/v1/sandboxes/d8")))


def test_children_spend_their_parents_budgets(shared, dns):
    shared.config["sandboxes"].update(
        wild={"allow": ["*.example.net"]},
        tight={"allow": ["*.example.net"],
               "limits": {"connections": 2, "wildcard_names": "15B/h"}})
    proxy = shared.start()
    for _ in range(2):  # The second of each name has a fresh budget.
        create(proxy, "top", template="tight")
        first, second = (way_in(proxy, create(proxy, name, "--parent", "top", template="wild"))
                         for name in ("first", "second"))
        assert proxy.call("https://aaaaaaaaaa.example.net/", **first).status == 502
        answer = proxy.call("https://bbbbbbbbbb.example.net/", **second)
        assert "wildcard_names" in answer.json()["message"] and answer.status == 429
        proxy.wait_for_connections(0, "top")
        for way in (first, second):
            proxy.tunnel("a.example.net", **way)
        assert proxy.open(**first).connect("a.example.net:443").status == 429
        proxy.command("sandbox", "rm", "top")


def test_a_parents_denials_entries_and_rates_hold_for_its_children(shared, origin):
    shared.config["sandboxes"]["strict"] = {
        "allow": [API, OTHER], "deny": [f"{API}/admin"], "limits": {"requests": "3/h"},
        "graphql": [{"endpoint": f"{OTHER}/graphql"}]}
    proxy = shared.start()
    create(proxy, "top", template="strict")
    first, second = (way_in(proxy, create(proxy, name, "--parent", "top"))
                     for name in ("first", "second"))
    proxy.assert_refused(proxy.call(f"https://{API}/admin", **first), 403, "denied")
    answer = proxy.call(f"https://{OTHER}/graphql", "POST", {"Content-Type": "application/json"},
                        json.dumps({"query": "mutation { erase }"}), **first)
    proxy.assert_refused(answer, 403, "graphql_operation")
    proxy.assert_only_control_arrives(**first)

    statuses = [proxy.call(f"https://{API}/", **way).status for way in (second, first, second)]
    assert statuses == [200, 200, 429]
    proxy.assert_serves(**way_in(proxy, create(proxy, "cousin", "--parent", "strict")))


@pytest.mark.slow
def test_list_turns_pages(shared):
    proxy = shared.start()
    control, wanted = Control(proxy), [f"t{number:04}" for number in range(1002)]
    for name in reversed(wanted):
        control.ask("POST", "/v1/sandboxes", {"name": name, "from": "coder"})
    assert names(proxy) == wanted
