"""keymoat.internal tells a sandbox of itself alone, and takes its requests for rules."""

import json

from harness import API, OTHER, SECRET, UNLISTED, free_address
from harness.protocols.http2 import Http2Client
from harness.process import on_both_workers
from harness.protocols.queries import Dig

HOST = "keymoat.internal"
URL = f"http://{HOST}/"


def test_it_shows_the_sandbox_itself(keymoat, origin, dns):
    keymoat.config["workers"] = 2
    server, transparent = free_address(), free_address()
    keymoat.agent["listen"] += [{"dns": server}, {"transparent": transparent}]
    other = keymoat.add_sandbox("neighbour", allow=["private.example.com"], mode="learn")
    keymoat.start(allow=[API], ask=[OTHER], deny=["bad.example.com"], limits={"requests": "1/h"},
                  git=[{"repo": "git.example.com/acme/app"}])
    keymoat.assert_serves()
    keymoat.command("grant", "neighbour", "private.example.org", "--for", "1h")
    assert keymoat.call(f"https://{UNLISTED}/a?q=private", "POST").status == 403
    assert Dig(keymoat, server, "bad.example.com").status == "NXDOMAIN"

    for client in on_both_workers(keymoat, 2, lambda: keymoat.tunnel(HOST)):
        response = client.request("/")
        view = response.json()
        assert view.items() >= {"sandbox": "agent", "mode": "enforce",
                                "allow": [API, "git git.example.com/acme/app"], "ask": [OTHER],
                                "deny": ["bad.example.com"], "grants": []}.items()
        assert view["limits"]["requests"].items() >= {"used": 1, "limit": 1}.items()
        assert [(entry["reason"], entry.get("rule", entry.get("host")))
                for entry in view["refusals"]] == [("denied", "bad.example.com"),
                                                   ("not_allowed", f"POST {UNLISTED}/a")]
        for word in ("neighbour", "private", SECRET, "keymoat.yaml"):
            assert word.encode() not in response.body

    assert Dig(keymoat, server, HOST).status == "NOERROR"
    assert keymoat.open(transparent).request("/", headers={"Host": HOST}).json()["ask"] == [OTHER]
    assert keymoat.call(URL, address=other).json()["refusals"] == []
    assert (origin.targets, dns.queries) == (["/control"], [])

    explained, = keymoat.objects("explain", "agent", URL)
    assert explained.items() >= {"verdict": "allow", "answered_by": "keymoat"}.items()
    keymoat.command("explain", "neighbour", f"tcp://{HOST}:22", status=1)

    keymoat.reload(deny=[HOST])
    assert "reason: denied" in keymoat.command("explain", "agent", URL, status=1).stdout
    keymoat.assert_refused(keymoat.call(URL), 403, "denied")
    assert Dig(keymoat, server, HOST).status == "NXDOMAIN"


def test_a_request_joins_pending_and_only_the_operator_decides(proxy):
    request = json.dumps({"rule": f"GET {UNLISTED}/docs/**", "reason": "to read\x1b[2J it"})
    response = proxy.call(URL + "requests", "POST", body=request)
    number = response.json()["id"]
    assert response.status == 202
    again = Http2Client(proxy, HOST).request("/requests", "POST", body=request)
    assert again.json()["id"] == number
    assert [(held["id"], held["kind"]) for held in proxy.objects("pending")] == [
        (number, "request")]
    shown = proxy.command("pending").stdout
    assert "the sandbox says: to read" in shown and "\x1b" not in shown

    for path, body, status in [
        (f"v1/pending/{number}/approve", "{}", 404),
        ("requests", "[]", 400),
        ("requests", None, 400),
        ("requests", json.dumps({"rule": UNLISTED}), 400),
        ("requests", json.dumps({"rule": "ftp://x", "reason": "y"}), 400),
        ("requests", json.dumps({"rule": UNLISTED, "reason": "y" * 2000}), 400),
        ("requests", json.dumps({"rule": UNLISTED, "reason": "a\0b"}), 400),
        ("requests", json.dumps({"rule": f"please allow {UNLISTED}", "reason": "y"}), 400),
        ("requests", " " * 20_000, 413),
    ]:
        assert proxy.call(URL + path, "POST", body=body).status == status, body
    assert proxy.call(f"https://{UNLISTED}/docs/a").status == 403

    given = proxy.command("approve", number).stdout.strip()
    assert [entry["id"] for entry in proxy.call(URL).json()["grants"]] == [given]
    proxy.assert_only_control_arrives(f"https://{UNLISTED}/docs/a")
    assert [record["method"] for record in proxy.log(kind="admin", sandbox="agent")] == [
        "request", "grant", "approve"]
