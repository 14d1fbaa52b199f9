"""`keymoat agent` finds an agent's file and its login. A shell plays the agent."""

import json
import time

import pytest

from harness import API
from harness.agents import KEY, MARK, agent, claude_login, define_agent, install_shell_as

CALL = ("curl -s https://api.anthropic.com/v1/models "
        '-H "X-Api-Key: $ANTHROPIC_API_KEY$CLAUDE_CODE_OAUTH_TOKEN"; env')


@pytest.fixture
def user(runner, keymoat, origin):
    keymoat.hosts["api.anthropic.com"] = origin.address
    install_shell_as(runner, "claude", "codex", "gemini", "opencode")
    return runner


@pytest.mark.parametrize("path, text, brokered", [
    (None, None, "ANTHROPIC_API_KEY"),
    (".claude/.credentials.json", claude_login(KEY, time.time() + 86400),
     "CLAUDE_CODE_OAUTH_TOKEN (your login)"),
    (".claude/settings.json", json.dumps({"env": {"ANTHROPIC_API_KEY": KEY}}), "ANTHROPIC_API_KEY"),
    (".claude.json", json.dumps({"primaryApiKey": KEY}), "ANTHROPIC_API_KEY"),
], ids=["variable", "subscription", "settings", "console"])
def test_the_login_is_found_and_brokered(user, origin, path, text, brokered):
    if path:
        user.write(path, text)
    else:
        user.environment["ANTHROPIC_API_KEY"] = KEY
    result = agent(user, "claude", f"{CALL}; grep -Rs {MARK} ~; true")
    assert [request["X-Api-Key"] for request in origin.requests] == [KEY]
    assert MARK not in result.stdout + result.stderr
    assert f"allowed:  anthropic\nkeymoat: brokered: {brokered}\n" in result.stderr
    assert "other calls wait for your answer" in result.stderr


def test_an_option_chooses_among_logins(user, origin):
    user.environment["ANTHROPIC_API_KEY"] = f"{KEY}-other"
    user.write(".claude/.credentials.json", claude_login(KEY, time.time() + 86400))
    agent(user, "claude", CALL, flags=["--secret", "CLAUDE_CODE_OAUTH_TOKEN"])
    assert [request["X-Api-Key"] for request in origin.requests] == [KEY]


def test_a_model_in_a_cloud_needs_no_other_login(user):
    use = "bedrock@bedrock-runtime.us-east-1.amazonaws.com"
    user.environment["AWS_BEARER_TOKEN_BEDROCK"] = KEY
    result = agent(user, "claude", "true",
                   flags=["--use", use, "--secret", "AWS_BEARER_TOKEN_BEDROCK"])
    assert f"allowed:  {use}\n" in result.stderr


def test_opencode_gets_each_provider_s_key(user):
    user.environment["OPENAI_API_KEY"] = KEY
    user.write(".local/share/opencode/auth.json", json.dumps({"anthropic": {"key": f"{KEY}2"}}))
    assert "brokered: ANTHROPIC_API_KEY, OPENAI_API_KEY\n" in agent(user, "opencode", ":").stderr


@pytest.mark.parametrize("name, remedy", [
    ("claude", "log in with `claude auth login`, or set one of "),
    ("codex", "log in with `codex login`"),
    ("gemini", "GEMINI_API_KEY"),
    ("opencode", "opencode auth login"),
])
def test_without_a_login_it_stops_with_the_remedy(user, name, remedy):
    user.environment["ANTHROPIC_API_KEY"] = ""
    user.write(".codex/auth.json", '{"OPENAI_API_KEY": null}')
    result = agent(user, name, "echo ran", status=125)
    assert result.stdout == "" and remedy in result.stderr


def test_an_agent_that_is_unknown_or_not_installed(runner):
    assert 'did you mean "claude"?' in agent(runner, "cluade", status=125).stderr
    assert "are claude, codex, gemini, opencode" in agent(runner, "xyzzy", status=125).stderr
    runner.environment["PATH"] = "/usr/bin"
    assert "npm install --global opencode-ai" in agent(runner, "opencode", status=125).stderr


def test_an_agent_of_the_user_s_own(runner):
    define_agent(runner, "mine", command=["sh", "-c"], allow=[API], env=["GREETING=hello"],
                 quiet=["telemetry.test"])
    result = agent(runner, "mine", f"echo $GREETING $(curl -s https://{API}/); "
                   "curl -s https://telemetry.test/ >/dev/null; exit 7", status=7)
    assert result.stdout == "hello ok\n" and "telemetry" not in result.stderr


def test_options_may_follow_the_name_and_override_the_defaults(runner):
    define_agent(runner, "mine", command=["echo"])
    result = runner.outside(runner.program, "agent", "mine", "--mode", "enforce", "a", "--mode")
    assert result.stdout == "a --mode\n" and "other calls are refused" in result.stderr


@pytest.mark.parametrize("keys, message", [
    ({"summary": "x"}, 'an agent needs "command"'),
    ({"command": "sh -c"}, "command takes a list of words"),
    ({"command": ["sh"], "files": ["~/../x"]}, "files takes a path below the home"),
    ({"command": ["sh"], "logins": [{"secret": "A"}]}, 'a login needs "use"'),
    ({"command": ["sh"], "files": [{"path": "~/a", "format": "json", "set": "[1]"}]},
     "set takes a JSON object"),
])
def test_a_wrong_agent_file(runner, keys, message):
    path = define_agent(runner, "mine", **keys)
    assert f"{path}:1: {message}" in agent(runner, "mine", status=125).stderr


def test_an_agent_file_in_the_project_is_refused(runner):
    runner.path = runner.work / "keymoat.yaml"
    runner.write("project/agents.d/mine.yaml", "command: [echo, ran]")
    assert "is in the project" in agent(runner, "mine", status=125).stderr


def test_no_sandbox_can_write_the_agent_files(runner):
    path = define_agent(runner, "mine", command=["true"])
    assert not runner.can(f"echo x >>{path}", "--rw", runner.folder)
    assert runner.can(f"echo x >{runner.folder}/other", "--rw", runner.folder)
