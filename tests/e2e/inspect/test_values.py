"""`require` and `arguments` limit the values in a call."""

import gzip
import json

import pytest

from harness import API, OTHER, free_address, wait_until

SEND, MCP, GRAPHQL = (f"https://{API}/{path}" for path in ("send", "mcp", "graphql"))
JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PARTS = {"Content-Type": "multipart/form-data; boundary=b"}
CHANNELS = ["C123", "C9*"]


def requiring(place, allowed=CHANNELS, **more):
    return {"call": f"POST {API}/send", "values": {place: allowed}, **more}


def part(name):
    return f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\nC1\r\n--b--\r\n'


# For each place: the URL's ending, the headers, the body, and words of the refusal or None.
CALLS = {
    "json:/channel": [
        ("", JSON, '{"channel": "C123", "text": {"channel": "C1"}, "channel_id": 1}', None),
        ("?pretty=1", JSON, '{"ch\\u0061nnel": ["C123", "C9\\u0039"]}', None),
        ("", {"Content-Type": "application/vnd.api+json"}, '{"channel": "C9"}', None),
        ("", JSON | {"Content-Encoding": "gzip"}, gzip.compress(b'{"channel": "C9"}'), None),
        ("", JSON, '{"channel": "C1"}', "value json:/channel=C1 is not"),
        (".json", JSON, '{"channel": "C1"}', "=C1"),
        ("/", JSON, '{"channel": "C1"}', "=C1"),
        ("", JSON, '{"channel": ["C123", "C1"]}', "=C1 "),
        ("", JSON, '{"channel": "C9,C1"}', "=C9,C1"),
        ("", JSON, '{"text": "hi"}', "missing"),
        ("", JSON, '{"channel": []}', "missing"),
        ("", JSON, '{"channel": ["C123", null]}', "missing"),
        ("", {}, None, "missing"),
        ("", JSON, '{"channel": {"id": "C123"}}', "object"),
        ("", JSON, '{"channel": "C9%s"}' % ("9" * 600), "longer"),
        ("", JSON, '{"Channel": "C123"}', "spelled"),
        ("", JSON, '{"channel": "C123", "channel[]": "C1"}', "spelled"),
        ("", JSON, '{"channel": "C123", "CHANNEL": "C1"}', "letter case"),
        ("", JSON, '{"channel": "C123", "channel": "C1"}', "repeated"),
        ("", JSON, '{"channel": "C123"', "not JSON"),
        ("", JSON | {"Content-Encoding": "compress"}, '{"channel": "C123"}', "coding"),
        ("?channel=C999", JSON, '{"channel": "C123"}', "query has"),
        ("?a=1;%63hannel[]", JSON, '{"channel": "C123"}', "query has"),
        ("", FORM, "channel=C123", "type"),
        ("", {"Content-Type": "application/json; charset=utf-16"}, '{"channel": "C9"}', "type"),
    ],
    "json:/to/id": [
        ("", JSON, '{"to": [{"id": "C123"}, {"id": "C9"}]}', None),
        ("", JSON, '{"to": [{"id": "C123"}, {"name": "x"}]}', "missing"),
        ("", JSON, '{"to": [{"id": "C123"}, "C1"]}', "missing"),
        ("", JSON, '{"to": {"id": "C123"}, "to.id": "C1"}', "spelled"),
        ("?to[id]=C1", JSON, '{"to": {"id": "C123"}}', "query has"),
    ],
    "json:/a~1b/1/*": [
        ("", JSON, '{"a/b": ["C1", {"x": "C9", "y": "C123"}]}', None),
        ("", JSON, '{"a/b": ["C9", {"x": "C9", "y": "C1"}]}', "=C1 "),
        ("", JSON, '{"a/b": ["C9"]}', "missing"),
    ],
    "form:channel": [
        ("", FORM, "text=a;b+channel%3DC1&channel=%43123", None),
        ("", FORM, "channel=C1", "=C1"),
        ("", FORM, "channel=C123;a", "=C123;a"),
        ("", FORM, "channel=C123&channel", "twice"),
        ("", FORM, "channel=C123&a=1;channel=C1", "semicolon"),
        ("", FORM, "channel=C123&channel;=C1", "semicolon"),
        ("", FORM, "channel=C123&+channel=C1", "spelled"),
        ("", FORM, "channel=C123&" + "+" * 2000 + "channel=C1", "too long"),
        ("", FORM, ' {"channel": "C1", "a": "&channel=C123&"}', "as JSON"),
        ("?channel=C1", FORM, "channel=C123", "query has"),
        ("", JSON, '{"channel": "C123"}', "type"),
    ],
    "query:channel": [
        ("?channel=C123", {}, None, None),
        ("?channel=C123", JSON, '{"a": {"channel": "C1"}}', None),
        ("?channel=C123", PARTS, part("file"), None),
        ("?channel=C123", {"Content-Type": "application/octet-stream"}, "channel=C1", None),
        ("?channel=C1", {}, None, "=C1"),
        ("?channel=C123&channel=C123", {}, None, "twice"),
        ("?channel=C123", JSON, '{"channel": "C1"}', "body has"),
        ("?channel=C123", FORM, "channel=C1", "body has"),
        ("?channel=C123", {}, "channel=C1", "body has"),
        ("?channel=C123", PARTS, part("channel"), "body has"),
        ("?channel=C123", {"Content-Type": "text/xml"}, "<a/>", "this type"),
    ],
    "header:X-Channel": [
        ("", {"x-channel": "C123"}, "any body", None),
        ("", {"X-Channel": "C123, C1"}, None, "=C123, C1"),
        ("", {"X-Channel": "C123", "X_Channel": "C1"}, None, "spelled"),
        ("", {"X-Channel": "C123", "x-channel": "C9"}, None, "twice"),
        ("", {"X-Channel": "C123", "Connection": "X-Channel"}, None, "missing"),
    ],
}


