"""`keymoat run` and `--repo`, with the real git."""

import pytest

from harness import SECRET, wait_until
from harness.agents import agent, define_agent
from harness.mocks.forge import Forge
from harness.runner import OBEY, ask

IDENTITY = '[user]\nname = "Ada \\"A\\" L"\nemail = ada@example.com\n'
COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q"


def host(runner, script, **options):
    return runner.outside("sh", "-ec", script, **options).stdout


@pytest.fixture
def repo(runner):
    """The runner, whose project has one commit."""
    runner.write(".gitconfig", IDENTITY)
    runner.write("project/sub/file")
    host(runner, "git init -q -b main; git add -A; git commit -qm first")
    return runner


@pytest.mark.parametrize("path, setting", [
    (".config/git/ignore", ""),
    ("dotfiles/ignore", "[core]\nexcludesFile = ~/dotfiles/ignore\n"),
    ("dotfiles/ignore", '[includeIf "gitdir:~/project/"]\npath = more\n'),
])
def test_the_global_ignore_file_applies(repo, path, setting):
    repo.write(".gitconfig", setting)
    repo.write("more", "[core]\nexcludesFile = ~/dotfiles/ignore\n")
    repo.write(path, "*.local")
    script = "touch a.local b && git add -A && git diff --cached --name-only"
    assert repo.shell(script).stdout == "b\n"


def test_the_global_ignore_file_applies_without_gits_other_files(repo):
    path = repo.write(".config/git/ignore", ".env")
    script = ("export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_SYSTEM=/dev/null GIT_CONFIG_GLOBAL=/dev/null"
              "; touch .env b; git status --short; cd ~/.config/git; ")
    assert repo.shell(script + "rm ignore; echo b >ignore").stdout == "?? b\n"
    assert repo.shell(script + "cat ignore.old").stdout == "?? b\nb\n"
    path.unlink()
    assert repo.shell(script + "ls").stdout == "?? .env\n?? b\nignore.old\n"


def test_a_repositorys_own_settings_show_nothing(repo):
    host(repo, f"git config core.excludesFile {repo.write('notes', 'diary')}")
    repo.write(".config/git/ignore", "usual")
    assert repo.shell("cat /.keymoat/git/ignore").stdout == "usual"


@pytest.mark.slow
def test_a_subfolder_needs_repo(repo):
    sub = repo.work / "sub"
    assert "--repo" in repo.shell("git status", cwd=sub, status=128).stderr
    result = repo.shell("touch ../a; git add -A; git commit -qm second", "--repo", cwd=sub)
    assert result.stderr == ""
    assert host(repo, "git log -1 --format='%an %ae %s'") == 'Ada "A" L ada@example.com second\n'
    assert not repo.can("touch ../.git/hooks/a", "--repo", cwd=sub)
    repo.config["sandboxes"]["agent"]["repo"] = True
    assert repo.can("git status", "--sandbox", "agent", cwd=sub)
    assert not repo.can("git config user.name")


@pytest.mark.parametrize("main", ["project", "bare.git"])
@pytest.mark.slow
def test_a_worktree_needs_repo(repo, main):
    host(repo, f"git clone -q --bare . ../bare.git; cd ../{main};"
               "git worktree add -q ../tree; git worktree add -q ../other")
    tree, common = repo.home / "tree", repo.home / main.replace("project", "project/.git")
    assert "--repo" in repo.shell("git status", cwd=tree, status=128).stderr
    repo.shell("touch ../a && git add -A && git commit -qm second && git config a.b c;"
               "git worktree prune; git config a.b", "--repo", cwd=tree / "sub")
    assert host(repo, "git log -1 --format=%s tree", cwd=repo.home / "other") == "second\n"
    assert "[a]" not in (common / "config").read_text()
    assert not repo.can(f"touch {common}/hooks/a || echo >.git || ls {repo.work}/sub",
                        "--repo", cwd=tree)


