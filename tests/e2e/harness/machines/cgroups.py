"""Cgroups that a test gives to a user as an administrator would."""

import contextlib
import os
import uuid
from pathlib import Path

from harness.system import wait_until

MOUNTS = Path("/sys/fs/cgroup")
CONTROLLERS = {"memory", "pids", "cpu", "cpuacct"}


def _own_cgroups():
    """Returns this process's cgroups that have the controllers, and whether they are of v2."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    v1 = [MOUNTS / names / path[1:] for _, names, path in lines
          if CONTROLLERS & set(names.split(","))]
    return v1 or [MOUNTS / path[1:] for _, names, path in lines if not names], not v1


class Delegation:
    """`wrapper` starts a command in the delegated cgroups. This needs root."""

    def __init__(self, owner):
        own, is_v2 = _own_cgroups()
        if is_v2:
            # A cgroup that holds processes has no controllers to pass on, so take the nearest
            # one that has.
            own = [next(each for each in (own[0], *own[0].parents)
                        if "memory" in (each / "cgroup.subtree_control").read_text())]
        name = f"test-{uuid.uuid4().hex}"
        self.folders = [each / name for each in own]
        self._starts = [each / "caller" if is_v2 else each for each in self.folders]
        for start in self._starts:
            start.mkdir(parents=True)
        for folder in self.folders:
            for path in (folder, *folder.rglob("*")):
                os.chown(path, owner, owner)
        joins = "".join(f"echo 0 >{start}/{'cgroup.procs' if is_v2 else 'tasks'}; "
                        for start in self._starts)
        self.wrapper = ["sh", "-ec", joins + 'exec "$@"', "sh"]

    def made(self):
        """The cgroups that keymoat has made and not removed."""
        return [each for folder in self.folders for each in folder.glob("keymoat-*")]

    def remove(self):
        for folder in dict.fromkeys([*self.made(), *self._starts, *self.folders]):
            wait_until(lambda: _remove(folder), f"{folder} to be empty")


def _remove(folder):
    with contextlib.suppress(OSError):
        folder.rmdir()
    return not folder.exists()
