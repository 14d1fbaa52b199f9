"""A rule that does not cover what it seems to gets a warning, however it comes in."""

import json
import re

import pytest

from harness import API, OTHER, UNLISTED

SLASH = f"DELETE https://{API}/"


def warnings_in(text):
    return [line for line in text.splitlines() if ": warning: " in line]


def suggestion_in(text):
    warning, = warnings_in(text)
    return re.search('write "(.*?)"', warning)[1]


def test_a_rule_that_ends_in_a_slash_keeps_its_meaning_and_the_suggestion_works(keymoat):
    keymoat.start(deny=[SLASH])
    suggestion = suggestion_in(keymoat.stderr)
    assert suggestion == suggestion_in(keymoat.command("check").stderr) == SLASH + "**"
    assert keymoat.call(f"https://{API}/below", "DELETE").status == 200

    keymoat.agent["deny"] = [suggestion]
    assert warnings_in(keymoat.command("reload").stderr) == []
    keymoat.assert_refused(keymoat.call(f"https://{API}/again", "DELETE"), 403, "denied")
    assert keymoat.origin.targets == ["/below"]


def test_a_reload_warns_both_the_caller_and_the_log_of_the_daemon(proxy):
    assert warnings_in(proxy.stderr) == []
    proxy.agent["allow"].append("github")
    said = warnings_in(proxy.command("reload").stderr)
    assert said == warnings_in(proxy.stderr) and len(said) == 1
    assert re.match(r"keymoat: keymoat.yaml:\d+: warning: .*`use: \[github\]`", said[0])


def test_a_reload_answers_with_the_first_hundred_warnings(proxy):
    proxy.agent["deny"] = [f"{API}/{number}/" for number in range(101)]
    assert len(warnings_in(proxy.command("reload").stderr)) == 100
    assert len(warnings_in(proxy.stderr)) == 101


@pytest.mark.parametrize("rule, advice", [
    ("pypi", "`keymoat services pypi`"), (f"GET {UNLISTED}/a/", f'"GET {UNLISTED}/a/**"')])
def test_a_grant_is_made_with_a_warning(proxy, rule, advice):
    result = proxy.command("grant", "agent", rule, "--for", "1m")
    warning, = warnings_in(result.stderr)
    assert advice in warning
    assert [(grant["id"], grant["rule"]) for grant in proxy.objects("grants")] == [
        (result.stdout.strip(), rule)]
    assert proxy.command("grant", "agent", UNLISTED, "--for", "1m").stderr == ""


def test_approving_a_requested_rule_warns(proxy):
    body = json.dumps({"rule": "pypi", "reason": "to install"}).encode()
    assert proxy.call("http://keymoat.internal/requests", "POST", body=body).status == 202
    request, = proxy.objects("pending")
    warning, = warnings_in(proxy.command("approve", request["id"]).stderr)
    assert "`keymoat services pypi`" in warning


def test_a_service_of_the_user_is_a_name_and_has_its_rules_reviewed(keymoat):
    (keymoat.folder / "services").mkdir()
    (keymoat.folder / "services/crm.yaml").write_text(
        f"read: [GET {OTHER}/v1/]\nexcept: [{OTHER}/v1/admin/]\n")
    keymoat.config["services"] = "services"
    keymoat.agent.update(use=["crm"], allow=[API, "crm"])
    read, excepted, named = warnings_in(keymoat.command("check").stderr)
    assert "crm.yaml:1" in read and f'"GET {OTHER}/v1/**"' in read
    assert "crm.yaml:2" in excepted and f'"{OTHER}/v1/admin/**"' in excepted
    assert "`use: [crm]`" in named


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_under_run_the_advice_for_loopback_reaches_this_machine(runner, keymoat, host):
    port = keymoat.origin.address.split(":")[1]

    def fetch(name, status):
        return runner.run("--allow", f"tcp://{name}:{port}", "--", "curl", "-sS", "--noproxy", "*",
                          f"http://{name}:{port}/{name}", status=status)

    said = fetch(host, 7).stderr
    assert suggestion_in(said) == f"tcp://host.internal:{port}"
    assert '`upstream: {hosts: {host.internal: "127.0.0.1"}}`' in said

    keymoat.hosts["host.internal"] = "127.0.0.1"
    assert fetch("host.internal", 0).stderr == ""
    assert keymoat.origin.targets == ["/host.internal"]


