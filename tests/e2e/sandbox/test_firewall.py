"""The rules that `keymoat firewall` prints, tried with single frames."""

import contextlib
import socket
import struct

import pytest

from harness import API, PATIENCE, wait_until
from harness.machines.guests import Trial, namespace_shell
from harness.machines.network import BRIDGE, GATEWAY, OUTSIDE, PROXY, Canary, serve_gateway

pytestmark = pytest.mark.usefixtures("network")

GATEWAY_MAC = "02:00:00:00:00:01"
EVERY_PROTOCOL = 3
NOTE = b"a note from the guest"
ON_BRIDGE = ("--bridge", BRIDGE, "--guest=port2=agent", "--guest=port3=10.200.0.3")
ON_TAP = ("--tap", "port2", "--guest=agent")


def mac(text):
    return bytes.fromhex(text.replace(":", ""))


def frame(source, kind, payload, to=GATEWAY_MAC):
    return mac(to) + mac(source) + struct.pack("!H", kind) + payload


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    return struct.pack("!H", 0xffff - total % 0xffff)


def packet(source, to, protocol, payload):
    start = struct.pack("!BBHIBB", 0x45, 0, 20 + len(payload), 0, 64, protocol)
    addresses = socket.inet_aton(source) + socket.inet_aton(to)
    return start + checksum(start + addresses) + addresses + payload


def datagram(source, to, port):
    return packet(source, to, 17, struct.pack("!HHHH", 4000, port, 8 + len(NOTE), 0) + NOTE)


def arp_request(source_mac, source):
    return (struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1) + mac(source_mac) + socket.inet_aton(source)
            + bytes(6) + socket.inet_aton(GATEWAY))


def send(guest, data):
    with guest.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.sendto(data, ("eth0", 0))


@contextlib.contextmanager
def watching(namespace, device, protocol=EVERY_PROTOCOL):
    """Gives a function that says whether a frame with NOTE has arrived since its last call."""
    def arrived():
        found = False
        with contextlib.suppress(BlockingIOError):
            while True:
                found |= NOTE in raw.recv(2000, socket.MSG_DONTWAIT)
        return found

    with namespace.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind((device, protocol))
        yield arrived


class Scene:
    """Guests 2 and 3 are listed, and guest 4 is not. A tap has only the first."""

    def __init__(self, network, keymoat, arguments):
        self.network, self.keymoat, self.arguments = network, keymoat, arguments
        tap = arguments == ON_TAP
        self.device = "port2" if tap else BRIDGE
        if not tap:
            network.add_bridge()
        self.guests = {number: network.add_guest(f"port{number}", number, routed=tap)
                       for number in ([2] if tap else [2, 3, 4])}
        keymoat.config["sandboxes"]["second"] = {"source": ["10.200.0.3"]}
        serve_gateway(keymoat)

    def seal(self):
        self.network.seal(self.keymoat, *self.arguments)

    def assert_served(self):
        with self.guests[2].entered():
            self.keymoat.assert_serves(address=PROXY)

    def assert_stopped(self, act, arrived):
        """`act()` makes `arrived()` true, and no longer does once the rules are loaded."""
        act()
        wait_until(arrived, "it to arrive while all is open")
        self.seal()
        act()
        self.assert_served()
        assert not arrived()


@pytest.fixture
def bridge(network, keymoat):
    return Scene(network, keymoat, ON_BRIDGE)


@pytest.fixture(params=[ON_BRIDGE, ON_TAP], ids=["bridge", "tap"])
def scene(network, keymoat, request):
    return Scene(network, keymoat, request.param)


def test_a_routed_guest_has_no_way_out_but_keymoat(network, keymoat):
    scene = Scene(network, keymoat, ON_TAP)
    Trial(network, keymoat, namespace_shell(network, scene.guests[2])).run(scene.seal)


def test_loading_twice_and_removing_touch_nothing_else(network, keymoat, scene):
    def ruleset():
        return network.host.run("nft", "list", "ruleset").stdout

    network.load("table inet other { chain input { type filter hook input priority 0; }; }\n")
    before = ruleset()
    scene.seal()
    once = ruleset()
    scene.seal()
    assert ruleset() == once != before
    for _ in range(2):
        network.seal(keymoat, *scene.arguments[:2], "--remove")
        assert ruleset() == before


def test_other_interfaces_stay_open(network, keymoat, scene):
    network.host.ip("link add other0 up type bridge", "address add 10.201.0.1/24 dev other0")
    first, second = network.namespace("first"), network.namespace("second")
    for number, each in enumerate((first, second), 2):
        network.host.ip(f"link add other{number} up master other0 type veth peer eth0 "
                        f"netns {each.path}")
        each.ip("link set eth0 up", f"address add 10.201.0.{number}/24 dev eth0",
                "route add default via 10.201.0.1")
    canaries = {second: "10.201.0.3:7000", network.host: "10.201.0.1:7000",
                network.outside: f"{OUTSIDE}:7000"}
    scene.seal()
    for namespace, address in canaries.items():
        Canary(namespace, address)
        result = first.run(keymoat.program, "probe", "--canary", address,
                           f"--timeout={PATIENCE}s", status=1)
        assert result.stdout.count("the canary answered") == 2


