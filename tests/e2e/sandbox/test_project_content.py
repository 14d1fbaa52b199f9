"""The entries and content rules of a project's file apply beside the user's own."""

import json

from harness import API


def test_a_projects_rules_add_to_the_users(runner, origin):
    runner.config["sandboxes"]["mine"] = {
        "allow": [API, "api.anthropic.com"], "models": ["a", "b"],
        "mcp": {"endpoint": f"{API}/mcp", "tools": ["send", "mine"]}}
    runner.keymoat.hosts["api.anthropic.com"] = origin.address
    runner.write("project/.keymoat.yaml", f"""
require: {{call: {API}/send, values: {{query:to: ops}}}}
models: [b, c]
mcp: {{endpoint: {API}/mcp, tools: [send, theirs], arguments: {{send: {{/to: ops}}}}}}
""")
    shown = runner.outside(runner.program, "trust", "--yes").stdout
    assert "limit the values in" in shown and "limit the models to" in shown

    def tool(name, to):
        return f"{API}/mcp", {"method": "tools/call",
                              "params": {"name": name, "arguments": {"to": to}}}

    calls = [(f"{API}/send?to=ops", {}), (f"{API}/send?to=dev", {}),
             *(("api.anthropic.com/v1/messages", {"model": model}) for model in "abc"),
             tool("send", "ops"), tool("send", "dev"), tool("mine", "ops"), tool("theirs", "ops")]
    script = "; ".join(
        f"curl -s -o /dev/null -w '%{{http_code}} ' --json '{json.dumps(body)}' 'https://{url}'"
        for url, body in calls)
    result = runner.run("--sandbox", "mine", "--project", "--", "sh", "-c", script)
    assert result.stdout.split() == ["200", "403", "403", "200", "403", "200", "403", "403", "403"]
    assert len(origin.requests) == 3
