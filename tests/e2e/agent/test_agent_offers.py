"""`keymoat agent` offers the services that a project calls for, and asks once."""

import os
import pty
import re

import pytest

from harness import PATIENCE
from harness.agents import KEY, agent, define_agent


@pytest.fixture
def user(runner):
    define_agent(runner, "mine", command=["true"])
    runner.write("project/Cargo.toml", "")
    runner.outside("git", "init", "-q")
    return runner


def in_terminal(user, answer, **options):
    """Gives what a run printed. `answer` is typed when the question comes."""
    master, terminal = pty.openpty()
    process = user.start(user.program, "agent", "mine", stdin=terminal, stderr=terminal, **options)
    os.close(terminal)
    shown = b""
    with open(master, "r+b", buffering=0) as screen:
        while b"other calls" not in shown:
            shown += screen.read(4096)
            if shown.endswith(b"[Y/n] "):
                screen.write(answer.encode())
        assert process.wait(PATIENCE) == 0
    return shown.decode()


def allowed(text):
    return re.search(r"allowed: +(.*?)\r?\n", text)[1]


def test_the_list_is_accepted_once_and_again_when_it_grows(user):
    user.outside("git", "remote", "add", "origin", "git@github.com:acme/app.git")
    first = in_terminal(user, "\n")
    assert "crates    for Cargo.toml" in first and "github    for a git remote" in first
    assert allowed(first) == "crates, github"

    (user.work / "src").mkdir()
    again = in_terminal(user, "n\n", cwd=user.work / "src")
    assert "[Y/n]" not in again and allowed(again) == "crates, github"

    user.write("project/backend/go.mod", "")
    user.environment["GH_TOKEN"] = KEY
    unattended = agent(user, "mine").stderr
    assert "left out until you accept" in unattended and allowed(unattended) == "crates, github"
    assert "brokered: nothing" in unattended

    grown = in_terminal(user, "y\n")
    assert "with your GH_TOKEN" in grown and "for Cargo.toml" not in grown
    assert allowed(grown) == "crates, github, go" and "brokered: GH_TOKEN" in grown


@pytest.mark.parametrize("answer", ["n\n", "\x04"])
def test_what_is_declined_is_not_added(user, answer):
    assert allowed(in_terminal(user, answer)) == "nothing"
    assert allowed(agent(user, "mine").stderr) == "nothing"


def test_a_service_that_an_option_names_is_not_offered(user):
    assert "left out" not in agent(user, "mine", flags=["--use", "crates-write"]).stderr


@pytest.mark.parametrize("status, offered", [(0, True), (1, False)])
def test_the_forge_s_token_is_offered_only_if_gh_is_logged_in(user, status, offered):
    user.outside("git", "remote", "add", "origin", "https://github.com/acme/app")
    user.write("bin/gh", f"#!/bin/sh\necho {KEY}; exit {status}", 0o755)
    user.environment["PATH"] = f"{user.home}/bin:{user.environment['PATH']}"
    assert ("brokered: GH_TOKEN (your login)" in in_terminal(user, "\n")) == offered


def test_a_forge_s_other_ssh_host_calls_for_it(user):
    user.outside("git", "remote", "add", "origin", "ssh://git@ssh.github.com:443/acme/app")
    assert "github    for a git remote" in agent(user, "mine").stderr


@pytest.mark.parametrize("folder, flags, inner_repository", [
    ("project/.venv/bin", [], False),
    ("project/.venv/bin", [], True),
    ("shared/bin", ["--rw", "../../shared"], False),
])
def test_no_program_that_a_sandbox_could_write_runs_on_the_host(user, folder, flags,
                                                                inner_repository):
    sub = user.write("project/sub/file").parent
    if inner_repository:
        user.outside("git", "init", "-q", cwd=sub)
    user.outside("git", "remote", "add", "origin", "https://github.com/acme/app", cwd=sub)
    for name in "git", "gh", "interpreter":
        user.write(f"{folder}/{name}", f"#!/bin/sh\necho {name} >>{user.home}/ran", 0o755)
    user.write("bin/gh", "#!/usr/bin/env interpreter\n", 0o755)
    user.environment["PATH"] = f"{user.home}/{folder}:{user.home}/bin:{user.environment['PATH']}"
    assert "github    for a git remote" in agent(user, "mine", flags=flags, cwd=sub).stderr
    user.run(*flags, "true", cwd=sub)
    assert not (user.home / "ran").exists()
