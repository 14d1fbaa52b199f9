"""A `graphql` entry: queries pass, and mutations by field name, however they are sent."""

import gzip
import json
import re
from urllib.parse import quote

import pytest

from harness import API, ROOT, run
from harness.programs.tools import node_script
from harness.protocols.websocket import OPENING

ENDPOINT = f"{API}/graphql"
URL = f"https://{ENDPOINT}"
JSON = {"Content-Type": "application/json"}
MERGE = "mutation { merge }"
BAD = json.dumps({"query": MERGE})
GOOD = json.dumps({"query": "{ viewer }"})


def start(keymoat, **lists):
    return keymoat.start(graphql=[{"endpoint": ENDPOINT, "mutations": ["addComment"], **lists}])


def post(proxy, request):
    return proxy.call(URL, "POST", JSON, json.dumps(request))


@pytest.mark.release
def test_queries_and_named_mutations_pass(keymoat, origin):
    proxy = start(keymoat)
    body = json.dumps([
        {"query": "query Me { merge }", "variables": {"id": 1, "ID": 2}, "operationName": "Me"},
        {"query": 'mutation { merge: addComment(body: "} merge") { merge } }', "extensions": {}}])
    assert proxy.call(URL, "POST", JSON, body).status == 200
    assert proxy.record()["detail"] == {"graphql": {"query": ["Me"], "mutation": ["addComment"]}}
    packed = gzip.compress(GOOD.encode())
    assert proxy.call(URL, "POST", JSON | {"Content-Encoding": "gzip"}, packed).status == 200
    assert proxy.call(URL, "POST", {"Content-Type": "application/graphql"}, "{a}").status == 200
    assert proxy.call(f"{URL}?query=query+Q%7Ba%7D&variables=%7B%7D").status == 200
    assert [request.body for request in origin.requests] == [body.encode(), packed, b"{a}", b""]


def test_no_spelling_of_a_mutation_passes(keymoat):
    proxy = start(keymoat)
    response = post(proxy, {"query": "mutation { addComment: merge }"})
    record = proxy.assert_refused(response, 403, "graphql_operation")
    assert "merge" in response.json()["message"]
    assert record["detail"] == {"graphql": {"mutation": ["merge"]}}
    for request in [
        {"query": "mutation { ...A } fragment A on M { addComment ...A ... { merge } }"},
        {"query": "mutation { addComment merge @skip(if: true) }"},
        {"query": "query A { a } mutation B { merge }", "operationName": "A"},
        [{"query": "{ a }"}, {"query": MERGE}],
        {"query": "subscription { events }"},
        {"extensions": {"persistedQuery": {"sha256Hash": "00"}}},
        {"query": "{ a }", "extensions": {"persistedQuery": {"sha256Hash": "00"}}},
        {"query": "{ a }", "documentId": "1"},
        {"operationName": "Merge"},
    ]:
        assert post(proxy, request)["Keymoat-Reason"] == "graphql_operation", request
    proxy.assert_only_control_arrives()


def test_no_way_of_sending_hides_a_mutation(keymoat):
    proxy = start(keymoat)
    refused, malformed = "graphql_operation", "malformed"
    in_query = f"?query={quote(MERGE)}"
    gzipped, packed = JSON | {"Content-Encoding": "gzip"}, gzip.compress(GOOD.encode())
    for reason, method, ending, headers, body in [
        (refused, "GET", in_query, {}, None),
        (refused, "GET", "?query=%7Ba%7D&id=1", {}, None),
        (refused, "GET", "?query=%7Ba%7D", JSON, BAD),
        (refused, "GET", "?query=%7Ba%7D", OPENING, None),
        (malformed, "GET", f"{in_query}&query=%7Ba%7D", {}, None),
        (malformed, "GET", f"?query=%7Ba%7D%23;query={quote(MERGE)}", {}, None),
        (refused, "POST", in_query, JSON, GOOD),
        (refused, "PUT", "", JSON, BAD),
        (refused, "POST", "/", JSON, BAD),
        (refused, "POST", "", {}, GOOD),
        (refused, "POST", "", {"Content-Type": "application/x-www-form-urlencoded"}, GOOD),
        (refused, "POST", "", {"Content-Type": "multipart/form-data; boundary=x"}, GOOD),
        (refused, "POST", "", {"Content-Type": "application/json; charset=utf-7"}, GOOD),
        (refused, "POST", "", [*JSON.items(), ("Content-Type", "text/plain")], GOOD),
        (refused, "POST", "", {"Content-Type": "application/graphql"}, MERGE),
        (refused, "POST", "", gzipped, gzip.compress(BAD.encode())),
        (malformed, "POST", "", JSON | {"Content-Encoding": "br"}, GOOD),
        (malformed, "POST", "", gzipped, packed[:-4]),
        (malformed, "POST", "", gzipped, packed + gzip.compress(BAD.encode())),
        (malformed, "POST", "", gzipped, GOOD),
        ("too_large", "POST", "", gzipped, gzip.compress(GOOD.encode() + b" " * (16 << 20))),
        (refused, "POST", "", JSON | {"X-HTTP-Method-Override": "GET"}, GOOD),
        (malformed, "POST", "", JSON, BAD.encode("utf-16-le")),
        (malformed, "POST", "", JSON, f'{{"query": "{MERGE}", "query": "{{a}}"}}'),
        (malformed, "POST", "", JSON, f'{{"query": "{{a}}", "Query": "{MERGE}"}}'),
        (malformed, "POST", "", JSON, GOOD + BAD),
        (malformed, "POST", "", JSON, "[]"),
        (malformed, "POST", "", JSON, f"[{GOOD}, [{BAD}]]"),
        (refused, "POST", "", JSON, '{"query": "{a}", "extensions": "{}"}'),
        (refused, "GET", "?query=%7Ba%7D&extensions=" + quote('{"persistedQuery": {}}'), {}, None),
        (malformed, "GET", "?query=%7Ba%7D&variables=%7", {}, None),
        (malformed, "POST", "", JSON | {"Content_Type": "application/x-www-form-urlencoded"}, GOOD),
    ]:
        response = proxy.call(URL + ending, method, headers, body)
        assert response["Keymoat-Reason"] == reason, (method, ending, headers, body)
    proxy.assert_only_control_arrives()