def test_run_warns_of_a_mirror_on_loopback(runner):
    said = runner.run("--use", "npm@http://localhost:4873", "--", "true").stderr
    assert suggestion_in(said) == "npm@http://host.internal:4873"


def required(method):
    return {"call": f"{method} {API}/send".strip(), "values": {"query:to": ["a"]}}


@pytest.mark.parametrize("keys, warning", [
    ({"allow": [API], "require": [required("POST")]}, "checks no other method"),
    ({"allow": [f"GET POST {API}/*"], "require": [required("POST")]}, "checks no other method"),
    ({"allow": [f"GET POST {API}/*"], "require": [required("POST"), required("GET")]}, None),
    ({"allow": [f"POST {API}/send", f"GET {API}/sender"], "require": [required("POST")]}, None),
    ({"allow": [API], "require": [required("")]}, None),
    ({"allow": [f"{API}/sends"], "require": [required("")]}, "checks nothing"),
    ({"allow": [OTHER], "require": [required("")]}, "checks nothing"),
    ({"ask": [f"{API}/send.json"], "require": [required("")]}, None),
    ({"git": [f"{API}/send"], "require": [required("")]}, None),
    ({"allow": [f"tls://{API}:443"], "require": [required("")]}, "refused the tunnel"),
    ({"allow": ["tls://api.anthropic.com:443"], "models": ["a"]}, "refused the tunnel"),
    ({"allow": [f"tls://{OTHER}:443", API], "models": ["a"], "require": [required("")]}, None),
    ({"allow": [OTHER], "packages": {"min_age": "1d"}}, "covers no registry"),
    ({"allow": ["npm.corp.example"], "use": ["pypi"], "packages": {"min_age": "1d"}},
     'does not cover "npm.corp.example"'),
    ({"allow": [OTHER], "use": ["npm@npm.corp.example"], "packages": {"min_age": "1d"}}, None),
])
def test_check_warns_of_what_a_content_rule_does_not_cover(keymoat, keys, warning):
    keymoat.config["sandboxes"]["checked"] = keys
    said = warnings_in(keymoat.command("check").stderr)
    assert [warning in line for line in said] == ([True] if warning else []), said


def test_an_inherited_require_need_not_apply_to_every_sandbox(keymoat):
    keymoat.config["sandboxes"] |= {"base": {"allow": [OTHER], "require": [required("")]},
                                    "sender": {"extends": "base", "allow": [API]}}
    keymoat.command("check", "--strict")


def test_check_warns_of_a_decider_that_cannot_run(keymoat):
    for program in ("/no/such/program", "no-such-program", "/etc/passwd", "/usr", "cat", "/bin/sh"):
        keymoat.config["decider"] = {"command": [program]}
        said = keymoat.command("check").stderr
        assert ("missing or not executable" in said) == (program not in ("cat", "/bin/sh"))


def test_a_range_of_versions_is_an_error(keymoat):
    for item in ("npm:a@1.x", "npm:a@1.2", "npm:a@1.X.*", "npm:a@latest", "pypi:a@1.2.x"):
        keymoat.agent["packages"] = {"deny": [item]}
        assert "no ranges" in keymoat.command("check", status=2).stderr
    keymoat.agent["packages"] = {"deny": ["npm:a@1.*", "npm:a@1.0.0-rc.x", "pypi:a@1", "npm:a@*"]}
    keymoat.command("check")


def test_exempt_takes_no_key_and_no_wrong_fingerprint(keymoat):
    for value in ("ghp_" + "aB3" * 12, "AKIA" + "A2" * 8, "f39a1c0e5b7d246", "3f9a1c0e5b7d24680"):
        keymoat.agent["exempt"] = [value]
        said = keymoat.command("check", status=2).stderr
        assert "never the key itself" in said and value not in said
    keymoat.agent["exempt"] = ["3f9a1c0e5b7d2468", "S3_TEST_SECRET_ACCESS_KEY_2", "db.password"]
    keymoat.command("check")
