"""A virtual machine on a tap."""

import pytest

from harness.machines.guests import Trial, machine_shell
from harness.machines.network import serve_gateway

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("network")]


def test_qemu_guest_has_no_way_out_but_keymoat(network, keymoat):
    network.add_gateway("tap0", "tuntap add tap0 mode tap")
    shell = machine_shell(network, "tap0", "curl", keymoat.program)
    trial = Trial(network, serve_gateway(keymoat), shell)
    trial.run(lambda: network.seal(keymoat, "--tap", "tap0", "--guest", "agent"))


def test_isolate_parts_unlisted_ports(network, keymoat):
    """The bridge is inside the guest, whose kernel is sure to have nft_meta_bridge."""
    network.add_gateway("tap0", "tuntap add tap0 mode tap")
    shell = machine_shell(network, "tap0", "nft", "ip")

    def succeed(line):
        status, output = shell.run(line)
        assert status == 0, output

    def load(bridge):
        keymoat.config["listen"] = [{"proxy": "10.201.0.1:3128"}]
        keymoat.agent["source"] = ["10.201.0.9"]
        rules = keymoat.command("firewall", "--isolate", "--bridge", bridge, "--guest=p9=agent")
        succeed(f"echo '{rules.stdout}' | nft -f -")

    succeed("mkdir -p /run /var/run /sys; /bin/ip link add inner up type bridge")
    for number in (2, 3):
        succeed(f"/bin/ip netns add g{number} && /bin/ip link add p{number} up master inner "
                f"type veth peer eth0 netns g{number} && /bin/ip -n g{number} link set eth0 up && "
                f"/bin/ip -n g{number} address add 10.201.0.{number}/24 dev eth0")
    ping = "/bin/ip netns exec g2 ping -c 1 10.201.0.3 -w"
    load("another")
    succeed(f"{ping} 30")
    load("inner")
    assert "100% packet loss" in shell.run(f"{ping} 1")[1]
