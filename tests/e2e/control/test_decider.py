"""The decider gets each held call with its content, and people see the query and the body."""

import base64
import json
import os
import sys

import pytest

from harness import API, SECRET, UNLISTED, bearer, wait_until
from harness.control import Control
from harness.protocols.http2 import Http2Client
from harness.protocols.raw import DATABASE

ASK = [f"{API}/risky/**", f"tcp://{DATABASE}:5432"]
SHOWN = 64 * 1024

# It does what the last part of the path says, and keeps what it was given.
DECIDER = """
import json, os, sys, time
for line in sys.stdin:
    call = json.loads(line)
    with open(sys.argv[1], "a") as seen:
        print(json.dumps(call | {"pid": os.getpid()}), file=seen)
    word = call.get("path", "/refuse").split("/")[-1]
    allow = {"id": call["id"], "decision": "allow"}
    if word == "crash":
        sys.exit(1)
    if word == "silence":
        time.sleep(60)
    print({"prose": "allow",
           "other-id": json.dumps(allow | {"id": "0" * 12}),
           "other-key": json.dumps(allow | {"unless": True}),
           "twice": json.dumps(allow) + "\\n" + json.dumps(allow),
           "long": " " * 2000 + json.dumps(allow),
           }.get(word, json.dumps(allow | {"decision": word})) + "\\n", end="", flush=True)
"""


