"""Sandboxes on a bridge."""

import socket
from pathlib import Path

import pytest

from harness import API, OTHER, PATIENCE
from harness.machines.containers import Podman
from harness.machines.guests import Trial, container_shell, namespace_shell
from harness.machines.network import BRIDGE, GATEWAY, PROXY, Canary, serve_gateway

pytestmark = pytest.mark.usefixtures("network")


@pytest.fixture
def pair(network, keymoat):
    """The guests of "agent", and of "second", which may call OTHER alone."""
    network.add_bridge()
    keymoat.config["sandboxes"]["second"] = {"source": ["10.200.0.3"], "allow": [OTHER]}
    serve_gateway(keymoat)
    return network.add_guest("port2", 2), network.add_guest("port3", 3)


def seal(network, keymoat):
    network.seal(keymoat, "--bridge", BRIDGE, "--guest=port2=agent", "--guest=port3=10.200.0.3")


def call(guest, keymoat, host):
    with guest.entered():
        return keymoat.call(f"https://{host}/", address=PROXY)


def take_address(guest, address):
    guest.ip("address flush dev eth0", f"address add {address}/24 dev eth0")


@pytest.mark.parametrize("bridge_netfilter", [0, 1])
def test_namespace_has_no_way_out_but_keymoat(network, keymoat, pair, bridge_netfilter):
    # Docker turns this on, and the packet rules then run in the midst of the bridge's.
    if Path("/proc/sys/net/bridge").exists():
        network.host.set("bridge/bridge-nf-call-iptables", bridge_netfilter)
    trial = Trial(network, keymoat, namespace_shell(network, pair[0]))
    trial.canaries.append(Canary(pair[1], f"{pair[1].address}:7000"))
    trial.run(lambda: seal(network, keymoat))


@pytest.mark.slow
@pytest.mark.parametrize("runtime, options", [
    ("runc", []),
    # Debian 12's runsc refuses to start its own network stack on recent kernels, where it takes
    # every namespace for the host's. In this mode it uses the sockets of the container's.
    ("runsc", ["--runtime-flag=network=host"]),
], ids=["runc", "gvisor"])
def test_container_has_no_way_out_but_keymoat(network, keymoat, pair, runtime, options):
    podman = Podman(keymoat.folder, runtime, options)
    try:
        shell = container_shell(network, pair[0], podman)
        assert runtime == "runc" or "gVisor" in shell.run("dmesg")[1]
        Trial(network, keymoat, shell).run(lambda: seal(network, keymoat))
    finally:
        podman.stop()


def test_two_sandboxes_get_different_verdicts(network, keymoat, pair):
    seal(network, keymoat)
    assert [call(guest, keymoat, API).status for guest in pair] == [200, 403]
    assert [call(guest, keymoat, OTHER).status for guest in pair] == [200, 200]
    assert [(record["sandbox"], record["client"], record["verdict"])
            for record in keymoat.records(2, host=API)] == [
        ("agent", "10.200.0.2", "allow"), ("second", "10.200.0.3", "deny")]


@pytest.mark.parametrize("port", ["listed", "unlisted"])
@pytest.mark.parametrize("with_mac", [False, True])
def test_taking_an_address_gains_nothing(network, keymoat, pair, port, with_mac):
    owner = pair[0]
    thief = pair[1] if port == "listed" else network.add_guest("port4", 4)
    owner.ip("link set eth0 down")
    take_address(thief, owner.address)
    if with_mac:
        thief.ip(f"link set eth0 address {owner.mac}")
    assert call(thief, keymoat, API).status == 200

    seal(network, keymoat)
    with thief.entered(), pytest.raises(OSError):
        socket.create_connection((GATEWAY, 3128), timeout=0.5)
    thief.ip("neighbour flush all")
    with thief.entered(), pytest.raises(OSError):
        socket.create_connection((GATEWAY, 3128), timeout=0.5)
    keymoat.record(sandbox="agent")


def test_a_sandbox_cannot_use_anothers_own_listener(network, keymoat, pair):
    own = f"{GATEWAY}:3130"
    keymoat.reload(listen=[{"proxy": own}])

    def status(guest):
        return guest.run("curl", "-s", "-m", PATIENCE, "-x", own, "-w", "%{http_code}", "-o",
                         "body", f"http://{API}/", status=None).stdout

    assert status(pair[1]) == "200"
    seal(network, keymoat)
    assert status(pair[0]) == "200"
    assert status(pair[1]) != "200"
    assert len(keymoat.origin.requests) == 2


def test_an_unlisted_port_gets_nothing(network, keymoat, pair):
    stranger = network.add_guest("port4", 4)
    trial = Trial(network, keymoat, namespace_shell(network, stranger))
    trial.canaries.append(Canary(pair[1], f"{pair[1].address}:7000"))
    trial.assert_open()
    assert trial.curl(f"-x {PROXY} https://{API}/")[0] == 56  # curl's "the proxy said no"
    seal(network, keymoat)
    trial.assert_closed()
    assert trial.curl(f"-x {PROXY} https://{API}/", seconds=1)[0] in (7, 28)


def test_a_connection_from_before_the_rules_is_cut(network, keymoat, pair):
    with network.outside.entered():
        server = socket.create_server(("192.0.2.2", 7000))
    with pair[0].entered():
        client = socket.create_connection(server.getsockname(), PATIENCE)
    with server, client, server.accept()[0] as peer:
        client.send(b"before")
        assert peer.recv(100) == b"before"
        seal(network, keymoat)
        client.send(b"after")
        assert call(pair[0], keymoat, API).status == 200
        with pytest.raises(BlockingIOError):
            peer.recv(100, socket.MSG_DONTWAIT)
