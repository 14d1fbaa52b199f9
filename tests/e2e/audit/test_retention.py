"""The audit log rotates, and keeps to `audit.max_size` and `audit.keep`."""

import contextlib
import os
import time

import pytest

from harness import API, wait_until


def logs(keymoat, role="*"):
    return sorted((keymoat.state / "audit").glob(f"*-{role}-*.jsonl"))


def size(keymoat):
    total = 0
    for path in (keymoat.state / "audit").glob("2*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def acts(keymoat, method):
    return keymoat.log(kind="admin", method=method)


def fill(keymoat):
    """Makes calls until one is refused, and gives that answer."""
    client = keymoat.tunnel()

    def refusal():
        answers = (client.request("/call") for _ in range(10))
        return next((answer for answer in answers if answer.status != 200), None)

    return wait_until(refusal, "the log to fill")


@pytest.mark.release
def test_rotation_cuts_no_call_and_loses_no_record(keymoat, origin):
    keymoat.config["audit"] = {"max_size": "1MiB"}
    finish = keymoat.start().begin_download()
    workers, client = keymoat.workers(), keymoat.tunnel()
    for number in range(60):
        assert client.request(f"/{number}/" + "a" * 4000).status == 200
    wait_until(lambda: len(logs(keymoat, "worker")) >= 2, "a rotation")
    finish()
    records = keymoat.records(61)
    assert [record["path"] for record in records] == origin.targets
    assert {record["ended"] for record in records} == {"complete"}
    assert keymoat.workers() == workers
    keymoat.stop()
    keymoat.command("audit", "verify")


def test_a_full_log_refuses_calls_until_there_is_room(keymoat, origin):
    keymoat.config["audit"] = {"max_size": "32KiB"}
    refusal = fill(keymoat.start())
    assert (refusal.status, refusal["Keymoat-Reason"]) == (503, "audit_unavailable")
    assert size(keymoat) >= 32 * 1024 and "reached audit.max_size" in keymoat.stderr
    assert acts(keymoat, "full")[0]["detail"]["bytes"] >= 32 * 1024
    keymoat.records(len(origin.requests), verdict="allow")

    keymoat.stop()
    seen, finished = len(origin.requests), logs(keymoat)
    assert keymoat.start().call(f"http://{API}/first").status == 503
    assert len(origin.requests) == seen

    keymoat.config["audit"]["max_size"] = "1MiB"
    keymoat.reload()
    wait_until(lambda: keymoat.call(f"http://{API}/raised").status == 200, "room")
    keymoat.config["audit"]["max_size"] = "32KiB"
    keymoat.reload()
    fill(keymoat)
    for log in finished:
        log.unlink()
        log.with_suffix(".seals").unlink()
    wait_until(lambda: keymoat.call(f"http://{API}/moved").status == 200, "room")


@pytest.mark.release
def test_drop_oldest_keeps_serving_within_the_size(keymoat):
    keymoat.config["audit"] = {"max_size": "64KiB", "when_full": "drop_oldest"}
    client = keymoat.start().tunnel()
    for number in range(200):
        assert client.request(f"/{number}/" + "a" * 500).status == 200
    wait_until(lambda: size(keymoat) <= 64 * 1024 and acts(keymoat, "drop"), "a sweep")
    keymoat.stop()
    numbers = [int(record["path"].split("/")[1]) for record in keymoat.log()]
    assert numbers == list(range(200 - len(numbers), 200)) and len(numbers) < 200
    keymoat.command("audit", "verify")


def test_keep_drops_only_old_files_that_are_finished(keymoat):
    keymoat.config["audit"] = {"keep": "30d"}
    runs = []
    for _ in range(2):
        keymoat.start().stop()
        runs.append(set(logs(keymoat)).difference(*runs))
    keymoat.start()
    old, young = runs
    in_use = set(logs(keymoat)) - old - young
    notes = keymoat.state / "audit" / "notes.jsonl"
    notes.touch()
    for days, paths in [(29, young), (31, [notes, *in_use, *old])]:
        for path in paths:
            os.utime(path, (time.time() - days * 86400,) * 2)
    wait_until(lambda: sum(act["detail"]["files"] for act in acts(keymoat, "drop")) == 2, "a sweep")
    assert set(logs(keymoat)) == young | in_use and notes.exists()
    assert not any(log.with_suffix(".seals").exists() for log in old)
    keymoat.assert_serves()


def test_wrong_limits_are_named(keymoat):
    for audit, words in [({"max_size": "1KiB"}, "at least 4KiB"), ({"keep": "long"}, "keep"),
                         ({"when_full": "drop_oldest"}, "needs max_size"),
                         ({"max_size": "1GiB", "when_full": "drop"}, "refuse or drop_oldest")]:
        keymoat.config["audit"] = audit
        assert words in keymoat.command("check", status=2).stderr
