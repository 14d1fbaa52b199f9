"""`keymoat test`, and `--strict` of `check`, `audit replay` and `audit report`."""

import gzip
import json

from harness import API, OTHER, UNLISTED, bearer

GRAPHQL = f"https://{API}/graphql"


def judge(keymoat, *cases, status):
    path = keymoat.folder / "cases.yaml"
    path.write_text("".join(f"- {json.dumps({'sandbox': 'agent'} | case)}\n" for case in cases))
    return keymoat.command("test", path, status=status)


def mutation(field):
    return json.dumps({"query": f"mutation {{ {field} }}"})


def test_cases_get_the_verdicts_that_the_daemon_gives(keymoat):
    keymoat.start(deny=[f"DELETE {API}/**"], ask=[f"{API}/risky"],
                  graphql=[{"endpoint": GRAPHQL, "mutations": ["add"]}])
    as_json = {"Content-Type": "application/json"}
    calls = [("GET", f"https://{API}/", {}, None),
             ("GET", f"https://{UNLISTED}/", {}, None),
             ("POST", f"https://{API}/", {"X-HTTP-Method-Override": "DELETE"}, None),
             ("GET", f"{GRAPHQL}?query=mutation%7Berase%7D", {}, None),
             ("POST", GRAPHQL, as_json, mutation("add")),
             ("POST", GRAPHQL, as_json, mutation("erase")),
             ("POST", GRAPHQL, {"Content-Type": "text/plain"}, mutation("add"))]
    cases = []
    for method, url, headers, body in calls:
        response = keymoat.call(url, method, headers, body)
        cases.append({"call": f"{method} {url}", "headers": headers}
                     | ({"body": body} if body else {})
                     | ({"expect": "allow"} if response.status == 200 else
                        {"expect": "deny", "reason": response["Keymoat-Reason"]}))
    assert [case["expect"] for case in cases].count("allow") == 2

    (keymoat.folder / "body.gz").write_bytes(gzip.compress(mutation("add").encode()))
    cases += [{"call": f"{API}/risky", "expect": "ask"},
              {"call": GRAPHQL, "body_file": "body.gz", "expect": "allow"}]
    assert judge(keymoat, *cases, status=0).stdout == "9 passed, 0 failed\n"


def test_each_case_that_differs_is_named(keymoat):
    lines = judge(keymoat, {"call": API, "expect": "deny", "name": "no API"},
                  {"call": API, "expect": "allow"},
                  {"call": f"PUT {UNLISTED}", "expect": "deny", "reason": "denied"},
                  status=1).stdout.splitlines()
    assert f'cases.yaml:1: agent: no API: expected deny, got allow by "{API}" at ' in lines[0]
    assert lines[1].endswith(
        f"cases.yaml:3: agent: PUT {UNLISTED}: expected deny (denied), got deny (not_allowed)")
    assert lines[2:] == ["1 passed, 2 failed"]


def test_a_wrong_case_is_an_error_and_not_a_refusal(keymoat):
    for change, message in [({"sandbox": "agnet"}, "agnet"), ({"bdy": "x"}, '"body"'),
                            ({"expect": "no"}, "allow, ask or deny"),
                            ({"call": "GET *.example.com"}, "bad URL"),
                            ({"call": "GET a b"}, "one space"),
                            ({"body": {"a": 1}}, "takes text"),
                            ({"body_file": "missing"}, "cannot read"),
                            ({"body": "x", "body_file": "x"}, "choose one"),
                            ({"headers": {"a b": "c"}}, "not a valid header"),
                            ({"reason": "deneid"}, "not a reason"),
                            ({"reason": "denied", "expect": "ask"}, "can have a reason")]:
        error = judge(keymoat, {"call": UNLISTED, "expect": "deny"} | change, status=2).stderr
        assert "cases.yaml:1: " in error and message in error
    assert '"expect" is missing' in judge(keymoat, {"call": API}, status=2).stderr
    assert "must be a list of cases" in judge(keymoat, status=2).stderr


def test_check_strict_fails_on_a_warning(keymoat):
    assert "0 warnings" in keymoat.command("check", "--strict").stdout
    keymoat.agent["mode"] = "learn"
    keymoat.command("check")
    assert "1 warning, and --strict" in keymoat.command("check", "--strict", status=1).stderr
    keymoat.agent["mode"] = "lean"
    keymoat.command("check", "--strict", status=2)


def test_replay_and_report_strict(keymoat):
    keymoat.start().call(f"https://{API}/")
    keymoat.call(f"https://{UNLISTED}/")
    keymoat.records(2)
    assert keymoat.objects("audit", "report", "--strict")[0]["findings"]
    keymoat.command("audit", "replay", "--strict")
    for command in ("replay", "report"):
        mistyped = ("audit", command, "--sandbox", "agnet")
        keymoat.command(*mistyped)
        assert "no call was read" in keymoat.command(*mistyped, "--strict", status=1).stderr

    keymoat.call(f"https://{OTHER}/", headers=bearer(keymoat.placeholder()))
    keymoat.records(3)
    keymoat.command("audit", "report")
    report, = keymoat.objects("audit", "report", "--strict", "--top", "1", status=1)
    assert report["findings"][0]["severity"] == "high"

    keymoat.agent["deny"] = [f"GET {API}"]
    keymoat.command("audit", "replay")
    assert "=> deny" in keymoat.command("audit", "replay", "--strict", status=1).stdout


def test_content_rules_judge_a_case(keymoat):
    call = f"POST https://{API}/post"
    keymoat.agent["require"] = [{"call": call, "values": {"json:/channel": ["C1"]}}]
    good, bad = ({"call": call, "body": json.dumps({"channel": name})} for name in ("C1", "C2"))
    refused = {"expect": "deny", "reason": "value_not_allowed"}
    judge(keymoat, good | {"expect": "allow"}, bad | refused, {"call": call, "expect": "deny"},
          good | {"call": f"{call}?channel=C2", "expect": "deny"}, status=0)
    assert "C1" in judge(keymoat, bad | {"expect": "allow"}, status=1).stdout


def test_a_case_says_that_an_age_was_not_judged(keymoat):
    keymoat.agent.update(use=["npm@npm.corp.example"], packages={"min_age": "3d"})
    case = {"call": "npm.corp.example/a/-/a-1.0.0.tgz", "expect": "allow"}
    assert "passed; not judged: the version's age" in judge(keymoat, case, status=0).stdout
