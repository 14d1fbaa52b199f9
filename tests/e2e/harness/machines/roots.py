"""Containers on the clean systems from tests/fetch-roots. They share the test's loopback."""

import shutil
from pathlib import Path

from harness.machines.containers import Podman
from harness.system import ROOT, run
from harness.programs.tools import TOOLS

ROOTS = TOOLS / "roots"
BUILD_TIME = 3600

# The default limits are above the hard ones of some hosts.
LIMITS = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
# Every build runs in full, but through one compiler cache, so each file is compiled only once.
OFFLINE = [*LIMITS, "--network=host", f"--volume={ROOTS}/packages:/srv/packages:ro",
           f"--volume={ROOTS}/ccache:/var/cache/ccache",
           f"--volume={ROOTS}/ccache/settings:/etc/ccache.conf:ro"]

# The steps in the manual are for a user who has sudo, and who answers apt.
AS_A_USER = """
sudo() { "$@"; }
export DEBIAN_FRONTEND=noninteractive
echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes
"""


def publish_tree(folder):
    """Commits the working tree's files to a new repository there."""
    names = run(["git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others",
                 "--exclude-standard"], ROOT).stdout.split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for step in ["init"], ["add", "."], ["commit", "--message=All"]:
        run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *step], folder)


def manual_steps(page, text):
    """The one line of that page's shell examples which has this text."""
    blocks = Path(ROOT / page).read_text().split("```sh\n")[1:]
    line, = {line for block in blocks for line in block.partition("```")[0].splitlines()
             if text in line}
    return line


class Engine(Podman):
    """A Podman that copies no root file system, and whose timeout is long enough for a build."""

    def __init__(self, folder):
        assert (ROOTS / "recipe").exists(), "no clean systems: run tests/fetch-roots"
        (ROOTS / "ccache").mkdir(exist_ok=True)
        (ROOTS / "ccache/settings").write_text(
            "cache_dir = /var/cache/ccache\nhash_dir = false\n"
            "sloppiness = locale\nmax_size = 500M\n")
        super().__init__(folder, options=["--storage-driver=overlay"])

    def command(self, *arguments, status=0):
        return run([self.bin / "podman", *arguments], self.folder, status=status,
                   timeout=BUILD_TIME)

    def boot(self, root, *options, command=("sleep", BUILD_TIME)):
        """Starts a container on `root`, whose changes are discarded. Returns a shell in it."""
        name = self.command("run", "--detach", *OFFLINE, *options, "--rootfs", f"{ROOTS / root}:O",
                            *command).stdout.strip()

        def shell(script, status=0):
            return self.command("exec", "--env=HOME=/root", name, "sh", "-ec", AS_A_USER + script,
                                status=status).stdout

        return shell

    def import_root(self, root):
        """Makes an image of that root, and returns its name."""
        archive = self.folder / f"{root}.tar"
        run(["tar", "--create", "--file", archive, "."], ROOTS / root, timeout=BUILD_TIME)
        self.command("import", "--change=ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin", archive,
                     f"localhost/{root}")
        archive.unlink()
        return f"localhost/{root}"
