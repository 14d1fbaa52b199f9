"""The control API, as docs/openapi.yaml describes it and as curl alone can use it."""

import json
import re
import socket
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness import API, OTHER, ROOT, SECRET, UNLISTED, free_address, wait_until
from harness.machines.containers import ORDINARY_USER, Namespaces
from harness.openapi import DOCUMENT, OPERATIONS, Orchestrator, content_of, validate
from harness.process import open_files, process_tree

COULD_NOT_CONNECT = 7


@pytest.fixture
def new_namespaces(keymoat):
    made = []

    def make(*options, within=None):
        made.append(Namespaces(keymoat.folder, *options, within=within))
        return made[-1]

    yield make
    for namespaces in made:
        namespaces.stop()


def test_the_file_is_valid_and_has_every_route():
    schema = Path("/usr/share/openapi-specification/schemas/v3.0/schema.yaml")
    jsonschema.validate(DOCUMENT, yaml.safe_load(schema.read_text()))
    paths = dict(re.findall(r'#define (\w+) "(.*)"', (ROOT / "daemon/api/routes.h").read_text()))
    table = (ROOT / "daemon/keeper/api/api.c").read_text()
    rows = re.findall(r'\{"([A-Z]+)", (\w+)(?: "([^"]*)")?', table)
    routes = [(method, paths[name] + rest) for method, name, rest in rows]
    assert sorted(routes) == sorted((each["method"], each["path"]) for each in OPERATIONS.values())
    for body in filter(None, (each.get("requestBody") for each in OPERATIONS.values())):
        validate(content_of(body)["example"], body)


@pytest.mark.release
def test_an_orchestrator_needs_only_curl(keymoat, origin, new_namespaces):
    """Neither it nor the daemon is root."""
    user = new_namespaces(*ORDINARY_USER)
    keymoat.config["workers"] = 2
    ask = Orchestrator(keymoat.start(user.wrapper)).ask
    box, bundle = new_namespaces("--map-root-user", "--net", within=user), keymoat.folder / "ca.pem"

    bundle.write_text(ask("getCa")["bundle"])
    variables = ask("createSandbox", {"name": "task", "from": "agent", "labels": {"task": "42"},
                                      "ca_path": str(bundle)})["variables"]

    def work(host, status=0):
        command = f'curl -s -H "Authorization: Bearer $API_KEY" https://{host}/work'
        return box.run("sh", "-c", command, env=variables, status=status).stdout

    work(API, status=COULD_NOT_CONNECT)
    ask("attach", {"sandbox": "task", "pid": box.pid})
    assert work(API) == "ok" and origin.requests[0]["Authorization"] == f"Bearer {SECRET}"
    rule = json.loads(work(UNLISTED))["rule"]
    grant = ask("grant", {"sandbox": "task", "rule": rule, "for": "10m", "uses": 1})
    assert work(UNLISTED) == "ok"
    assert json.loads(work(UNLISTED))["error"] == "not_allowed"
    ask("removeSandbox", name="task")
    work(API, status=COULD_NOT_CONNECT)

    assert ask("listGrants")["grants"] == [] and ask("getStatus")["attachments"] == []
    calls, changes = keymoat.records(4), keymoat.log(kind="admin", sandbox="task")
    assert [call.get("grant") for call in calls] == [None, None, grant["id"], None]
    assert [change["method"] for change in changes if change.get("user")] == [
        "create", "attach", "grant", "remove"]
    assert all(record["labels"] == {"task": "42"} for record in calls + changes)


