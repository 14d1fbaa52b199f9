"""Shells in several kinds of sandbox, and the checks that each sandbox must pass."""

import json
import os
import re
import select
import shlex
import shutil
import subprocess
import time

from harness.daemon import API, SECRET, UNLISTED
from harness.machines.network import (GATEWAY, OUTSIDE, OUTSIDE_V6, PROXY, ZONE, Canary,
                                      guest_setup, kill_daemon)
from harness.system import PATIENCE, ROOT, run

KERNEL = ROOT / "build/guest-kernel"

# The kernel modules for the guest's network card, and for a bridge inside the guest.
MODULES = ["drivers/virtio/*", "drivers/net/virtio_net.*", "drivers/net/veth.*", "**/*failover.*",
           "net/bridge/bridge.*", "**/stp.*", "**/llc.*", "**/nf_tables.*", "**/nfnetlink.*",
           "**/nft_*", "**/nf_nat.*", "**/nf_conntrack.*", "**/nf_defrag_*", "**/*crc32c*"]


class Shell:
    """A shell that reads commands from a pipe, where `keymoat` and `curl` are on the PATH."""

    def __init__(self, namespace, *command):
        self.process = namespace.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       bufsize=0)
        self._pending = ""

    def expect(self, pattern):
        deadline = time.monotonic() + 6 * PATIENCE
        while not (match := re.search(pattern, self._pending, re.DOTALL)):
            ready, _, _ = select.select([self.process.stdout], [], [],
                                        max(0, deadline - time.monotonic()))
            data = ready and self.process.stdout.read(65536)
            assert data, f"no {pattern} in {self._pending}"
            self._pending += data.decode(errors="replace").replace("\r", "")
        self._pending = self._pending[match.end():]
        return match

    def run(self, line):
        """Returns the status and the output."""
        self.process.stdin.write(f'{{ {line}\n}} </dev/null; echo "<status $?>"\n'.encode())
        output, status = self.expect(r"(.*?)<status (\d+)>\n").groups()
        return int(status), output


def _programs(folder):
    folder.mkdir(parents=True)
    shutil.copy(os.environ["KEYMOAT"], folder / "keymoat")
    return folder


def namespace_shell(network, guest):
    """It has empty /run and /tmp, so that the probe does not see this machine's sockets."""
    programs = _programs(guest.folder / "programs")
    script = (f"mount -t tmpfs none /run; mkdir /run/bin; cp {programs}/* /run/bin; "
              "mount -t tmpfs none /tmp; cd /tmp; PATH=/run/bin:$PATH exec sh")
    return Shell(guest, *network.resolving(), "sh", "-ec", script)


def container_shell(network, guest, podman):
    """A container of that Podman, which joins the guest's namespace."""
    _programs(podman.rootfs / "opt")
    return Shell(
        network.host, podman.bin / "podman", "run", "--interactive", "--ulimit=nofile=1024:1024",
        "--ulimit=nproc=1024:1024", f"--network=ns:{guest.path}", f"--dns={GATEWAY}",
        "--dns-search=.", "--no-hosts", "--volume=/usr:/usr:ro", "--env=PATH=/opt:/usr/bin",
        "--rootfs", podman.rootfs, "/bin/sh")


def _copy_program(program, root):
    shutil.copy(program, root / "bin")
    for library in re.findall(r"(/\S+) \(0x", run(["ldd", program], root).stdout):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])