@pytest.mark.parametrize("place", CALLS)
def test_a_value_must_be_present_once_and_match(keymoat, origin, place):
    proxy = keymoat.start(require=[requiring(place)])
    for ending, headers, body, words in CALLS[place]:
        response = proxy.call(SEND + ending, "POST", headers, body)
        assert response.status == (403 if words else 200), (ending, body, response)
        if words:
            assert response["Keymoat-Reason"] == "value_not_allowed"
            message = response.json()["message"]
            assert words in message and place in message and "allowed: C123, C9*" in message
    assert [request.body for request in origin.requests] == [
        body.encode() if isinstance(body, str) else body or b""
        for _, _, body, words in CALLS[place] if not words]
    proxy.assert_serves(SEND)


def test_else_ask_holds_a_wrong_value_but_not_an_unclear_one(keymoat, origin):
    proxy = keymoat.start(require=[requiring("json:/channel", **{"else": "ask"})])
    unclear = proxy.call(f"{SEND}?channel=C1", "POST", JSON, '{"channel": "C123"}')
    proxy.assert_refused(unclear, 403, "value_not_allowed")

    client = proxy.tunnel()
    client.send_request("/send", "POST", JSON, '{"channel": "C1"}')
    held, = wait_until(lambda: proxy.objects("pending"), "the call to be held")
    assert "json:/channel=C1" in proxy.command("pending").stdout
    assert origin.requests == []
    proxy.command("approve", held["id"])
    assert client.read_response().status == 200
    assert proxy.record(verdict="allow")["detail"] == {"require": {"value": ["json:/channel=C1"]}}


def test_a_reload_judges_a_body_that_is_under_way_by_the_new_rules(keymoat, origin):
    proxy = keymoat.start(require=[requiring("json:/channel")])
    body = b'{"channel": "C123", "user": "U1"}'
    for rules, status in [([requiring("json:/channel", "C1*")], 200),
                          ([requiring("json:/user", "U2")], 403)]:
        client = proxy.tunnel()
        client.send_request("/send", "POST",
                            JSON | {"Content-Length": str(len(body)), "Expect": "100-continue"})
        assert client.read_head().status == 100
        client.send(body[:15])
        proxy.reload(require=rules)
        client.send(body[15:])
        assert client.read_response().status == status
    assert len(origin.requests) == 1


def call(name, arguments, **more):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
            "params": {"arguments": arguments, "name": name, **more}}


MAIL = {"endpoint": MCP, "tools": ["*"], "arguments": {"send_mail": {"/to": ["*@corp.example"]}}}
GOOD = call("send_mail", {"to": ["a@corp.example", "b@corp.example"], "name": "other"})


