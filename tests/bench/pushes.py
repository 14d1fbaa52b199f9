"""Real git pushes through a `git` entry. Peak memory must not follow the size of the pack."""

import os
import shutil
import subprocess
from functools import partial

from harness import API, Origin, run
from harness.mocks.forge import Forge
from harness.process import memory_in_use, process_tree
from harness.system import clean_environment
from sides import keymoat

REPO = "acme/app"
SETTINGS = ["-c", "core.compression=0", "-c", "core.bigFileThreshold=1m",
            "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]


def git(stage, folder, *arguments, status=0):
    return run(stage.on_load_core("git", *SETTINGS, *arguments), folder, status=status, timeout=600)


def receive_pack(forge, peer, request):
    """Streams the push into git. The forge's own handler would buffer all of it."""
    peer.recording = False
    pieces = (iter(peer.read_chunk, b"") if request["Transfer-Encoding"]
              else [peer.read_body(request).body])
    with subprocess.Popen(["git", "receive-pack", "--stateless-rpc", f"{REPO}.git"],
                          cwd=forge.folder, env=clean_environment(forge.folder),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.writelines(pieces)
        report, _ = process.communicate()
    if request["Transfer-Encoding"]:
        peer.read_through(b"\r\n")
    peer.respond(report, 200, {"Content-Type": "application/x-git-receive-pack-result"})


def working_copy(stage, mebibytes):
    """Returns a repository with one commit of random data, which is created only once."""
    folder = stage.subfolder(f"copy{mebibytes}")
    if not (folder / ".git").exists():
        git(stage, folder, "init", "-q")
        with (folder / "noise").open("wb") as file:
            file.writelines(os.urandom(1 << 20) for _ in range(mebibytes))
        git(stage, folder, "add", "noise")
        git(stage, folder, "commit", "-qm", "noise")
        (folder / "noise").unlink()
    return folder


def pusher(stage, mebibytes, branch):
    """Starts keymoat in front of a new, empty repository."""
    origin = Origin(stage.authority)
    stage.stack.callback(origin.stop)
    forge = Forge(origin, stage.folder / "forge")
    stage.stack.callback(shutil.rmtree, forge.folder)
    forge.create(REPO)
    origin.script(f"/{REPO}.git/git-receive-pack", partial(receive_pack, forge))
    stage.stack.callback(setattr, stage, "origin", stage.origin)
    stage.origin = origin.address
    side = keymoat(stage, git=[{"repo": f"{API}/{REPO}", "push": ["agent"]}])
    side.forge, side.copy, side.branch = forge, working_copy(stage, mebibytes), branch
    return side


def peak_memory(stage, side, _):
    is_allowed = side.branch == "agent"
    result = git(stage, side.copy, "-c", f"http.proxy={side.address}",
                 "-c", f"http.sslCAInfo={side.ca}", "push", f"https://{API}/{REPO}.git",
                 f"HEAD:refs/heads/{side.branch}", status=0 if is_allowed else 1)
    assert is_allowed or "keymoat: git_ref" in result.stderr, result.stderr
    assert side.forge.refs(REPO) == (["refs/heads/agent"] if is_allowed else [])
    return sum(memory_in_use(pid, peak=True) for pid in process_tree(side.pid)) / (1 << 20)


PUSHERS = {"20 MiB": partial(pusher, mebibytes=20, branch="agent"),
           "500 MiB": partial(pusher, mebibytes=500, branch="agent"),
           "500 MiB, refused": partial(pusher, mebibytes=500, branch="main")}
