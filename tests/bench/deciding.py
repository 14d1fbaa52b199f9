"""The time that a program's decision adds to a call: the `decider`, and `on_ask` with `approve`."""

import os
import sys

from harness import API
from sides import keymoat

CALLS = 100

# Both programs take the id by its place in the line, so that their own time is small.
DECIDER = """
import sys
for line in sys.stdin:
    print(line[:line.index(",")] + ', "decision": "allow"}', flush=True)
"""
ON_ASK = """IFS='"' read -r _ _ _ id _; exec "$0" approve -c "$(cat "$1")" "$id" """


def holding(stage, **top):
    side = keymoat(stage, top=top, ask=[f"GET {API}/small"])
    side.unheld = keymoat(stage)
    return side


def with_decider(stage):
    return holding(stage, decider={"command": [sys.executable, "-c", DECIDER]})


def with_on_ask(stage):
    named = stage.subfolder("on-ask") / "configuration"
    side = holding(stage, on_ask=["sh", "-c", ON_ASK, os.environ["KEYMOAT"], str(named)])
    named.write_text(str(side.ca.parent.parent / "keymoat.yaml"))
    return side


def added_time(load):
    def sample(stage, side, _):
        held, unheld = (float(load(stage, each, "small", 1, CALLS, CALLS).split()[0])
                        for each in (side, side.unheld))
        return held - unheld
    return sample
