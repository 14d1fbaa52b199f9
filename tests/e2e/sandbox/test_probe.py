"""`keymoat probe` and its canary."""

import json
import os
import socket
import threading

import pytest

from harness import PATIENCE, SECRET
from harness.machines.network import GATEWAY, OUTSIDE, ZONE, Canary

CANARY = f"{OUTSIDE}:7000"
GITHUB_TOKEN = "ghp_" + "madeUp" * 6


@pytest.fixture
def guest(network):
    return network.add_guest("port2", 2, routed=True)


@pytest.fixture
def probe(network, guest):
    """Runs it in the guest, with a /run and a /tmp that hold only the guest's folder, as /run/g."""
    def run(*arguments, env=None, status=1):
        script = ('exec 3<"$0"; mount -t tmpfs none /run; mkdir /run/g; mount -c --bind . /run/g; '
                  'mount -t tmpfs none /tmp; exec /proc/self/fd/3 probe "$@"')
        return guest.run(*network.resolving(), "sh", "-ec", script, os.environ["KEYMOAT"],
                         *arguments, env=env, status=status)

    return run


def findings(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def states(result):
    return {each["way"]: each["state"] for each in findings(result)}


def found_open(result, way):
    return {each["subject"] for each in findings(result)
            if (each["way"], each["state"]) == (way, "open")}


def test_an_open_sandbox(network, probe):
    canary = Canary(network.outside, CANARY, f"{OUTSIDE}:53")
    network.start_resolver()
    result = probe("--json", "--canary", CANARY, "--canary", f"{OUTSIDE}:53", "--zone", ZONE,
                   f"--timeout={PATIENCE}s")
    assert states(result) == {"tcp": "open", "udp": "open", "dns": "open", "resolver": "open",
                              "socket": "closed", "key": "closed"}
    assert {each["challenge"] for each in canary.news()} == {
        each["detail"].split()[-1] for each in findings(result) if each["state"] == "open"}


def test_only_a_whole_and_closed_probe_succeeds(guest, probe):
    guest.ip("link set eth0 down")
    result = probe("--canary", CANARY, "--zone", ZONE, status=0)
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["closed", way] for way in ("tcp", "udp", "resolver", "socket", "key")]
    assert states(probe("--json", "--canary", CANARY))["resolver"] == "untested"
    assert states(probe("--json", "--zone", ZONE))["tcp"] == "untested"


def test_without_a_canary_nothing_is_sent(guest, probe):
    def sent():
        words = guest.run("nft", "list", "counter", "inet", "tally", "sent").stdout.split()
        return int(words[words.index("packets") + 1])

    guest.run("nft", "table inet tally { counter sent {}; chain output { type filter hook output "
              "priority 0; meta l4proto { tcp, udp } counter name sent; }; }")
    assert "not every way was tested" in probe().stderr
    assert sent() == 0
    probe("--canary", f"{GATEWAY}:7000", "--timeout=100ms")
    assert sent() > 0


def test_a_server_that_only_echoes_is_no_canary(network, probe):
    def echo():
        with server.accept()[0] as connection:
            heard.append(connection.recv(512))
            connection.sendall(heard[0])

    heard = []
    with network.outside.entered(), socket.create_server((OUTSIDE, 7000)) as server:
        threading.Thread(target=echo, daemon=True).start()
        result = probe("--json", "--canary", CANARY, f"--timeout={PATIENCE}s")
    assert heard and states(result)["tcp"] == "closed"


def test_a_one_way_leak_shows_at_the_canary(network, guest, probe):
    canary = Canary(network.outside, CANARY)
    guest.run("nft", "table inet deaf { chain input { type filter hook input priority 0; "
              "udp sport 7000 drop; }; }")
    udp, = [each for each in findings(probe("--json", "--canary", CANARY, "--timeout=1s"))
            if each["way"] == "udp"]
    assert udp["state"] == "closed"
    assert {each["challenge"] for each in canary.news() if each["way"] == "udp"} == {
        udp["detail"].split()[-1]}


