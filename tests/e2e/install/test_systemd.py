"""What a service manager is told, and the unit as systemd reads it. test_install.py runs it."""

import json
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness import PATIENCE, ROOT, SECRET, run


@pytest.mark.parametrize("start", ["/", "@"], ids=["path", "abstract"])
def test_the_manager_hears_of_each_change(keymoat, start):
    name = f"{start}{keymoat.folder}/notify"
    inherited = keymoat.folder / "inherited"
    keymoat.environment["NOTIFY_SOCKET"] = name
    keymoat.config["secrets"]["API_KEY"]["from"] = {
        "command": ["sh", "-c", f"env >{inherited}; echo $API_KEY"]}

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0", 1))
        manager.settimeout(PATIENCE)

        def assert_reloads(cause):
            before = time.monotonic_ns() // 1000
            cause()
            when = re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=(\d+)", manager.recv(999))[1]
            assert before <= int(when) <= time.monotonic_ns() // 1000
            assert manager.recv(999) == b"READY=1"

        keymoat.start()
        assert manager.recv(999) == b"READY=1"
        assert SECRET in inherited.read_text() and "NOTIFY_SOCKET" not in inherited.read_text()
        assert_reloads(keymoat.reload)
        keymoat.path.write_text("wrong:")
        assert_reloads(lambda: keymoat.process.send_signal(signal.SIGHUP))
        keymoat.stop()
        assert manager.recv(999) == b"STOPPING=1"


def test_a_manager_that_is_not_there_stops_nothing(keymoat):
    keymoat.environment["NOTIFY_SOCKET"] = str(keymoat.folder / "absent")
    keymoat.start().assert_serves()
    assert "cannot notify the service manager" in keymoat.stderr


@pytest.mark.slow
def test_the_unit_is_valid_and_hardened(keymoat):
    unit = keymoat.folder / "keymoat.service"
    unit.write_text((ROOT / "contrib/systemd/keymoat.service.in").read_text()
                    .replace("@bindir@", str(Path(keymoat.program).parent)))
    verified = run(["systemd-analyze", "verify", "--man=no", unit], keymoat.folder)
    assert "keymoat" not in verified.stdout + verified.stderr

    # Exposure is from 0 to 100.
    report = run(["systemd-analyze", "security", "--offline=yes", "--threshold=20", "--json=short",
                  unit], keymoat.folder)
    assert {"User=/DynamicUser=", "ProtectSystem=", "NoNewPrivileges="} <= {
        check["name"] for check in json.loads(report.stdout) if check["set"]}
