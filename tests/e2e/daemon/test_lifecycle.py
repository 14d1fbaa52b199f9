"""Starting, stopping and dying."""

import os
import signal

import pytest

from harness import API, Closed, is_running, wait_until


def refuses_connections(proxy):
    try:
        proxy.open().close()
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_lets_open_calls_finish(proxy, number):
    finish, idle, workers = proxy.begin_download(), proxy.tunnel(), proxy.workers()
    proxy.process.send_signal(number)
    wait_until(lambda: refuses_connections(proxy), "the listener to close")
    assert idle.read_rest() == b""
    finish()
    proxy.wait_for_exit()
    assert not any(map(is_running, workers))
    assert proxy.record(path="/held")["ended"] == "complete"


def test_a_second_signal_ends_open_calls(proxy):
    finish = proxy.begin_download()
    proxy.process.terminate()
    wait_until(lambda: refuses_connections(proxy), "the listener to close")
    proxy.process.terminate()
    proxy.wait_for_exit()
    with pytest.raises(Closed):
        finish()
    assert proxy.record(path="/held")["ended"] == "aborted"


def test_a_worker_that_dies_during_a_stop_cuts_no_other_workers_call(keymoat):
    keymoat.config["workers"] = 2
    doomed, _ = keymoat.start().workers()
    os.kill(doomed, signal.SIGSTOP)
    try:
        finish, idle = keymoat.begin_download(), keymoat.tunnel()
        keymoat.process.terminate()
        assert idle.read_rest() == b""
    finally:
        keymoat.kill_worker(doomed)
    wait_until(lambda: "died" in keymoat.stderr, "the keeper to notice")
    finish()
    keymoat.wait_for_exit(1)
    assert keymoat.record(path="/held")["ended"] == "complete"


@pytest.mark.release
def test_a_dead_worker_is_replaced(proxy):
    finish = proxy.begin_download()
    worker, = proxy.workers()
    proxy.kill_worker(worker)
    proxy.assert_serves()
    assert len(proxy.workers()) == 1 and proxy.workers() != [worker]
    with pytest.raises(Closed):
        finish()
    assert [record["ended"] for record in proxy.log(path="/held")] == ["unknown"]


def test_a_replacement_has_the_policy_in_force_and_not_the_file(proxy):
    worker, = proxy.workers()
    proxy.agent["allow"] = []
    proxy.write_config()
    proxy.kill_worker(worker)
    proxy.assert_serves()


def test_without_the_keeper_workers_stop_and_a_new_daemon_starts(keymoat):
    keymoat.config["workers"] = 2
    unix = f"unix:{keymoat.folder}/agent.sock"
    keymoat.agent["listen"].append({"proxy": unix})
    idle, workers = keymoat.start().tunnel(), keymoat.workers()
    keymoat.process.kill()
    keymoat.wait_for_exit(-signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, workers)), "the workers to stop")
    assert idle.read_rest() == b"" and refuses_connections(keymoat)
    keymoat.command("status", status=1)

    keymoat.start().assert_serves(address=unix)
    assert keymoat.status()["pid"] == keymoat.process.pid


@pytest.mark.parametrize("kind", ["tcp", "unix"])
def test_a_second_daemon_cannot_take_a_listener(keymoat, kind):
    address = keymoat.address if kind == "tcp" else f"unix:{keymoat.folder}/agent.sock"
    keymoat.start(listen=[{"proxy": address}])
    stderr = keymoat.command("serve", status=1).stderr
    assert address.removeprefix("unix:") in stderr and "keymoat: ready" not in stderr
    keymoat.assert_serves(f"https://{API}/", address=address)


def test_a_file_in_a_unix_listeners_place_is_left_alone(keymoat):
    path = keymoat.folder / "notes"
    path.write_text("keep")
    keymoat.agent["listen"] = [{"proxy": f"unix:{path}"}]
    keymoat.command("serve", status=1)
    assert path.read_text() == "keep"
