"""contrib/demo, which checks each claim that it prints."""

import contextlib
from pathlib import Path

import pytest

from harness import ROOT, run


def processes_that_mention(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if text.encode() in path.read_bytes():
                found.append(path.parent.name)
    return found


def demo(keymoat, program, status):
    scratch = keymoat.folder / "scratch"
    scratch.mkdir()
    # The caller's own proxy settings must not reach the demo's client.
    env = {"KEYMOAT": str(program), "TMPDIR": str(scratch), "no_proxy": "*"}
    result = run([ROOT / "contrib/demo"], keymoat.folder, env, status)
    assert list(scratch.iterdir()) == [] and processes_that_mention(str(scratch)) == []
    return result


@pytest.mark.release
def test_the_demo_passes_and_leaves_nothing_behind(keymoat):
    assert demo(keymoat, keymoat.program, 0).stdout.count("\n   ok: ") == 7


def test_the_demo_fails_when_a_claim_is_false(keymoat):
    forgetful = keymoat.folder / "forgetful"
    forgetful.write_text(f'#!/bin/sh\n[ "$1" = log ] || exec {keymoat.program} "$@"\n')
    forgetful.chmod(0o700)
    assert "FAILED" in demo(keymoat, forgetful, 1).stderr
