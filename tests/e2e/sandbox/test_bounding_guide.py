"""Runs the configuration and each command of docs/guides/bounding-the-damage.md."""

import json
import re

import pytest
import yaml

from harness import ROOT
from harness.agents import KEY
from harness.machines.cgroups import Delegation

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs/guides/bounding-the-damage.md").read_text()
CALLS = "\n".join(
    json.dumps({"jsonrpc": "2.0", "id": name, "method": "tools/call",
                "params": {"name": name, "arguments": {}}})
    for name in ("search_issues", "delete_all"))
CLAUDE = f"""#!/bin/sh -e
echo '{CALLS}' | /.keymoat/keymoat tool jira
echo "token: $JIRA_TOKEN."
echo fixed >parser
git -c user.name=Ada -c user.email=ada@example.com commit -qam "Fix PARSE-12"
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture
def user(runner):
    """Scripts stand in for the agent and for the MCP server."""
    server = (ROOT / "tests/e2e/harness/mocks/stdio_server.py").read_text()
    runner.write("bin/jira-mcp", "#!/usr/bin/python3\n" + server, 0o755)
    runner.write("bin/claude", CLAUDE, 0o755)
    runner.write("project/parser", "broken\n")
    runner.write("project/Makefile", "test:\n\tgrep fixed parser\n")
    runner.environment |= {
        "ANTHROPIC_API_KEY": KEY, "JIRA_TOKEN": "made-up-tool-key-90b1c7e2d54f3a68",
        "PATH": f"{runner.home}/bin:{runner.environment['PATH']}"}
    runner.config |= yaml.safe_load(blocks("yaml")[0])
    runner.outside("sh", "-ec", "git init -q -b main; git add -A; "
                   "git -c user.name=Ada -c user.email=ada@example.com commit -qm first")
    delegation = Delegation(runner.owner)
    runner.wrapper = [*delegation.wrapper, *runner.wrapper]
    yield runner
    runner.finish()
    delegation.remove()


def test_the_guide(user):
    def follow(commands, **options):
        prelude = f'keymoat() {{ {user.program} "$@"; }}; less() {{ cat; }}\n'
        return user.outside("bash", "-eo", "pipefail", "-c", prelude + commands, input="",
                            **options)

    work, review, take, check = blocks("sh")
    *answers, token = follow(work).stdout.splitlines()
    assert {answer["id"]: "result" in answer for answer in map(json.loads, answers)} == {
        "search_issues": True, "delete_all": False}
    assert token == "token: ." and (user.work / "parser").read_text() == "broken\n"

    shown = follow(review).stdout
    assert "-broken\n+fixed\n" in shown and shown.endswith("grep fixed parser\nfixed\n")

    follow(take)
    assert follow("cat parser; git status -s; git log -1 --format=%s; keymoat draft list"
                  ).stdout == "fixed\nFix PARSE-12\n"

    check = re.sub(r"--canary \S+", "--canary 127.0.0.1:7000", check)
    follow(check)
    user.config["sandboxes"]["coder"]["limits"]["processes"] *= 2
    assert "which is more than 512" in follow(check, status=1).stdout
