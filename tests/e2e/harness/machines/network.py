"""Networks of a test's own: a host with a bridge or a tap, its guests, and a world outside.

    guest 10.200.0.x -- moat0 or tap0, 10.200.0.1 -- host -- 192.0.2.1 -- outside 192.0.2.2

The host forwards between them, over IPv6 too, so everything is open until rules are loaded.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
from pathlib import Path

from harness.daemon import SANITIZER_OPTIONS, SANITIZER_REPORT
from harness.process import is_running
from harness.system import PATIENCE, clean_environment, run, wait_until, with_mounts

BRIDGE = "moat0"
GATEWAY = "10.200.0.1"
OUTSIDE = "192.0.2.2"
OUTSIDE_V6 = "2001:db8:1::2"
ZONE = "canary.example"
PROXY = f"{GATEWAY}:3128"

_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)
_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


def _check(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def _returning():
    with open("/proc/thread-self/ns/net") as before:
        try:
            yield
        finally:
            _check(_libc.setns(before.fileno(), _CLONE_NEWNET))


class Namespace:
    """A new network namespace. What is started in it ends with `close`."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self._processes = []
        with _returning():
            _check(_libc.unshare(_CLONE_NEWNET))
            self._fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"
        self.ip("link set lo up")
        self.set("ipv6/conf/default/accept_dad", 0)

    @contextlib.contextmanager
    def entered(self):
        """Sockets, threads and programs that are made in the block belong to this namespace."""
        with _returning():
            _check(_libc.setns(self._fd, _CLONE_NEWNET))
            yield

    def run(self, *command, env=None, status=0):
        with self.entered():
            return run(command, self.folder, _PATH | SANITIZER_OPTIONS | (env or {}), status)

    def ip(self, *lines):
        (self.folder / "batch").write_text("\n".join(lines) + "\n")
        return self.run("ip", "-batch", "batch").stdout

    def set(self, name, value):
        with self.entered():
            Path("/proc/sys/net", name).write_text(str(value))

    def start(self, *command, **streams):
        """Its output goes to the file `log` of the process, unless `streams` says otherwise."""
        log = self.folder / f"{len(self._processes)}.log"
        with self.entered(), open(log, "ab") as file:
            process = subprocess.Popen(
                [str(word) for word in command], cwd=self.folder, start_new_session=True,
                env=clean_environment(self.folder) | _PATH | SANITIZER_OPTIONS,
                **{"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file} | streams)
        process.log = log
        self._processes.append(process)
        return process

    def wait_for_port(self, protocol, port):
        wait_until(lambda: self.run("ss", "-Hln", f"--{protocol}", f"sport = {port}").stdout,
                   f"a server on {protocol} port {port}")

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:
                print(process.args, process.log.read_text(errors="replace")[-3000:], sep="\n")
        os.close(self._fd)
        assert not any(SANITIZER_REPORT.search(process.log.read_text(errors="replace"))
                       for process in self._processes)


class Canary:
    """`keymoat probe --listen`, in a namespace."""

    def __init__(self, namespace, *addresses):
        self.addresses = addresses
        self._namespace = namespace
        self._seen = 0
        self._process = namespace.start(os.environ["KEYMOAT"], "probe", "--json",
                                        *(f"--listen={address}" for address in addresses))
        wait_until(lambda: "keymoat: ready" in self._process.log.read_text(), "the canary")

    def news(self):
        """Returns what has arrived since the last call. A local probe marks the end of the list."""
        result = self._namespace.run(os.environ["KEYMOAT"], "probe", "--json", "--canary",
                                     self.addresses[0], f"--timeout={PATIENCE}s", status=1)
        lines = self._process.log.read_text().splitlines()[1:]
        arrivals, self._seen = map(json.loads, lines[self._seen:]), len(lines)
        assert result.stdout.count("the canary answered") == 2, result.stdout
        return [each for each in arrivals if (each["challenge"] or "?") not in result.stdout]


class Network:
    def __init__(self, folder):
        self._folder = folder
        self._namespaces = []
        self.resolv_conf = folder / "resolv.conf"
        self.resolv_conf.write_text(f"nameserver {GATEWAY}\n")
        self.host = self.namespace("host")
        self.outside = self.namespace("outside")
        self.host.set("ipv4/ip_forward", 1)
        self.host.set("ipv4/conf/all/rp_filter", 0)
        self.host.set("ipv4/conf/default/rp_filter", 0)
        self.host.set("ipv6/conf/all/forwarding", 1)
        self.host.ip(f"link add uplink up type veth peer eth0 netns {self.outside.path}",
                     "address add 192.0.2.1/24 dev uplink",
                     "address add 2001:db8:1::1/64 dev uplink")
        self.outside.ip("link set eth0 up", f"address add {OUTSIDE}/24 dev eth0",
                        f"address add {OUTSIDE_V6}/64 dev eth0", "route add default via 192.0.2.1",
                        "route add ::/0 via 2001:db8:1::1")

    def namespace(self, name):
        self._namespaces.append(Namespace(self._folder / name))
        return self._namespaces[-1]

    def close(self):
        with contextlib.ExitStack() as stack:
            for namespace in self._namespaces:
                stack.callback(namespace.close)

    def add_gateway(self, name, command):
        self.host.ip(command, f"link set {name} up", f"address add {GATEWAY}/24 dev {name}",
                     f"address add 2001:db8::1/64 dev {name}")

    def add_bridge(self):
        self.add_gateway(BRIDGE, f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge")

    def add_guest(self, port, number, routed=False):
        """A namespace at 10.200.0.NUMBER: on the bridge, or alone on its link as on a tap."""
        guest = self.namespace(port)
        guest.address = f"10.200.0.{number}"
        guest.mac = f"02:00:00:00:00:{number:02x}"
        peer = f"type veth peer eth0 address {guest.mac} netns {guest.path}"
        if routed:
            self.add_gateway(port, f"link add {port} address 02:00:00:00:00:01 {peer}")
        else:
            self.host.ip(f"link add {port} up master {BRIDGE} {peer}")
        guest.ip("link set eth0 up", *guest_setup(number))
        wait_until(lambda: all("state UP" in self.host.ip(f"link show {name}")
                               for name in ([port] if routed else [port, BRIDGE])), "the link")
        return guest

    def resolving(self):
        """A wrapper under which a command has the gateway as its name server."""
        return with_mounts({"/etc/resolv.conf": self.resolv_conf})

    def start_resolver(self):
        """An ordinary forwarding resolver on the gateway, to which ZONE is served from outside."""
        self.host.start("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv",
                        "--no-hosts", "--bind-interfaces", f"--listen-address={GATEWAY}",
                        f"--server=/{ZONE}/{OUTSIDE}")
        self.host.wait_for_port("udp", 53)

    def load(self, rules):
        (self.host.folder / "rules").write_text(rules)
        self.host.run("nft", "-f", "rules")

    def seal(self, keymoat, *arguments):
        self.load(keymoat.command("firewall", *arguments).stdout)


def guest_setup(number):
    """Arguments for `ip`."""
    return [f"address add 10.200.0.{number}/24 dev eth0", f"route add default via {GATEWAY}",
            f"address add 2001:db8::{number}/64 dev eth0", "route add ::/0 via 2001:db8::1"]


def serve_gateway(keymoat):
    """Starts keymoat on the gateway, where "agent" is known by the address 10.200.0.2."""
    keymoat.config["listen"] = [
        {"proxy": PROXY}, {"transparent": f"{GATEWAY}:3129"}, {"dns": f"{GATEWAY}:3153"}]
    return keymoat.start(source=["10.200.0.2"])


def kill_daemon(keymoat):
    workers = keymoat.workers()
    keymoat.process.kill()
    keymoat.wait_for_exit(-signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, workers)), "the workers to stop")