def test_the_arguments_of_a_tool(keymoat, origin):
    proxy = keymoat.start(mcp=[MAIL])
    allowed = [GOOD, call("search", {"to": "a@other.example"}), [call("search", {"to": {}}), GOOD],
               {"id": 1, "method": "prompts/get", "params": {"name": "send_mail"}}]
    for body in allowed:
        assert proxy.call(MCP, "POST", JSON, json.dumps(body)).body == b"ok", body
    for body, words in [
        (call("send_mail", {"to": "a@other.example"}), "send_mail /to=a@other.example"),
        (call("Send_Mail", {"to": "a@other.example"}), "=a@other.example"),
        (call("send_mail", {"to": "a@other.example b@corp.example"}), "=a@other.example b"),
        (call("send_mail", {"To": "a@corp.example"}), "spelled"),
        (call("send_mail", '{"to": "a@corp.example"}'), "missing"),
        (call("send_mail", {}, _meta={"to": "a@corp.example"}), "missing"),
        ([GOOD, call("send_mail", {})], "missing"),
    ]:
        response = proxy.call(MCP, "POST", JSON, json.dumps(body))
        error = (response.json()[1] if isinstance(body, list) else response.json())["error"]
        assert (response.status, error["data"]["reason"]) == (200, "value_not_allowed"), body
        assert words in error["message"] and "allowed: *@corp.example" in error["message"]
    assert [json.loads(request.body) for request in origin.requests] == allowed


COMMENT = {"endpoint": GRAPHQL, "mutations": ["addComment", "other"],
           "arguments": {"addComment": {"/input/subjectId": ["PR_1*"]}}}
BY_ID = 'mutation M($a: [I] = [{b: 1}] @d(c: 2), $id: ID%s) { addComment(input: {subjectId: $id}) }'
BY_INPUT = "mutation ($in: In%s) { a: addComment(x: [$in], input: $in, y: {z: []}) { id } }"


def request(query, **variables):
    return {"query": query, "variables": variables}


def literal(value):
    return request('mutation { addComment(input: {body: "%s", subjectId: %s}) }'
                   % ("long " * 1000, value))


def test_the_arguments_of_a_mutation_after_variables_and_defaults(keymoat, origin):
    proxy = keymoat.start(graphql=[COMMENT])
    allowed = [
        literal('"PR_\\u0031"'), literal("[PR_1, PR_12]"),
        request(BY_ID % "", id="PR_1"), request(BY_ID % ' = "PR_1"'),
        request(BY_ID % ' = "PR_2"', id="PR_1"),
        request(BY_INPUT % "", **{"in": {"body": [{"a": 1}], "subjectId": "PR_1"}}),
        request(BY_INPUT % ' = {subjectId: "PR_1"}'),
        request('{ addComment } mutation { other(input: {subjectId: "PR_2"}) { addComment } }'),
        [request("{ a }", id="PR_2"), request(BY_ID % "", id="PR_1")],
    ]
    for body in allowed:
        assert proxy.call(GRAPHQL, "POST", JSON, json.dumps(body)).status == 200, body
    for body, words in [
        (literal('"PR_2"'), "addComment /input/subjectId=PR_2"),
        (literal('["PR_1", "PR_2"]'), "=PR_2"),
        (literal('"PR_1", subjectId: "PR_1"'), "twice"),
        (literal('"""PR_1"""'), "different ways"),
        (literal("null"), "missing"),
        (literal("$id") | {"variables": {"id": "PR_1"}}, "different ways"),
        (request("mutation { addComment }"), "missing"),
        (request(BY_ID % ""), "missing"),
        (request(BY_ID % ' = "PR_2"'), "=PR_2"),
        (request(BY_ID % ' = "PR_1"', id="PR_2"), "=PR_2"),
        (request(BY_ID % ' = "PR_1"', id=None), "missing"),
        ({"query": BY_ID % ' = "PR_1"', "variables": '{"id": "PR_2"}'}, "different ways"),
        (request(BY_INPUT % "", **{"in": {"subject_id": "PR_2", "subjectId": "PR_1"}}), "spelled"),
        (request('mutation A($i: ID = "PR_2") {...F} mutation B($i: ID = "PR_1") {...F} '
                 "fragment F on M { addComment(input: {subjectId: $i}) }"), "different ways"),
        (request('mutation { addComment(input: {subjectId: "PR_1"}) ... on M { ...F } } '
                 'fragment F on M { b: addComment(input: {subjectId: "PR_2"}) }'), "=PR_2"),
        ([request(BY_ID % "", id="PR_1"), request(BY_ID % ' = "PR_2"')], "=PR_2"),
    ]:
        response = proxy.call(GRAPHQL, "POST", JSON, json.dumps(body))
        assert response["Keymoat-Reason"] == "value_not_allowed", body
        assert words in response.json()["message"] and "PR_1*" in response.json()["message"], body
    assert [json.loads(each.body) for each in origin.requests] == allowed


