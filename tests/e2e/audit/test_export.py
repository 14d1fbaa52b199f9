"""`audit export` hands each call to another system at least once."""

import contextlib
import csv
import io
import json
import re
import subprocess
import time
from datetime import datetime

import pytest

from harness import API, OTHER, PATIENCE, UNLISTED, bearer, free_address, run, wait_until
from harness.daemon import SANITIZER_REPORT
from harness.system import clean_environment
from harness.mocks.telemetry import otlp_receiver

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACED = {"traceparent": f"00-{TRACE}-{SPAN}-01"}


def export(keymoat, *flags, status=0):
    return keymoat.command("audit", "export", "--sandbox", "agent", *flags, status=status)


def new_calls(keymoat):
    lines = export(keymoat, "--cursor", "cursor").stdout.splitlines()
    return [(call["path"], call["ended"]) for call in map(json.loads, lines)]


def lines_of(path):
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


@contextlib.contextmanager
def following(keymoat, *flags):
    """An export that is killed after the block. Its output is added to `out`."""
    command = [keymoat.program, "audit", "export", "-c", keymoat.path, "-f", "--sandbox", "agent"]
    errors = keymoat.folder / "errors"
    with open(keymoat.folder / "out", "ab") as out, open(errors, "wb") as stderr:
        process = subprocess.Popen(
            [*command, *flags], cwd=keymoat.folder, stdout=out, stderr=stderr,
            env=clean_environment(keymoat.folder) | keymoat.environment)
    try:
        yield errors
        assert process.poll() is None
    finally:
        process.kill()
        process.wait(PATIENCE)
        print(errors.read_text())
    assert not SANITIZER_REPORT.search(errors.read_text())


def test_json_and_csv_say_what_the_log_says(proxy):
    proxy.call(f"https://{API}/a,b", "POST", bearer(proxy.placeholder()), "12345")
    for method, path in [("-1+1", '/a;=1+1;"@x'), ("+A1", "/\x1b[2J\xff")]:
        proxy.call(f"http://{UNLISTED}{path}", method)
    records = proxy.records(3)
    assert [json.loads(line) for line in export(proxy).stdout.splitlines()] == records

    text = export(proxy, "--csv").stdout
    plain, formula, _ = csv.DictReader(io.StringIO(text), strict=True)
    assert (plain.pop("secrets"), plain.pop("flags"), plain.pop("labels")) == ("API_KEY", "", "")
    assert float(plain.pop("duration_ms")) == records[0]["duration_ms"]
    assert plain == {key: str(records[0].get(key) or "") for key in plain}
    assert set(records[0]) <= set(formula)
    assert (formula["method"], formula["path"]) == ("'-1+1", "/a;'=1+1;\"'@x")
    assert not re.search(r'(^|[,;])[ "]*[-=+@]', text, re.MULTILINE)
    assert text.replace("\n", "").isprintable()

    for _ in range(2):
        run(["sh", "-c", '"$@" >>all.csv', "sh", proxy.program, "audit", "export", "-c", proxy.path,
             "--csv", "--cursor", "cursor", "--sandbox", "agent"], proxy.folder)
    assert (proxy.folder / "all.csv").read_text() == text


def test_a_cursor_gives_each_call_once_when_it_has_ended(proxy, origin):
    finish = proxy.begin_download()
    proxy.assert_serves()
    proxy.record(path="/control")
    assert new_calls(proxy) == [("/control", "complete")]
    assert new_calls(proxy) == []
    finish()
    proxy.record(path="/held")
    assert new_calls(proxy) == [("/held", "complete")]

    proxy.begin_download()
    assert new_calls(proxy) == []
    proxy.kill_worker(*proxy.workers())
    assert wait_until(lambda: new_calls(proxy), "the orphan") == [("/held", "unknown")]
    assert new_calls(proxy) == []


