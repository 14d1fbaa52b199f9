"""Faults under load. Calls may fail meanwhile, but none escapes, and service returns by itself."""

import contextlib
import os
import resource
import signal
import time

import pytest

from harness import API, NameServer, free_address, is_running, wait_until
from harness.machines.disk import filled, small_disk
from harness.protocols.http2 import Http2Origin
from harness.process import process_tree, syncer_of
from harness.programs.saboteur import sabotage
from harness.workload import RESOLVED, Workload

pytestmark = [pytest.mark.slow, pytest.mark.release]

DAY = 24 * 60 * 60
UNPOOLED = "unpooled.example.com"


@pytest.fixture
def disk(keymoat):
    with small_disk(keymoat.state, "32m") as folder:
        yield folder


@pytest.fixture
def workload(keymoat, dns, new_origin):
    return Workload(keymoat, dns, new_origin(kind=Http2Origin))


@contextlib.contextmanager
def under_load(workload, may_fail=True):
    """The block is the fault. All is well before it, and must be again after it."""
    keymoat = workload.keymoat.start()
    workload.datagram_timeout = 2 if may_fail else workload.datagram_timeout
    assert all(map(workload.attempt, workload.operations)), workload.failures
    with workload.running():
        yield
        workload.wait_for_service()
    assert may_fail or workload.failures == []
    wait_for_workers(keymoat)
    keymoat.stop()
    workload.assert_nothing_escaped()


def wait_for_workers(keymoat):
    def both():
        workers = keymoat.workers()
        return len(workers) == 2 and all(map(is_running, workers)) and workers

    return wait_until(both, "two workers")


def supervise(keymoat, family, status):
    """As systemd does: once every process of the service has gone, it is started again."""
    keymoat.wait_for_exit(status)
    wait_until(lambda: not any(map(is_running, family)), "the keeper's children to end")
    keymoat.start()


def test_workers_are_killed(keymoat, workload):
    with under_load(workload):
        for count in (1, 2, 1):
            workload.wait_for_service()
            for worker in wait_for_workers(keymoat)[:count]:
                keymoat.kill_worker(worker)


def test_the_keeper_is_killed(keymoat, workload):
    with under_load(workload):
        for _ in range(3):
            workload.wait_for_service()
            family = process_tree(keymoat.process.pid)
            keymoat.process.kill()
            supervise(keymoat, family, -signal.SIGKILL)


def test_the_syncer_is_killed(keymoat, workload):
    with under_load(workload, may_fail=False):
        for _ in range(3):
            workload.wait_for_service()
            os.kill(syncer_of(keymoat), signal.SIGKILL)
    assert keymoat.objects("audit", "verify")[-1]["unsealed"] == 0


def test_the_disk_fills_and_a_worker_dies_meanwhile(keymoat, disk, workload):
    def is_refused():
        return keymoat.call(f"http://{API}/probe")["Keymoat-Reason"] == "audit_unavailable"

    with under_load(workload), filled(disk):
        wait_until(is_refused, "a refusal")
        workers = keymoat.workers()
        keymoat.kill_worker(workers[0])
        # A sandbox's removal may have freed the page that a new worker's file needs.
        wait_until(lambda: "cannot start a worker" in keymoat.stderr
                   or set(keymoat.workers()) - set(workers), "a try to replace it")


def test_no_process_has_a_descriptor_left(keymoat, workload):
    # Without a descriptor, the leak checker of a syncer that ends cannot work either.
    keymoat.environment["ASAN_OPTIONS"] += ":detect_leaks=0"
    keymoat.agent["allow"].append(UNPOOLED)
    keymoat.hosts[UNPOOLED] = keymoat.origin.address
    with under_load(workload):
        client, family = keymoat.tunnel(UNPOOLED), process_tree(keymoat.process.pid)
        limits = resource.prlimit(keymoat.process.pid, resource.RLIMIT_NOFILE)
        for pid in family:
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, limits[1]))
        keymoat.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "the old policy stays in force" in keymoat.stderr, "a reload to fail")
        assert client.request("/probe")["Keymoat-Reason"] == "connect_failed"
        wait_until(lambda: "cannot seal" in keymoat.stderr, "the syncer to be missed")
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def starve(orders, pid, allocations):
    orders.starved_pid = 0
    orders.allocations_left = allocations
    orders.starved_pid = pid
    wait_until(lambda: not is_running(pid), "the process to end")


def test_allocations_fail_in_workers(keymoat, workload):
    orders = sabotage(keymoat)
    with under_load(workload):
        for allocations in (0, 30, 300, 1000):
            workload.wait_for_service()
            keymoat.expected_deaths += 1
            starve(orders, wait_for_workers(keymoat)[0], allocations)
    assert keymoat.stderr.count("keymoat: out of memory") == keymoat.expected_deaths


def test_an_allocation_fails_in_the_keeper(keymoat, workload):
    orders = sabotage(keymoat)
    with under_load(workload):
        family = process_tree(keymoat.process.pid)
        starve(orders, family[0], 100)
        supervise(keymoat, family, 1)
    assert "keymoat: out of memory" in keymoat.stderr


@pytest.mark.parametrize("death", ["silent", "gone"])
def test_the_resolver_is_dead(keymoat, dns, workload, death):
    address = free_address()
    with contextlib.ExitStack() as servers:
        def listen():
            server = NameServer(port=int(address.split(":")[1]))
            server.zone = dns.zone
            servers.callback(server.stop)
            return server

        with under_load(workload):
            with listen().holding() if death == "silent" else contextlib.nullcontext():
                keymoat.config["upstream"]["resolvers"] = [address]
                keymoat.reload()
                wait_until(lambda: keymoat.log(host=RESOLVED, reason="resolve_failed"), "a failure")
                workload.wait_for_service(but=workload.resolve)
            if death == "gone":
                listen()


def test_the_clock_jumps_by_hours(keymoat, workload):
    orders = sabotage(keymoat)
    # It alone would notice, since a sandbox's term is a time of day.
    workload.operations.remove(workload.sandbox)
    with under_load(workload, may_fail=False):
        assert workload.attempt(workload.sandbox)
        for hours in (13, -13, 0):
            orders.seconds_ahead = hours * 60 * 60
            workload.wait_for_service()
    times = sorted(record["time"] for record in keymoat.log())
    assert times[0][:10] < times[-1][:10]
    assert max(record["duration_ms"] or 0 for record in keymoat.log()) < 60 * 60 * 1000


@pytest.mark.parametrize("days", [30, 20 * 365, -20 * 365])
def test_the_clock_is_far_off_for_a_while(keymoat, workload, days):
    """Workers that start meanwhile get leaves and file names of that time."""
    orders = sabotage(keymoat)
    with under_load(workload):
        orders.seconds_ahead = days * DAY
        for worker in keymoat.workers():
            keymoat.kill_worker(worker)
        wait_for_workers(keymoat)
        wait_until(lambda: not workload.attempt(workload.http1)
                   and workload.attempt(workload.plain), "TLS alone to fail")
        orders.seconds_ahead = 0


def test_a_reload_every_100_ms(keymoat, workload):
    with under_load(workload, may_fail=False):
        for number in range(40):
            keymoat.agent["deny"][1:] = [f"no{number}.example.com"]
            keymoat.write_config()
            workload.control.ask("POST", "/v1/reload")
            time.sleep(0.1)
    assert len({record["policy"] for record in keymoat.log(verdict="allow")}) > 2
