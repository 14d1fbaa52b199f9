"""Whether the memory that unfinished heads took is given back once their connections close."""

import contextlib
import socket
import time
from functools import partial
from pathlib import Path

from harness import API, wait_until
from on_demand import control_of
from sides import keymoat

CONNECTIONS = 4000
HEAD = f"GET http://{API}/ HTTP/1.1\r\n".encode() + b"X-Field: %s\r\n" % (b"v" * 989) * 60
PAUSE = 10  # seconds; a worker returns its free memory every five


def has_read_everything(port):
    """Whether no byte waits in the kernel, on either end of a connection to this port."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return all(queues == "00000000:00000000" for _, near, far, _, queues, *_ in rows
               if f"{port:04X}" in (near[-4:], far[-4:]))


def send_heads(side):
    def connections():
        return control_of(side).ask("GET", "/v1/status")["sandboxes"][0]["connections"]

    port = int(side.address.split(":")[1])
    with contextlib.ExitStack() as stack:
        for _ in range(CONNECTIONS):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(HEAD)
        wait_until(lambda: has_read_everything(port), "keymoat to read the heads")
        assert connections() == CONNECTIONS, "keymoat did not keep every head"
    wait_until(lambda: connections() == 0, "the connections to close")


def start(stage, sends_heads):
    side = keymoat(stage)
    side.sends_heads = sends_heads
    return side


def memory(stage, side, _):
    if side.sends_heads:
        send_heads(side)
        time.sleep(PAUSE)
    return side.mebibytes()


SIDES = {"idle": partial(start, sends_heads=False), "afterwards": partial(start, sends_heads=True)}
