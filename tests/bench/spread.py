"""How evenly four workers, free to run on any core, share the calls of long-lived connections."""

import os
import subprocess
from collections import Counter
from pathlib import Path

from harness import run, wait_until
from sides import keymoat

WORKERS = 4
CONNECTIONS, CALLS = 32, 16000
PLANTED_PROXY = "127.0.0.1:3128"


def shared(stage):
    stage.stack.callback(setattr, stage, "proxy_core", stage.proxy_core)
    stage.proxy_core = f"{stage.load_core},{stage.proxy_core}"
    side = keymoat(stage, workers=WORKERS)
    side.entry = []
    return side


def attached(stage):
    side = shared(stage)
    holder = stage.stack.enter_context(subprocess.Popen(["unshare", "--net", "sleep", "3600"]))
    stage.stack.callback(holder.terminate)
    wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", "a namespace")
    run([os.environ["KEYMOAT"], "-c", side.ca.parent.parent / "keymoat.yaml", "attach", "agent",
         "--pid", holder.pid], stage.folder)
    side.address, side.entry = PLANTED_PROXY, ["nsenter", "--net", "--target", holder.pid]
    return side


def busiest_share(stage, side, _):
    """Each worker writes its own audit files, which show how many calls it served."""
    run(stage.on_load_core(*side.entry, os.environ["LOAD"], *side.client_arguments, "/small",
                           CONNECTIONS, CALLS, CALLS), stage.folder, stage.environment, timeout=300)
    calls = Counter({path: path.read_bytes().count(b'"/small"')
                     for path in (side.ca.parent / "audit").glob("*.jsonl")})
    assert calls.total() >= CALLS
    return 100 * max(calls.values()) / calls.total()
