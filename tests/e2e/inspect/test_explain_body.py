"""`explain --body` judges GraphQL, MCP and model requests as the daemon does."""

import json

from harness import API

GRAPHQL, MCP = f"https://{API}/graphql", f"https://{API}/mcp"
MESSAGES = "https://api.anthropic.com/v1/messages"


def mutation(field):
    return json.dumps({"query": f"mutation {{ alias: {field} }}"})


def tool(name):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name}})


def test_a_body_gets_its_verdict_and_names_its_operation(keymoat):
    keymoat.agent.update(
        use=["anthropic"],
        graphql=[{"endpoint": GRAPHQL, "mutations": ["add*"], "ask": ["addAdmin"]}],
        mcp=[{"endpoint": MCP, "tools": ["search"], "ask": ["send_mail"]}])
    path = keymoat.folder / "body.json"
    for url, body, *expected in [
        (GRAPHQL, mutation("addComment"), "allow", None, None),
        (GRAPHQL, mutation("addAdmin"), "ask", None, "mutation addAdmin"),
        (GRAPHQL, mutation("merge"), "deny", "graphql_operation", "mutation merge"),
        (GRAPHQL, mutation("addAdmin merge"), "deny", "graphql_operation", "mutation merge"),
        (f"{GRAPHQL}?query=mutation%7Bmerge%7D", "", "deny", "graphql_operation", "mutation merge"),
        (MCP, tool("search"), "allow", None, None),
        (MCP, tool("send_mail"), "ask", None, "tool send_mail"),
        (MCP, tool("delete_all"), "deny", "mcp_tool", "tool delete_all"),
        (MESSAGES, '{"messages": []}', "allow", None, None),
        (MESSAGES, '{"mcp_servers": [{}]}', "deny", "provider_fetch", "provider fetch mcp_servers"),
        (MESSAGES, '{"tools": [], "Tools": []}', "deny", "malformed", None),
    ]:
        path.write_text(body)
        [answer] = keymoat.objects("explain", "agent", url, "--body", path,
                                   status=int(expected[0] != "allow"))
        assert [answer["verdict"], answer["reason"], answer.get("operation")] == expected, body


def test_without_a_body_the_route_is_judged_and_the_entry_named(keymoat):
    keymoat.agent.update(mcp=[MCP])
    [answer] = keymoat.objects("explain", "agent", "POST", MCP)
    assert (answer["verdict"], answer["bound_by"]) == ("allow", f"mcp {MCP}")


def test_a_method_that_the_query_names_is_judged(keymoat):
    keymoat.agent.update(allow=[f"GET {API}"])
    [answer] = keymoat.objects("explain", "agent", f"{API}/?$httpMethod=POST", status=1)
    assert answer["reason"] == "not_allowed"


def test_without_a_body_require_judges_what_the_query_decides(keymoat):
    keymoat.agent["require"] = [
        {"call": f"{API}/json", "values": {"json:/to": ["a"]}},
        {"call": f"{API}/query", "values": {"header:X-Team": ["a"], "query:to": ["a"]}},
        {"call": f"{API}/asks", "values": {"query:to": ["a"]}, "else": "ask"}]
    for path, verdict in [("json", "allow"), ("json?to=a", "deny"), ("query?to=a", "allow"),
                          ("query?to=b", "deny"), ("query", "deny"), ("asks?to=b", "ask")]:
        [answer] = keymoat.objects("explain", "agent", f"{API}/{path}",
                                   status=int(verdict != "allow"))
        assert (answer["verdict"], "not_judged" in answer) == (verdict, verdict != "deny"), path
