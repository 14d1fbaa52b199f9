"""A quiet sandbox's latency while another floods their one worker, beside its latency alone.

The quiet one makes calls one after another. The flood has an origin of its own, and both yield the
load's core to the quiet one, so that what it waits for is keymoat.
"""

import contextlib
import json
import multiprocessing
import os
import socket
import ssl
import struct
import time
from dataclasses import dataclass
from functools import partial

from harness import API, OTHER, SECRET, free_address, run
from harness.protocols.queries import query
from stage import Side

CONNECTIONS = 1000
PIPELINED = 4
QUIET_CALLS = 500
SECONDS_MOST = 300
FLOOD_NICENESS = 10  # the flood's nice value, relative to the other processes


@dataclass
class Neighbours:
    quiet: Side
    proxy: tuple  # the two listeners of the other sandbox
    dns: tuple
    flood: object  # a generator that takes this and yields after each wave, or None


def connect_all(address):
    connections = [socket.create_connection(address) for _ in range(CONNECTIONS)]
    for connection in connections:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connections


def exchange_on_all(connections, message, start):
    for connection in connections:
        connection.sendall(message)
    for connection in connections:
        assert connection.recv(1 << 16).startswith(start)


def calls(neighbours):
    connections = connect_all(neighbours.proxy)
    requests = f"GET http://{OTHER}/ HTTP/1.1\r\nHost: {OTHER}\r\n\r\n".encode() * PIPELINED
    for connection in connections:
        connection.sendall(requests)
    while True:
        for connection in connections:
            answers = b""
            while answers.count(b"HTTP/1.1 204") < PIPELINED:
                answers += connection.recv(1 << 16)
                assert answers.startswith(b"HTTP/1.1 204"), answers
            connection.sendall(requests)
        yield


def handshakes(neighbours):
    """Sends the same ClientHello repeatedly, so that only keymoat does any cryptography."""
    hello, context = ssl.MemoryBIO(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname=API).do_handshake()
    hello, opening = hello.read(), f"CONNECT {API}:443 HTTP/1.1\r\nHost: {API}:443\r\n\r\n".encode()
    while True:
        connections = connect_all(neighbours.proxy)
        exchange_on_all(connections, opening, b"HTTP/1.1 200")
        yield
        exchange_on_all(connections, hello, b"\x16")
        for connection in connections:
            connection.close()


def queries(neighbours):
    """Waits for one answer per wave. The kernel drops queries that the worker reads too late."""
    asker, packet = socket.socket(type=socket.SOCK_DGRAM), query(API)
    asker.connect(neighbours.dns)
    while True:
        for _ in range(CONNECTIONS):
            asker.send(packet)
        assert asker.recv(512)[3] & 15 == 0
        yield


def start(stage, flood=None):
    quiet, loud, dns, origin = (free_address() for _ in range(4))
    server = f"access_log off; server {{ listen {origin}; return 204; }}"
    os.setpriority(os.PRIO_PROCESS, stage.start_nginx(stage.load_core, origin, server),
                   os.nice(0) + FLOOD_NICENESS)
    folder = stage.folder_for(quiet)
    (folder / "keymoat.yaml").write_text(json.dumps({
        "state": "state",
        "workers": 1,
        "upstream": {"hosts": {API: stage.origin, OTHER: origin},
                     "ca": [str(stage.authority.path)]},
        "secrets": {"API_KEY": {"to": [API]}},
        "sandboxes": {
            "quiet": {"listen": [{"proxy": quiet}], "allow": [API], "secrets": ["API_KEY"]},
            "loud": {"listen": [{"proxy": loud}, {"dns": dns}], "allow": [API, f"http://{OTHER}"]},
        },
    }))
    program = [os.environ["KEYMOAT"], "-c", folder / "keymoat.yaml"]
    env = json.loads(run([*program, "env", "--format", "json", "quiet"], folder).stdout)
    pid = stage.start([*program, "serve"], stage.proxy_core, quiet, {"API_KEY": SECRET})
    loud, dns = (("127.0.0.1", int(address.split(":")[1])) for address in (loud, dns))
    return Neighbours(Side(pid, "connect", quiet, folder / "state/ca.pem", env["API_KEY"]),
                      loud, dns, flood)


@contextlib.contextmanager
def flooding(stage, neighbours):
    def flood():
        os.sched_setaffinity(0, {stage.load_core})
        os.nice(FLOOD_NICENESS)
        end = time.monotonic() + SECONDS_MOST
        for _ in neighbours.flood(neighbours):
            begun.set()
            if time.monotonic() > end:
                return

    processes = multiprocessing.get_context("fork")
    begun, process = processes.Event(), processes.Process(target=flood, daemon=True)
    process.start()
    try:
        assert begun.wait(60), "the flood did not begin"
        yield
        assert process.is_alive(), "the flood ended early"
    finally:
        process.terminate()
        process.join()


def mean_latency(stage, neighbours, _):
    """Uses the mean, since the median of consecutive calls would hide a long stall."""
    command = stage.on_load_core(os.environ["LOAD"], *neighbours.quiet.client_arguments, "/small",
                                 1, QUIET_CALLS, QUIET_CALLS)
    with flooding(stage, neighbours) if neighbours.flood else contextlib.nullcontext():
        began = time.monotonic()
        run(command, stage.folder, stage.environment, timeout=SECONDS_MOST)
        return (time.monotonic() - began) / QUIET_CALLS * 1e6


FLOODS = {f"beside {flood.__name__}": partial(start, flood=flood)
          for flood in (calls, handshakes, queries)}
NEIGHBOURS = {"alone": start} | FLOODS
