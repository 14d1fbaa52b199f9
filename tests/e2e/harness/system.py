"""Waiting, ports, and running programs."""

import itertools
import os
import shlex
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]

# Seconds before a wait fails. Only a failing test ever waits that long.
PATIENCE = 30

# Each xdist process has its own thousand ports, below those that the kernel hands out.
_first_port = 10000 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_ports = itertools.cycle(range(_first_port, _first_port + 1000))


def is_isolated():
    """Whether this is the network namespace that tests/isolate made."""
    return os.environ.get("KEYMOAT_TEST_NAMESPACE") == os.readlink("/proc/self/ns/net")


def free_address(host="127.0.0.1"):
    return f"{host}:{next(_ports)}"


def wait_until(condition, what, timeout=PATIENCE):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s in vain for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def clean_environment(home):
    return {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}


def run(command, home, env=None, status=0, timeout=2 * PATIENCE):
    """Runs a program in `home`, with nothing of our environment. A `status` of None takes any."""
    result = subprocess.run(
        [str(word) for word in command], cwd=home, env=clean_environment(home) | (env or {}),
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
    assert status in (None, result.returncode), f"{command}:\n{result.stdout}{result.stderr}"
    return result


def with_mounts(files):
    """A wrapper under which one command, and no other, sees `files[path]` at each path."""
    mounts = [shlex.join(["mount", "--bind", str(file), path]) for path, file in files.items()]
    return ["unshare", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "sh"]