@pytest.mark.slow
def test_a_submodule_works_as_the_project(repo):
    host(repo, "git init -q ../outer; cd ../outer;"
               "git -c protocol.file.allow=always submodule -q add ../project inner")
    assert repo.can("git commit --allow-empty -m second && ! ls ../.git/config", "--repo",
                    cwd=repo.home / "outer/inner")


def test_a_pointer_that_the_repository_does_not_confirm_shows_nothing(repo):
    host(repo, "git worktree add -q ../tree")
    git, other = repo.work / ".git", repo.write("other/file").parent
    repo.write("other/own/commondir", str(git))
    repo.write("other/own/gitdir", str(other / ".git"))
    for folder in git / "worktrees/tree", other / "own":
        repo.write("other/.git", f"gitdir: {folder}\n")
        assert "does not point back" in repo.run("--repo", "true", cwd=other, status=125).stderr
    repo.write("other/.git", f"gitdir: {git}\n")
    assert f"--rw {git}" in repo.shell(f"! ls {git}", "--repo", cwd=other).stderr
    (other / ".git").unlink()
    (other / ".git").symlink_to(git)
    assert f"--rw {git}" in repo.shell(f"! ls {git}", "--repo", cwd=other).stderr
    assert repo.can("git commit --allow-empty -m b && ! touch .git/hooks/a && ! rm .git",
                    "--repo", "--rw", git, cwd=other)


@pytest.mark.parametrize("link, script", [
    (".git", "mv .git store; ln -s store .git; echo store >>.git/info/exclude"),
    (".git/hooks", "mv .git/hooks real; ln -s real hooks; ln -s ../hooks .git/hooks"),
])
def test_a_link_is_protected_under_repo(repo, link, script):
    host(repo, script)
    assert "--repo" in repo.run("true", status=125).stderr
    assert repo.can("git commit --allow-empty -m second && git config a.b c", "--repo")
    assert not repo.can(f"rm {link} || mv {link} old || touch .git/hooks/a || rm hooks ||"
                        "mv real old || mv store old", "--repo")


@pytest.mark.slow
def test_an_ssh_remote_goes_over_https_and_push_sets_the_upstream(repo, keymoat, origin, tmp_path):
    forge = Forge(origin, tmp_path / "forge")
    forge.create("acme/app")
    keymoat.hosts["github.com"] = origin.address
    repo.config["sandboxes"]["pusher"] = {
        "repo": True, "git": [{"repo": "github.com/acme/app", "push": ["agent/**"]}]}
    host(repo, "git remote add origin git@github.com:acme/app.git")
    before = (repo.work / ".git/config").read_text()
    result = repo.shell("git switch -qc agent/a && git push -u origin agent/a && "
                        "! git push origin main", "--sandbox=pusher")
    assert "git_ref" in result.stderr and "error: could not" not in result.stderr
    repo.shell("git remote set-url origin ssh://git@github.com/acme/app && "
               "git commit -q --allow-empty -m b && git push", "--sandbox=pusher")
    assert forge.refs("acme/app") == ["refs/heads/agent/a"] and len(forge.pushes) == 2
    assert (repo.work / ".git/config").read_text() == before


@pytest.mark.slow
def test_the_sandboxs_settings_last_until_the_host_changes_the_same_key(each_runner):
    runner = each_runner
    host(runner, "git init -q; git config a.gone 1; git config a.both 1")
    odd = 'a "b" \\ #c\nd '
    runner.shell(f"git config --unset a.gone; git config a.both 2; git config 'x.Y \".z.k' '{odd}';"
                 "git config --add a.many 1; git config --add a.many 2")
    assert host(runner, "git config --get-regexp '^[ax]\\.'") == "a.gone 1\na.both 1\n"
    host(runner, "git config a.both 3; git config a.new 4")
    assert runner.shell("git config --get-regexp '^[ax]\\.'").stdout == (
        f'a.both 3\na.new 4\na.many 1\na.many 2\nx.Y ".z.k {odd}\n')
    assert not runner.can("git config a.many", "--sandbox", "agent")
    assert not list((runner.state / "git").iterdir())