def test_a_call_outlasts_the_file_that_it_began_in(keymoat):
    keymoat.config["audit"] = {"max_size": "32KiB", "when_full": "drop_oldest"}
    finish = keymoat.start().begin_download()
    first, = (keymoat.state / "audit").glob("*-worker-*.jsonl")
    assert new_calls(keymoat) == []
    client, out = keymoat.tunnel(), keymoat.folder / "out"
    with following(keymoat, "--cursor", "cursor"):
        paths = []

        def call_until_dropped():
            for _ in range(8):
                paths.append(f"/call{len(paths)}")
                client.request(paths[-1])
            wait_until(lambda: len(lines_of(out)) >= len(paths), "the export")
            return not first.exists()

        wait_until(call_until_dropped, "the first file to go")
        assert "another export" in export(keymoat, "--cursor", "cursor", status=1).stderr
        finish()
        wait_until(lambda: len(lines_of(out)) > len(paths), "the long call")
    assert [call["path"] for call in lines_of(out)] == [*paths, "/held"]
    assert {call["ended"] for call in lines_of(out)} == {"complete"}


def test_faults_are_named_and_move_no_cursor(proxy):
    proxy.assert_serves()
    proxy.record()
    for flags, words in [(["--csv", "--json"], "choose one"), (["--otlp", "ftp://a"], "a URL"),
                         (["--retry-for", "1s"], "needs --otlp")]:
        assert words in export(proxy, *flags, status=2).stderr
    for text, words in [("{", "is damaged"), ('{"version":2}', "needs a newer keymoat"),
                        ('{"version":1,"files":[{}]}', "is damaged")]:
        (proxy.folder / "bad").write_text(text)
        assert words in export(proxy, "--cursor", "bad", status=1).stderr
        assert (proxy.folder / "bad").read_text() == text
    result = run(["sh", "-c", '"$@" >/dev/full', "sh", proxy.program, "audit", "export", "-c",
                  proxy.path, "--cursor", "cursor"], proxy.folder, status=1)
    assert "No space left" in result.stderr
    assert new_calls(proxy) == [("/control", "complete")]

    for headers, words in [("key=made-up", "needs https://"), ("key=made-up%0aX", "item 1 is not")]:
        proxy.environment["OTEL_EXPORTER_OTLP_HEADERS"] = headers
        error = export(proxy, "--otlp", f"http://{OTHER}", status=2).stderr
        assert words in error and "made-up" not in error


@pytest.mark.slow
def test_otlp_retries_what_the_specification_says_and_no_more(proxy, origin):
    proxy.assert_serves()
    proxy.record()
    answers, bodies, times = [400, 500, "close", 503, 429, 200], [], []

    def receive(peer, request):
        bodies.append(bytes(peer.read_body(request).body))
        times.append(time.monotonic())
        if (status := answers.pop(0)) == "close":
            peer.close()
        else:
            peer.respond(b"\x12\x04busy" if status != 200 else b"", status,
                         {"Retry-After": "2"} if status == 429 else {})

    origin.script("/v1/logs", receive)
    proxy.environment["OTEL_EXPORTER_OTLP_HEADERS"] = "Authorization=Bearer%20made-up, x-team = a"
    flags = ["--otlp", f"https://{OTHER}", "--cursor", "cursor"]
    for status in (400, 500):
        assert f"answered {status}: busy" in export(proxy, *flags, status=1).stderr
    nowhere = ["--otlp", f"http://{free_address()}", "--cursor", "cursor", "--retry-for", "1ms"]
    assert "giving up" in export(proxy, *nowhere, status=1).stderr
    assert len(bodies) == 2

    assert export(proxy, *flags).stderr.count("trying again") == 3
    assert len(set(bodies[2:])) == 1 and b"/control" in bodies[-1]
    assert times[-1] - times[-2] >= 2
    last = origin.requests[-1]
    assert (last["Authorization"], last["x-team"], last.peer.tls) == ("Bearer made-up", "a", True)
    assert last.peer is origin.requests[-2].peer
    export(proxy, *flags)
    assert len(bodies) == 6


def test_a_traceparent_is_recorded_and_passed_on(proxy, origin):
    proxy.call(f"https://{API}/traced", headers=TRACED)
    proxy.call(f"http://{UNLISTED}/refused", headers=TRACED)
    proxy.call(f"https://{API}/odd", headers={"traceparent": f"00-{TRACE}-not-a-span"})
    assert [(record.get("trace_id"), record.get("span_id")) for record in proxy.records(3)] == [
        (TRACE, SPAN), (TRACE, SPAN), (None, None)]
    assert origin.requests[0]["traceparent"] == TRACED["traceparent"]


