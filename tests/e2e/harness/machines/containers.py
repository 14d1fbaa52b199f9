"""Sandboxes for tests: bare namespaces, and Podman containers made of the host's own files."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.system import PATIENCE, ROOT, clean_environment, run

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# With these options, the user inside is not root and has no capabilities, whoever runs the tests.
ORDINARY_USER = ("--map-user=1000", "--map-group=1000")


def is_real_root():
    return Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]


class Namespaces:
    """A process that does nothing in new namespaces, which `unshare` makes with these options.

    With `within`, it is started from inside those. `wrapper` runs a command in both.
    """

    def __init__(self, folder, *options, within=None):
        self.folder = folder
        outer = within.wrapper if within else []
        self._process = subprocess.Popen(
            [*outer, "unshare", *options, "sh", "-c", "echo; exec cat"],
            env=clean_environment(folder), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdout.readline()
        self.pid = self._process.pid
        self.netns = f"/proc/{self.pid}/ns/net"
        kinds = [f"--{kind}" for kind in ("user", "net", "mnt")
                 if not Path(f"/proc/{self.pid}/ns/{kind}").samefile(f"/proc/self/ns/{kind}")]
        self.wrapper = ["nsenter", f"--target={self.pid}", "--preserve-credentials",
                        *(kind.replace("mnt", "mount") for kind in kinds)]
        if not kinds:
            self.wrapper = []  # Debian 13's nsenter refuses to enter no namespace
        self._started = []

    def run(self, *command, env=None, status=0):
        return run([*self.wrapper, *command], self.folder,
                   {"PATH": SYSTEM_PATH} | (env or {}), status)

    def start(self, *command):
        """Starts a command with pipes for its input and output. `stop` ends it if it still runs."""
        self._started.append(subprocess.Popen(
            [*self.wrapper, *map(str, command)], env={"PATH": SYSTEM_PATH},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return self._started[-1]

    def stop(self):
        for process in (*self._started, self._process):
            with process:
                process.kill()


class Podman:
    """A Podman that shares no storage, network or setting with the machine's. End it with `stop`.

    `bin` is a folder that holds it as `podman`, and nothing else. `options` go before each
    subcommand, and `wrapper` before the program. Under the wrapper of an ORDINARY_USER it is
    rootless; otherwise it needs the machine's real root.
    """

    def __init__(self, folder, runtime="runc", options=(), wrapper=()):
        self.folder = folder / "podman"
        self.bin = self.folder / "bin"
        self.hooks = self.folder / "hooks"
        self.rootfs = self.folder / "rootfs"
        for made in (self.bin, self.hooks, self.folder / "networks"):
            made.mkdir(parents=True)
        # Podman refuses a path of over 50 bytes for this one.
        self._transient = Path(tempfile.mkdtemp(prefix="podman"))
        self._write_program(runtime, options, wrapper)
        self._make_rootfs()

    def _write_program(self, runtime, options, wrapper):
        settings = self.folder / "containers.conf"
        settings.write_text('[engine]\nlock_type = "file"\n')
        command = [
            *wrapper, "env", f"PATH={SYSTEM_PATH}", f"CONTAINERS_CONF={settings}",
            f"XDG_RUNTIME_DIR={self._transient}", "podman",
            f"--root={self.folder}/storage", "--storage-driver=vfs",
            f"--runroot={self._transient}/storage", f"--tmpdir={self._transient}/engine",
            f"--network-config-dir={self.folder}/networks", f"--hooks-dir={self.hooks}",
            f"--runtime={runtime}", "--cgroup-manager=cgroupfs", "--events-backend=none", *options]
        program = self.bin / "podman"
        program.write_text(f'#!/bin/sh\nPATH={SYSTEM_PATH} exec {shlex.join(command)} "$@"\n')
        program.chmod(0o755)

    def _make_rootfs(self):
        for name in ("etc", "tmp", "usr"):
            (self.rootfs / name).mkdir(parents=True)
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.rootfs / name).symlink_to(f"usr/{name}")

    def install_hook(self, keymoat):
        """Installs the hook that keymoat ships, for that installation."""
        text = (ROOT / "contrib/oci-hook.json.in").read_text()
        hook = json.loads(text.replace("@bindir@", str(Path(keymoat.program).parent)))
        hook["hook"]["args"] += ["-c", str(keymoat.path)]
        (self.hooks / "keymoat.json").write_text(json.dumps(hook))

    def served_by(self, keymoat, sandbox="agent", proxy="127.0.0.1:3128"):
        """The options that give a container the trust bundle and that sandbox's variables."""
        bundle, variables = self.folder / "bundle.pem", self.folder / f"{sandbox}.env"
        bundle.write_text(keymoat.command("ca", "--bundle").stdout)
        variables.write_text(keymoat.command("env", sandbox, "--format=env-file", "--proxy", proxy,
                                             "--ca-path=/etc/keymoat.pem").stdout)
        return [f"--env-file={variables}", f"--volume={bundle}:/etc/keymoat.pem:ro"]

    def command(self, *arguments, status=0):
        return run([self.bin / "podman", *arguments], self.folder, status=status)

    def run(self, options, *command, status=0):
        """`podman run`, with the host's /usr. `options` must choose a network."""
        assert any(option.startswith("--network") for option in options)
        # The default limits are above the hard ones of some hosts.
        return self.command(
            "run", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024", "--volume=/usr:/usr:ro",
            *options, "--rootfs", self.rootfs, *command, status=status)

    def start(self, name, options):
        """Starts a container that waits, for `podman exec`."""
        self.run(["--detach", f"--name={name}", *options], "sleep", 10 * PATIENCE)

    def stop(self):
        self.command("rm", "--all", "--force", "--time=0")
        # Rootless, it leaves a process behind that holds its user namespace.
        for pause in self._transient.rglob("pause.pid"):
            os.kill(int(pause.read_text()), signal.SIGKILL)
        shutil.rmtree(self._transient, ignore_errors=True)
