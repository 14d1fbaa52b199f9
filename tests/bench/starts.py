"""How long a command that does nothing takes in a sandbox, from start to end."""

import os
import statistics
import subprocess
import time
from types import SimpleNamespace

from harness.system import clean_environment

RUNS = 30


def wrapper(stage, name, *command):
    home = stage.subfolder(f"{name}-home")
    return SimpleNamespace(command=[*command, "true"], folder=stage.subfolder(f"{name}-work"),
                           environment=clean_environment(home))


def bubblewrap(stage):
    return wrapper(stage, "bwrap", "bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/",
                   "/", "--proc", "/proc", "--dev", "/dev")


def keymoat_run(stage):
    return wrapper(stage, "run", os.environ["KEYMOAT"], "run", "--use", "pypi", "--")


def keymoat_run_with_limits(stage):
    return wrapper(stage, "limits", os.environ["KEYMOAT"], "run", "--use", "pypi", "--memory=1GiB",
                   "--processes=512", "--cpus=2", "--timeout=1h", "--tmp=1GiB",
                   "--draft=try", "--")


def median_time(_, side, __):
    def milliseconds():
        began = time.perf_counter()
        subprocess.run(side.command, cwd=side.folder, env=side.environment, check=True,
                       stdin=subprocess.DEVNULL, capture_output=True)
        return (time.perf_counter() - began) * 1000
    return statistics.median(milliseconds() for _ in range(RUNS))
