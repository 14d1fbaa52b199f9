"""The cost of `keymoat check` for many `allow` and `deny` rules on one host."""

import json
import os
import resource
from functools import partial

from harness import API, run

RULES = 2000
# `check` must warn of this `allow` rule, which the last `deny` rule makes useless.
USELESS = f"GET {API}/last/items"


def file_with(stage, count):
    path = stage.subfolder(f"check{count}") / "keymoat.yaml"
    allow = [f"GET {API}/allowed{number}/items/**" for number in range(1, count)] + [USELESS]
    deny = [f"{API}/denied{number}/**" for number in range(1, count)] + [f"{API}/last/**"]
    path.write_text(json.dumps({
        "state": "state", "listen": [{"proxy": "127.0.0.1:8080"}],
        "sandboxes": {"agent": {"allow": allow, "deny": deny}}}, indent=1))
    return path


def cpu(stage, path, _):
    def seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = seconds()
    result = run([os.environ["KEYMOAT"], "check", "-c", path], path.parent, timeout=300)
    assert USELESS in result.stdout + result.stderr, result
    return (seconds() - before) * 1000


FILES = {"rules": partial(file_with, count=RULES),
         "rules × 10": partial(file_with, count=10 * RULES)}
