"""Content rules, `leaks` and approvals on one call."""

import base64
import gzip
import itertools
import json

import pytest
import zstandard

from harness import API, OTHER, SECRET, chunk, wait_until
from harness.control import Control

TOKEN = "ghp_" + "aB3dE5gH7jK9" * 3
JSON = {"Content-Type": "application/json"}
MODEL = "api.anthropic.com"
PROMPT, SEND = f"https://{MODEL}/v1/messages", f"https://{OTHER}/send"


def start(keymoat, **keys):
    keymoat.hosts[MODEL] = keymoat.origin.address
    return keymoat.start(use=["anthropic"], **keys)


def held_call(keymoat):
    control = Control(keymoat)
    return wait_until(lambda: control.ask("GET", "/v1/pending")["pending"], "a held call")[0]


def assert_log_is_clean(keymoat):
    log = b"".join(path.read_bytes() for path in (keymoat.state / "audit").rglob("*")
                   if path.is_file())
    assert b"****" in log or b"%2A%2A" in log
    assert TOKEN.encode() not in log and SECRET.encode() not in log


@pytest.mark.parametrize("mode", ["flag", "refuse"])
def test_what_a_rule_found_is_recorded_without_secrets(keymoat, mode):
    proxy = start(keymoat, leaks=mode, models=["claude-*"],
                  require=[{"call": f"{OTHER}/send", "values": {"json:/to": ["ops"]}}],
                  mcp=[{"endpoint": f"{API}/mcp", "tools": ["read"]}])
    count = itertools.count(1)
    for secret in (TOKEN, SECRET):
        stars = "*" * len(secret)
        tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": secret}}
        for url, body, detail in [
            (SEND, {"to": secret}, {"require": {"value": [f"json:/to={stars}"]}}),
            (PROMPT, {"model": secret}, {"models": {"named": [f"json:/model={stars}"]}}),
            (f"https://{API}/mcp", tool, {"mcp": {"tool": [stars]}}),
        ]:
            proxy.call(url, "POST", JSON, json.dumps(body))
            (key, expected), = detail.items()
            record = proxy.records(next(count))[-1]
            assert record["detail"][key].items() >= expected.items()
    assert_log_is_clean(proxy)


def test_a_model_that_is_a_secret_is_not_recorded(keymoat):
    proxy = start(keymoat)
    assert proxy.call(PROMPT, "POST", JSON, json.dumps({"model": TOKEN})).status == 200
    assert "secret_in_request" in proxy.record()["flags"]
    assert_log_is_clean(proxy)


def test_a_match_that_starts_inside_an_escape_leaves_valid_json(keymoat, origin):
    value = "1f0c9d27e4b8a6355a1e"
    keymoat.environment["HEX"] = value
    keymoat.config["secrets"]["HEX"] = {"from": {"env": "HEX"}, "to": [API]}
    proxy = start(keymoat, leaks="refuse", secrets=["HEX"])
    assert proxy.call(PROMPT, "POST", JSON, f'{{"system": "\\u00{value}"}}').status == 200
    assert origin.requests[0].json() == {"system": "*" * (len(value) - 1)}


def test_approvals_and_requests_are_recorded_without_secrets(keymoat, origin):
    client = keymoat.start(ask=[f"{OTHER}/send/**"]).tunnel(OTHER)
    client.send_request(f"/send/{TOKEN}")
    keymoat.command("approve", held_call(keymoat)["id"])
    assert (client.read_response().status, origin.targets) == (200, [f"/send/{TOKEN}"])

    def ask_for(rule, reason):
        return keymoat.call("http://keymoat.internal/requests", "POST",
                            body=json.dumps({"rule": rule, "reason": reason}))

    assert "has a secret" in ask_for(f"{OTHER}/{TOKEN}", "please").json()["message"]
    assert ask_for(f"{OTHER}/a", f"I have {SECRET}").status == 202
    assert held_call(keymoat)["reason"] == "I have " + "*" * len(SECRET)
    assert_log_is_clean(keymoat)


