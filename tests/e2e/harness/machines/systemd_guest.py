"""A QEMU guest with cgroup v2, swap, systemd and a user's own systemd, and with no network."""

import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

from harness.machines.guests import KERNEL, Shell
from harness.system import run

UID = 1000
PROGRAMS = ["/lib/systemd/systemd", "/usr/bin/systemctl", "/usr/bin/busctl", "/usr/bin/dbus-daemon",
            "/usr/bin/bwrap", "/usr/bin/setpriv"]

# bubblewrap cannot pivot away from the initial file system, so the files move to another.
INIT = """#!/usr/bin/busybox sh
set -e
/usr/bin/busybox --install -s /usr/bin
mount -t devtmpfs none /dev
modprobe -a virtio_pci virtio_blk
mkswap /dev/vda
swapon /dev/vda
mount -t tmpfs -o mode=755 none /new
cp -a /usr /etc /bin /sbin /lib /lib64 /home /dev /proc /sys /run /tmp /new
exec switch_root /new /lib/systemd/systemd --log-target=null --show-status=no
"""

BUS = """<busconfig><listen>systemd:</listen><auth>EXTERNAL</auth><policy context="default">
<allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""

BUS_SERVICE = """[Service]
ExecStart=/usr/bin/dbus-daemon --config-file=/etc/bus.conf --nofork --systemd-activation"""

UNITS = {
    "system/default.target": "Wants=dbus.socket dbus.service shell.service",
    "system/dbus.socket": "[Socket]\nListenStream=/run/dbus/system_bus_socket",
    "system/dbus.service": f"Requires=dbus.socket\nAfter=dbus.socket\n{BUS_SERVICE}",
    "system/shell.service": """After=dbus.service
[Service]
Delegate=yes
StandardInput=tty
TTYPath=/dev/ttyS0
ExecStart=/usr/bin/sh -c 'stty -echo; echo booted; dd bs=4096 | sh'""",
    "system/user@.service": """[Service]
Type=notify
User=%i
Delegate=pids memory cpu
KillSignal=SIGKILL
RuntimeDirectory=user/%i
Environment=XDG_RUNTIME_DIR=/run/user/%i
ExecStart=/lib/systemd/systemd --user --log-target=null""",
    "user/default.target": "Wants=dbus.socket dbus.service",
    "user/dbus.socket": "[Socket]\nListenStream=%t/bus",
    "user/dbus.service": f"Requires=dbus.socket\nAfter=dbus.socket\n{BUS_SERVICE}",
}


def _install(source, target, root):
    """Copies a program to `target`, and its libraries to where they are here."""
    libraries = re.findall(r"(/\S+) \(0x", run(["ldd", source], root, status=None).stdout)
    for origin, path in [(source, target), *zip(libraries, libraries)]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(origin, root / path[1:])


def _build_initramfs(folder, keymoat):
    root = folder / "root"
    for name in "usr/bin usr/lib usr/lib64 etc dev proc sys run tmp new home/user".split():
        (root / name).mkdir(parents=True)
    for link, target in {"bin": "bin", "sbin": "bin", "lib": "lib", "lib64": "lib64"}.items():
        (root / link).symlink_to(f"usr/{target}")
    # Later releases of systemd start every service through this program.
    for program in [*PROGRAMS, *map(str, Path("/lib/systemd").glob("systemd-executor"))]:
        _install(program, program, root)
    _install(shutil.which("busybox"), "/usr/bin/busybox", root)
    _install(keymoat, "/usr/bin/keymoat", root)
    release, = KERNEL.glob("**/lib/modules/*")
    modules = root / "lib/modules" / release.name
    modules.mkdir(parents=True)
    for pattern in ("virtio/*", "block/virtio_blk.*"):
        for path in release.glob(f"kernel/drivers/{pattern}"):
            shutil.copy(path, modules)
    run(["busybox", "depmod", "-b", root, release.name], root)
    files = {f"etc/systemd/{name}": f"[Unit]\nDefaultDependencies=no\n{text}\n"
             for name, text in UNITS.items()}
    files |= {"init": INIT, "etc/bus.conf": BUS, "etc/machine-id": "1" * 32 + "\n",
              "etc/os-release": "ID=guest\n", "etc/group": f"root:x:0:\nuser:x:{UID}:\n",
              "etc/passwd": f"root:x:0:0::/:/bin/sh\nuser:x:{UID}:{UID}::/home/user:/bin/sh\n"}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "init").chmod(0o755)
    _install_roots(root)
    run(["sh", "-c", "find . | busybox cpio -o -H newc -R 0:0 > ../initramfs"], root)
    return folder / "initramfs"


def _install_roots(root):
    """keymoat needs some trusted root. One is quicker to read than all."""
    bundle = Path("/etc/ssl/certs/ca-certificates.crt")
    first, end, _ = bundle.read_text().partition("-----END CERTIFICATE-----\n")
    (root / "etc/ssl/certs").mkdir(parents=True)
    (root / bundle.relative_to("/")).write_text(first + end)


def systemd_shell(folder, keymoat):
    """Root's shell, in the delegated cgroup of shell.service. Kill its `process` afterwards."""
    kernels = list(KERNEL.glob("boot/vmlinuz-*"))
    assert kernels, "no kernel for the guest: run tests/fetch-kernel"
    with open(folder / "swap", "wb") as swap:
        swap.truncate(512 << 20)
    host = SimpleNamespace(start=lambda *words, **options: subprocess.Popen(words, **options))
    return Shell(
        host, "qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nodefaults",
        "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
        "-kernel", kernels[0], "-initrd", _build_initramfs(folder, keymoat),
        "-append", "console=ttyS0 loglevel=1 panic=-1 no_timer_check cryptomgr.notests",
        "-drive", f"file={folder}/swap,format=raw,if=virtio")