def test_every_described_answer_is_given(keymoat, new_namespaces):
    keymoat.config["listen"] = [{"proxy": free_address()}]
    proxy = keymoat.start(ask=[OTHER], limits={"requests": "100/min"},
                          graphql=[{"endpoint": f"{API}/graphql", "ask": ["erase"]}])
    orchestrator, box = Orchestrator(proxy), new_namespaces("--net")
    ask = orchestrator.ask

    assert len(ask("reloadCa")["trusted"]) == 1
    trust = ask("getCa")
    assert trust["certificate"] == proxy.command("ca").stdout
    assert trust["bundle"] == proxy.command("ca", "--bundle").stdout
    made = ask("createSandbox", {
        "name": "task", "from": "agent", "parent": "agent", "for": "1h", "labels": {"a": "b"},
        "listen": [free_address()], "source": ["10.0.0.1"], "proxy": "gateway:3128"})
    ask("createSandbox", {"name": "task", "from": "agent"}, 409)
    ask("createSandbox", {"name": "other", "from": "absent"}, 422)
    ask("createSandbox", {"name": "other"}, 400)
    assert ask("getSandbox", name="task")["token"] == made["token"]
    assert [len(ask("listSandboxes", after=name)["sandboxes"]) for name in "su"] == [1, 0]

    attachment = ask("attach", {"sandbox": "task", "path": box.netns})
    ask("attach", {"sandbox": "task", "pid": box.pid}, 409)
    grant = ask("grant", {"sandbox": "task", "rule": UNLISTED, "for": "1h", "uses": 2, "bytes": 9})
    ask("grant", {"sandbox": "absent", "rule": UNLISTED, "for": "1h"}, 404)
    ask("grant", {"sandbox": "task", "rule": f"ftp://{API}", "for": "1h"}, 422)
    assert [each["id"] for each in ask("listGrants")["grants"]] == [grant["id"]]
    assert ask("reload")["attachments"] == ask("getStatus")["attachments"] == [attachment]

    def hold(host, *request):
        client = proxy.tunnel(host)
        client.send_request(*request)
        return client, wait_until(lambda: ask("listPending")["pending"], "a held call")[0]["id"]

    client, held = hold(API, "/graphql", "POST", {"Content-Type": "application/json"},
                        json.dumps({"query": "mutation { erase }"}))
    ask("approve", {"for": "1h"}, 422, id=held)
    ask("refuse", id=held)
    assert client.read_head().status == 403
    client, held = hold(OTHER, "/")
    assert ask("approve", {"for": "1h"}, id=held)["grant"]
    assert client.read_head().status == 200

    assert ask("detach", id=attachment["id"]) == attachment
    ask("revoke", id=grant["id"])
    ask("removeSandbox", name="task")
    for operation in ("detach", "revoke", "approve", "refuse"):
        ask(operation, None, 404, id=held)
    for operation in ("getSandbox", "removeSandbox"):
        ask(operation, None, 404, name="task")
        ask(operation, None, 409, name="agent")
    proxy.path.write_text("unknown: 1")
    ask("reload", None, 422)

    assert orchestrator.seen >= {(name, status) for name, operation in OPERATIONS.items()
                                 for status in operation["responses"] if status != "default"}


def test_the_server_reads_a_body_up_to_its_limit_and_refuses_other_framing(proxy, monkeypatch):
    monkeypatch.chdir(proxy.state)  # the full path may be too long for a socket address

    def post(field, body=b""):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(30)
            client.connect("control.sock")
            client.sendall(b"POST /v1/grants HTTP/1.1\r\nHost: keymoat\r\n%s\r\n\r\n%s"
                           % (field, body))
            head, text = client.makefile("rb").read().split(b"\r\n\r\n")
        return int(head.split()[1]), json.loads(text).get("error")

    assert post(b"Content-Length: 16385") == (413, "too_large")
    assert post(b"Transfer-Encoding: chunked") == (413, "too_large")
    assert post(b"Content-Length: many") == (400, "malformed")
    assert Orchestrator(proxy).ask("listGrants")["grants"] == []

    # With its head, this request is longer than one read of the server.
    grant = json.dumps({"sandbox": "agent", "rule": UNLISTED, "for": "1h"}).encode()
    assert post(b"Content-Length: 16384", grant.rjust(16384)) == (200, None)
    assert len(Orchestrator(proxy).ask("listGrants")["grants"]) == 1


def test_a_namespace_that_cannot_be_attached_leaves_nothing(proxy, new_namespaces):
    ask, keeper = Orchestrator(proxy).ask, proxy.process.pid
    box, leaky = new_namespaces("--net"), new_namespaces("--net")
    leaky.run("ip", "link", "add", "near", "type", "veth", "peer", "name", "far")
    files, processes = len(open_files(keeper)), len(process_tree(keeper))
    for body, status, words in [
        ({}, 400, "either"),
        ({"pid": box.pid, "path": box.netns}, 400, "either"),
        ({"path": "relative"}, 400, "absolute"),
        ({"pid": box.pid, "sandbox": "absent"}, 409, "unknown sandbox"),
        ({"pid": 2 ** 31 - 1}, 409, "cannot find process"),
        ({"pid": keeper}, 409, "shares keymoat's"),
        ({"path": str(proxy.path)}, 409, "not a network namespace"),
        ({"pid": leaky.pid}, 409, "interface"),
    ]:
        assert words in ask("attach", {"sandbox": "agent"} | body, status)["message"]
    wait_until(lambda: len(open_files(keeper)) <= files, "the descriptors to close")
    assert len(process_tree(keeper)) == processes

    ask("attach", {"sandbox": "agent", "pid": box.pid})
    box.stop()
    wait_until(lambda: not ask("getStatus")["attachments"], "the attachment to end")
