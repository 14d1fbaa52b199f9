"""What one sandbox leaves behind must not widen the next, or run on the host."""

import pytest

from harness import API, SECRET, wait_until
from harness.agents import KEY, agent, install_shell_as
from harness.runner import OBEY, ask

AUTO = ("--dotenv", "auto")
PLANTED = "planted-q7Rk2ZpX9vLm4TnB8cWy3HsD"


def host(runner, script, **options):
    runner.write(".gitconfig", "[user]\nname = a\nemail = a@example.com\n"
                               '[protocol "file"]\nallow = always\n')
    return runner.outside("sh", "-ec", script, **options).stdout


def test_links_show_no_part_of_a_file_outside(runner):
    notes = runner.write("notes", f"a diary\ntoken={PLANTED}\n")
    runner.shell(f"mkdir .git; ln -s {notes} .git/hooks; ln -s {notes} .npmrc")
    result = runner.shell(f"cat {notes}; grep -rs diary /.keymoat/redacted; :", "--repo", *AUTO)
    assert result.stdout == ""


@pytest.mark.parametrize("link", [".npmrc", ".git/config", "../shared/.git/config"])
def test_a_link_does_not_change_how_a_file_is_searched(runner, link):
    runner.config["secrets"]["SHOP"] = {"to": [API]}
    secrets = runner.write("project/sub/.env", "SHOP=hunter2\n")
    runner.write("shared/file")
    flags = "--repo", *AUTO, "--rw", "../shared"
    runner.shell(f"mkdir -p $(dirname {link}); ln -s {secrets} {link}", *flags)
    assert "hunter2" not in runner.shell("cat sub/.env; :", *flags).stdout


@pytest.mark.parametrize("first_folder, flags", [
    ("project/sub", ["--repo"]),
    ("other", ["--rw", "../project"]),
])
def test_a_key_that_another_project_s_sandbox_planted_is_not_brokered(runner,
                                                                      first_folder, flags):
    folder = runner.write(f"{first_folder}/.keymoat.yaml", "").parent
    host(runner, "git init -q")
    runner.shell(f"echo SHOP_KEY={PLANTED} >{runner.work}/.env", *flags, cwd=folder)
    runner.config["secrets"]["SHOP_KEY"] = {"to": [API]}
    assert "SHOP_KEY in .env has a new value" in runner.run(*AUTO, "true").stderr


def test_a_link_that_another_sandbox_left_in_the_dotfiles_is_not_followed(runner):
    install_shell_as(runner, "claude")
    runner.environment["ANTHROPIC_API_KEY"] = KEY
    notes = runner.write("notes", "a diary\n")
    runner.write("dotfiles/skills/own.md", "own\n")
    runner.write(".claude/CLAUDE.md", "")
    (runner.home / ".claude/skills").symlink_to("../dotfiles/skills")
    runner.shell(f"ln -s {notes} skills/taken.md; ln -s own.md skills/same.md",
                 cwd=runner.home / "dotfiles")
    result = agent(runner, "claude", "cat ~/.claude/skills/*")
    assert result.stdout == "own\nown\n" and f"if it is yours, add --ro {notes}" in result.stderr
    assert "diary" in agent(runner, "claude", "cd; cat .claude/*/*", flags=["--ro", notes]).stdout


@pytest.mark.parametrize("tree", ["project", "tree"])
@pytest.mark.slow
def test_a_submodule_s_settings_are_protected_and_hold_no_token(runner, tree):
    host(runner, "git init -q ../inner; git -C ../inner commit -q --allow-empty -m a; git init -q;"
                 "git submodule -q add ../inner; git commit -qm a; git worktree add -q ../tree;"
                 f"cd ../{tree}; git submodule -q update --init;"
                 f"git config submodule.inner.url https://me:{SECRET}@example.com/a;"
                 f"git -C inner remote set-url origin https://me:{SECRET}@example.com/a")
    tree = runner.home / tree
    result = runner.shell(f"grep -Rh example.com/a {runner.work}/.git; cd inner; git config a.b c;"
                          "! touch $(git rev-parse --git-dir)/hooks/a", "--repo", *AUTO, cwd=tree)
    assert result.stdout.count("https://me:keymoat_") == 2 and SECRET not in result.stdout
    assert host(runner, "git config a.b || echo unset", cwd=tree / "inner") == "unset\n"


def test_a_project_s_own_filter_commits_no_placeholder(runner):
    runner.write("project/.env", f"SHOP_KEY={SECRET}\n")
    runner.write("project/.gitattributes", ".env filter=crypt\n")
    host(runner, "git init -q; git config filter.crypt.clean rev; git add -A; git commit -qm a;"
                 "echo 'new ours' >.git/info/attributes")
    result = runner.shell("touch new; git add -A; git commit -qm b; git check-attr ours new",
                          "--repo", *AUTO)
    assert result.stdout == "new: ours: set\n"
    assert host(runner, "git show --name-only --format=; cat .git/info/attributes") == (
        "new\nnew ours\n")


def test_hooks_and_files_that_git_s_settings_name_are_listed(runner):
    host(runner, "git init -q; git config core.hooksPath tools/on-git;"
                 "git config include.path ../team.conf")
    result = runner.shell("mkdir -p tools/on-git; touch tools/on-git/pre-commit tools/a team.conf")
    assert result.stderr.replace("keymoat:   ", "").splitlines()[1:] == [
        "team.conf (git)", "tools/on-git/pre-commit (git)"]


@pytest.mark.parametrize("folder, text", [
    ("agents.d", "command: [sh]"),
    ("services.d", "version: 1\nread: [mine.example.com]"),
])
def test_files_beside_a_configuration_in_the_repository_are_refused(runner, folder, text):
    install_shell_as(runner, "claude")
    runner.write("project/sub/file")
    runner.write(f"project/{folder}/claude.yaml", text)
    host(runner, "git init -q; git init -q sub")
    config = runner.write("project/keymoat.yaml", f"state: {runner.state}\nsandboxes: {{}}")
    runner.environment["ANTHROPIC_API_KEY"] = SECRET
    result = agent(runner, "claude", ":", flags=["-c", config], cwd=runner.work / "sub", status=125)
    assert "where an agent could have written it" in result.stderr
    runner.run("-c", config, "true", cwd=runner.work / "sub")


@pytest.mark.slow
def test_a_killed_run_s_folder_is_removed_by_the_next(runner):
    host(runner, "git init -q")
    killed, running = runner.hold(OBEY), runner.hold(OBEY)
    killed.kill()
    killed.wait()
    wait_until(lambda: runner.run("true") and len(list((runner.state / "git").iterdir())) == 1,
               "the folder to go")
    assert ask(running, "git config a.b c && git config a.b") == "c"