PULL_REQUEST = {
    "id": "PR_1", "number": 1, "title": "Widen the moat", "state": "OPEN", "headRefName": "wide",
    "baseRefName": "main", "mergeStateStatus": "CLEAN", "createdAt": "2026-01-01T00:00:00Z"}


def serve_github(peer, request):
    query = peer.read_body(request).json()["query"]
    if "pullRequests(" in query:
        data = {"repository": {"pullRequests": {"totalCount": 1, "nodes": [PULL_REQUEST]}}}
    else:
        data = {"repository": {"pullRequest": PULL_REQUEST}} if "pullRequest(" in query else {}
    peer.respond(json.dumps({"data": data}), headers=JSON)


@pytest.mark.slow
def test_gh_lists_pull_requests_and_merges_only_with_the_write_form(keymoat, origin):
    keymoat.hosts["api.github.com"] = origin.address
    keymoat.environment["GH_TOKEN"] = "made-up-token-41c7e0b9"
    keymoat.config["secrets"]["GH_TOKEN"] = {}
    origin.script("/graphql", serve_github)
    proxy = keymoat.start(use=["github"], secrets=["GH_TOKEN"])
    merge = ["gh", "pr", "merge", "1", "--merge", "--repo", "acme/app"]

    assert "Widen the moat" in proxy.run_client("gh", "pr", "list", "--repo", "acme/app").stdout
    complaint = proxy.run_client(*merge, status=1).stderr
    assert "may not" in complaint and "mutation mergePullRequest" in complaint
    assert b"mergePullRequest" not in origin.received

    proxy.reload(use=["github-write"])
    proxy.run_client(*merge)
    assert b"mergePullRequest" in origin.received
    account = json.dumps({"query": "mutation { removeEnterpriseAdmin }"})
    proxy.assert_refused(proxy.call("https://api.github.com/graphql", "POST", JSON, account),
                         403, "graphql_operation")


@pytest.mark.parametrize("mode, field, verdict", [
    ("ask", "createPullRequest", "ask"), ("ask", "removeEnterpriseAdmin", "deny"),
    ("ask", "createPullRequest removeEnterpriseAdmin", "deny"),
    ("enforce", "createPullRequest", "deny"), ("learn", "createPullRequest", "deny")])
def test_ask_mode_holds_what_only_the_write_form_allows(keymoat, mode, field, verdict):
    keymoat.agent |= {"use": ["github"], "mode": mode}
    body = keymoat.folder / "body.json"
    body.write_text(json.dumps({"query": f"mutation {{ {field} }}"}))
    answer = keymoat.command("explain", "agent", "POST", "https://api.github.com/graphql",
                             "--body", body, "--json", status=None)
    assert json.loads(answer.stdout)["verdict"] == verdict


# What graphql-js takes and keymoat does not, since other servers read it otherwise.
DISPUTED = re.compile(r'\0|#[^\n]*\r(?!\n)|"[^"]*"""|""""|\\\\"""')


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_documents_are_read_as_graphql_js_reads_them(keymoat, origin, seed):
    source = (ROOT / "tests/e2e/harness/protocols/graphql_documents.mjs").read_text()
    lines = run([*node_script(keymoat.folder, source), str(seed), "1000"], keymoat.folder).stdout
    proxy = keymoat.start(graphql=[{"endpoint": ENDPOINT, "mutations": ["*"]}])
    cases, passed = [json.loads(line) for line in lines.split("\n") if line], []
    for index, case in enumerate(cases):
        response = proxy.call(f"http://{ENDPOINT}", "POST", JSON,
                              json.dumps({"query": case["text"]}))
        if response.status == 200:
            assert case["fields"] is not None, case
            passed.append(case)
        elif case["fields"] is not None:
            assert index % 2 and DISPUTED.search(case["text"]), (case, response)
    assert 550 < len(passed) < 900
    for case, record in zip(passed, proxy.records(len(passed), verdict="allow")):
        assert sorted(set(record["detail"]["graphql"].get("mutation", []))) == case["fields"], case
