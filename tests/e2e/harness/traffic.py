"""Calls that go on while a test changes something."""

import contextlib
import ssl
import threading
import time
from types import SimpleNamespace

from .system import PATIENCE, wait_until
from .wire import Closed


def trusting(pem):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=pem)
    return context


@contextlib.contextmanager
def steady_calls(call, clients=1):
    """Repeats `call()` from before the block until after it. Yields `results` and `failures`."""
    calls, stop = SimpleNamespace(results=[], failures=[]), threading.Event()
    deadline = time.monotonic() + 4 * PATIENCE

    def repeat():
        while not stop.wait(0.005) and time.monotonic() < deadline:
            try:
                calls.results.append(call())
            except (OSError, Closed, AssertionError) as failure:
                calls.failures.append(failure)

    def wait_for_more():
        enough = len(calls.results) + 2 * clients
        wait_until(lambda: len(calls.results) >= enough, f"calls to pass: {calls.failures[:3]}")

    threads = [threading.Thread(target=repeat) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        wait_for_more()
        yield calls
        wait_for_more()
    finally:
        stop.set()
        for thread in threads:
            thread.join()
