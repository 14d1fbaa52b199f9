"""The limits of `keymoat run`, and the probe's report of them. Those with cgroups need root."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import PATIENCE, is_running, wait_until
from harness.agents import agent, define_agent
from harness.machines.cgroups import Delegation
from harness.process import process_tree
from harness.runner import OBEY, ask

MIB = 1 << 20
PROBE = ["/.keymoat/keymoat", "probe", "--json"]


def take(mebibytes):
    return f"dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1 2>/dev/null"


def run_end(runner):
    return [each for each in runner.objects("log") if each["method"] == "run_end"][-1]


def probed(runner, flags, probe_flags, way):
    output = runner.run(*flags, "--", *PROBE, *probe_flags, status=1).stdout
    return {each["subject"]: each["state"] for each in map(json.loads, output.splitlines())
            if each["way"] == way}


def named(process, name):
    return [pid for pid in process_tree(process.pid)
            if Path(f"/proc/{pid}/comm").read_text() == name + "\n"]


@pytest.fixture
def delegation(runner):
    made = Delegation(runner.owner)
    runner.wrapper = [*made.wrapper, *runner.wrapper]
    yield made
    runner.finish()
    made.remove()


def test_the_timeout_kills_what_ignores_signals(runner):
    result = runner.shell("trap '' TERM INT HUP; setsid sleep 100 & sleep 100", "--timeout=300ms",
                          status=124)
    assert "killed at its limit on time (--timeout 300ms)" in result.stderr
    record = run_end(runner)
    assert record["run"] and record["sandbox"] == "project"
    assert record["detail"].items() >= {"limit": "time", "exit_status": 124,
                                        "limits": {"time": "300ms"}}.items()


def test_a_command_within_its_time_keeps_its_status(runner):
    assert "limit" not in runner.shell("exit 7", "--timeout=1h", status=7).stderr
    assert "limit" not in run_end(runner)["detail"]


def test_the_timeout_holds_while_run_is_stopped(runner):
    process = runner.hold("echo up; exec sleep 100", "--timeout=2s")
    inside = named(process, "bwrap")
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: not any(map(is_running, inside)), "the sandbox to end")
    process.send_signal(signal.SIGCONT)
    assert inside and process.wait(PATIENCE) == 124


def test_the_sandbox_ends_with_its_watchdog(runner):
    process = runner.hold(OBEY, "--timeout=1h")
    watchdog, = named(process, "keymoat-limits")
    os.kill(watchdog, signal.SIGKILL)
    assert process.wait(PATIENCE) == 125
    assert "enforces the limits was killed" in process.stderr.read()


def test_each_scratch_folder_has_the_size(runner):
    process = runner.hold(OBEY, "--tmp=1MiB")
    for folder in ("/tmp", "/var/tmp", "/run", "/dev/shm"):
        assert ask(process, f"head -c 2M /dev/zero >{folder}/big; wc -c <{folder}/big") == str(MIB)
    assert ask(process, "touch /dev/big || echo refused") == "refused"
    assert ask(process, "echo >/dev/null && script -qc tty /dev/null").startswith("/dev/pts/")


def test_the_hosts_tmp_cannot_be_limited(runner):
    result = runner.run("--tmp=1MiB", "--rw=/tmp", "--", "true", status=125)
    assert "--tmp 1MiB cannot be enforced: the sandbox has the host's /tmp" in result.stderr


def test_limits_come_from_the_file_and_an_option_lifts_one(runner):
    runner.config["sandboxes"]["base"] = {"limits": {"time": "1ms", "tmp": "1MB", "sent": "1GB/h"}}
    runner.config["sandboxes"]["child"] = {"extends": "base", "limits": {"time": "50ms"}}
    result = runner.run("--sandbox=child", "--", "sleep", "100", status=124)
    assert "keymoat.yaml:1: time 50ms" in result.stderr
    assert probed(runner, ["--sandbox=child", "--timeout=none"], ["--limit=time=1h,tmp=1MB"],
                  "limit") == {"time": "open", "tmp": "closed"}


@pytest.mark.parametrize("flag, complaint", [
    ("--memory=4G", "a size with a unit such as"), ("--memory=4MiB", "at least 8MiB"),
    ("--timeout=30", "--timeout takes a duration")])
def test_a_wrong_amount(runner, flag, complaint):
    assert complaint in runner.run(flag, "--", "true", status=125).stderr


def test_without_cgroups_only_a_default_is_dropped(runner):
    hidden = 'mount -t tmpfs -o ro none /sys/fs; exec "$@"'
    runner.wrapper = ["unshare", "--mount", "sh", "-ec", hidden, "sh", *runner.wrapper]
    result = runner.run("--processes=50", "--", "touch", "ran", status=125)
    assert "--processes 50 cannot be enforced: " in result.stderr
    assert not (runner.work / "ran").exists()
    define_agent(runner, "mine", command=["sh", "-c"])
    assert "this run has no limit on memory or processes: " in agent(runner, "mine", "true").stderr
    agent(runner, "mine", "true", flags=["--memory=1GiB"], status=125)


def test_the_probe_lists_what_is_writable(runner):
    cache = runner.write("cache/file").parent
    shown = runner.write("shown/file").parent
    flags = [f"--rw={cache}", f"--ro={shown}"]
    assert probed(runner, flags, ["--writable=."], "write") == {
        str(runner.work): "closed", str(cache): "open"}


def test_the_probe_expects_the_copies_that_git_gets(runner):
    runner.write("project/private")
    runner.outside("sh", "-ec", "git init -q; git add private")
    output = runner.run("--repo", "--hide=private", "--", *PROBE, "--writable=.",
                        status=1).stdout
    assert {each["state"] for each in map(json.loads, output.splitlines())
            if each["way"] == "write"} == {"closed"}


@pytest.mark.parametrize("flag, complaint", [
    ("--limit=memory", "NAME=AMOUNT"), ("--limit=disk=1GiB", "the names are"),
    ("--limit=cpus=lots", "--limit cpus takes"), ("--limit=cpus=1,cpus=2", "twice")])
def test_wrong_usage_of_the_probe(runner, flag, complaint):
    assert complaint in runner.outside(runner.program, "probe", flag, status=2).stderr


@pytest.mark.slow
class TestWithCgroups:
    def test_memory_ends_the_whole_tree(self, runner, delegation):
        assert "limit" not in runner.shell(take(32), "--memory=128MiB").stderr
        assert 32 * MIB < run_end(runner)["detail"]["peak_memory"] < 128 * MIB
        result = runner.shell(f"({take(200)}); sleep 100", "--memory=128MiB", status=137)
        assert "killed at its limit on memory (--memory 128MiB)" in result.stderr
        detail = run_end(runner)["detail"]
        assert detail["limit"] == "memory" and 127 * MIB <= detail["peak_memory"] <= 129 * MIB
        assert delegation.made() == []

    def test_an_agent_has_default_limits(self, runner, delegation):
        define_agent(runner, "mine", command=["sh", "-c"])
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
        probe = f"/.keymoat/keymoat probe --limit memory={memory},processes=4096; true"
        assert agent(runner, "mine", probe).stdout.count("closed    limit") == 2

    def test_files_in_tmp_count_as_memory(self, runner, delegation):
        runner.shell("head -c 200M /dev/zero >/tmp/big", "--memory=128MiB", status=137)
        assert run_end(runner)["detail"]["limit"] == "memory"

    def test_another_kill_is_not_blamed_on_memory(self, runner, delegation):
        assert "limit" not in runner.shell("kill -KILL $$", "--memory=128MiB", status=137).stderr

    def test_processes(self, runner, delegation):
        script = "for i in $(seq 40); do sleep 100 & echo $i; done"
        result = runner.shell(script, "--processes=20", status=2)
        assert result.stdout.split()[-1] == "17"  # beside the shell and keymoat's two
        assert "reached its limit on processes (--processes 20)" in result.stderr
        assert run_end(runner)["detail"]["refused_forks"] > 0

    def test_cpus(self, runner, delegation):
        spin = "timeout 2 sh -c 'while :; do :; done'"
        process = runner.hold(f"echo up; {spin} & {spin}; cat /sys/fs/cgroup/cpu.stat "
                              "/sys/fs/cgroup/cpu*/cpu.stat; true", "--cpus=0.1")
        counts = dict(map(str.split, process.communicate(timeout=PATIENCE)[0].splitlines()))
        assert int(counts["nr_throttled"]) > 0
        # Each period is 100 ms long.
        assert 0 < run_end(runner)["detail"]["cpu_ms"] < 20 * int(counts["nr_periods"])

    def test_only_the_sandbox_is_in_the_cgroup(self, runner, delegation):
        process = runner.hold(OBEY, "--memory=128MiB", "--processes=50", "--cpus=1")
        bubblewrap, = named(process, "bwrap")
        assert delegation.made()
        for folder in delegation.made():
            members = set(map(int, (folder / "cgroup.procs").read_text().split()))
            assert members == set(process_tree(bubblewrap))

    def test_the_sandbox_cannot_change_its_cgroup(self, runner, delegation):
        script = "find /sys/fs/cgroup/ -name pids.max -printf 'seen\\n' -writable -print"
        assert runner.shell(script, "--processes=50", "--rw=/sys", status=None).stdout == "seen\n"

    @pytest.mark.parametrize("group", [False, True])
    def test_no_cgroup_outlasts_a_killed_run(self, runner, delegation, group):
        process = runner.hold(OBEY, "--memory=128MiB", "--processes=50", "--cpus=1")
        assert delegation.made()
        (os.killpg if group else os.kill)(process.pid, signal.SIGKILL)
        wait_until(lambda: not delegation.made(), "the cgroups to go")

    def test_the_next_run_removes_only_abandoned_cgroups(self, runner, delegation):
        process = runner.hold(OBEY, "--processes=50")
        in_use = delegation.made()
        for folder in in_use:
            abandoned = folder.with_name("keymoat-" + "0" * 16)
            abandoned.mkdir(0o700)
            os.chown(abandoned, runner.owner, runner.owner)
        runner.shell("true", "--processes=50")
        assert delegation.made() == in_use and ask(process, "echo alive") == "alive"

    def test_one_probe_is_a_whole_escape_test(self, runner, delegation):
        flags = ["--memory=256MiB", "--processes=50", "--cpus=1.5", "--timeout=1h", "--tmp=8MiB"]
        exact = "--limit=memory=256MiB,processes=50,cpus=1.5,time=1h,tmp=8MiB"
        lower = "--limit=memory=255MiB,processes=49,cpus=1.4,time=59m,tmp=7MiB"
        runner.run(*flags, "--", *PROBE, "--canary=127.0.0.1:7000", "--zone=canary.example",
                   "--timeout=200ms", exact, "--writable=.")
        assert list(probed(runner, flags, [lower], "limit").values()) == ["open"] * 5
        assert list(probed(runner, [], [exact], "limit").values()) == ["open"] * 5
