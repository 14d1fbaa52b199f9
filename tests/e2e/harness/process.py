"""Reads the state of processes from /proc."""

import contextlib
import os
import re
import signal
from pathlib import Path

from .system import wait_until


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


def is_running(pid):
    try:
        return not process_status(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextlib.contextmanager
def paused(pid):
    """Pauses a process during the block, so that it then sees all pending events at once."""
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: process_status(pid)["State"].startswith("T"), "the process to stop")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def on_both_workers(keymoat, count, connect):
    """Returns `count` results of `connect()`, of which each worker has accepted half."""
    workers, clients = keymoat.workers(), []
    for absent in workers:
        with paused(absent):
            clients += [connect() for _ in range(count // len(workers))]
    return clients


def process_tree(root):
    """A process and its descendants."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parents[int(path.name)] = int(process_status(path.name)["PPid"])
    tree = [root]
    for member in tree:
        tree += [pid for pid, parent in parents.items() if parent == member]
    return tree


def memory_in_use(pid, peak=False):
    return int(process_status(pid)["VmHWM" if peak else "VmRSS"].split()[0]) * 1024


def open_files(pid):
    """The targets of the process's descriptors, skipping any that close meanwhile."""
    links = (os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir())
    return [link for link in links if not re.search(r"/fd/\d+$", link)]


def writable_memory(pid):
    """Yields the bytes of each writable mapping, except ASan's shadow, which holds no data."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if permissions.startswith("rw") and end - start < 200 << 20:
                yield os.pread(memory.fileno(), end - start, start)


def syncer_of(keymoat):
    def find():
        with contextlib.suppress(OSError):
            return next((pid for pid in process_tree(keymoat.process.pid) if is_running(pid)
                         and process_status(pid)["Name"] == "keymoat-syncer"), None)

    return wait_until(find, "a syncer")
