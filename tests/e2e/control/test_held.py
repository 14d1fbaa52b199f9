"""A held call waits, with nothing resolved or sent, for `approve`, `refuse` or its deadline."""

import json
import os
import pty
import select
import subprocess

import pytest

from harness import API, PATIENCE, SECRET, UNLISTED, free_address, wait_until
from harness.control import Control
from harness.protocols.http2 import Http2Client
from harness.process import on_both_workers
from harness.protocols.raw import DATABASE, RawOrigin, assert_carries
from harness.system import clean_environment

ASK = [f"POST {API}/risky/**"]


def waiting(keymoat, count):
    control = Control(keymoat)
    wait_until(lambda: control.ask("GET", "/v1/pending")["count"] == count, f"{count} to wait")
    return control.ask("GET", "/v1/pending")["pending"]


def hold(keymoat, path="/risky/1", body="data", headers=(), host=API):
    client = keymoat.tunnel(host)
    client.send_request(path, "POST", headers, body)
    return client


@pytest.mark.release
def test_approve_lets_one_call_go(keymoat, origin):
    keymoat.config["secrets"]["API_KEY"]["in"] = ["json:/key"]
    keymoat.start(ask=ASK)
    client = hold(keymoat, "/risky/1?q=private", json.dumps({"key": keymoat.placeholder()}),
                  {"Content-Type": "application/json"})
    waiting(keymoat, 1)
    held, = keymoat.objects("pending")
    assert held.items() >= {"kind": "call", "sandbox": "agent", "path": "/risky/1",
                            "rule": f"POST {API}/risky/1"}.items()
    assert keymoat.command("pending").stdout == (
        f"{held['id']}  agent  POST {API}/risky/1\n"
        f"    query: q=private\n    body: {held['body']}\n")
    keymoat.reload()
    assert origin.peers == []

    assert keymoat.command("approve", held["id"]).stdout == ""
    assert client.read_response().status == 200
    assert json.loads(origin.requests[0].body) == {"key": SECRET}
    approval, = keymoat.log(kind="admin", method="approve")
    assert keymoat.record(verdict="allow")["approved_by"] == approval["user"]
    assert "nothing with this id" in keymoat.command("approve", held["id"], status=1).stderr

    client.send_request("/risky/1", "POST", body="data")
    keymoat.command("refuse", waiting(keymoat, 1)[0]["id"])
    keymoat.assert_refused(client.read_response(), 403, "not_approved")
    assert len(origin.requests) == len(keymoat.log(kind="admin", method="refuse")) == 1


def test_the_deadline_refuses_with_nothing_resolved(keymoat, dns):
    keymoat.config["timeouts"] = {"ask": "50ms"}
    client = hold(keymoat.start(mode="ask"), host="new.example.com")
    refusal = client.read_response()
    keymoat.assert_refused(refusal, 403, "not_approved")
    assert "nobody answered in time" in refusal.json()["message"]
    assert (dns.queries, keymoat.objects("pending")) == ([], [])
    keymoat.assert_only_control_arrives()


def test_approve_for_grants_exactly_that_rule(keymoat, origin):
    client = Http2Client(keymoat.start(ask=ASK))
    flows = [client.send_request(f"/risky/{number}", "POST", body="data") for number in (1, 1, 2)]
    assert client.request("/").status == 200
    given = keymoat.command("approve", waiting(keymoat, 3)[0]["id"], "--for", "1h").stdout.strip()
    assert [flow.read_response().status for flow in flows[:2]] == [200, 200]
    assert [(entry["id"], entry["rule"]) for entry in keymoat.objects("grants")] == [
        (given, f"POST {API}/risky/1")]
    assert waiting(keymoat, 1)[0]["path"] == "/risky/2"

    keymoat.reload(deny=ASK)
    keymoat.assert_refused(flows[2].read_response(), 403, "denied")
    waiting(keymoat, 0)
    assert [request.body for request in origin.requests] == [b"", b"data", b"data"]