def test_nobody_is_asked_about_a_call_that_leaks(keymoat, origin):
    proxy = keymoat.start(leaks="refuse", ask=[f"{OTHER}/send"])
    # The last token ends where the part that is shown does.
    for body, headers in [(SECRET, {}),
                          (gzip.compress(TOKEN.encode()), {"Content-Encoding": "gzip"}),
                          (TOKEN.rjust(64 * 1024) + " " * 20_000, {})]:
        proxy.assert_refused(proxy.call(SEND, "POST", headers, body), 403, "secret_leak")

    client = proxy.tunnel(OTHER)
    start_of_body, rest = "a " * 50_000, "b " * 50_000
    client.send_request("/send", "POST", {"Transfer-Encoding": "chunked"})
    client.send(chunk(start_of_body))
    proxy.command("approve", held_call(proxy)["id"])
    client.send(chunk(rest) + b"0\r\n\r\n")
    assert client.read_response().status == 200
    assert [request.body for request in origin.requests] == [(start_of_body + rest).encode()]


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_every_rule_applies_to_one_held_prompt(keymoat, origin, coding):
    proxy = start(keymoat, leaks="refuse", models=["claude-*"], limits={"sent": "1MiB/h"},
                  require=[{"call": MODEL, "values": {"json:/user": ["ops"]}, "else": "ask"}])
    headers = JSON | {"Content-Encoding": coding}

    def encode(**body):
        text = json.dumps({"model": "claude-1", "user": "dev", "system": TOKEN} | body).encode()
        return gzip.compress(text, 0) if coding == "gzip" else text

    proxy.assert_refused(proxy.call(PROMPT, "POST", headers, encode(model="other")), 403,
                         "model_not_allowed")
    client = proxy.tunnel(MODEL)
    client.send_request("/v1/messages", "POST", headers, encode())
    held = held_call(proxy)
    masked = {"model": "claude-1", "user": "dev", "system": "*" * len(TOKEN)}
    assert json.loads(held["body"]) == masked
    proxy.command("approve", held["id"])
    assert client.read_response().status == 200
    assert [request.json() for request in origin.requests] == [masked]
    assert {"require", "models", "leaks"} <= proxy.record(status=200)["detail"].keys()


def test_a_basic_login_is_decoded_in_any_letter_case(keymoat):
    proxy = keymoat.start(leaks="refuse")
    login = base64.b64encode(f"me:{TOKEN}".encode()).decode()
    proxy.assert_refused(proxy.call(SEND, headers={"Authorization": f"basic  {login}"}), 403,
                         "secret_leak")


@pytest.mark.slow
def test_flag_gives_up_a_search_before_it_holds_too_much(keymoat, origin):
    keymoat.config["workers"] = 1
    proxy = keymoat.start()
    packer = zstandard.ZstdCompressor(
        compression_params=zstandard.ZstdCompressionParameters(window_log=23)).compressobj()
    opening = packer.compress(bytes(8 << 20)) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    ending = packer.compress(f" {TOKEN} ".encode()) + packer.flush()
    clients = [proxy.tunnel(OTHER) for _ in range(18)]
    for count, client in enumerate(clients, 1):
        client.send_request("/", "POST", {"Transfer-Encoding": "chunked",
                                          "Content-Encoding": "zstd"})
        client.send(chunk(opening))
        wait_until(lambda: origin.received.count(opening) == count, "the start of the body")
        # This is not read until the search has caught up.
        client.send(chunk(ending[:1]))
        wait_until(lambda: origin.received.count(chunk(ending[:1])) == count, "the search")
    for client in clients:
        client.send(chunk(ending[1:]) + b"0\r\n\r\n")
        assert client.read_response().status == 200
    assert [request.body for request in origin.requests] == [opening + ending] * len(clients)
    flagged = [record for record in proxy.records(len(clients)) if record["flags"]]
    assert len(flagged) == 15
