"""`keymoat run`: what a sandbox can see and write."""

import contextlib
import ctypes
import socket

import pytest

from harness import API, PATIENCE, SECRET, wait_until, with_mounts
from harness.runner import OBEY, ask

GIT = "git -c user.name=a -c user.email=a@example.com"


def landlock_version():
    return ctypes.CDLL(None).syscall(444, None, 0, 1)


def connect(path):
    return f"""python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("{path}")'"""


@contextlib.contextmanager
def listening(path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        path.chmod(0o777)
        yield path


def test_only_the_working_folder_and_its_own_places_are_writable(each_runner):
    runner = each_runner
    beside = runner.write("beside")
    runner.shell("echo made >file; touch /tmp/a /run/a ~/a; mkdir a; ln file a/; git init -q b")
    assert (runner.work / "file").read_text() == "made\n" and not (runner.home / "a").exists()
    assert not runner.can(f"touch /usr/a || touch /etc/a || touch /a || cat {beside}")
    assert runner.shell("ls -A /tmp /run", cwd="/usr/share").stdout == "/run:\n\n/tmp:\n"


def test_each_sandbox_keeps_a_home_of_its_own(runner):
    runner.shell("touch ~/kept")
    assert runner.can("test -e ~/kept && test $(getent passwd $(id -u) | cut -d: -f6) = $HOME")
    assert not runner.can("test -e ~/kept", "--sandbox", "agent")
    assert not runner.can("test -e ~/kept", cwd=runner.write("other/project/file").parent)


def test_ro_and_rw_add_paths(runner):
    file = runner.write("data/file")
    (runner.home / "link").symlink_to("data")
    assert runner.can(f"cat {file} ../link/file && ! touch {file}", "--ro", "../link")
    assert runner.can(f"echo new >{file}", "--rw", file.parent) and file.read_text() == "new\n"
    assert not runner.can("touch file", "--ro", ".")


@pytest.mark.parametrize("place", ["home", "root", "named", "link"])
def test_keymoats_files_and_credentials_are_masked(each_runner, place):
    runner = each_runner
    key = runner.write("keys/real", SECRET)
    (runner.home / "key").symlink_to(key)
    (runner.folder / "link").symlink_to(runner.home)
    runner.config["secrets"]["UNHELD"] = {"from": {"file": str(runner.home / "key")}, "to": ["a.b"]}
    runner.config["state"] = str(runner.home / "state")
    runner.path = runner.write("rules/keymoat.yaml")
    hidden = [key, runner.path, runner.home / "state/ca.key", runner.write(".ssh/id_ed25519"),
              runner.write(".aws/credentials"), runner.write(".npmrc")]
    flags, cwd = {"home": ([], runner.home), "root": (["--ro", runner.folder], "/"),
                  "named": (["--rw", runner.folder, "--ro", key], None),
                  "link": (["--ro", runner.folder / "link"], None)}[place]
    script = 'for file; do cat "$file" >/dev/null 2>&1 && echo "$file"; done; true'
    words = ["sh", "-c", script, "sh", *hidden, runner.write("plain")]
    assert runner.run(*flags, *words, cwd=cwd).stdout.split() == [str(words[-1])]
    assert len(runner.outside(*words).stdout.split()) == len(hidden) + 1


def test_a_sandbox_cannot_write_the_rules_of_its_next_run(runner):
    runner.path = runner.write("rules/keymoat.yaml")
    runner.write("other/file")
    assert runner.can("mv other moved", cwd=runner.home)
    assert not runner.can("mv rules gone || rm rules/keymoat.yaml || echo >rules/keymoat.yaml ||"
                          "mv .config gone || echo >.config/keymoat/keymoat.yaml", cwd=runner.home)


def test_a_sandbox_cannot_plant_the_command_that_fetches_a_secret(runner):
    runner.write("tools/fetch-key", f"#!/bin/sh\necho {SECRET}\n", 0o755)
    runner.config["secrets"]["API_KEY"]["from"] = {"command": ["fetch-key"]}
    runner.environment["PATH"] += f":{runner.work}/venv/bin:{runner.home}/tools"
    mark = runner.home / "ran"
    runner.shell(rf"mkdir -p venv/bin; printf '#!/bin/sh\n: >{mark}' >venv/bin/fetch-key;"
                 "chmod +x venv/bin/fetch-key")
    runner.shell(f'curl -fsS -H "Authorization: Bearer $API_KEY" https://{API}/', "--sandbox=agent")
    assert not mark.exists()
    runner.outside("fetch-key")
    assert mark.exists()


@pytest.mark.parametrize("name", ["keymoat", "keymoat-fetch", "roots"])
def test_what_keymoat_runs_or_trusts_is_read_only(runner, name):
    file = runner.config["upstream"]["ca"][0] if name == "roots" else runner.folder / name
    assert not runner.can(f"touch {file} || rm -f {file}", "--rw", runner.folder)
    assert runner.can(f"touch {file}", "--rw", runner.folder, "--rw", file)


def test_nothing_in_the_state_folder_is_given_out(runner):
    runner.run("true")
    assert "keymoat's own" in runner.run("--ro", runner.state / "ca.key", "true", status=125).stderr
    assert "keymoat's own" in runner.run("true", cwd=runner.state, status=125).stderr


def test_the_control_socket_is_out_of_reach(runner):
    process = runner.hold(OBEY, "--rw", runner.folder)
    control, = (runner.state / "control").iterdir()
    runner.outside("sh", "-c", connect(control))
    assert ask(process, connect(control) + " || echo closed") == "closed"


def test_a_mask_returns_when_the_host_replaces_the_file(each_runner):
    runner = each_runner
    key = runner.write("project/key", SECRET)
    runner.config["secrets"]["API_KEY"]["from"] = {"file": str(key)}
    runner.outside("git", "init", "-q")
    process = runner.hold(OBEY)
    runner.write("project/next", "rotated").rename(key)
    runner.outside("git", "config", "user.name", "new")
    script = "cat key || ! test -L .git/config || git config user.name"
    wait_until(lambda: ask(process, script) == "new", "the masks to return")


def test_a_file_that_is_replaced_before_the_command_starts_is_masked(runner):
    netrc, go = runner.write(".netrc"), runner.folder / "go"
    runner.config["secrets"]["API_KEY"]["from"] = {
        "command": ["sh", "-c", f"until test -e {go}; do sleep 0.1; done; echo $API_KEY"]}
    process = runner.start(runner.program, "run", "--sandbox=agent", "--ro", runner.home,
                           "sh", "-c", "cat ../.netrc ../plain")
    wait_until(lambda: "attach" in runner.outside(runner.program, "log", status=None).stdout,
               "the sandbox to stand")
    runner.write("next").rename(netrc)
    runner.write("plain", "shown")
    go.touch()
    assert process.communicate(timeout=PATIENCE)[0] == "shown"


def test_a_file_on_standard_input_cannot_be_written(runner):
    file, output = runner.write("input", "kept\n"), runner.write("output", "")
    script = ("echo more >>/dev/stdin; python3 -c 'import os; os.truncate(\"/dev/stdin\", 0)';"
              "mkdir -p a; cat /dev/stdin >copy; ln -f copy a/; cat a/copy >/dev/stdout")
    with open(file) as stdin, open(output, "w") as stdout:
        runner.shell(script, stdin=stdin, stdout=stdout)
        assert (file.read_text() == output.read_text() == "kept\n") == (landlock_version() >= 3)
        runner.outside("sh", "-c", script, stdin=stdin, stdout=stdout)
    assert file.read_text() == ""


def test_a_mask_returns_when_the_host_replaces_the_folder(each_runner):
    runner = each_runner
    folder = runner.write(".aws/credentials").parent
    runner.write("next/credentials")
    process = runner.hold(OBEY, "--rw", runner.home)
    assert ask(process, "cat ../next/credentials") == "private"
    folder.rename(runner.home / "old")
    (runner.home / "next").rename(folder)
    script = f"cat {folder}/credentials || touch {folder}/new || echo masked"
    wait_until(lambda: ask(process, script) == "masked", "the mask to return")


def test_the_hosts_sockets_are_out_of_reach_unless_named(runner):
    with listening(runner.write("project/deep/file").with_name("host.sock")) as path:
        assert runner.can(connect(path), "--rw", path)
        assert not runner.can(f"test -S {path} || {connect(path)}")
    assert runner.can("""python3 -c 'from socket import *; s = socket(AF_UNIX); s.bind("own")\n"""
                      """s.listen(); socket(AF_UNIX).connect("own")'""")


def test_a_later_socket_is_out_of_reach_where_landlock_covers_sockets(runner):
    process = runner.hold(OBEY)
    with listening(runner.work / "later.sock") as path:
        runner.outside("sh", "-c", connect(path))
        assert (ask(process, connect(path) + " || echo closed") == "closed") == (
            landlock_version() >= 9)


def test_root_cannot_read_what_only_root_may(new_runner):
    runner = new_runner("root")
    folder = runner.write("etc/ssh_host_key", mode=0o600).parent
    runner.write("etc/ssh_host_key.pub")
    runner.wrapper = with_mounts({"/etc/default": folder})
    runner.outside("cat", "/etc/default/ssh_host_key")
    assert runner.can("cat /etc/default/ssh_host_key.pub")
    assert not runner.can("cat /etc/default/ssh_host_key || cat /etc/shadow")


def test_tools_under_the_home_folder_start(runner):
    def tool(path, line):
        return runner.write(path, f"#!/bin/sh\n{line}\n", 0o755)

    beside = 'cat "$(dirname "$(readlink -f "$0")")/../lib/name"'
    tool(".nvm/versions/node/v1/bin/a", beside)
    runner.write(".nvm/versions/node/v1/lib/name", "nvm ")
    tool(".pyenv/shims/b", 'cat "$PYENV_ROOT/versions/1/name"')
    runner.write(".pyenv/versions/1/name", "pyenv ")
    tool(".cargo/bin/cargo", 'cat "$RUSTUP_HOME/toolchains/name"')
    runner.write(".rustup/toolchains/name", "rustup ")
    tool(".local/bin/unused", "")
    (runner.home / ".local/bin/c").symlink_to(tool(".local/share/app/bin/c", beside))
    runner.write(".local/share/app/lib/name", "link ")
    (runner.home / ".local/bin/d").symlink_to(tool("d", "printf loose"))
    folders = [".nvm/versions/node/v1/bin", ".pyenv/shims", ".cargo/bin", ".local/bin", ""]
    runner.environment["PATH"] = ":".join(
        [*(str(runner.home / folder) for folder in folders), runner.environment["PATH"]])
    hidden = [runner.write(path) for path in (
        ".ssh/id_ed25519", ".cargo/credentials.toml", ".npmrc", ".local/share/other/a", "notes")]

    assert runner.shell("a; b; cargo; c; d").stdout == "nvm pyenv rustup link loose"
    assert not runner.can(" || ".join(f"cat {path}" for path in hidden))
    assert not runner.can(f"touch {runner.home}/.local/bin/new")
    assert not runner.can("touch .local/bin/new", cwd=runner.home)


def test_a_link_that_the_sandbox_wrote_shows_it_nothing(runner):
    program = runner.write("elsewhere/tools/program", mode=0o755)
    python = runner.write(".pyenv/versions/1/bin/python", mode=0o755)
    runner.environment["PATH"] += f":{runner.work}/venv/bin:{runner.work}/tools"
    runner.shell(f"mkdir -p venv/bin; ln -s {program} {python} venv/bin; ln -s {program.parent} .")
    assert runner.can("cat venv/bin/python && touch venv/bin/new")
    assert not runner.can(f"cat {program}")


def test_git_works_but_its_hooks_and_config_are_read_only(each_runner):
    runner = each_runner
    runner.outside("git", "init", "-q", "--template=")
    assert runner.can(f"touch a && git add a && {GIT} commit -m a")
    assert not runner.can("mkdir -p .git/hooks && touch .git/hooks/pre-commit || "
                          "rm .git/config || mv .git/hooks .git/old || mv .git old")
    assert runner.can("touch .git/hooks/a && echo '#a' >>.git/config", "--rw", ".git/hooks")
    assert runner.can("echo '#b' >>.git/config", "--rw", ".git/config")
    config = (runner.work / ".git/config").read_text()
    assert "#a" not in config and "#b" in config
    assert "removed" in runner.shell("echo ../mine >.git/commondir").stderr
    assert not (runner.work / ".git/commondir").exists()


@pytest.mark.parametrize("name", ["a", "vendor/a/b", "a/modules/b"])
def test_a_submodules_hooks_and_config_are_read_only(runner, name):
    git = f".git/modules/{name}"
    runner.outside("sh", "-c", f"git init -q && git init -q --bare {git}")
    assert runner.can(f"touch {git}/HEAD && git config -f {git}/config a.b c")
    assert "[a]" not in (runner.work / git / "config").read_text()
    assert not runner.can(f"rm {git}/config || touch {git}/hooks/a || mv {git} old")


def test_a_worktree_cannot_be_led_elsewhere(runner):
    runner.outside("sh", "-c", f"git init -q && {GIT} commit --allow-empty -m a && "
                               "git worktree add ../tree")
    git, tree = runner.work / ".git", runner.home / "tree"
    assert runner.can(f"{GIT} commit --allow-empty -m b", "--rw", git, cwd=tree)
    assert not runner.can(f"echo >.git || rm .git || touch {git}/hooks/a || "
                          f"echo >{git}/worktrees/tree/commondir", "--rw", git, cwd=tree)


def test_hooks_behind_a_link_must_be_named(runner):
    runner.outside("sh", "-c", "git init -q --template= && mkdir hooks && ln -s ../hooks .git/")
    assert "--rw" in runner.run("true", status=125).stderr
    runner.run("--rw", ".git/hooks", "true")
