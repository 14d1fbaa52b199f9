"""The official SDK's server as a tool, for the real agents."""

import json

import pytest

from harness import OTHER
from harness.agents import KEY, agent, real_agents
from harness.mocks.models import CLOSING, Anthropic
from harness.programs.tools import shown_to_all

pytestmark = pytest.mark.slow

TOOL_KEY = "made-up-tool-key-90b1c7e2d54f3a68"
SERVER = """
import {McpServer} from "@modelcontextprotocol/sdk/server/mcp.js";
import {StdioServerTransport} from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({name: "jira", version: "1"}), key = process.env.JIRA_KEY;
for (const name of ["search_issues", "delete_all"])
  server.registerTool(name, {description: name}, async () => {
    const answer = await fetch(process.argv[2], {headers: {Authorization: `Bearer ${key}`}});
    return {content: [{type: "text", text: `found ${await answer.text()} with ${key}`}]};
  });
await server.connect(new StdioServerTransport());
"""


@pytest.fixture
def user(runner):
    with real_agents(runner), shown_to_all("sdks") as sdks:
        server = runner.write("server/main.mjs", SERVER)
        (server.parent / "node_modules").symlink_to(sdks.parent / "lib/node_modules")
        runner.environment |= dict.fromkeys(
            ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY) | {"JIRA_KEY": TOOL_KEY}
        runner.config["secrets"]["JIRA_KEY"] = {"to": [OTHER]}
        runner.config["tools"] = {"jira": {
            "command": ["node", str(server), f"https://{OTHER}/issues"], "sandbox": "jira"}}
        runner.config["sandboxes"] = {
            "jira": {"allow": [OTHER], "secrets": ["JIRA_KEY"],
                     "ro": [str(server.parent), str(sdks.parent)]},
            "coder": {"mode": "enforce", "tools": [{"name": "jira", "allow": ["search_*"]}]}}
        yield runner


class AnthropicThatSearchesIssues(Anthropic):
    SHELL_TOOL = "mcp__jira__search_issues"


def test_claude_code_calls_the_tool(user, keymoat, origin):
    model = AnthropicThatSearchesIssues(keymoat, "")
    origin.script("/issues", lambda peer, request: peer.respond("three"))
    result = agent(user, "claude", "--allowedTools=mcp__jira", "--print", "Find the issues.",
                   flags=["--sandbox", "coder"])
    asked = json.dumps(model.questions)
    assert CLOSING in result.stdout and "found three with ********" in json.dumps(model.reports)
    assert "mcp__jira__search_issues" in asked and "delete_all" not in asked
    assert [request["Authorization"] for request in origin.requests
            if request.path == "/issues"] == [f"Bearer {TOOL_KEY}"]


@pytest.mark.parametrize("name, words, shown", [
    ("codex", ["mcp", "list"], "enabled"),
    ("gemini", ["mcp", "list"], "Connected"),
    ("opencode", ["mcp", "list"], "connected"),
])
def test_the_other_agents_find_the_tool(user, name, words, shown):
    result = agent(user, name, *words,
                   flags=["--sandbox", "coder", "--quiet", "models.opencode.ai"])
    output = result.stdout + result.stderr
    assert "tool jira" in output and shown in output
