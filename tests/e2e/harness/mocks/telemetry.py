"""Prometheus and an OTLP receiver, each on loopback for the length of a block."""

import contextlib
import json
from pathlib import Path

from harness.programs.servers import serving
from harness.system import free_address
from harness.programs.tools import shown_to_all


@contextlib.contextmanager
def prometheus(folder, target):
    """Yields the address of a server that scrapes `target`."""
    address = free_address()
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "keymoat", "scrape_interval": "1s", "static_configs": [{"targets": [target]}],
    }]}))
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
               f"--web.listen-address={address}"]
    with serving(folder, command, "Server is ready"):
        yield address


@contextlib.contextmanager
def otlp_receiver(folder, address):
    """Adds the records that it gets to received.jsonl."""
    source = Path(__file__).with_name("otlp_receiver.py").read_text()
    with shown_to_all("otlp") as programs, serving(
            folder, [programs / "python", "-c", source, address, "received.jsonl"], "listening"):
        yield
