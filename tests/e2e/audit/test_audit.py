"""Every call is on record before it leaves, and the record can be trusted."""

import base64
import contextlib
import hashlib
import json
import os
import re
import signal
import time
from datetime import datetime, timezone

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from harness import API, SECRET, UNLISTED, bearer, wait_until
from harness.machines.disk import filled, small_disk
from harness.process import paused, syncer_of

LINE = re.compile(rb'(.*),"link":"([0-9a-f]{16})"}\n')
STATEMENT = "keymoat audit seal 1\n{file}\n{lines}\n{bytes}\n{chain}\n{time}\n{flag}\n"


def logs(keymoat):
    return sorted((keymoat.state / "audit").glob("*.jsonl"))


def on_disk(keymoat):
    return b"".join(path.read_bytes() for path in logs(keymoat))


def seals_of(log):
    lines = log.with_suffix(".seals").read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines]


def verify(keymoat, log):
    """Checks a closed file as docs/reference/audit-log.md says, with none of keymoat's code."""
    chain, size, positions = bytes(32), 0, []
    for line in log.read_bytes().splitlines(keepends=True):
        json.loads(line.decode())
        body, link = LINE.fullmatch(line).groups()
        chain, size = hashlib.sha256(chain + body).digest(), size + len(line)
        assert link.decode() == chain.hex()[:16]
        positions.append((size, chain.hex()))

    key = load_pem_public_key((keymoat.state / "seal.pub").read_bytes())
    for seal in seals_of(log):
        statement = STATEMENT.format(flag=json.dumps(seal["last"]), **seal)
        key.verify(base64.b64decode(seal["signature"]), statement.encode())
        assert seal["file"] == log.stem
        assert positions[seal["lines"] - 1] == (seal["bytes"], seal["chain"])
    assert (seals_of(log)[-1]["last"], seals_of(log)[-1]["lines"]) == (True, len(positions))


def stop_and_verify(keymoat):
    keymoat.stop()
    assert len(logs(keymoat)) >= 2
    for log in logs(keymoat):
        verify(keymoat, log)


