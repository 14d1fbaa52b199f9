"""A network namespace for one test, in which nftables sends clients to a transparent listener."""

import contextlib
import ctypes
import os

from harness.system import is_isolated, run, with_mounts

CLONE_NEWNET = 0x40000000
GATEWAY = "127.0.0.1"
SYSTEM_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

RULES = """
table inet redirect_test {
    chain output {
        type nat hook output priority -100
        ip daddr 198.18.0.0/15 meta l4proto tcp redirect to :3129
        ip daddr 127.0.0.1 tcp dport { 80, 443, 8443 } redirect to :3129
        ip6 daddr ::1 tcp dport { 80, 443, 8443 } redirect to :3129
    }
}
"""
LISTENERS = [{"transparent": [f"{GATEWAY}:3129", "[::1]:3129"]}, {"dns": f"{GATEWAY}:53"}]


def _check(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def redirecting_network(folder):
    """Moves this thread, and what it starts, to a new namespace that is made for LISTENERS."""
    assert is_isolated()
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home:
        _check(libc.unshare(CLONE_NEWNET))
        try:
            for command in ("link set lo up", f"route add 198.18.0.0/15 dev lo src {GATEWAY}"):
                run(["ip", *command.split()], folder, SYSTEM_PATH)
            run(["nft", RULES], folder, SYSTEM_PATH)
            yield
        finally:
            _check(libc.setns(home.fileno(), CLONE_NEWNET))


def run_unaware(keymoat, *command, status=0):
    """Runs a client that is told of no proxy, and has keymoat as its name server."""
    files = {"/etc/resolv.conf": f"nameserver {GATEWAY}\n",
             "/etc/nsswitch.conf": "passwd: files\nhosts: dns\n"}
    mounts = {path: keymoat.folder / os.path.basename(path) for path in files}
    for path, text in files.items():
        mounts[path].write_text(text)
    return run([*with_mounts(mounts), *command], keymoat.folder, status=status)
