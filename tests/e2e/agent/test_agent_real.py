"""The real agents under `keymoat agent`, with the user's own files, against mock APIs."""

import contextlib
import json
import time

import pytest

from harness import wait_until
from harness.agents import KEY, MARK, agent, claude_login, real_agents
from harness.mocks.models import CLOSING, Anthropic, AnthropicForOpencode, Gemini, OpenAI
from harness.screen import Screen

pytestmark = pytest.mark.slow

LOOK_AROUND = f"env; grep -rs '{MARK[:-1]}[{MARK[-1]}]' ~ /.keymoat/logins; echo looked$((1+1))"
RULE = "Always answer in haiku."
SKILL = "---\nname: blue-widget\ndescription: Ships it.\n---\nRun it.\n"

AGENTS = {
    "claude": {
        "model": Anthropic, "secret": "ANTHROPIC_API_KEY", "folder": ".claude",
        "rules": "CLAUDE.md",
        "settings": ("settings.json", json.dumps({
            "permissions": {"allow": ["Bash"], "defaultMode": "default"},
            "env": {"CRM_TOKEN": KEY}})),
        "first": ["--print"], "next": ["--continue", "--print"], "prompt": "❯"},
    "codex": {
        "model": OpenAI, "secret": "OPENAI_API_KEY", "folder": ".codex", "rules": "AGENTS.md",
        "settings": ("config.toml", 'approval_policy = "never"\n'
                     f'[shell_environment_policy.set]\nCRM_TOKEN = "{KEY}"\n'),
        "first": ["exec"], "next": ["exec", "resume", "--last"], "prompt": "Ask Codex"},
    "gemini": {
        "model": Gemini, "secret": "GEMINI_API_KEY", "folder": ".gemini", "rules": "GEMINI.md",
        "settings": ("settings.json", json.dumps({"tools": {"allowed": ["run_shell_command"]}})),
        "first": ["--yolo", "--prompt"], "next": ["--resume", "latest", "--prompt"],
        "prompt": "Type your message"},
    "opencode": {
        "model": AnthropicForOpencode, "secret": "ANTHROPIC_API_KEY", "folder": ".config/opencode",
        "rules": "AGENTS.md",
        "settings": ("opencode.json", json.dumps({
            "permission": "allow", "provider": {"anthropic": {"options": {"apiKey": f"{KEY}2"}}}})),
        "first": ["run"], "next": ["run", "--continue"], "prompt": "Ask anything"},
}


def prepare(runner, keymoat, name, command):
    """Gives the user a key and the agent's files, which are links into a dotfiles folder."""
    known = AGENTS[name]
    runner.environment[known["secret"]] = KEY
    runner.write("dotfiles/skills/blue-widget/SKILL.md", SKILL)
    runner.write(f"dotfiles/{known['rules']}", RULE)
    runner.write(f"dotfiles/{known['settings'][0]}", known["settings"][1])
    (runner.home / known["folder"]).mkdir(parents=True)
    for path in (runner.home / "dotfiles").iterdir():
        (runner.home / known["folder"] / path.name).symlink_to(path)
    runner.outside("git", "init", "-q")
    return known, known["model"](keymoat, command)


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn_with_the_user_s_files_and_then_resuming(runner, keymoat, name):
    known, model = prepare(runner, keymoat, name, LOOK_AROUND)
    with real_agents(runner):
        first = agent(runner, name, *known["first"], "Look at the first thing.")
        asked = json.dumps(model.questions)
        assert CLOSING in first.stdout and "looked2" in json.dumps(model.reports)
        assert RULE in asked and "blue-widget" in asked and MARK not in asked
        assert all(KEY in str(call.headers) for call in model.calls)

        model.questions.clear()
        agent(runner, name, *known["next"], "And the second.")
        assert "Look at the first thing." in json.dumps(model.questions)


@pytest.mark.parametrize("name, has_login", [("claude", True), *((name, False) for name in AGENTS)])
def test_the_first_start_in_a_terminal_asks_nothing(runner, keymoat, name, has_login):
    known, model = prepare(runner, keymoat, name, "pwd")
    if has_login:
        runner.write(".claude/.credentials.json",
                     claude_login(runner.environment.pop(known["secret"]), time.time() + 3600))
    with real_agents(runner), contextlib.closing(Screen(runner)) as screen:
        screen.enter(f"$K agent {name} --mode enforce", known["prompt"])
        screen.press("Look around.")
        screen.expect("Look around.")
        # An agent takes an Enter that follows the text at once for part of a paste.
        wait_until(lambda: screen.press("Enter") or model.reports, "the command's output")
        screen.expect(CLOSING)
        asked_about = {(call["host"], call.get("path")) for call in runner.objects("log")
                       if call.get("reason") == "not_allowed"}
    # opencode installs its plugin library, which a project's own tools may need.
    assert {call for call in asked_about if call[1] != "/@opencode-ai%2fplugin"} == set()
