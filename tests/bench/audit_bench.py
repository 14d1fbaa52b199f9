"""Times the commands that read the audit log, beside jq. Start it with tests/bench/audit."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TIMES_JQ = 10
MEGABYTES_MAX = 100
# jq only selects lines, and does not join a call with its end record, so it has less to do.
JQ_FILTER = 'select(.sandbox == "agent-3" and .verdict == "deny")'
FILTER = ["--sandbox", "agent-3", "--denied"]


class Run(NamedTuple):
    cpu_seconds: float
    seconds: float
    megabytes: float
    disk_megabytes: float
    lines: int


def warm(logs):
    """Reads the logs into the page cache, so that the disk's speed is not measured."""
    subprocess.run(["cat", *logs], stdout=subprocess.DEVNULL, check=True)


def measure(command, folder):
    """Runs the command under GNU time, so that its peak memory excludes Python's."""
    output, usage = folder / "output", folder / "usage"
    with output.open("wb") as file:
        began = time.monotonic()
        subprocess.run(["/usr/bin/time", "-f", "%U %S %M %I", "-o", usage, *command],
                       stdout=file, check=True)
        seconds = time.monotonic() - began
    user, system, peak, blocks = map(float, usage.read_text().split())
    return Run(user + system, seconds, peak * 1024 / 1e6, blocks * 512 / 1e6,
               output.read_bytes().count(b"\n"))


def measure_all(folder, calls, rounds):
    config = folder / "keymoat.yaml"
    config.write_text(f"state: {folder / 'state'}\nsandboxes:\n  agent-3:\n"
                      "    allow: [api3.example.com]\n")
    moment = subprocess.check_output(
        [os.environ["AUDIT_LOG"], folder / "state", str(calls)], text=True).strip()
    os.sync()
    logs = sorted(folder.glob("state/audit/*.jsonl"))
    print(f"{calls:,} calls, {sum(log.stat().st_size for log in logs) / 1e6:,.0f} MB "
          f"in {len(logs)} files; the best of {rounds}")
    keymoat = [os.environ["KEYMOAT"], "-c", config]
    commands = {
        "log, filtered": [*keymoat, "log", "--json", *FILTER],
        "audit report": [*keymoat, "audit", "report"],
        "report, filtered": [*keymoat, "audit", "report", *FILTER],
        "log --since": [*keymoat, "log", "--since", moment],
        "audit verify": [*keymoat, "audit", "verify"],
        "jq, filtered": ["jq", "-c", JQ_FILTER, *logs],
    }
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            warm(logs)
            runs[name].append(measure(command, folder))
    return {name: min(each)._replace(megabytes=max(run.megabytes for run in each))
            for name, each in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--folder", help="where the log is made, and then removed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        best = measure_all(Path(folder).resolve(), options.calls, options.rounds)

    jq = best["jq, filtered"]

    def speedup(run):
        """Compares CPU time, which excludes the disk and comes in hundredths. Each uses one
        thread."""
        return jq.cpu_seconds / max(run.cpu_seconds, 0.01)

    print(f"{'':18}{'CPU s':>10}{'times jq':>10}{'seconds':>10}{'peak MB':>10}{'disk MB':>10}")
    for name, run in best.items():
        print(f"{name:18}{run.cpu_seconds:10.2f}{speedup(run):10.1f}{run.seconds:10.3f}"
              f"{run.megabytes:10.1f}{run.disk_megabytes:10.0f}")
    targets = {
        "log and jq find the same number of calls": best["log, filtered"].lines == jq.lines > 0,
        "log --since finds the last 1,000 calls": best["log --since"].lines == 1000,
    }
    for name in ("log, filtered", "report, filtered", "audit report"):
        targets[f"{name}: {TIMES_JQ} times as fast as jq, in under {MEGABYTES_MAX} MB"] = (
            speedup(best[name]) >= TIMES_JQ and best[name].megabytes < MEGABYTES_MAX)
    for target, met in targets.items():
        print("met:   " if met else "MISSED:", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