def test_rules_add_up_through_extends_entries_and_parents(keymoat, origin):
    shared = free_address()
    keymoat.config["listen"] = [{"proxy": shared}]
    team = {"call": API, "values": {"header:X-Team": "ops"}}
    keymoat.config["sandboxes"].update(
        mail={"mcp": [MAIL]}, base={"allow": [API], "require": [team]},
        child={"extends": "base", "require": [{"call": MCP, "values": {"json:/id": 1}}]})
    proxy = keymoat.start()
    made, = proxy.objects("sandbox", "create", "kid", "--from", "child", "--parent", "mail")

    def send(body, team="ops"):
        return proxy.call(MCP, "POST", JSON | {"X-Team": team}, json.dumps(body), address=shared,
                          login=("kid", made["token"]))

    assert b"X-Team=dev" in send(GOOD, "dev").body
    assert b"json:/id=2" in send(GOOD | {"id": 2}).body
    assert "/to=a@b" in send(call("send_mail", {"to": "a@b"})).json()["error"]["message"]
    assert send(GOOD).body == b"ok" and len(origin.requests) == 1
    assert proxy.record(verdict="allow")["detail"] == {
        "mcp": {"tool": ["send_mail"],
                "value": ["send_mail /to=a@corp.example", "send_mail /to=b@corp.example"]},
        "require": {"value": ["header:X-Team=ops", "json:/id=1"]}}


def test_a_tunnel_cannot_hide_a_call(keymoat, origin):
    proxy = keymoat.start(allow=[f"tls://{OTHER}:443"],
                          require=[{"call": f"{OTHER}/send", "values": {"query:a": "b"}}])
    [answer] = proxy.objects("explain", "agent", f"tls://{OTHER}:443", status=1)
    assert answer["reason"] == "value_not_allowed"
    with pytest.raises(Exception):
        proxy.assert_serves(f"https://{OTHER}/send")
    assert proxy.record(verdict="deny")["reason"] == "value_not_allowed"
    assert origin.peers == []


def test_replay_judges_the_recorded_values(keymoat):
    def changes():
        return [(each["verdict"], each["now"]["verdict"])
                for each in keymoat.objects("audit", "replay") if each["now"]["verdict"]]

    proxy = keymoat.start(require=[requiring("json:/channel")], mcp=[MAIL])
    for channel in ("C123", "C1"):
        proxy.call(SEND, "POST", JSON, json.dumps({"channel": channel}))
    proxy.call(MCP, "POST", JSON, json.dumps(GOOD))
    proxy.stop()
    assert changes() == []
    proxy.agent.update(require=[requiring("json:/channel", "C1")],
                       mcp=[MAIL | {"arguments": {"send_mail": {"/to": "a@*"}}}])
    assert changes() == [("allow", "deny"), ("deny", "allow"), ("allow", "deny")]
    proxy.agent.update(require=[requiring("json:/user")],
                       mcp=[MAIL | {"arguments": {"send_mail": {"/cc": "a@*"}}}])
    assert changes() == []
    assert "another verdict: 0, the same: 0" in proxy.command("audit", "replay").stderr


def test_explain_names_the_place_and_what_is_allowed(keymoat):
    keymoat.agent.update(require=[requiring("form:channel"), requiring("header:X-Team", "ops")])
    path = keymoat.folder / "body"
    path.write_text("channel=C123")
    asked = ["explain", "agent", SEND, "--body", path, "--header",
             f"Content-Type: {FORM['Content-Type']}", "--header"]
    assert keymoat.objects(*asked, "X-Team: ops")[0]["verdict"] == "allow"
    [answer] = keymoat.objects(*asked, "X-Team: dev", status=1)
    assert [answer[key] for key in ("reason", "rule", "operation", "allowed")] == [
        "value_not_allowed", f"require POST {API}/send", "value header:X-Team=dev", "ops"]
    assert "--header takes" in keymoat.command(*asked, "ops", status=2).stderr


def test_a_mistake_in_a_rule_is_named(keymoat):
    for keys, words in [
        ({"require": [{"call": API}]}, 'needs "call" and "values"'),
        ({"require": [requiring("channel")]}, "is not a place"),
        ({"require": [requiring("json:channel")]}, "not a JSON pointer"),
        ({"require": [requiring("json:/a", [])]}, "list the values"),
        ({"require": [requiring("json:/a", **{"else": "allow"})]}, "refuse or ask"),
        ({"require": [{"call": API, "values": {"json:/a": 1, "form:a": 1}}]}, "no body is both"),
        ({"mcp": [MAIL | {"tools": ["send_mial"]}]}, "neither allowed"),
        ({"models": ["gpt-5, o3"]}, "not a model's name"),
    ]:
        keymoat.config["sandboxes"]["agent"] = keymoat.agent | keys
        assert words in keymoat.command("check", status=2).stderr
