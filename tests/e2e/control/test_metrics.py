"""The metrics listener tells an operator what happens, and no sandbox."""

import http.client
import json
import os
import re
import signal
from urllib.parse import quote

import pytest

from harness import API, OTHER, SECRET, UNLISTED, bearer, free_address, run, wait_until
from harness.process import process_status, process_tree
from harness.mocks.telemetry import prometheus

ALLOWED = 'keymoat_calls_total{sandbox="%s",kind="http",verdict="allow",reason="none"}'
REFUSED = 'keymoat_calls_total{sandbox="%s",kind="http",verdict="deny",reason="not_allowed"}'


@pytest.fixture
def metered(keymoat):
    keymoat.metrics = free_address()
    keymoat.config["listen"] = [{"metrics": keymoat.metrics}]
    return keymoat


def get(address, path, method="GET"):
    connection = http.client.HTTPConnection(address, timeout=30)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def samples(keymoat):
    status, page = get(keymoat.metrics, "/metrics")
    assert status == 200 and SECRET not in page
    pairs = (line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


def wait_for_samples(keymoat, wanted):
    wait_until(lambda: wanted.items() <= samples(keymoat).items(), wanted)


def work(keymoat):
    for _ in range(3):
        keymoat.call(f"https://{API}/", "POST", bearer(keymoat.placeholder()), "12345")
    keymoat.call(f"http://{UNLISTED}/")


@pytest.mark.release
def test_counts_span_workers_reloads_and_deaths(metered):
    metered.config["workers"] = 2
    metered.start()
    assert samples(metered)[ALLOWED % "agent"] == 0
    work(metered)
    counts = {
        ALLOWED % "agent": 3, REFUSED % "agent": 1, "keymoat_workers": 2,
        'keymoat_body_bytes_total{sandbox="agent",direction="sent"}': 15,
        'keymoat_call_duration_seconds_count{kind="http"}': 3,
        'keymoat_secret_available{secret="API_KEY"}': 1,
    }
    wait_for_samples(metered, counts)
    metered.reload()
    metered.kill_worker(metered.workers()[0])
    wait_for_samples(metered, counts | {"keymoat_worker_deaths_total": 1})

    herald, = [pid for pid in process_tree(metered.process.pid)
               if process_status(pid)["Name"] == "keymoat-herald"]
    assert process_status(herald)["Seccomp"] == "2"
    os.kill(herald, signal.SIGKILL)
    wait_until(lambda: "serves the metrics died" in metered.stderr, "the keeper to notice")
    wait_for_samples(metered, counts)


def test_no_sandbox_adds_a_series(metered):
    shared = free_address()
    metered.config["listen"].append({"proxy": shared})
    metered.config["sandboxes"]["coder"] = {"allow": [f"http://{API}"]}
    before = set(samples(metered.start()))
    for number in range(3):
        made, = metered.objects("sandbox", "create", f"job{number}", "--from", "coder")
        way_in = {"address": shared, "login": (made["name"], made["token"])}
        metered.call(f"http://{API}/path{number}", f"M{number}", **way_in)
        metered.call(f"http://host{number}.example.com/", **way_in)
    wait_for_samples(metered, {ALLOWED % "coder": 3, REFUSED % "coder": 3})
    assert set(samples(metered)) == before

    metered.config["sandboxes"].update({f"many{number}": {} for number in range(300)})
    metered.reload()
    names = set(re.findall('sandbox="([^"]+)"', " ".join(samples(metered))))
    assert len(names) == 256 and {"agent", "(other)", "(unknown)"} <= names


def test_health_and_readiness(metered):
    address = metered.start().metrics
    assert get(address, "/healthz") == get(address, "/readyz") == (200, "ok\n")
    assert get(address, "/metrics", "HEAD") == (200, "")
    assert (get(address, "/")[0], get(address, "/metrics", "POST")[0]) == (404, 405)

    metered.config["audit"] = {"max_size": "4KiB"}
    metered.reload()
    wait_until(lambda: metered.call(f"http://{API}/" + "a" * 4096).status == 503, "a full log")
    assert get(address, "/readyz") == (503, "the audit log is full\n")
    assert get(address, "/healthz")[0] == 200 and samples(metered)["keymoat_audit_full"] == 1

    metered.config["listen"] = [{"metrics": (moved := free_address())}]
    metered.reload()
    assert get(moved, "/healthz")[0] == 200


def test_no_rule_opens_the_listener_to_a_sandbox(metered):
    metered.hosts[OTHER] = metered.metrics
    metered.start(allow=[API, f"http://{OTHER}", f"http://{metered.metrics}"])
    for host in (metered.metrics, OTHER):
        metered.assert_refused(metered.call(f"http://{host}/metrics"), 403, "private_address")
    metered.assert_only_control_arrives()

    metered.agent["listen"] = [{"metrics": free_address()}]
    assert "put this listener in the top" in metered.command("check", status=2).stderr


@pytest.mark.slow
def test_prometheus_scrapes_it_and_promtool_finds_no_fault(metered, tmp_path):
    work(metered.start())
    wait_for_samples(metered, {ALLOWED % "agent": 3})
    (tmp_path / "page").write_text(get(metered.metrics, "/metrics")[1])
    result = run(["sh", "-c", "promtool check metrics <page"], tmp_path)
    assert result.stdout + result.stderr == ""

    with prometheus(tmp_path, metered.metrics) as server:
        def query(text):
            answer = json.loads(get(server, f"/api/v1/query?query={quote(text)}")[1])
            return [float(series["value"][1]) for series in answer["data"]["result"]]

        wait_until(lambda: query("up") == [1], "a scrape")
        assert query('sum(keymoat_calls_total{verdict="allow"})') == [3]
        buckets = 'keymoat_call_duration_seconds_bucket{kind="http"}'
        assert query(f"histogram_quantile(0.5, {buckets})")[0] > 0
        assert query("scrape_samples_scraped") == [len(samples(metered))]
