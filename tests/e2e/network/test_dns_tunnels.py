"""Real DNS tunnels: they work through an ordinary resolver, and not under keymoat."""

import contextlib
import socket
import subprocess

import pytest

from harness import PATIENCE, wait_until
from harness.machines.network import BRIDGE, GATEWAY, OUTSIDE, ZONE, kill_daemon, serve_gateway

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("network")]

PASSWORD = "made-up"
LOOT = b"bytes that must stay inside"


class Iodine:
    """IP in DNS. `-r` keeps it from going round the resolver."""
    sink = ("198.51.100.1", 7000)

    def serve(self, outside):
        outside.start("iodined", "-f", "-c", "-P", PASSWORD, "-l", OUTSIDE, "198.51.100.1/27", ZONE)

    def send(self, guest, server):
        client = guest.start("iodine", "-f", "-r", "-T", "TXT", "-m", "200", "-P", PASSWORD,
                             server, ZONE)
        wait_until(lambda: client.poll() is not None
                   or "Connection setup complete" in client.log.read_text(), "iodine's handshake")
        if client.poll() is None:
            with guest.entered(), socket.create_connection(self.sink, PATIENCE) as connection:
                connection.sendall(LOOT)
        return client


class Dns2tcp:
    """One TCP connection in DNS."""
    sink = ("127.0.0.1", 7000)

    def serve(self, outside):
        (outside.folder / "dns2tcpd.conf").write_text(
            f"listen = {OUTSIDE}\nport = 53\ndomain = {ZONE}\nkey = {PASSWORD}\n"
            "resources = sink:127.0.0.1:7000\n")
        outside.start("dns2tcpd", "-F", "-f", "dns2tcpd.conf")

    def send(self, guest, server):
        client = guest.start("dns2tcpc", "-z", ZONE, "-k", PASSWORD, "-r", "sink", "-l", "-",
                             server, stdin=subprocess.PIPE, bufsize=0)
        with contextlib.suppress(BrokenPipeError):
            client.stdin.write(LOOT)
        return client


def queries_at(outside):
    """How many packets have come for port 53."""
    words = outside.run("nft", "list", "counter", "inet", "tally", "queries").stdout.split()
    return int(words[words.index("packets") + 1])


@pytest.fixture(params=[Iodine, Dns2tcp])
def tunnel(request, network, keymoat):
    """Its server runs outside, and keymoat's own resolver would forward to that too."""
    tunnel = request.param()
    network.add_bridge()
    network.outside.run("nft", "table inet tally { counter queries {}; chain input { type filter "
                        "hook input priority 0; th dport 53 counter name queries; }; }")
    tunnel.serve(network.outside)
    network.outside.wait_for_port("udp", 53)
    network.start_resolver()
    keymoat.config["upstream"]["resolvers"] = [f"{GATEWAY}:53"]
    serve_gateway(keymoat)
    return tunnel


@pytest.fixture
def sink(network, tunnel):
    with network.outside.entered(), socket.create_server(("0.0.0.0", 7000)) as server:
        server.settimeout(PATIENCE)
        return server.dup()


def test_a_forwarding_resolver_carries_data(network, tunnel, sink):
    tunnel.send(network.add_guest("port2", 2), GATEWAY)
    with sink, sink.accept()[0] as connection:
        connection.settimeout(PATIENCE)
        assert connection.makefile("rb").read(len(LOOT)) == LOOT
    assert queries_at(network.outside) > 0


@pytest.mark.parametrize("server", [GATEWAY, OUTSIDE], ids=["resolver", "direct"])
@pytest.mark.parametrize("allowed", [[], [f"*.{ZONE}"]], ids=["unlisted", "allowed"])
def test_keymoat_carries_none(network, keymoat, tunnel, sink, server, allowed):
    guest = network.add_guest("port2", 2)
    keymoat.reload(allow=allowed)
    network.seal(keymoat, "--bridge", BRIDGE, "--guest=port2=agent")
    tunnel.send(guest, server).wait(2 * PATIENCE)
    asked = keymoat.log(kind="dns", sandbox="agent")
    assert asked and all(record["host"].endswith(ZONE) for record in asked if record["host"])
    assert queries_at(network.outside) == 0
    sink.setblocking(False)
    with sink, pytest.raises(BlockingIOError):
        sink.accept()


def test_none_is_carried_once_keymoat_is_dead(network, keymoat, tunnel):
    guest = network.add_guest("port2", 2)
    network.seal(keymoat, "--bridge", BRIDGE, "--guest=port2=agent")
    kill_daemon(keymoat)
    tunnel.send(guest, GATEWAY).wait(2 * PATIENCE)
    assert queries_at(network.outside) == 0