def test_the_cap_spans_workers_and_one_sandbox(keymoat, origin):
    keymoat.config["workers"] = 2
    other = keymoat.add_sandbox("other", ask=ASK)
    clients = on_both_workers(keymoat.start(ask=ASK), 40, keymoat.tunnel)
    for client in clients:
        client.send_request("/risky/1", "POST")
    keymoat.records(8, reason="over_budget")
    keymoat.tunnel(address=other).send_request("/risky/1", "POST")
    assert [held["sandbox"] for held in waiting(keymoat, 33)] == ["agent"] * 32 + ["other"]

    for held in waiting(keymoat, 33)[:3]:
        Control(keymoat).ask("POST", f"/v1/pending/{held['id']}/approve")
    keymoat.process.terminate()
    statuses = sorted(client.read_response().status for client in clients)
    assert (statuses, len(origin.requests)) == ([200] * 3 + [403] * 29 + [429] * 8, 3)
    keymoat.stop()


def test_a_call_leaves_the_list_with_its_client_or_worker(keymoat):
    client = hold(keymoat.start(ask=ASK))
    waiting(keymoat, 1)
    client.reset()
    waiting(keymoat, 0)
    keymoat.record(verdict="deny", reason="not_approved", path="/risky/1")
    hold(keymoat)
    waiting(keymoat, 1)
    keymoat.kill_worker(*keymoat.workers())
    waiting(keymoat, 0)
    keymoat.assert_only_control_arrives()


def test_what_waits_ends_with_its_sandbox(keymoat, origin):
    keymoat.config["workers"] = 2
    keymoat.config["sandboxes"]["coder"] = {"ask": [API, f"tcp://{DATABASE}:5432"]}
    control, address = Control(keymoat.start()), free_address()
    request = json.dumps({"rule": UNLISTED, "reason": "to read it"})
    for cause in ("parent_removed", "template_removed"):
        control.ask("POST", "/v1/sandboxes", {"name": "top", "from": "coder"})
        control.ask("POST", "/v1/sandboxes",
                    {"name": cause, "from": "coder", "parent": "top", "listen": [address]})
        keymoat.tunnel(address=address).send_request("/", "POST", body="data")
        keymoat.open(address).send(f"CONNECT {DATABASE}:5432 HTTP/1.1\r\n"
                                   f"Host: {DATABASE}:5432\r\n\r\n")
        keymoat.call("http://keymoat.internal/requests", "POST", body=request, address=address)
        matters = waiting(keymoat, 3)
        if cause == "parent_removed":
            control.ask("DELETE", "/v1/sandboxes/top")
        else:
            del keymoat.config["sandboxes"]["coder"]
            keymoat.reload()
        for held in matters:
            control.ask("POST", f"/v1/pending/{held['id']}/approve", {}, 404)
        keymoat.records(2, sandbox=cause, reason="not_approved")
    keymoat.assert_only_control_arrives()


def test_a_tunnel_is_held_before_it_is_dialled(keymoat):
    def ask():
        client = keymoat.open()
        client.send(f"CONNECT {DATABASE}:5432 HTTP/1.1\r\nHost: {DATABASE}:5432\r\n\r\n")
        held, = waiting(keymoat, 1)
        assert held["rule"] == f"tcp://{DATABASE}:5432" and not database.has_caller
        return client, held["id"]

    with RawOrigin() as database:
        keymoat.hosts[DATABASE] = database.address
        keymoat.start(ask=[f"tcp://{DATABASE}:5432"])
        ask()[0].close()
        waiting(keymoat, 0)
        client, number = ask()
        keymoat.command("refuse", number)
        keymoat.assert_refused(client.read_response(), 403, "not_approved")
        client, number = ask()
        keymoat.command("approve", number)
        assert client.read_head().status == 200
        keymoat.reload()
        assert_carries(client, database.accept())
        client.close()


