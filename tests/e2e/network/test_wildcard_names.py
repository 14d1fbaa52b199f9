"""limits.wildcard_names bounds what a sandbox can tell a name server through the names it picks."""

import contextlib

import pytest

from harness import API, free_address, wait_until
from harness.process import paused
from harness.protocols.queries import Dig
from harness.protocols.raw import client_hello

ZONE = "wild.example.com"


@pytest.fixture
def keymoat(keymoat, origin):
    keymoat.config["upstream"]["private"] = {"*.example.com": ["127.0.0.1/32"]}
    keymoat.agent.update(allow=[API, f"http://*.{ZONE}:{origin.port}"],
                         limits={"wildcard_names": "20/h"})
    return keymoat


@pytest.fixture
def call(keymoat, origin, dns):
    """Calls a name below ZONE that resolves to the origin, which keeps no connection."""
    origin.answer(None, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")

    def call(label, **options):
        dns.zone[f"{label}.{ZONE}"] = ["127.0.0.1"]
        return keymoat.call(f"http://{label}.{ZONE}:{origin.port}/{label}", **options)

    return call


def labels_asked(dns):
    return {name.removesuffix(f".{ZONE}") for name in dns.names}


@pytest.mark.release
def test_the_limit_is_exact_across_workers(keymoat, call, dns, origin):
    keymoat.config["workers"] = 2
    workers = keymoat.start().workers()
    labels = {"a" * 8: 200, "bb.bbbb": 200, "c" * 6: 429, "d" * 5: 200, "e": 429, "f": 429}
    for turn, (label, status) in enumerate(labels.items()):
        with paused(workers[turn % 2]):
            assert call(label).status == status
    allowed = [label for label, status in labels.items() if status == 200]
    assert labels_asked(dns) == set(allowed)
    assert origin.targets == [f"/{label}" for label in allowed]
    keymoat.records(3, verdict="deny", reason="over_budget", status=429)


def test_a_refusal_says_when_to_retry(keymoat, call, dns):
    keymoat.start()
    assert call("a" * 20).status == 200
    response = call("b")
    assert keymoat.assert_refused(response, 429, "over_budget")["host"] == f"b.{ZONE}"
    assert 3400 < int(response["Retry-After"]) <= 3601
    assert "limits.wildcard_names" in response.json()["message"]
    assert labels_asked(dns) == {"a" * 20}


def test_cached_answers_are_free(keymoat, call, dns):
    keymoat.start()
    assert call("a" * 20).status == 200
    asked = list(dns.queries)
    assert [call("a" * 20).status, call("b").status, call("a" * 20).status] == [200, 429, 200]
    assert dns.queries == asked


def test_a_known_name_costs_one_byte(keymoat, call):
    keymoat.config["workers"] = 2
    for worker in keymoat.start().workers():
        with paused(worker):
            assert call("a" * 18).status == 200
    assert [call("bb").status, call("c").status, call("d").status] == [429, 200, 429]


def test_names_that_do_not_resolve_are_charged(keymoat, call, origin):
    assert keymoat.start().call(f"http://{'a' * 20}.{ZONE}:{origin.port}/").status == 502
    assert call("b").status == 429


@pytest.mark.parametrize("rule", [f"free.{ZONE}", "*"])
def test_exact_rules_and_a_bare_star_are_exempt(keymoat, call, dns, origin, rule):
    keymoat.start(limits={"wildcard_names": "0/h"})
    assert call("free").status == 429 and dns.queries == []
    keymoat.reload(allow=[f"http://{rule}:{origin.port}"])
    assert call("free").status == 200
    assert (labels_asked(dns), origin.targets) == ({"free"}, ["/free"])


def test_each_sandbox_has_its_own_and_a_reload_refills_none(keymoat, call):
    second = keymoat.add_sandbox("second", extends="agent")
    keymoat.start()
    assert call("a" * 20).status == 200
    keymoat.reload(deny=[API])
    assert call("b").status == 429
    assert [call(label, address=second).status for label in ("c" * 20, "d")] == [200, 429]


def test_a_reload_to_a_shorter_period_ends_the_wait(keymoat, call):
    keymoat.start()
    assert call("a" * 20).status == 200
    keymoat.reload(limits={"wildcard_names": "20/s"})
    wait_until(lambda: call("b").status == 200, "the next period")


def test_tls_tunnels_are_charged(keymoat, dns):
    keymoat.start(allow=[f"tls://*.{ZONE}"])
    for label, reason in (("a" * 20, "resolve_failed"), ("b", "over_budget")):
        with contextlib.closing(keymoat.open()) as client:
            assert client.connect(f"{label}.{ZONE}:443").status == 200
            client.send(client_hello(f"{label}.{ZONE}"))
            assert client.read_rest() == b""
        keymoat.record(host=f"{label}.{ZONE}", reason=reason)
    assert labels_asked(dns) == {"a" * 20}


def test_keymoats_own_dns_is_free(keymoat, call, dns):
    server = free_address()
    keymoat.agent["listen"].append({"dns": server})
    assert Dig(keymoat.start(), server, f"{'q' * 60}.{ZONE}").status == "NOERROR"
    assert call("a" * 20).status == 200
    assert labels_asked(dns) == {"a" * 20}
