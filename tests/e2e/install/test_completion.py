"""Completion, in each real shell, and the man pages."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import ROOT, run, wait_until
from harness.system import clean_environment

SCRIPTS = ROOT / "contrib/completions"
START = {
    "bash": (["bash", "--norc"],
             f". /usr/share/bash-completion/bash_completion; . {SCRIPTS}/keymoat.bash"),
    "zsh": (["zsh", "--no-rcs"], "fpath+=$HOME; autoload compinit; compinit -u"),
    "fish": (["fish", "--no-config"], f"source {SCRIPTS}/keymoat.fish"),
}


def command_names(keymoat):
    listing = keymoat.run("help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line[2:16].strip() for line in listing.splitlines()]


def option_names(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))


def choices(keymoat, line):
    output = keymoat.run("--complete", *line.split(" "), env={"KEYMOAT_CONFIG": str(keymoat.path)})
    return [choice.partition("\t")[0] for choice in output.stdout.splitlines()]


def test_choices(keymoat):
    assert choices(keymoat, "env ") == [], "a missing file is no error"
    keymoat.write_config()
    assert choices(keymoat, "") == list(dict.fromkeys(
        name.split()[0] for name in command_names(keymoat)))
    for line, expected in {
        "sandbox ": ["create", "list", "rm"], "-c x sandbox l": ["list"], "wrong ": [],
        "help audit v": ["verify"], "help audit verify ": [], "--v": ["--version"],
        "env ": ["agent"], "env --json ": ["agent"], "env --proxy ": [], "env agent ": [],
        "env --json --j": [], "run --ro x --ro": ["--ro"], "log --sandbox=a": ["agent"],
        "check -c ": [":files"], "audit verify ": [":files"], "run --use pyp": ["pypi"],
        "run -- ": [":programs"], "run ls --": [":files"], "run ls --use ": [":files"],
    }.items():
        assert choices(keymoat, line) == expected, line


@pytest.mark.slow
@pytest.mark.parametrize("shell", START)
def test_a_shell_completes_what_is_typed(keymoat, shell):
    folder, heard = keymoat.folder, keymoat.folder / "heard"
    keymoat.write_config()
    shutil.copy(SCRIPTS / "keymoat.zsh", folder / "_keymoat")
    (folder / "bin").mkdir()
    # It completes as keymoat does, and writes down each command line in place of running it.
    for name in "keymoat", "made-up-agent":
        (folder / "bin" / name).write_text(
            f'#!/bin/sh\n[ "$1" != --complete ] || exec {keymoat.program} "$@"\n'
            f'echo "$*" >>{heard}\n')
        (folder / "bin" / name).chmod(0o755)
    lines = {
        "aud\tver\t--j\t": "audit verify --json",
        "env -c keymoat.y\tag\t": "env -c keymoat.yaml agent",
        "log --config=keymoat.y\t--sandbox=ag\t": "log --config=keymoat.yaml --sandbox=agent",
        "run --use anthr\t-- made-up-a\tkeymoat.y\t":
            "run --use anthropic -- made-up-agent keymoat.yaml",
    }

    command, setup = START[shell]
    heard.touch()
    ours, theirs = os.openpty()
    env = clean_environment(folder) | {"PATH": f"{folder}/bin:/usr/bin:/bin", "TERM": "vt100"}
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=folder, env=env,
                          stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.set_blocking(ours, False)

        def has_heard(count):
            try:
                print(os.read(ours, 65536).decode(errors="replace"))
            except BlockingIOError:
                pass
            return len(heard.read_text().splitlines()) == count

        try:
            os.write(ours, f"{setup}\n".encode())
            for count, typed in enumerate(lines, 1):
                os.write(ours, f"keymoat {typed}\n".encode())
                wait_until(lambda: has_heard(count), f"{shell} to run {typed!r}")
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            os.close(ours)
            os.close(theirs)
    assert heard.read_text().splitlines() == list(lines.values())


@pytest.mark.slow
def test_each_command_has_a_page_that_says_what_help_does(keymoat):
    pages = keymoat.folder / "pages"
    keymoat.run("help", "--man", pages)
    names = {"keymoat": [], **{f"keymoat-{name.replace(' ', '-')}": name.split()
                               for name in command_names(keymoat)}}
    assert {page.stem for page in pages.iterdir()} == names.keys()
    # A page has no date, so that one commit always gives the same bytes.
    lint = run(["mandoc", "-Tlint", "-Wwarning", *pages.iterdir()], pages, status=None)
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []

    for name, words in names.items():
        shown = run(["mandoc", "-Tascii", "-Owidth=999", f"{name}.1"], pages).stdout
        shown = re.sub(".\b", "", shown)
        said = keymoat.run("help", *words).stdout
        assert option_names(said) <= option_names(shown)
        description = said.split("\n\n")[1].replace("`", "")
        example = said.partition("Example:\n")[2] if words else ""
        for text in description, example:
            assert " ".join(text.split()) in " ".join(shown.split()), name