def test_a_grant_gets_no_operation_past_an_ask_list(keymoat, origin):
    keymoat.start(graphql=[{"endpoint": f"{API}/graphql", "ask": ["merge"]}],
                  mcp=[{"endpoint": f"{API}/mcp", "tools": [], "ask": ["send_mail"]}])
    keymoat.command("grant", "agent", API, "--for", "1h")
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "send_mail"}}
    for path, body, name in [("/graphql", {"query": "mutation { merge }"}, "merge"),
                             ("/mcp", tool, "send_mail")]:
        for decision in ("refuse", "approve"):
            client = hold(keymoat, path, json.dumps(body), {"Content-Type": "application/json"})
            held, = waiting(keymoat, 1)
            assert held["kind"] == "operation" and name in held["operation"]
            keymoat.command(decision, held["id"])
            assert client.read_response()["Keymoat-Reason"] == (
                "not_approved" if decision == "refuse" else None)
    assert origin.targets == ["/graphql", "/mcp"]


def test_an_entry_holds_a_call_and_shows_its_operation(keymoat, origin):
    keymoat.start(git=[{"repo": f"{UNLISTED}/acme/app", "push": ["agent/**"], "ask": ["main"]}])
    command = f"{'1' * 40} {'2' * 40} refs/heads/main\0 report-status"
    push = f"{len(command) + 4:04x}{command}0000PACK" + "x" * 50_000
    client = hold(keymoat, "/acme/app.git/git-receive-pack", push, host=UNLISTED,
                  headers={"Content-Type": "application/x-git-receive-pack-request"})
    held, = waiting(keymoat, 1)
    assert held["kind"] == "operation" and "refs/heads/main" in held["operation"]
    assert "refs/heads/main" in keymoat.command("pending").stdout
    refused = keymoat.command("approve", held["id"], "--for", "1h", status=2)
    assert "only be approved once" in refused.stderr and origin.peers == []
    keymoat.command("approve", held["id"])
    assert client.read_response().status == 200
    assert origin.requests[0].body == push.encode()


def test_on_ask_is_told_of_each_call(keymoat):
    told = keymoat.folder / "told"
    told.touch()
    keymoat.config["on_ask"] = "notify"
    assert "on_ask takes a list" in keymoat.command("check", status=2).stderr
    keymoat.config["on_ask"] = ["sh", "-c", f"cat >> {told}; exit 1"]
    keymoat.start(ask=ASK)
    for number in (1, 2):
        hold(keymoat, f"/risky/{number}")
        wait_until(lambda: told.read_text().count("\n") == number, "the command to run")
    assert list(map(json.loads, told.read_text().splitlines())) == waiting(keymoat, 2)
    wait_until(lambda: "the on_ask command failed" in keymoat.stderr, "the complaint")


def test_pending_follows_and_asks_on_a_terminal(keymoat):
    def follow(**streams):
        return subprocess.Popen([keymoat.program, "pending", "-f", "-c", keymoat.path], **streams,
                                env=clean_environment(keymoat.folder) | keymoat.environment)

    def read_through(descriptor, ending):
        text = b""
        while ending not in text:
            assert select.select([descriptor], [], [], PATIENCE)[0], text
            text += (piece := os.read(descriptor, 4096))
            assert piece, text
        return text.decode()

    keymoat.start(ask=ASK)
    screen, terminal = pty.openpty()
    asking = follow(stdin=terminal, stdout=terminal, stderr=terminal)
    listing = follow(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    try:
        for path, key, status in (("/risky/1", b"n", 403), ("/risky/2", b"y", 200)):
            client = hold(keymoat, path)
            assert path in read_through(listing.stdout.fileno(), b"\n")
            shown = read_through(screen, b"10 minutes: ")
            assert path in shown and f"POST from agent to {API}?" in shown.splitlines()[-1]
            os.write(screen, key + b"\n")
            assert client.read_response().status == status
        request = json.dumps({"rule": "GET *", "reason": "only" + "\n" * 1000 + "the manual"})
        assert keymoat.call("http://keymoat.internal/requests", "POST", body=request).status == 202
        question = read_through(screen, b"[n]o: ").splitlines()[-1]
        assert question.startswith("Grant agent the rule GET * for")
        os.write(screen, b"\x04")
        assert asking.wait(PATIENCE) == 0
    finally:
        for process in (asking, listing):
            process.kill()
            process.communicate()
        os.close(screen)
        os.close(terminal)