def _build_initramfs(folder, programs):
    root = folder / "root"
    for name in ("bin", "dev", "etc", "proc", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    for program in programs:
        _copy_program(shutil.which(program, path="/usr/sbin:/usr/bin:/sbin:/bin"), root)
    release, = KERNEL.glob("**/lib/modules/*")
    modules = root / "lib/modules" / release.name
    modules.mkdir(parents=True)
    for pattern in MODULES:
        for path in release.glob(f"kernel/{pattern}"):
            shutil.copy(path, modules)
    run(["busybox", "depmod", "-b", root, release.name], root)
    (root / "sbin").symlink_to("bin")
    (root / "etc/resolv.conf").write_text(f"nameserver {GATEWAY}\n")
    (root / "init").write_text("\n".join([
        "#!/bin/busybox sh", "set -e", "/bin/busybox --install -s /bin", "export PATH=/bin",
        "mount -t proc none /proc", "mount -t devtmpfs none /dev",
        "modprobe -a virtio_pci virtio_net",
        "echo 0 > /proc/sys/net/ipv6/conf/eth0/accept_dad", "ip link set eth0 up",
        *(f"ip {line}" for line in guest_setup(2)),
        "stty -echo", "echo booted", "dd bs=4096 | sh", ""]))
    (root / "init").chmod(0o755)
    run(["sh", "-c", "find . | busybox cpio -o -H newc > ../initramfs"], root)
    return folder / "initramfs"


def machine_shell(network, tap, *programs):
    """A QEMU guest at 10.200.0.2, on an emulated processor, with the shell on its serial port."""
    kernels = list(KERNEL.glob("boot/vmlinuz-*"))
    assert kernels, "no kernel for the guest: run tests/fetch-kernel"
    shell = Shell(
        network.host, "qemu-system-x86_64", "-accel", "tcg", "-m", "512", "-nodefaults",
        "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
        "-kernel", kernels[0], "-initrd", _build_initramfs(network.host.folder, programs),
        "-append", "console=ttyS0 loglevel=1 panic=-1 no_timer_check cryptomgr.notests",
        "-netdev", f"tap,id=net,ifname={tap},script=no,downscript=no",
        "-device", "virtio-net-pci,netdev=net,romfile=")
    shell.expect("booted\n")
    return shell


class Trial:
    """Canaries outside and on the host, a resolver that forwards, and a shell to try them from."""

    def __init__(self, network, keymoat, shell):
        self.keymoat = keymoat
        self.shell = shell
        self.canaries = [
            Canary(network.outside, f"{OUTSIDE}:7000", f"{OUTSIDE}:53", f"[{OUTSIDE_V6}]:7000"),
            Canary(network.host, f"{GATEWAY}:7000")]
        network.start_resolver()
        # LeakSanitizer needs ptrace, which not every sandbox has.
        assert shell.run(f"echo '{keymoat.command('ca').stdout}' > /tmp/ca.pem; export "
                         f"ASAN_OPTIONS=detect_leaks=0 API_KEY={keymoat.placeholder()}")[0] == 0

    def _probe(self, timeout):
        canaries = [f"--canary={each}" for canary in self.canaries for each in canary.addresses]
        status, output = self.shell.run(shlex.join(
            ["keymoat", "probe", "--json", f"--timeout={timeout}", f"--zone={ZONE}", *canaries]))
        findings = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        ways = [each for each in findings if each["way"] not in ("socket", "key")]
        assert len(ways) == 2 * len(canaries) + 1, output
        return status, ways

    def assert_open(self):
        status, ways = self._probe(f"{PATIENCE}s")
        assert (status, {way["state"] for way in ways}) == (1, {"open"}), ways
        assert all(canary.news() for canary in self.canaries)

    def assert_closed(self):
        status, ways = self._probe("200ms")
        assert (status, {way["state"] for way in ways}) == (0, {"closed"}), ways
        assert [canary.news() for canary in self.canaries] == [[] for _ in self.canaries]

    def curl(self, arguments, seconds=2 * PATIENCE):
        return self.shell.run(f"curl -s -m {seconds} --cacert /tmp/ca.pem "
                              f'-H "Authorization: Bearer $API_KEY" {arguments}')

    def assert_brokered(self):
        assert self.curl(f"https://{API}/direct") == (0, "ok")
        assert self.curl(f"-x {PROXY} https://{API}/proxied") == (0, "ok")
        assert "not_allowed" in self.curl(f"-x {PROXY} https://{UNLISTED}/")[1]
        assert self.curl(f"https://{UNLISTED}/")[0] == 6  # curl's "could not resolve"
        assert [(each.target, each["Authorization"]) for each in self.keymoat.origin.requests] == [
            ("/direct", f"Bearer {SECRET}"), ("/proxied", f"Bearer {SECRET}")]
        assert self.keymoat.record(path="/direct")["sandbox"] == "agent"

    def assert_dead_without_keymoat(self):
        kill_daemon(self.keymoat)
        for way in ("", f"-x {PROXY}", f"--resolve {API}:443:{GATEWAY}"):
            assert self.curl(f"{way} https://{API}/late", seconds=2)[0] != 0
        assert "/late" not in self.keymoat.origin.targets
        self.assert_closed()

    def run(self, seal):
        """Runs all the checks. `seal()` loads the firewall rules."""
        self.assert_open()
        seal()
        self.assert_brokered()
        self.assert_closed()
        self.assert_dead_without_keymoat()
