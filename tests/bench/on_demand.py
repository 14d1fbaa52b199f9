"""Measures the cost of sandboxes that are created through the control API."""

import re
import ssl
from pathlib import Path
from types import SimpleNamespace

from harness import API, Client, bearer, free_address, wait_until
from harness.control import Control
from harness.process import process_tree
from sides import keymoat

CREATIONS = 200
IDLE_SANDBOXES = 2000


def control_of(side):
    return Control(SimpleNamespace(state=side.ca.parent))


def start(stage, workers):
    side = keymoat(stage, sandboxes=1, workers=workers)
    control = control_of(side)
    wait_until(lambda: control.path.exists()
               and control.ask("GET", "/v1/status")["phase"] == "serving", "keymoat to be ready")
    return side


def create(side, name):
    body = {"name": name, "from": "agent", "for": "1h", "labels": {"task": name}}
    return control_of(side).ask("POST", "/v1/sandboxes", body)


def with_sandboxes(stage, present):
    side = start(stage, workers=2)
    for number in range(present):
        create(side, f"present-{number}")
    return side


def cpu_per_creation(stage, side, _):
    """Removes each sandbox again, unmeasured, so that the number of sandboxes stays constant."""
    # Finding the processes anew for each reading would take longer than a creation.
    clocks = [Path(f"/proc/{pid}/schedstat") for pid in process_tree(side.pid)]

    def nanoseconds():
        return sum(int(clock.read_text().split()[0]) for clock in clocks)

    spent = 0
    for number in range(CREATIONS):
        before = nanoseconds()
        create(side, f"new-{number}")
        spent += nanoseconds() - before
        control_of(side).ask("DELETE", f"/v1/sandboxes/new-{number}")
    return spent / CREATIONS / 1000


def call_once(side, made, trust):
    client = Client(side.address, trust, login=(made["name"], made["token"]))
    assert client.connect(f"{API}:443").status == 200
    client.start_tls(API)
    assert client.request("/small", headers=bearer(made["variables"]["API_KEY"])).status == 200
    client.close()


def with_one_worker(stage, used):
    """If `used`, each sandbox makes a call, so that it has a leaf certificate and a scanner."""
    side = start(stage, workers=1)
    side.used = used
    return side


def origin_without_keep_alive(stage):
    """Keeps connections out of the pool, because idle connections are measured separately."""
    address = free_address()
    stage.start_nginx(stage.load_core, address, f"""
        access_log off;
        server {{ listen {address} ssl; root ../files; keepalive_timeout 0; }}""")
    return address


def memory_per_sandbox(stage, side, _):
    """The worker's own pages, and those that it has touched of the shared counters."""
    worker, = control_of(side).ask("GET", "/v1/status")["workers"]
    trust = ssl.create_default_context(cafile=side.ca)

    def kibibytes():
        status = Path(f"/proc/{worker['pid']}/status").read_text()
        return sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)))

    call_once(side, create(side, "first"), trust)
    before = kibibytes()
    for number in range(IDLE_SANDBOXES):
        made = create(side, f"idle-{number}")
        if side.used:
            call_once(side, made, trust)
    return (kibibytes() - before) / IDLE_SANDBOXES
