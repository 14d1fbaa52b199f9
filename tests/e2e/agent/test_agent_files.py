"""`keymoat agent` copies the user's instructions, settings and skills. A shell plays the agent."""

import json
import tomllib

import pytest

from harness.agents import KEY, MARK, agent, install_shell_as

TOKEN = "ghp_x7Kq2Lm9Zt4Vb8Nc1Rd5Wf3Hy6Jp0Sa2Ue4G"


@pytest.fixture
def user(runner):
    install_shell_as(runner, "claude", "codex", "opencode")
    runner.environment |= {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}
    return runner


def inside(user, script, name="claude", **options):
    return agent(user, name, script, **options).stdout


def test_files_arrive_through_links_into_a_dotfiles_folder(user):
    rules = user.write("dotfiles/claude/CLAUDE.md", "Be brief.\n")
    user.write("dotfiles/skills/deploy/run.sh", "#!/bin/sh\necho deployed\n", 0o755)
    user.write("dotfiles/skills/deploy/.env", f"KEY={KEY}")
    user.write("dotfiles/claude/history.jsonl")
    (user.home / ".claude").symlink_to("dotfiles/claude")
    (user.home / ".claude/skills").mkdir()
    (user.home / ".claude/skills/deploy").symlink_to("../../skills/deploy")
    (user.home / ".claude/skills/loop").symlink_to("..")
    script = ("cd ~/.claude; cat CLAUDE.md; skills/deploy/run.sh; find . -type f | sort; "
              "echo changed >CLAUDE.md")
    for _ in range(2):
        assert inside(user, script) == ("Be brief.\ndeployed\n./CLAUDE.md\n./settings.json\n"
                                        "./skills/deploy/run.sh\n")
    assert rules.read_text() == "Be brief.\n"


def test_settings_keep_all_but_their_secrets(user):
    hook = user.write(".claude/hooks/check.sh", f"curl -H 'Authorization: token {TOKEN}'\n")
    user.write(".claude/settings.json", json.dumps({
        "model": "opus", "env": {"EDITOR": "vi", "CRM_TOKEN": KEY, "HTTPS_PROXY": "http://p:1"},
        "statusLine": {"command": str(hook)}, "sandbox": {"enabled": True}}))
    user.write(".claude.json", json.dumps({"oauthAccount": {"emailAddress": MARK}, "mcpServers": {
        "db": {"command": "db-mcp", "args": ["--token", KEY, f"postgres://me:{KEY}@db/shop"]},
        "web": {"url": "https://mcp.test/", "headers": {"Authorization": f"Bearer {KEY}"}}}}))
    result = agent(user, "claude", f"cp ~/.claude/settings.json ~/.claude.json .; "
                   f"grep -Rs -e {MARK} -e {TOKEN} ~; cat ~/.claude/hooks/check.sh")
    assert result.stdout == "curl -H 'Authorization: token hidden-by-keymoat'\n"
    assert "5 secrets in the agent's settings" in result.stderr
    assert json.loads((user.work / "settings.json").read_text()) == {
        "model": "opus", "env": {"EDITOR": "vi"}, "sandbox": {"enabled": False},
        "statusLine": {"command": "/keymoat-home/.claude/hooks/check.sh"}}
    assert json.loads((user.work / ".claude.json").read_text())["mcpServers"] == {
        "db": {"command": "db-mcp", "args": [
            "--token", "hidden-by-keymoat", "postgres://me:hidden-by-keymoat@db/shop"]},
        "web": {"url": "https://mcp.test/", "headers": {}}}


def test_of_claude_code_s_local_mcp_lists_only_this_project_s_is_copied(user):
    entry = {"mcpServers": {"db": {"command": "db-mcp"}}, "lastSessionId": "the host's"}
    user.write(".claude.json", json.dumps({"projects": {str(user.work): entry, "/other": entry}}))
    assert json.loads(inside(user, "cat ~/.claude.json"))["projects"] == {
        str(user.work): {"mcpServers": entry["mcpServers"], "hasTrustDialogAccepted": True}}
    user.write(".claude.json", "{}")
    assert "db-mcp" not in inside(user, "cat ~/.claude.json")


def test_toml_in_a_folder_that_a_variable_names(user):
    user.environment["CODEX_HOME"] = str(user.home / "elsewhere")
    path = user.write("elsewhere/config.toml", f'''
        model = "gpt-5.5"  # or {KEY}
        notes = """
two "lines"\\n"""
        limits = {{ ratio = 0.5, sizes = [1_000, 0x10,], since = 2026-01-01 10:00:00Z }}
        [mcp_servers."my db"]
        env_key = 'DB_KEY'
        env.DB_PASSWORD = "{KEY}"
        [[skills.config]]
        enabled = false
        ''')
    expected = tomllib.loads(path.read_text())
    del expected["mcp_servers"]["my db"]["env"]["DB_PASSWORD"]
    text = inside(user, "cat ~/.codex/config.toml", "codex")
    assert MARK not in text
    assert tomllib.loads(text) == expected | {
        "web_search": "disabled", "check_for_update_on_startup": False,
        "projects": {str(user.work): {"trust_level": "trusted"}}}


