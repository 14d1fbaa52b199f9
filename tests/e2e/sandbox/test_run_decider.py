"""A run has the configuration's decider, unless its sandbox could change what that program does."""

from harness import API

DECIDER = """#!/bin/sh
while read -r line; do
    case $line in *'"query":"yes"'*) word=allow ;; *) word=refuse ;; esac
    printf '%s, "decision": "%s"}\\n' "${line%%,*}" $word
done
"""


def test_it_decides_the_calls_of_a_run(runner):
    runner.write("bin/decide", DECIDER, 0o755)
    runner.write("project/bin/decide", DECIDER.replace("refuse", "allow"), 0o755)
    runner.environment["PATH"] += f":{runner.work}/bin:{runner.home}/bin"
    runner.config["decider"] = {"command": ["decide"]}
    script = f"curl -s -o /dev/null -o /dev/null -w '%{{http_code}} ' https://{API}/?yes " \
             f"https://{API}/?no"
    assert runner.shell(script, "--mode", "ask").stdout == "200 403 "


def test_the_sandbox_must_not_be_able_to_write_it(runner):
    inside = runner.write("project/decide", DECIDER, 0o755)
    outside = runner.write("bin/decide", DECIDER, 0o755)
    (runner.home / "into").symlink_to(inside)
    (runner.work / "out").symlink_to(outside)
    script = runner.write("bin/script", f"#! {inside} -x\n", 0o755)
    (runner.home / "bin/by-name").symlink_to(inside)
    runner.environment["PATH"] += f":{outside.parent}"
    for command, *flags in [[[inside]], [[runner.work / "missing"]], [["sh", inside]], [[script]],
                            [[runner.home / "into"]], [[runner.work / "out"]], [["by-name"]],
                            [[outside], "--rw", outside.parent]]:
        runner.config["decider"] = {"command": list(map(str, command))}
        refused = runner.shell("echo ran", *flags, status=None)
        assert "which the sandbox can write" in refused.stderr, command
        assert refused.returncode and not refused.stdout


def test_an_earlier_run_must_not_have_been_able_to_write_it(runner):
    program = runner.write("tools/decide", DECIDER, 0o755)
    runner.shell("true", "--rw", program.parent)
    runner.config["decider"] = {"command": [str(program)]}
    refused = runner.shell("echo ran", status=None)
    assert f"an earlier run could write {program.parent}" in refused.stderr
    assert refused.returncode and not refused.stdout
