"""The measures of the benchmark: the sides of each, how to take a sample, and its targets."""

import contextlib
import os
import re
import subprocess
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import checks
import deciding
import floods
import heads
import hostile
import model
import on_demand
import prompts
import sizes
import spread
import starts
from harness import API, SECRET, free_address, run
from harness.process import process_tree
from pushes import PUSHERS, peak_memory
from rivals import (NGINX_FOR_DOWNLOADS, NGINX_FOR_STREAMS, haproxy, mitmproxy, nginx, no_proxy,
                    squid)
from sides import keymoat, keymoat_tunnel

FILES = {"small": 1024, "large": 1 << 20}
STREAMS = 5000
IDLE_CONNECTIONS = 1000

# The slower proxies get fewer calls, so that a round takes about as long for each.
SLOWNESS = {"Squid": 3, "mitmproxy": 30}


@dataclass
class Target:
    side: str
    against: list  # compare with the best of these; if empty, `most` is an absolute limit
    most: float


@dataclass
class Measure:
    title: str
    sides: dict  # by label, a function that starts it
    sample: object  # takes the stage, a side and its slowness
    targets: list
    origin: object = None  # takes the stage, and gives another origin's address
    baseline: bool = False  # what "no proxy" takes in a round is subtracted from the others
    fresh: bool = False  # the sides are started anew for each sample
    rounds: int = 99  # the most that are worth their time
    notes: list = field(default_factory=list)


def drive(stage, *command):
    return run(stage.on_load_core(*command), stage.folder, stage.environment, timeout=300).stdout


def load(stage, side, file, connections, calls, calls_each):
    return drive(stage, os.environ["LOAD"], *side.client_arguments, f"/{file}", connections, calls,
                 calls_each)