@pytest.mark.slow
def test_a_receiver_reads_the_records(proxy, tmp_path):
    address = free_address()
    proxy.call(f"https://{API}/v1/items?q", "POST", bearer(proxy.placeholder()) | TRACED, "12345")
    proxy.call(f"http://{UNLISTED}/\xff\x1b", "PURGE")
    proxy.call(f"https://{API}/rejected")
    record, _, _ = proxy.records(3)
    with otlp_receiver(tmp_path, address):
        result = proxy.command("audit", "export", "--otlp", f"http://{address}/")
    assert re.search("rejected 1 of .*: not that path", result.stderr)

    start, allowed, refused = lines_of(tmp_path / "received.jsonl")
    assert start["attributes"]["keymoat.method"] == "start"
    assert allowed["resource"]["service.name"] == allowed["scope"] == "keymoat"
    when = datetime.strptime(record["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert allowed["observed"] >= allowed["time"] == round(when.timestamp() * 1000) * 10**6
    assert (allowed["severity"], allowed["event"]) == ([9, "INFO"], "keymoat.call")
    assert allowed["trace"] == [TRACE, SPAN]
    assert re.fullmatch(f"agent +allow .* https://{API}/v1/items secret=API_KEY", allowed["body"])
    assert allowed["attributes"] == {
        "log.record.uid": record["id"], "http.request.method": "POST", "url.scheme": "https",
        "server.address": API, "server.port": 443, "url.path": "/v1/items",
        "client.address": "127.0.0.1", "network.peer.address": "127.0.0.1",
        "http.response.status_code": 200, "http.request.body.size": 5, "http.response.body.size": 2,
        "keymoat.sandbox": "agent", "keymoat.kind": "http", "keymoat.verdict": "allow",
        "keymoat.rule": API, "keymoat.rule_source": record["rule_source"],
        "keymoat.policy": record["policy"], "keymoat.secrets": ["API_KEY"],
        "keymoat.duration_us": round(record["duration_ms"] * 1000), "keymoat.ended": "complete",
    }
    assert (refused["severity"], refused["trace"]) == ([13, "WARN"], ["", ""])
    assert refused["body"].isprintable() and refused["attributes"]["error.type"]


@pytest.mark.slow
def test_nothing_is_lost_to_an_outage_or_a_restart(keymoat, tmp_path):
    keymoat.config.update(workers=2, audit={"max_size": "8MiB"})
    address = free_address()
    flags = ["--otlp", f"http://{address}", "--cursor", "cursor"]

    def work(count):
        client = keymoat.tunnel()
        for _ in range(count):
            assert client.request("/call", "PURGE").status == 200

    def received():
        return [record["attributes"] for record in lines_of(tmp_path / "received.jsonl")]

    def wait_for(count):
        wait_until(lambda: len({got["log.record.uid"] for got in received()}) == count, "records")

    keymoat.start()
    with following(keymoat, *flags) as errors:
        with otlp_receiver(tmp_path, address):
            work(9)
            wait_for(9)
            work(1)  # once this has come, the receiver has answered for those before
            wait_for(10)
        work(10)
        wait_until(lambda: "trying again" in errors.read_text(), "a retry")
        with otlp_receiver(tmp_path, address):
            wait_for(20)
            work(1)
            wait_for(21)
        earlier = errors.read_text().count("trying again")
        work(1500)
        wait_until(lambda: errors.read_text().count("trying again") > earlier, "a retry")
    keymoat.stop()
    keymoat.start()
    work(9)
    with otlp_receiver(tmp_path, address), following(keymoat, *flags):
        wait_for(1530)

    ids = [got["log.record.uid"] for got in received()]
    assert set(ids) == {record["id"] for record in keymoat.records(1530)}
    assert all(ids.count(early) == 1 for early in ids[:9])
    assert {(got["http.request.method"], got["http.request.method_original"], got["keymoat.ended"])
            for got in received()} == {("_OTHER", "PURGE", "complete")}