@pytest.fixture
def seen(keymoat):
    path = keymoat.folder / "seen"
    path.touch()
    keymoat.config["decider"] = {"command": [sys.executable, "-c", DECIDER, str(path)],
                                 "timeout": "30s"}
    return lambda: [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def waiting(keymoat, count=1):
    control = Control(keymoat)
    wait_until(lambda: control.ask("GET", "/v1/pending")["count"] == count, f"{count} to wait")
    return control.ask("GET", "/v1/pending")["pending"]


def post(keymoat, word, body="data", headers=()):
    return keymoat.call(f"https://{API}/risky/{word}", "POST", headers, body)


def whole_log(keymoat):
    return "".join(path.read_text(errors="replace")
                   for path in (keymoat.state / "audit").rglob("*") if path.is_file())


def test_it_allows_refuses_or_leaves_to_a_person(keymoat, origin, seen):
    told = keymoat.folder / "told"
    told.touch()
    keymoat.config["on_ask"] = ["sh", "-c", f"cat >> {told}"]
    keymoat.config["secrets"]["API_KEY"]["in"] = ["header:Authorization", "json:/key"]
    placeholder = keymoat.start(ask=ASK).placeholder()
    body = json.dumps({"key": placeholder, "note": "in-the-body"})
    headers = bearer(placeholder) | {"Content-Type": "application/json"}
    assert post(keymoat, "allow?in-the-query=%41", body, headers).status == 200
    call, = seen()
    assert call.items() >= {"method": "POST", "path": "/risky/allow", "query": "in-the-query=%41",
                            "body": body, "body_complete": True}.items()
    assert ["Authorization", f"Bearer {placeholder}"] in call["headers"]
    assert json.loads(origin.requests[0].body)["key"] == SECRET
    assert keymoat.record(path="/risky/allow")["approved_by"] == "decider"

    refusal = post(keymoat, "refuse")
    keymoat.assert_refused(refusal, 403, "not_approved")
    assert "decider refused it" in refusal.json()["message"]
    assert keymoat.open().connect(f"{DATABASE}:5432").status == 403

    client = keymoat.tunnel()
    client.send_request("/risky/ask", "POST", body="data")
    held, = waiting(keymoat)
    assert "headers" not in held
    keymoat.command("approve", held["id"])
    assert client.read_response().status == 200
    assert json.loads(wait_until(told.read_text, "on_ask to run"))["id"] == held["id"]

    assert origin.targets == ["/risky/allow?in-the-query=%41", "/risky/ask"]
    assert len(seen()) == 4 and len({call["pid"] for call in seen()}) == 1
    assert SECRET not in str(seen())
    assert "/risky/allow" in whole_log(keymoat) and "in-the-" not in whole_log(keymoat)


def test_it_decides_only_what_is_held(keymoat, seen):
    keymoat.start(ask=ASK, deny=[f"{API}/risky/denied/**"])
    assert keymoat.call(f"https://{API}/refuse").status == 200
    keymoat.assert_refused(post(keymoat, "denied/allow"), 403, "denied")
    keymoat.assert_refused(keymoat.call(f"https://{UNLISTED}/allow"), 403, "not_allowed")
    keymoat.call("http://keymoat.internal/requests", "POST",
                 body=json.dumps({"rule": f"{UNLISTED}/allow", "reason": "please"}))
    assert (waiting(keymoat)[0]["kind"], seen()) == ("request", [])


def test_a_crash_or_nonsense_refuses_and_it_starts_again(keymoat, origin, seen):
    keymoat.start(ask=ASK)
    words = ["crash", "prose", "other-id", "other-key", "twice", "long", "ALLOW"]
    client = Http2Client(keymoat)
    flows = [client.send_request(f"/risky/{word}") for word in [*words, "allow"]]
    *refusals, allowed = [flow.read_response() for flow in flows]
    assert {(each.status, each["Keymoat-Reason"]) for each in refusals} == {(403, "not_approved")}
    assert (allowed.status, origin.targets) == (200, ["/risky/allow"])
    assert len({call["pid"] for call in seen()}) == len(words) + 1
    assert "the decider has ended" in keymoat.stderr
    assert "has ended" in str(keymoat.log(kind="admin", method="refuse")[0]["detail"])


def test_silence_refuses_and_a_reload_starts_it_again(keymoat, origin, seen):
    client = keymoat.start(ask=ASK).tunnel()
    client.send_request("/risky/silence")
    first, = wait_until(seen, "the decider to be asked")
    assert keymoat.objects("pending") == []
    keymoat.config["decider"]["timeout"] = "100ms"
    keymoat.reload()
    keymoat.assert_refused(client.read_response(), 403, "not_approved")
    assert "did not answer within its timeout" in keymoat.stderr
    wait_until(lambda: not os.path.exists(f"/proc/{first['pid']}"), "the decider to end")

    keymoat.config["decider"] = {"command": ["./missing"]}
    keymoat.reload()
    keymoat.assert_refused(post(keymoat, "allow"), 403, "not_approved")
    assert "the decider cannot start" in keymoat.stderr and origin.requests == []


def test_people_get_its_calls_when_a_reload_removes_it(keymoat, seen):
    keymoat.start(ask=ASK).tunnel().send_request("/risky/silence")
    wait_until(seen, "the decider to be asked")
    del keymoat.config["decider"]
    keymoat.reload()
    assert waiting(keymoat)[0]["path"] == "/risky/silence"


@pytest.mark.parametrize("version", [1, 2])
def test_it_gets_the_first_64_kib_and_the_origin_gets_all(keymoat, origin, seen, version):
    keymoat.start(ask=ASK)
    client = keymoat.tunnel() if version == 1 else Http2Client(keymoat)
    for size in (1, SHOWN, SHOWN + 1, 5 * SHOWN):
        body = (bytes(range(256)) * (size // 256 + 1))[:size]
        assert client.request("/risky/allow", "POST", {"X-Long": "x" * 40000}, body).status == 200
        call = seen()[-1]
        assert base64.b64decode(call["body_base64"]) == body[:SHOWN]
        assert (call["body_complete"], origin.requests[-1].body) == (size <= SHOWN, body)


def test_a_body_that_waits_is_asked_for_and_one_that_stalls_is_marked(keymoat, origin, seen):
    client = keymoat.start(ask=ASK).tunnel()
    client.send_request("/risky/allow", "POST", {"Expect": "100-continue", "Content-Length": "8"})
    assert client.read_head().status == 100
    client.send("half")
    call, = wait_until(seen, "the decider to be asked")
    assert (call["body"], call["body_complete"]) == ("half", False)
    client.send("more")
    assert (client.read_response().status, origin.requests[0].body) == (200, b"halfmore")


def test_pending_shows_the_query_and_the_body_as_text(keymoat):
    client = keymoat.start(ask=ASK).tunnel()
    client.send_request("/risky/users?all=true", "DELETE", body=b"in-the-body\n\x1b[2J\0")
    held, = waiting(keymoat)
    assert keymoat.command("pending").stdout.split("\n")[1:] == [
        "    query: all=true", "    body: in-the-body\\x0a\\x1b[2J\ufffd", ""]
    keymoat.command("approve", held["id"])
    assert client.read_response().status == 200
    assert "all=true" not in whole_log(keymoat) and "in-the-body" not in whole_log(keymoat)


def test_long_bodies_do_not_crowd_a_call_out_of_the_list(keymoat):
    keymoat.start(ask=ASK)
    for _ in range(20):
        keymoat.tunnel().send_request("/risky/1", "POST", body=b"\1" * (SHOWN + 1))
    first, *_, last = listed = waiting(keymoat, 20)
    assert (len(listed), len(first["body"]), last["content_omitted"]) == (20, SHOWN, True)
    shown = keymoat.command("pending").stdout
    assert "body, only its start: \\x01" in shown and "not shown until older calls" in shown


def test_the_key_needs_a_command(keymoat):
    for value, message in [({}, "needs a command"), ({"command": "decide"}, "takes a list")]:
        keymoat.config["decider"] = value
        assert message in keymoat.command("check", status=2).stderr
