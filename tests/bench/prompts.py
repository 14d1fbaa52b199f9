"""What an agent's prompts cost: CPU, time and memory."""

import contextlib
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import model
from harness import PATIENCE, wait_until
from model import MIB, prompt, read_answer

TURN_SIZE, TURN_EVENTS, TURNS = 800_000, 300, 8
BYTES_A_ROUND = 100_000_000
FIRST_BYTE_SIZE, FIRST_BYTE_CALLS = 2_000_000, 40
HELD_SIZE, HELD_CALLS = 15_000_000, 34


def cpu_per_call(stage, side, size, calls, events=0):
    def work():
        for _ in range(calls):
            side.send(client, body, headers={"Bench-Events": events})
            assert read_answer(client).body.count(b"text_delta") == events

    body = prompt(size)
    with side.checked(calls, size), stage.as_load(), contextlib.closing(side.connect()) as client:
        return side.cpu_of_each(calls, work)


def cpu_per_turn(stage, side, slowness):
    return cpu_per_call(stage, side, TURN_SIZE, max(TURNS // slowness, 1), TURN_EVENTS)


def cpu_per_mebibyte(size):
    def sample(stage, side, slowness):
        return cpu_per_call(stage, side, size, BYTES_A_ROUND // size // slowness) * MIB / size
    return sample


def time_to_first_byte(stage, side, slowness):
    def microseconds():
        began = time.perf_counter()
        side.send(client, body)
        client.receive()
        ended = time.perf_counter()
        read_answer(client)
        return (ended - began) * 1e6

    body, calls = prompt(FIRST_BYTE_SIZE), FIRST_BYTE_CALLS // slowness
    with (side.checked(calls, FIRST_BYTE_SIZE), stage.as_load(),
          contextlib.closing(side.connect()) as client):
        return statistics.median(microseconds() for _ in range(calls))


def at_once(side, count, body, path, read):
    """Returns what `read` gives for each call. No call's last byte is sent before all the rest."""
    def call(_):
        with contextlib.closing(side.connect()) as client:
            # A refusal may come early. The caller sees it in what `read` returns.
            with contextlib.suppress(OSError):
                client.send(side.head(body, path))
                client.send(body[:-1])
            everyone.wait()
            with contextlib.suppress(OSError):
                client.send(body[-1:])
            return read(client)

    everyone = threading.Barrier(count, timeout=2 * PATIENCE)
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(call, range(count)))


def with_load(stage, size, count=1):
    side = model.keymoat(stage)
    side.size, side.count = size, count
    return side


def peak_memory(stage, side, _):
    with side.checked(side.count, side.size):
        at_once(side, side.count, prompt(side.size), model.MESSAGES, read_answer)
        return side.mebibytes(peak=True)


def with_mcp(stage):
    return model.keymoat(stage, mcp=[{"endpoint": f"{model.HOST}/mcp", "tools": ["write"]}])


def added_by_held_bodies(stage, side, _):
    """Together the bodies are twice the cap, so some must be refused, and the rest must pass."""
    def wait_for_answer(client):
        with contextlib.suppress(OSError):
            client.read_response()

    def ended():
        records = [record for record in side.records() if record["ended"] != "unknown"]
        return sum(record.get("count", 1) for record in records) == HELD_CALLS and records

    body = (b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":'
            + prompt(HELD_SIZE) + b"}}")
    before = side.mebibytes(peak=True)
    at_once(side, HELD_CALLS, memoryview(body), "/mcp", wait_for_answer)
    added = side.mebibytes(peak=True) - before
    passed = [record for record in wait_until(ended, "each call's record")
              if record["reason"] != "over_budget"]
    assert len(passed) >= HELD_CALLS // 4, f"only {len(passed)} calls fitted"
    assert all(record["status"] == 200 and "mcp" in record["detail"] for record in passed), passed
    return added
