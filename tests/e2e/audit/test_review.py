"""From a log to a tighter policy: `mode: learn`, and `audit suggest`, `unused` and `replay`."""

import json

import pytest

from harness import API, OTHER, UNLISTED, bearer, free_address, wait_until

WORK = [
    ("GET", f"https://{API}/v1/items"),
    ("POST", f"https://{API}/v1/items"),
    ("GET", f"https://{API}/v1/items/1042"),
    ("GET", f"https://{API}/v1/items/7?full=1"),
    ("GET", f"http://{OTHER}/index.html"),
]


def work(proxy):
    key = bearer(proxy.placeholder())
    return [proxy.call(url, method, key if API in url else ()).status for method, url in WORK]


def picked(objects, *keys):
    return [tuple(item.get(key) for key in keys) for item in objects]


def changes(proxy):
    return [(call["path"], call["verdict"], call["now"]["verdict"])
            for call in proxy.objects("audit", "replay")]


@pytest.mark.release
def test_learn_suggest_enforce(keymoat):
    proxy = keymoat.start(mode="learn", allow=[], deny=[f"{API}/admin"])
    assert work(proxy) == [200] * len(WORK)
    proxy.records(len(WORK), flags=["learned"])
    proxy.assert_refused(proxy.call(f"https://{API}/admin"), 403, "denied")
    assert proxy.call(f"https://{UNLISTED}/drop", "POST", bearer(proxy.placeholder())).status == 200
    proxy.record(host=UNLISTED)

    assert picked(proxy.objects("audit", "suggest"), "sandbox", "rule", "reason", "calls") == [
        ("agent", f"GET POST {API}/v1/items", None, 2),
        ("agent", f"GET {API}/v1/items/*", None, 2),
        ("agent", f"GET http://{OTHER}/index.html", None, 1),
        ("agent", None, "placeholder_misdirected", 1),
    ]

    # The file becomes the old keys and the suggestion, pasted as it was printed.
    pasted = proxy.command("audit", "suggest").stdout
    proxy.path.write_text(
        "".join(f"{key}: {json.dumps(value)}\n" for key, value in proxy.config.items()
                if key != "sandboxes")
        + pasted.replace("  agent:\n", "  agent:\n    secrets: [API_KEY]\n"
                         f"    listen: [{{proxy: '{proxy.address}'}}]\n"))
    assert changes(proxy) == [("/drop", "allow", "deny")]
    assert proxy.objects("audit", "unused") == []
    proxy.command("reload")

    assert work(proxy) == [200] * len(WORK)
    assert proxy.call(f"https://{API}/v1/items/99").status == 200
    for method, url in [("DELETE", f"https://{API}/v1/items/7"), ("GET", f"https://{API}/v1/users"),
                        ("POST", f"https://{UNLISTED}/drop"), ("PUT", WORK[-1][1])]:
        proxy.assert_refused(proxy.call(url, method), 403, "not_allowed")


def test_unused_and_replay_need_no_daemon(keymoat):
    proxy = keymoat.start(allow=[f"{API}/a/**", OTHER])
    assert [proxy.call(f"https://{API}{path}").status for path in ("/a/1", "/b")] == [200, 403]
    foreign = proxy.call(f"https://{API}/a/2", headers=bearer("not-ours"))
    proxy.assert_refused(foreign, 403, "foreign_credential")
    proxy.stop()

    unused = proxy.objects("audit", "unused")
    assert picked(unused, "sandbox", "kind", "rule") == [("agent", "rule", OTHER),
                                                         ("agent", "secret", "API_KEY")]
    assert 0 < unused[0]["covered_ms"] < unused[0]["asked_ms"] == 7 * 24 * 3600 * 1000
    text = proxy.command("audit", "unused").stdout
    assert text.startswith("The log covers ") and "of the 7 days asked for" in text
    assert "covers none" in proxy.command("audit", "unused", "--until", "1d").stdout
    assert "agent" in proxy.command("audit", "unused", "--sandbox", "agnet", status=2).stderr

    assert changes(proxy) == []
    proxy.agent["allow"] = [f"{API}/b"]
    assert changes(proxy) == [("/a/1", "allow", "deny"), ("/b", "deny", "allow")]
    result = proxy.command("audit", "replay")
    assert result.stdout.splitlines()[0].endswith(" => deny not_allowed")
    assert "another verdict: 2, the same: 0, skipped: 1" in result.stderr


def test_a_made_sandbox_counts_for_its_template_and_parent(keymoat):
    shared = free_address()
    keymoat.config["listen"] = [{"proxy": shared}]
    keymoat.config["sandboxes"]["coder"] = {"allow": [API, f"{OTHER}/idle"]}
    proxy = keymoat.start(allow=[f"{API}/in"])
    made, = proxy.objects("sandbox", "create", "task", "--from", "coder", "--parent", "agent")
    assert [proxy.call(f"https://{API}{path}", address=shared, login=("task", made["token"])).status
            for path in ("/in", "/out")] == [200, 403]
    proxy.records(2, sandbox="task", ancestors=["agent"], **{"from": "coder"})
    proxy.stop()

    assert picked(proxy.objects("audit", "suggest"), "sandbox", "rule") == [
        ("agent", f"GET {API}/out")]
    assert picked(proxy.objects("audit", "unused", "--sandbox", "coder"), "rule") == [
        (f"{OTHER}/idle",)]
    proxy.agent["allow"] = [f"{API}/out"]
    assert changes(proxy) == [("/in", "allow", "deny"), ("/out", "deny", "allow")]


def test_a_push_is_judged_again_by_its_refs(keymoat):
    def push(branch):
        command = f"{'0' * 40} {'1' * 40} refs/heads/{branch}\0report-status"
        proxy.call(f"https://{OTHER}/app.git/git-receive-pack", "POST",
                   {"Content-Type": "application/x-git-receive-pack-request"},
                   f"{len(command) + 4:04x}{command}0000".encode())

    proxy = keymoat.start(allow=[], git=[{"repo": f"{OTHER}/app", "push": ["dev"]}])
    push("dev")
    push("main")
    assert picked(proxy.records(2), "reason") == [(None,), ("git_ref",)]

    assert picked(proxy.objects("audit", "suggest"), "rule", "call") == [
        (None, f"POST {OTHER}/app.git/git-receive-pack [push refs/heads/main]")]
    proxy.agent["git"][0]["push"] = ["main"]
    assert picked((call["now"] for call in proxy.objects("audit", "replay")), "verdict", "act") == [
        ("deny", "push refs/heads/dev"), ("allow", None)]


def test_grants_and_approvals_are_not_the_files_doing(keymoat):
    proxy = keymoat.start(allow=[], ask=[f"{OTHER}/held"])
    proxy.command("grant", "agent", API, "--for", "1h")
    assert proxy.call(f"https://{API}/granted", headers=bearer(proxy.placeholder())).status == 200
    client = proxy.tunnel(OTHER)
    client.send_request("/held")
    held, = wait_until(lambda: proxy.objects("pending"), "the call to be held")
    proxy.command("approve", held["id"])
    assert client.read_response().status == 200
    proxy.stop()

    assert [proxy.objects("audit", name) for name in ("suggest", "unused", "replay")] == [[]] * 3
    proxy.agent.update(ask=[], deny=[API])
    assert changes(proxy) == [("/granted", "allow", "deny"), ("/held", "allow", "deny")]