def test_the_record_of_a_call(proxy):
    proxy.call(f"https://{API}/v1/items?page=2", "POST", bearer(proxy.placeholder()), "12345")
    record = proxy.record()
    line = int(record.pop("rule_source").removeprefix("keymoat.yaml:"))
    assert proxy.path.read_text().splitlines()[line - 1].strip() == f'"{API}",'
    when = datetime.strptime(record.pop("time"), "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs((datetime.now(timezone.utc) - when).total_seconds()) < 60
    assert record.pop("id") and record.pop("duration_ms") > 0
    assert not record.pop("labels", None)
    assert record == {
        "sandbox": "agent", "client": "127.0.0.1", "kind": "http", "verdict": "allow",
        "reason": None, "rule": API, "policy": proxy.status()["policy"], "method": "POST",
        "scheme": "https", "host": API, "port": 443, "path": "/v1/items", "address": "127.0.0.1",
        "status": 200, "sent": 5, "received": 2, "secrets": ["API_KEY"], "flags": [],
        "ended": "complete",
    }


def test_a_call_is_on_disk_before_the_origin_sees_it(proxy, origin):
    origin.script(None, lambda peer, request: peer.respond(
        "ok" if f'"{request.path}"'.encode() in on_disk(proxy) else "not on disk"))
    client = proxy.tunnel()
    assert {client.request(f"/call{number}").body for number in range(50)} == {b"ok"}


def test_an_open_call_has_an_unknown_end(proxy):
    finish = proxy.begin_download()
    assert [record["ended"] for record in proxy.log()] == ["unknown"]
    finish()
    assert proxy.record()["ended"] == "complete"


def test_no_private_part_of_a_call_is_kept(proxy, origin):
    origin.script("/", lambda peer, request: peer.read_body(request) and peer.respond(
        "private-answer", headers={"X-Data": "private-field"}))
    headers = bearer(proxy.placeholder()) | {"X-Data": "private-header"}
    for host in (API, UNLISTED):
        proxy.call(f"https://{host}/?key=private-query", "POST", headers, "private-body")
    proxy.open().exchange(f"GET http://user:private-password@{API}/ HTTP/1.1\r\n\r\n")
    proxy.open().exchange(f"GET http://{API}/?private-query HTTP/1.1\r\nprivate-line\r\n\r\n")
    proxy.records(4)
    assert b"private-" not in on_disk(proxy) and SECRET.encode() not in on_disk(proxy)


def test_any_bytes_give_one_valid_record_and_stay_text(proxy):
    paths = ['/"},{"verdict":"allow', "/\\", "/\x1b[2J", "/\xff\xfe", "/\xc2\x9b31m", "/\0",
             "/\x7f", "/\xe2\x80\xae", "/\xe2\x80\xa8", "/%0a%1b", "/<script>", "/" + "a" * 60000]
    for path in paths:
        assert proxy.call(f"http://{UNLISTED}{path}").json()["id"]
    proxy.records(len(paths), verdict="deny")
    lines = proxy.command("log", "--denied").stdout.split("\n")[:-1]
    assert len(lines) == len(paths) and all(line.isprintable() for line in lines)
    stop_and_verify(proxy)


def test_the_chain_and_the_seals_hold_across_workers_and_restarts(keymoat):
    keymoat.config["workers"] = 2
    for _ in range(2):
        keymoat.start()
        for host in [API, UNLISTED] * 4:
            keymoat.call(f"https://{host}/")
        keymoat.reload()
        stop_and_verify(keymoat)
    times = [record["time"] for record in keymoat.records(16)]
    assert times == sorted(times)
    admin = keymoat.log(kind="admin")
    assert [record["method"] for record in admin] == ["start", "reload", "stop"] * 2
    assert admin[1]["user"] == "root"


def test_a_running_daemon_seals_what_it_wrote(proxy):
    proxy.assert_serves()
    proxy.record()
    log, = [path for path in logs(proxy) if b"/control" in path.read_bytes()]
    wait_until(lambda: any(seal["bytes"] == log.stat().st_size for seal in seals_of(log)), "a seal")


def test_a_flood_of_refusals_is_folded_and_none_is_lost(keymoat):
    neighbour = keymoat.add_sandbox("neighbour")
    client = keymoat.start().open()
    began = time.monotonic()
    for _ in range(20):
        client.send(f"GET http://{UNLISTED}/ HTTP/1.1\r\nHost: {UNLISTED}\r\n\r\n" * 100)
        assert {client.read_response().status for _ in range(100)} == {403}
    seconds = time.monotonic() - began
    keymoat.assert_refused(keymoat.call(f"http://{API}/", address=neighbour), 403, "not_allowed")
    keymoat.assert_only_control_arrives()

    def refusals():
        return keymoat.log(sandbox="agent", verdict="deny")

    wait_until(lambda: sum(record.get("count", 1) for record in refusals()) == 2000, "the counts")
    assert 100 < len(refusals()) <= 101 * (seconds + 2)
    assert any(record.get("count", 1) > 1 for record in refusals())


@pytest.fixture
def disk(keymoat):
    """Puts the audit folder on a file system of its own."""
    keymoat.command("ca")
    with small_disk(keymoat.state / "audit", "512k") as folder:
        yield folder


@pytest.mark.release
def test_a_full_disk_refuses_calls_until_there_is_room(keymoat, origin, disk):
    client = keymoat.start().tunnel()
    with filled(disk):
        # What is left of the log's last page takes a few calls more.
        for number in range(100):
            response = client.request(f"/call{number}")
            if response.status != 200:
                break
        for response in (response, keymoat.call(f"http://{API}/refused")):
            assert (response.status, response["Keymoat-Reason"]) == (503, "audit_unavailable")
        assert len(origin.requests) == number
        assert all(f'"{target}"'.encode() in on_disk(keymoat) for target in origin.targets)

    wait_until(lambda: keymoat.call(f"https://{API}/again").status == 200, "recovery")
    stop_and_verify(keymoat)
    assert [record["path"] for record in keymoat.log(verdict="allow")] == origin.targets


def rotate(keymoat):
    """Calls until the worker writes to a second file, and the keeper has heard of that."""
    def is_continued():
        keymoat.assert_serves(f"https://{API}/call{'x' * 8000}")
        return sum(b"/call" in log.read_bytes() for log in logs(keymoat)) > 1

    wait_until(is_continued, "a second file with calls")
    keymoat.reload()


@pytest.mark.release
def test_a_last_seal_waits_for_room(keymoat, disk):
    keymoat.config["audit"] = {"max_size": "256KiB"}
    with contextlib.ExitStack() as room:
        with paused(syncer_of(keymoat.start())):
            rotate(keymoat)
            room.enter_context(filled(disk))
        wait_until(lambda: "cannot seal" in keymoat.stderr, "a seal to fail")
    stop_and_verify(keymoat)


def test_a_full_disk_does_not_hold_up_a_stop(keymoat, disk):
    with contextlib.ExitStack() as room:
        with paused(syncer_of(keymoat.start())):
            keymoat.assert_serves()
            room.enter_context(filled(disk))
        keymoat.stop()
    assert "cannot seal" in keymoat.stderr
    assert not keymoat.objects("audit", "verify")[-1]["tampering"]


def test_a_last_seal_outlives_its_syncer(keymoat):
    keymoat.config["audit"] = {"max_size": "256KiB"}
    syncer = syncer_of(keymoat.start())
    os.kill(syncer, signal.SIGSTOP)
    try:
        rotate(keymoat)
    finally:
        os.kill(syncer, signal.SIGKILL)
    wait_until(lambda: "the syncer died" in keymoat.stderr, "the keeper to notice")
    stop_and_verify(keymoat)


def test_files_that_are_deleted_in_use_give_way_to_new_ones(proxy, origin):
    for path in (proxy.state / "audit").iterdir():
        path.unlink()
    proxy.assert_serves(f"https://{API}/lost")
    wait_until(lambda: "was deleted" in proxy.stderr, "the keeper to notice")
    proxy.reload()
    proxy.assert_serves(f"https://{API}/kept")
    assert origin.targets == ["/lost", "/kept"]
    assert proxy.record()["path"] == "/kept"
    assert proxy.record(kind="admin")["method"] == "reload"
    assert proxy.stderr.count("was deleted") == 2