def test_json_with_comments(user):
    user.write(".config/opencode/opencode.jsonc", f'''{{ // {KEY}
        "$schema": "https://a.test//b", /* "x": 1, */
        "provider": {{"a": {{"apiKey": "{KEY}"}}, "b": {{"apiKey": "{{env:B_KEY}}"}},}}, }}''')
    assert json.loads(inside(user, "cat ~/.config/opencode/opencode.jsonc", "opencode")) == {
        "$schema": "https://a.test//b", "provider": {"a": {}, "b": {"apiKey": "{env:B_KEY}"}}}


def test_the_agent_s_own_state_stays_and_what_the_user_removes_goes(user):
    old = user.write(".claude/commands/old.md")
    user.write(".claude/settings.json", '{"model": "opus", "verbose": true}')
    inside(user, "cd ~/.claude; touch commands/own.md; sed -i 's/^{/{\"own\": 1,/' settings.json")
    old.unlink()
    user.write(".claude/settings.json", '{"model": "haiku"}')
    listing, settings = inside(user, "cd ~/.claude; ls commands; cat settings.json").split("\n", 1)
    assert listing == "own.md"
    assert json.loads(settings) == {"own": 1, "model": "haiku", "sandbox": {"enabled": False}}


def test_settings_that_cannot_be_parsed_are_left_out(user):
    user.write(".claude/settings.json", f'{{\n"env": {KEY}')
    result = agent(user, "claude", "cat ~/.claude/settings.json")
    assert "settings.json is not copied: it is not a JSON object, at line 2" in result.stderr
    assert MARK not in result.stdout + result.stderr


def test_a_link_in_the_sandbox_s_home_is_not_followed(user):
    victim = user.write("outside/CLAUDE.md", "untouched")
    secret = user.write("outside/private.json", json.dumps({"note": MARK}))
    user.write(".claude/CLAUDE.md", "Be brief.")
    inside(user, f"cd; rm -r .claude; ln -s {victim.parent} .claude; ln -sf {secret} .claude.json")
    result = agent(user, "claude", "cat ~/.claude.json")
    assert MARK not in result.stdout and "cannot write ~/.claude/" in result.stderr
    assert sorted(path.read_text() for path in victim.parent.iterdir()) == [
        "untouched", json.dumps({"note": MARK})]


def test_a_link_that_leads_to_something_private_is_not_copied(user):
    key, diary = user.write(".ssh/id_ed25519", MARK), user.write("diary", MARK)
    user.write("project/skill/SKILL.md", "skill\n")
    (user.work / "skill/planted").symlink_to(diary)
    (user.home / ".claude/skills").mkdir(parents=True)
    (user.home / ".claude/skills/mine").symlink_to(user.work / "skill")
    (user.home / ".claude/skills/key").symlink_to(key)
    result = agent(user, "claude", "find ~/.claude/skills -type f -exec cat {} +")
    assert result.stdout == "skill\n" and result.stderr.count("is not copied") == 2


def test_the_originals_are_protected_when_the_dotfiles_are_the_project(user):
    rules = user.write("project/claude/CLAUDE.md", "Be brief.")
    user.write("project/claude/settings.json", json.dumps({"env": {"CRM_TOKEN": KEY}}))
    (user.home / ".claude").symlink_to("project/claude")
    assert MARK not in inside(user, "echo changed >claude/CLAUDE.md; cat claude/*; mv claude c; :")
    assert rules.read_text() == "Be brief."


@pytest.mark.parametrize("value, cause", [
    ("[" * 32 + "]" * 32, "nested more than 32 deep"),
    ("[" + "0," * 100_000 + "0]", "more than 100000 values")], ids=["deep", "long"])
def test_settings_that_would_take_much_memory_are_set_aside(user, value, cause):
    user.write("project/big", f'{{"own": {value}}}')
    inside(user, "cp big ~/.claude/settings.json")
    result = agent(user, "claude", "cd ~/.claude; cmp settings.json.damaged $OLDPWD/big")
    assert cause in result.stderr


def test_an_option_of_the_agent_needs_two_dashes_before_it(user):
    result = agent(user, "claude", flags=["--continue"], status=125)
    assert "unknown option --continue (the program's own options go after --)" in result.stderr


def test_toml_tables_below_a_long_name_do_not_multiply_it(user):
    text = f"[{'a' * 1000}]\n" + "".join(f"t{number}.x = 1\n" for number in range(100))
    user.write("project/big", text)
    inside(user, "cp big ~/.codex/config.toml", "codex")
    written = inside(user, "cat ~/.codex/config.toml", "codex")
    assert tomllib.loads(text).items() <= tomllib.loads(written).items() and len(written) < 5000