@pytest.mark.slow
def test_the_hosts_changes_arrive_during_a_run(repo):
    process = repo.hold(OBEY)
    assert ask(process, "git config a.inside 1 && echo set") == "set"
    host(repo, "git config a.outside 2")
    script = "test -L .git/config && echo $(git config a.inside) $(git config a.outside)"
    wait_until(lambda: ask(process, script) == "1 2", "the copy to be refreshed")


@pytest.mark.parametrize("script", ["echo [ >.git/config", "ln -sf $0 $(readlink .git/config)"])
def test_a_damaged_copy_is_dropped(repo, script):
    private = repo.write("private", "[a]\nb = private\n")
    assert "dropped" in repo.run("--", "sh", "-c", script, private).stderr
    assert repo.can("git status && ! git config a.b")


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.slow
def test_a_masked_file_does_not_break_git(repo, tracked):
    repo.path = repo.write("project/sub/key moat[1].yaml", "# as committed\n")
    if tracked:
        repo.outside("git", "add", "-A", cwd=repo.work)
        host(repo, "git commit -qm second")
    committed = repo.path.read_text()
    repo.config["sandboxes"]["uncommitted"] = {}
    result = repo.shell("git status --short; touch new; git add -A && git stash -q && "
                        f"git stash pop -q && {COMMIT} -am third && ! touch sub/key* && "
                        "git show --name-only --format= && (cat sub/key* || echo masked)", "--repo")
    assert result.stdout == "new\n" + (committed if tracked else "masked\n")
    assert "uncommitted" in repo.path.read_text()
    assert host(repo, "git status --short")[:2] == (" M" if tracked else "??")


def test_changed_files_that_the_host_would_run_are_listed(repo):
    for name in ".mcp.json", "prepared/tasks.json", "sub/.envrc":
        repo.write(f"project/{name}")
    deep = "a/b/c/.claude/settings.json"
    script = (f"mkdir -p $(dirname {deep}); touch {deep} code.c; echo >.envrc; touch -d 2001-01-01 "
              ".envrc; mv prepared .vscode; ln -s sub .cursor; git init -q sub; git config a.b c")
    assert repo.shell(script, "--repo").stderr.replace("keymoat:   ", "").splitlines()[1:] == [
        ".cursor (Cursor)", ".envrc (direnv)", ".vscode/tasks.json (VS Code)",
        f"{deep} (Claude Code)", "sub/.git/config (git)"]
    assert ".mcp.json" in repo.shell("echo >.mcp.json").stderr
    assert repo.shell("echo >code.c").stderr == ""


@pytest.mark.slow
def test_a_masked_folder_shows_only_what_git_tracks(repo):
    repo.write(".ssh/config", "tracked\n")
    host(repo, "git init -q; git add .ssh; git commit -qm first", cwd=repo.home)
    repo.write(".ssh/config", "changed\n")
    repo.write(".ssh/id_ed25519")
    script = "cat .ssh/*; git add -A .ssh; git status --short .ssh; ! touch .ssh/new"
    assert repo.shell(script, cwd=repo.home).stdout == "tracked\n"


def test_an_agent_in_a_subfolder_commits_no_placeholder(repo):
    repo.write("project/.env", f"SHOP_KEY={SECRET}\n")
    host(repo, "git add -A; git commit -qm second;"
               f"git remote add origin https://me:{SECRET}@example.com/a.git")
    repo.write("project/.env.local", f"OTHER_KEY={SECRET}\n")
    define_agent(repo, "mine", command=["sh", "-ec"])
    output = agent(repo, "mine", "cat ../.env ../.env.local ../.git/config >&2; git config a.b c;"
                   "git status --short; touch new; git add -A; git commit -qm third;"
                   "git rebase -qf HEAD~; ! git add -f ../.env.local", cwd=repo.work / "sub")
    assert output.stdout == "" and "SHOP_KEY=" in output.stderr
    assert host(repo, "git show --name-only --format=; git status --short") == (
        "sub/new\n?? .env.local\n")
