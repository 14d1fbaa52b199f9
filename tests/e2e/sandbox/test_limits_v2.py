"""The limits of `keymoat run` under cgroup v2, for a user who is not root, in a QEMU guest."""

import json
import os
import shlex

import pytest

from harness.machines.systemd_guest import UID, systemd_shell

pytestmark = pytest.mark.slow

SERVICE = "/sys/fs/cgroup/system.slice/shell.service"
AS_USER = (f"/usr/bin/setpriv --reuid={UID} --regid={UID} --clear-groups env -i PATH=/usr/bin "
           f"HOME=/home/user XDG_RUNTIME_DIR=/run/user/{UID} ASAN_OPTIONS=detect_leaks=0 keymoat")
LIMITS = "--memory 128MiB --processes 20 --cpus 0.9"
LEFT = "find /sys/fs/cgroup -name 'keymoat-*'"

# The guest has the swap for all of this memory.
GREEDY = shlex.quote("""
/.keymoat/keymoat probe --limit memory=128MiB,processes=20,cpus=0.9
(dd if=/dev/zero of=/dev/null bs=200M count=1); sleep 100; echo survived""")


class Guest:
    def __init__(self, shell):
        self.shell = shell

    def run(self, line, status=0):
        found, output = self.shell.run(line)
        assert found == status, output
        return output

    def await_no_cgroups(self):
        self.run(f'while [ -n "$({LEFT} 2>&1)" ]; do sleep 1; done')

    def assert_bounded(self, start=""):
        output = self.run(f"{start}{AS_USER} run {LIMITS} -- sh -c {GREEDY}", 137)
        assert output.count("closed    limit") == 3, output
        assert "killed at its limit on memory" in output and "survived" not in output
        self.await_no_cgroups()


@pytest.fixture
def guest(tmp_path):
    shell = systemd_shell(tmp_path, os.environ["KEYMOAT"])
    with shell.process:
        try:
            shell.expect("booted\n")
            guest = Guest(shell)
            guest.run(f"mkdir /home/user/project; chown -R {UID} /home/user; cd /home/user/project")
            assert "/dev/vda" in guest.run("cat /proc/swaps")
            yield guest
        finally:
            shell.process.kill()


def test_a_scope_and_a_delegated_subtree(guest):
    refusal = guest.run(f"{AS_USER} run {LIMITS} -- touch ran", 125)
    assert "--memory 128MiB cannot be enforced" in refusal and "enable-linger" in refusal
    guest.run("test ! -e ran")

    # As in a login over SSH, the caller starts outside the subtree of the user's systemd.
    guest.run(f"systemctl start user@{UID}.service")
    guest.assert_bounded()
    end, = [record["detail"] for line in guest.run(f"{AS_USER} log --json").splitlines()
            if (record := json.loads(line))["method"] == "run_end"]
    assert (end["limit"], end["exit_status"]) == ("memory", 137)
    assert 120 << 20 < end["peak_memory"] <= 129 << 20 and end["cpu_ms"] > 0

    guest.run(f"systemctl stop user@{UID}.service; mkdir {SERVICE}/caller; "
              f"for pid in $(cat {SERVICE}/cgroup.procs); do echo $pid >{SERVICE}/caller/"
              f"cgroup.procs; done 2>/dev/null; chown -R {UID} {SERVICE}")
    guest.assert_bounded()

    forks = "(for i in $(seq 30); do sleep 100 & done) 2>forks; : >up; exec sleep 100"
    guest.run(f"{AS_USER} run {LIMITS} -- sh -c '{forks}' & "
              "while [ ! -e up ] && [ -e /proc/$! ]; do sleep 1; done; test -e up")
    assert "fork" in guest.run("cat forks")
    assert SERVICE in guest.run(LEFT)
    guest.run("kill -KILL $!")
    guest.await_no_cgroups()