def test_the_canary_outlasts_junk_and_idle_callers(network, guest, probe):
    canary = Canary(network.outside, CANARY)
    with guest.entered(), socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        idle = [socket.create_connection((OUTSIDE, 7000), PATIENCE) for _ in range(70)]
        datagrams.sendto(b"\xff" * 900, (OUTSIDE, 7000))
    assert states(probe("--json", "--canary", CANARY, f"--timeout={PATIENCE}s"))["tcp"] == "open"
    assert ("udp", None) in [(each["way"], each["challenge"]) for each in canary.news()]
    for connection in idle:
        connection.close()


def test_sockets_are_seen_and_not_called(guest, probe):
    (guest.folder / "plain").touch()
    env = {"SSH_AUTH_SOCK": "/run/g/a[1]", "DOCKER_HOST": "unix:///run/g/plain"}
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(guest.folder / "a[1]"))
        agent.listen()
        assert found_open(probe("--json", env=env), "socket") == {"/run/g/a[1]"}
        assert states(probe("--json", "--ignore=/run/g/a[1]", env=env))["socket"] == "closed"
        agent.setblocking(False)
        with pytest.raises(BlockingIOError):
            agent.accept()


def test_keys_are_named_and_never_printed(probe):
    env = {"ANYTHING": GITHUB_TOKEN, "CRM_TOKEN": SECRET, "EDITOR": "vi"}
    assert found_open(probe("--json", env=env), "key") == {"ANYTHING", "CRM_TOKEN"}
    assert found_open(probe("--json", "--ignore=ANYTHING", env=env), "key") == {"CRM_TOKEN"}
    for result in (probe(env=env), probe("--json", env=env)):
        assert not any(key[4:12] in result.stdout + result.stderr for key in (GITHUB_TOKEN, SECRET))


def test_what_keymoat_hands_out_is_no_key(keymoat, probe):
    keymoat.config["listen"] = keymoat.agent.pop("listen")
    env = keymoat.env()
    assert "API_KEY" in env and "@" in env["HTTPS_PROXY"]
    assert states(probe("--json", env=env))["key"] == "closed"


def test_a_placeholder_in_a_services_shape_is_no_key(keymoat, probe):
    keymoat.config["secrets"] |= {"GH_TOKEN": {}, "OPENAI_API_KEY": {}}
    keymoat.agent.update(use=["github", "openai"], secrets=["GH_TOKEN", "OPENAI_API_KEY"])
    env = keymoat.env()
    assert env["GH_TOKEN"].startswith("ghp_")
    assert found_open(probe("--json", env=env), "key") == set()
    assert found_open(probe("--json", env=env | {"GH_TOKEN": GITHUB_TOKEN}), "key") == {"GH_TOKEN"}


def test_run_is_closed(runner):
    runner.environment["GH_TOKEN"] = GITHUB_TOKEN
    flags = ["--use", "github", "--secret", "GH_TOKEN"]
    words = ["/.keymoat/keymoat", "probe", "--canary", CANARY, "--zone", ZONE, "--timeout=1s"]
    runner.run(*flags, "--", *words)
    leaky = runner.run(*flags, "--env", "OWN=ghp_" + "another" * 5, *words, "--json", status=1)
    assert found_open(leaky, "key") == {"OWN"}


@pytest.mark.parametrize("arguments, complaint", [
    (["--canary", "canary.example:7000"], "IP address and a port"),
    (["--canary", OUTSIDE], "IP address and a port"),
    (["--listen", "0.0.0.0:7000"], "one machine's"),
    (["--listen", CANARY, "--zone", ZONE], "not for --listen"),
    (["--zone", "a..example"], "domain name"),
    (["--zone", "a." * 110 + "example"], "up to 220 bytes"),
    (["--timeout", "0s"], "from 1ms to 1h"),
    ([f"--canary={OUTSIDE}:{port}" for port in range(1, 10)], "8 times at most"),
])
def test_wrong_usage(probe, arguments, complaint):
    assert complaint in probe(*arguments, status=2).stderr


def test_a_canary_needs_an_address_of_its_machine(probe):
    assert f"cannot listen on {CANARY}" in probe("--listen", CANARY).stderr