def test_rules_without_guests_load_and_close_everything(network, keymoat, scene):
    trial = Trial(network, keymoat, namespace_shell(network, scene.guests[2]))
    trial.assert_open()
    network.seal(keymoat, *scene.arguments[:2])
    trial.assert_closed()


def test_listeners_on_every_address(network, keymoat, scene):
    keymoat.stop()
    keymoat.config["listen"] = [{"proxy": "0.0.0.0:3128"}, {"transparent": f"{GATEWAY}:3129"}]
    keymoat.start()
    scene.seal()
    scene.assert_served()


def test_icmp_is_dropped(network, scene):
    guest = scene.guests[2]
    ping = frame(guest.mac, 0x0800, packet(guest.address, OUTSIDE, 1, b"\x08" + bytes(7) + NOTE))
    with watching(network.outside, "eth0") as arrived:
        scene.assert_stopped(lambda: send(guest, ping), arrived)


@pytest.mark.parametrize("kind, tag", [(0x88b5, b""), (0x8100, b"\0\0\x08\0"),
                                       (0x88a8, b"\0\0\x08\0")], ids=["other", "vlan", "qinq"])
def test_other_ethertypes_and_tags_are_dropped(network, scene, kind, tag):
    """The datagram is a guest's own to the DNS port, which would pass in a plain frame."""
    guest = scene.guests[2]
    data = frame(guest.mac, kind, tag + datagram(guest.address, GATEWAY, 53))
    with watching(network.host, scene.device, 0x0800 if tag else kind) as arrived:
        scene.assert_stopped(lambda: send(guest, data), arrived)


@pytest.mark.parametrize("number", [2, 4], ids=["listed", "unlisted"])
def test_frames_for_the_bridge_itself_do_not_reach_the_host(network, bridge, number):
    guest = bridge.guests[number]
    data = frame(guest.mac, 0x0800, datagram(guest.address, GATEWAY, 7000), "01:80:c2:00:00:0e")
    canary = Canary(network.host, f"{GATEWAY}:7000")
    bridge.assert_stopped(lambda: send(guest, data), canary.news)


@pytest.mark.parametrize("number", [3, 4], ids=["listed", "unlisted"])
def test_broadcasts_do_not_reach_a_guest(bridge, number):
    guest = bridge.guests[number]
    data = frame(guest.mac, 0x0800, datagram(guest.address, "10.200.0.255", 9), "ff:" * 5 + "ff")
    with watching(bridge.guests[2], "eth0") as arrived:
        bridge.assert_stopped(lambda: send(guest, data), arrived)


def assert_arp_claim_fails(scene, guest, address):
    def claim():
        scene.network.host.ip("neighbour flush all")
        send(guest, frame(guest.mac, 0x0806, arp_request("02:00:00:00:00:99", address)))

    scene.assert_stopped(claim, lambda: ":99" in scene.network.host.ip("neighbour show"))


def test_arp_is_tied_to_the_guests_address(scene):
    assert_arp_claim_fails(scene, scene.guests[2], "10.200.0.9")


@pytest.mark.parametrize("number", [2, 4], ids=["listed", "unlisted"])
def test_arp_cannot_claim_another_guests_address(bridge, number):
    assert_arp_claim_fails(bridge, bridge.guests[number], "10.200.0.3")


@pytest.mark.parametrize("number", [3, 4], ids=["listed", "unlisted"])
def test_taking_a_mac_address_draws_no_answers(network, origin, bridge, number):
    owner, thief = bridge.guests[2], bridge.guests[number]
    owner.set("ipv6/conf/eth0/disable_ipv6", 1)  # or its chatter would win the address back

    def call_and_steal(path):
        gate = origin.gate()
        origin.answer(path, gate, f"HTTP/1.1 200 OK\r\nContent-Length: {len(NOTE)}\r\n\r\n", NOTE)
        with owner.entered():
            client = bridge.keymoat.open(PROXY)
        client.send_request(f"http://{API}{path}")
        wait_until(lambda: path in origin.targets, "the request")
        send(thief, frame(owner.mac, 0x0806, arp_request(thief.mac, thief.address)))
        gate.set()
        bridge.keymoat.record(path=path)
        send(owner, frame(owner.mac, 0x0806, arp_request(owner.mac, owner.address)))
        if number == 4:
            # An unlisted port can teach the bridge, and so delay an answer that it never sees.
            network.host.ip("link set port4 type bridge_slave fdb_flush")
        assert client.read_body(client.read_head()).body == NOTE

    with watching(thief, "eth0") as arrived:
        call_and_steal("/open")
        assert arrived()
        bridge.seal()
        call_and_steal("/sealed")
        assert not arrived()


def test_a_name_cannot_inject_rules(keymoat):
    result = keymoat.command("firewall", "--bridge", 'a" accept #', status=2)
    assert (result.stdout, "cannot name an interface" in result.stderr) == ("", True)
