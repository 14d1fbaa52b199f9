"""Watches a daemon's memory and descriptors for half an hour. Start it with tests/bench/soak."""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import API, OTHER, Authority, Keymoat, NameServer, Origin, is_isolated
from harness.protocols.http2 import Http2Client, Http2Origin
from harness.process import open_files, process_status, process_tree
from harness.workload import Workload

SECONDS_A_ROUND = 0.5
ROUNDS_A_RELOAD = 20
PERIODS = 6

# The shared counters are a ring of slots, whose memory grows until every slot has been used.
SANDBOXES_A_RING = 4200

# From the highest period of the first half to that of the second. Caches take some minutes to
# fill, and the allocator gives pages back now and then, so a single period says little.
MOST_MEMORY_GROWTH = 1.05
MOST_NEW_DESCRIPTORS = 2


def usage_of(pid):
    status = process_status(pid)
    kibibytes = sum(int(status[kind].split()[0]) for kind in ("RssAnon", "VmSwap"))
    return kibibytes, len(open_files(pid))


def usage_of_shared(keeper):
    """The keeper's memory files, which hold what the processes share."""
    sizes = []
    for link in Path(f"/proc/{keeper}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if str(link.readlink()).startswith("/memfd:"):
                sizes.append(link.stat().st_blocks // 2)
    return sum(sizes), len(sizes)


def go_round_the_ring(control):
    for number in range(SANDBOXES_A_RING):
        control.ask("POST", "/v1/sandboxes", {"name": f"early-{number}", "from": "template"})
        control.ask("DELETE", f"/v1/sandboxes/early-{number}")


def soak(workload, gauges, seconds):
    """Returns each period's samples: after each round, what each gauge reads."""
    keymoat, periods = workload.keymoat, []
    lasting = [keymoat.tunnel(API), Http2Client(keymoat, OTHER)]
    rounds = 0
    for _ in range(PERIODS):
        periods.append([])
        end = time.monotonic() + seconds / PERIODS
        while (began := time.monotonic()) < end:
            rounds += 1
            for operation in workload.operations:
                assert workload.attempt(operation), workload.failures
            for client in lasting:
                assert client.request(f"/lasting/{rounds}").status == 200
            if rounds % ROUNDS_A_RELOAD == 0:
                keymoat.reload(deny=[keymoat.agent["deny"][0], f"no{rounds}.example.com"])
            periods[-1].append({name: read() for name, read in gauges.items()})
            time.sleep(max(0, began + SECONDS_A_ROUND - time.monotonic()))
    print(f"{rounds} rounds of each operation, and {rounds // ROUNDS_A_RELOAD} reloads")
    return periods


def report(name, periods):
    """Prints the median of each period, and says whether both figures were flat."""
    memory, descriptors = ([statistics.median_low(sample[name][place] for sample in period)
                            for period in periods] for place in range(2))
    half = PERIODS // 2
    growth = max(memory[half:]) / max(memory[:half])
    is_flat = (growth <= MOST_MEMORY_GROWTH
               and max(descriptors[half:]) <= max(descriptors[:half]) + MOST_NEW_DESCRIPTORS)
    for title, figures in (("KiB", memory), ("descriptors", descriptors)):
        print(f"{name:14}{title:12}" + "".join(f"{figure:8}" for figure in figures))
    print(f"{name:14}{'flat' if is_flat else 'GROWS'}: memory times {growth:.3f}")
    return is_flat


def main():
    parser = argparse.ArgumentParser(prog="tests/bench/soak")
    parser.add_argument("--minutes", type=float, default=30, metavar="N")
    options = parser.parse_args()
    if not is_isolated():
        sys.exit("The soak needs a network of its own: start it with tests/bench/soak.")

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        authority, dns = Authority(Path(folder)), NameServer()
        keymoat = Keymoat(Path(folder), Origin(authority), dns)
        stack.callback(keymoat.finish)
        workload = Workload(keymoat, dns, Http2Origin(authority))
        workers = keymoat.start().workers()
        keeper = keymoat.process.pid
        go_round_the_ring(workload.control)
        roles = dict.fromkeys(workers, "worker") | {keeper: "keeper"}
        gauges = {f"{roles.get(pid, 'syncer')} {pid}": partial(usage_of, pid)
                  for pid in process_tree(keeper)} | {"shared": partial(usage_of_shared, keeper)}
        periods = soak(workload, gauges, 60 * options.minutes)
        is_flat = all([report(name, periods) for name in gauges])
        workload.assert_nothing_escaped()
        print(sum(len(origin.requests) for origin in workload.origins), "calls, all on record")
    sys.exit(0 if is_flat else 1)


if __name__ == "__main__":
    main()