def cpu_per_call(file, connections, calls, reuse=True):
    def sample(stage, side, slowness):
        count = max(calls // slowness, connections)
        return side.cpu_of_each(count, lambda: load(stage, side, file, connections, count,
                                                    count if reuse else 1))
    return sample


def cpu_per_http2_call(stage, side, _, calls=30000):
    def work():
        output = drive(stage, "h2load", "-n", calls, "-c", 4, "-m", 8, "--connect-to", side.address,
                       "-H", f"Authorization: Bearer {side.token}", f"https://{API}/small")
        assert f"status codes: {calls} 2xx" in output and "protocol: h2" in output, output
    return side.cpu_of_each(calls, work)


def median_latency(stage, side, slowness):
    return float(load(stage, side, "small", 1, 5000 // slowness, 5000).split()[0])


def memory_per_connection(stage, side, slowness):
    def kibibytes():
        return sum(int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
                   for pid in process_tree(side.pid))

    load(stage, side, "small", 1, 50, 1)
    before, count = kibibytes(), IDLE_CONNECTIONS // min(slowness, 5)
    command = stage.on_load_core(os.environ["LOAD"], *side.client_arguments, "/small", count,
                                 count, 0)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=stage.environment | {"PATH": os.defpath}) as holder:
        assert holder.stdout.readline() == b"open\n"
        return (kibibytes() - before) / count


class Streams:
    """The 99th-percentile delay of an event, at the highest rate that the load's core keeps up."""

    INTERVALS = [50, 100, 200, 300, 400, 600, 800, 1600]
    # A proxy's work per event is about that of both ends together, and it needs spare capacity.
    BUSY_MOST = 0.6

    def __init__(self):
        self.interval = None
        self.notes = []

    def exchange(self, stage, side, interval):
        output = drive(stage, os.environ["STREAMS"], *side.client_arguments,
                       stage.origin.split(":")[1], stage.certificate, SECRET, STREAMS, interval,
                       max(2, 3000 // interval))
        _, delay, busy = map(float, output.split())
        return delay, busy

    def __call__(self, stage, side, _):
        if not self.interval:
            fits = (interval for interval in self.INTERVALS
                    if self.exchange(stage, no_proxy(stage), interval)[1] <= self.BUSY_MOST)
            self.interval = next(fits, self.INTERVALS[-1])
            self.notes.append(f"{STREAMS:,} streams, each an event every {self.interval} ms")
        return self.exchange(stage, side, self.interval)[0]


def linear(sides):
    """Ten times the input may cost ten times as much, and a fifth more for noise and caches."""
    return [Target(label, [label.removesuffix(" × 10")], 12) for label in sides if "×" in label]


FIELD = {"nginx": nginx, "HAProxy": haproxy, "Squid": squid, "mitmproxy": mitmproxy,
         "keymoat": keymoat}
BEST = ["nginx", "HAProxy"]
LEVEL = 1.05
RELAYS = {"nginx": model.nginx_relay, "keymoat": model.keymoat}
SEARCHING = RELAYS | {"no leak search": partial(model.keymoat, leaks="off"),
                      "leaks: refuse": partial(model.keymoat, leaks="refuse")}
PROMPT_TARGETS = [Target("keymoat", ["nginx"], 1.5), Target("no leak search", ["nginx"], 1.3)]
streams = Streams()

MEASURES = {
    "turn": Measure(
        "CPU per agent turn, µs", RELAYS, prompts.cpu_per_turn, [Target("keymoat", ["nginx"], 1.3)],
        origin=model.origin),
    "prompt-200kb": Measure(
        "CPU per MiB of 200 KB prompts, µs", SEARCHING, prompts.cpu_per_mebibyte(200_000),
        PROMPT_TARGETS, origin=model.origin),
    "prompt-2mb": Measure(
        "CPU per MiB of 2 MB prompts, µs", SEARCHING, prompts.cpu_per_mebibyte(2_000_000),
        PROMPT_TARGETS, origin=model.origin),
    "first-byte": Measure(
        "Added time to the first byte after a 2 MB prompt, µs",
        {"no proxy": model.no_proxy} | RELAYS, prompts.time_to_first_byte,
        [Target("keymoat", ["nginx"], 1.5)], origin=model.origin, baseline=True),
    "keep-alive": Measure(
        "CPU per call, µs", FIELD, cpu_per_call("small", 32, 24000), [Target("keymoat", BEST, 1)]),
    "latency": Measure(
        "Added median latency, µs", {"no proxy": no_proxy} | FIELD, median_latency,
        [Target("keymoat", BEST, 1.1)], baseline=True),
    "new-connection": Measure(
        "CPU per new connection and call, µs", FIELD, cpu_per_call("small", 8, 900, reuse=False),
        [Target("keymoat", BEST, LEVEL)]),
    "download": Measure(
        "CPU per MiB downloaded, µs",
        FIELD | {"nginx": partial(nginx, buffering=NGINX_FOR_DOWNLOADS),
                 "keymoat, no secret": partial(keymoat, secrets=0)},
        cpu_per_call("large", 4, 450),
        [Target("keymoat", BEST, 1.2), Target("keymoat, no secret", BEST, LEVEL)]),
    "idle": Measure(
        "Memory per idle connection, KiB", FIELD, memory_per_connection,
        [Target("keymoat", BEST, 1.2)], fresh=True),
    "http2": Measure(
        "CPU per HTTP/2 call, µs",
        {"HAProxy": haproxy, "keymoat": partial(keymoat, kind="transparent")}, cpu_per_http2_call,
        [Target("keymoat", ["HAProxy"], 1)], origin=lambda stage: stage.http2_origin),
    "tunnel": Measure(
        "CPU per MiB through a tunnel, µs",
        {"HAProxy": partial(haproxy, tunnel=True)}
        | {f"keymoat, {scheme}://": partial(keymoat_tunnel, scheme=scheme)
           for scheme in ("tcp", "tls")},
        cpu_per_call("large", 4, 600),
        [Target(f"keymoat, {scheme}://", ["HAProxy"], LEVEL) for scheme in ("tcp", "tls")]),
    "streams": Measure(
        "Added 99th-percentile delay of a stream's event, µs",
        {"no proxy": no_proxy, "nginx": partial(nginx, buffering=NGINX_FOR_STREAMS),
         "keymoat": partial(keymoat, allow=[API], limits={"connections": 2 * STREAMS})},
        streams, [Target("keymoat", ["nginx"], 1)], origin=lambda _: free_address(), baseline=True,
        fresh=True, notes=streams.notes),
    "flood": Measure(
        "A quiet sandbox's mean latency, µs", floods.NEIGHBOURS, floods.mean_latency,
        [Target(label, ["alone"], 10) for label in floods.FLOODS], fresh=True),
    "hostile-body": Measure(
        "A quiet sandbox's latency at a random moment, µs", hostile.NEIGHBOURS, hostile.latency,
        [Target(label, ["alone"], 10) for label in hostile.BODIES], fresh=True, rounds=3),
    "no-budget": Measure(
        "CPU per connection and refused call, µs", hostile.SPENT, hostile.cpu_per_refusal,
        [Target(budget, [f"{budget}, small body"], 1.2) for budget in hostile.BUDGETS],
        origin=model.origin),
    "largest-prompt": Measure(
        "Peak memory over one prompt, MiB",
        {"2 MB": partial(prompts.with_load, size=2_000_000),
         "256 MiB": partial(prompts.with_load, size=256 * model.MIB)},
        prompts.peak_memory, [Target("256 MiB", ["2 MB"], 1.1)], origin=model.origin, fresh=True,
        rounds=1),
    "many-prompts": Measure(
        "Peak memory over 17 prompts of 15 MB at once, MiB",
        {"keymoat": partial(prompts.with_load, size=15_000_000, count=17)}, prompts.peak_memory,
        [Target("keymoat", [], 64)], origin=model.origin, fresh=True, rounds=1),
    "many-held": Measure(
        "Added peak memory over 34 MCP calls of 15 MB at once, MiB",
        {"keymoat": prompts.with_mcp}, prompts.added_by_held_bodies,
        [Target("keymoat", [], round(LEVEL * 256))], origin=model.origin, fresh=True, rounds=1),
    "heads": Measure(
        f"Memory {heads.PAUSE} s after {heads.CONNECTIONS:,} unfinished heads, MiB",
        heads.SIDES, heads.memory, [Target("afterwards", ["idle"], 2)], fresh=True, rounds=1),
    "spread": Measure(
        f"Share of the calls on the busiest of {spread.WORKERS} workers, %",
        {"shared listener": spread.shared, "attached listener": spread.attached},
        spread.busiest_share,
        [Target(f"{kind} listener", [], 1.2 * 100 / spread.WORKERS)
         for kind in ("shared", "attached")], fresh=True),
    "run": Measure(
        "Time of a command that does nothing, ms",
        {"bwrap": starts.bubblewrap, "keymoat run": starts.keymoat_run}, starts.median_time,
        [Target("keymoat run", ["bwrap"], 5)]),
    "run-limits": Measure(
        "Time of a command that does nothing, with all five limits and a draft, ms",
        {"keymoat run": starts.keymoat_run, "with limits": starts.keymoat_run_with_limits},
        starts.median_time, [Target("with limits", ["keymoat run"], 1.3)]),
    "decision": Measure(
        "Time that a program's decision adds to a call, µs",
        {"on_ask": deciding.with_on_ask, "decider": deciding.with_decider},
        deciding.added_time(load), [Target("decider", [], 1000)], rounds=5),
    "push": Measure(
        "Peak memory over a git push, MiB", PUSHERS, peak_memory,
        [Target(label, ["20 MiB"], 1.1) for label in ("500 MiB", "500 MiB, refused")], fresh=True),
    "scale": Measure(
        "CPU per call as the policy grows, µs",
        {"keymoat": partial(keymoat, sandboxes=1),
         "10,000 rules": partial(keymoat, sandboxes=1, rules=10000),
         "1,000 sandboxes": partial(keymoat, sandboxes=1000),
         "100 secrets": partial(keymoat, sandboxes=1, secrets=100),
         "100 secrets of one host": partial(keymoat, sandboxes=1, secrets=100, secret_hosts=API)},
        cpu_per_call("small", 32, 24000),
        [Target(label, ["keymoat"], 1.1)
         for label in ("10,000 rules", "1,000 sandboxes", "100 secrets",
                       "100 secrets of one host")]),
    "size-cpu": Measure(
        "CPU as an input grows, ms", sizes.FOR_CPU, sizes.cpu, linear(sizes.FOR_CPU), fresh=True),
    "size-memory": Measure(
        "Added peak memory as an input grows, MiB", sizes.FOR_MEMORY, sizes.added_memory,
        linear(sizes.FOR_MEMORY), fresh=True),
    "check": Measure(
        "CPU of `check`, ms", checks.FILES, checks.cpu, linear(checks.FILES), rounds=5),
    "create": Measure(
        "CPU per sandbox created, µs",
        {f"{count:,} present": partial(on_demand.with_sandboxes, present=count)
         for count in (10, 5000)},
        on_demand.cpu_per_creation, [Target("5,000 present", ["10 present"], 1.1)]),
    "idle-sandbox": Measure(
        "A worker's memory per idle sandbox, KiB",
        {"never used": partial(on_demand.with_one_worker, used=False),
         "after a call": partial(on_demand.with_one_worker, used=True)},
        on_demand.memory_per_sandbox,
        [Target("never used", [], 16), Target("after a call", [], 16)],
        origin=on_demand.origin_without_keep_alive, fresh=True),
}


@contextlib.contextmanager
def running(stage, measure, label):
    """Yields a side, started toward the measure's origin."""
    with contextlib.ExitStack() as stack:
        with stage.stopping_with(stack):
            side = measure.sides[label](stage)
        yield side
