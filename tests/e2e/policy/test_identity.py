"""A sandbox is known by its listener, its address or its token, and never names itself."""

import pytest

from harness import API, OTHER, basic, free_address

URL = f"https://{API}/"


@pytest.fixture
def shared(keymoat):
    """The address of a shared listener. "near" is known by its source, "far" by its token."""
    address = free_address()
    keymoat.config["listen"] = [{"proxy": address}]
    keymoat.config["sandboxes"] |= {
        "near": {"source": ["127.0.0.2"], "allow": [API]},
        "far": {"allow": [API, OTHER, f"http://{API}"]},
    }
    keymoat.start()
    return address


@pytest.mark.parametrize("kind", ["127.0.0.1", "[::1]", "unix"])
def test_an_own_listener_needs_no_password(keymoat, kind):
    address = f"unix:{keymoat.folder}/own.sock" if kind == "unix" else free_address(kind)
    keymoat.config["sandboxes"]["own"] = {"listen": [{"proxy": address}], "allow": [API]}
    keymoat.start()
    keymoat.assert_refused(keymoat.call(f"https://{OTHER}/", address=address), 403, "not_allowed")
    keymoat.assert_only_control_arrives(address=address)
    keymoat.records(2, sandbox="own")


def test_by_source_address(keymoat, shared):
    keymoat.assert_refused(keymoat.call(URL, address=shared, source="127.0.0.3"), 407,
                           "unknown_sandbox")
    keymoat.assert_only_control_arrives(address=shared, source="127.0.0.2")
    assert [(record["sandbox"], record["client"]) for record in keymoat.records(2)] == [
        (None, "127.0.0.3"), ("near", "127.0.0.2")]


def test_the_listener_comes_before_the_source(keymoat, shared):
    keymoat.assert_serves(source="127.0.0.2")
    assert keymoat.record()["sandbox"] == "agent"


def test_a_challenge_and_then_a_token_on_one_connection(keymoat, shared):
    client = keymoat.open(shared)
    response = client.connect(f"{API}:443")
    keymoat.assert_refused(response, 407, "unknown_sandbox")
    assert response["Proxy-Authenticate"].startswith("Basic ")
    client.login = keymoat.login("far")
    assert client.connect(f"{API}:443").status == 200
    client.start_tls(API)
    assert client.request("/").status == 200
    assert keymoat.record(verdict="allow")["sandbox"] == "far"


def test_wrong_passwords(keymoat, shared):
    name, token = keymoat.login("far")
    for value in [basic(name, ""), basic(name, token[:-1]), basic(name, token + "x"),
                  basic("near", token), basic("agent", ""), basic("nobody", token),
                  basic(token, name), f"Bearer {token}", "Basic !!!", "Basic"]:
        response = keymoat.call(f"http://{API}/", headers={"Proxy-Authorization": value},
                                address=shared)
        assert keymoat.assert_refused(response, 407, "unknown_sandbox")["sandbox"] is None
    keymoat.assert_only_control_arrives(address=shared, login=(name, token))
    assert token not in keymoat.command("log", "--json").stdout


def test_a_hundred_wrong_tokens_lock_nobody_out(keymoat, shared):
    for number in range(100):
        assert keymoat.call(URL, address=shared, login=("far", number)).status == 407
    keymoat.assert_only_control_arrives(address=shared, login=keymoat.login("far"))


def test_a_token_that_contradicts_the_listener_or_the_source(keymoat, shared):
    login = keymoat.login("far")
    for way in [{}, {"address": shared, "source": "127.0.0.2"}]:
        keymoat.assert_refused(keymoat.call(URL, login=login, **way), 407, "unknown_sandbox")
    keymoat.assert_only_control_arrives(address=shared, login=login)


def test_a_new_generation_voids_the_token_and_its_tunnels(keymoat, shared):
    old = keymoat.login("far")
    tunnel = keymoat.tunnel(address=shared, login=old)
    keymoat.config["sandboxes"]["far"]["generation"] = 2
    keymoat.reload()
    assert tunnel.read_rest() == b""
    keymoat.assert_refused(keymoat.call(URL, address=shared, login=old), 407, "unknown_sandbox")
    keymoat.assert_only_control_arrives(address=shared, login=keymoat.login("far"))


def test_a_token_outlasts_a_restart(keymoat, shared):
    login = keymoat.login("far")
    keymoat.stop()
    keymoat.start().assert_serves(address=shared, login=login)
