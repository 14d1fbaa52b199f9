"""The control socket's routes for attachments, given what `attach` would never send."""

import contextlib
import json
import os
import socket
import subprocess

import pytest

from harness import PATIENCE, run, wait_until
from harness.process import open_files

TERMS = {"sandbox": "agent", "netns": 1}
CALLER = """
import socket, sys
caller = socket.socket(socket.AF_UNIX)
caller.connect(sys.argv[1])
try:
    caller.sendall(b"POST /v1/reload HTTP/1.1\\r\\nHost: keymoat\\r\\n\\r\\n")
    print(caller.recv(100))
except ConnectionError:
    print(b"")
"""

MAKE_SOCKETS = """
import socket
made = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
made.append(socket.socket(type=socket.SOCK_DGRAM))
made[3].bind(("127.0.0.1", 0))
socket.send_fds(socket.socket(fileno=0), [b"x"], [each.fileno() for each in made])
"""


@pytest.fixture
def new_sockets():
    """Makes four sockets as planting would, in a new network namespace or in ours."""
    with contextlib.ExitStack() as closing:
        def make(own_namespace=True):
            wrapper = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
            ours, theirs = map(closing.enter_context, socket.socketpair())
            subprocess.run([*wrapper * own_namespace, "python3", "-c", MAKE_SOCKETS], check=True,
                           env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, stdin=theirs)
            fds = socket.recv_fds(ours, 1, 4)[1]
            for fd in fds:
                os.set_blocking(fd, False)
                closing.callback(os.close, fd)
            return fds

        yield make


def exchange(proxy, *parts, fds=()):
    """The status and the JSON of the answer. The descriptors go with the first part."""
    path, = (proxy.state / "control").glob("*.sock")
    with socket.socket(socket.AF_UNIX) as control:
        control.settimeout(PATIENCE)
        control.connect(str(path))
        socket.send_fds(control, [parts[0].encode()], fds)
        for part in parts[1:]:
            proxy.status()  # by its answer, the keeper has read the last part on its own
            control.sendall(part.encode())
        head, _, body = control.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def request(method, path, body=""):
    return f"{method} {path} HTTP/1.1\r\nHost: k\r\nContent-Length: {len(body)}\r\n\r\n{body}"


def test_a_request_may_come_in_parts(proxy, new_sockets):
    whole = request("POST", "/v1/attachments", json.dumps(TERMS))
    status, attachment = exchange(proxy, whole[:9], whole[9:-5], whole[-5:], fds=new_sockets())
    assert (status, proxy.status()["attachments"]) == (200, [attachment])

    removal = request("DELETE", f"/v1/attachments/{attachment['id']}")
    assert exchange(proxy, removal) == (200, attachment)
    assert exchange(proxy, removal)[0] == 404


def test_wrong_terms_are_refused_and_leave_nothing_open(proxy, new_sockets):
    before = len(open_files(proxy.process.pid))
    good, blocking = new_sockets(), new_sockets()
    os.set_blocking(blocking[1], True)
    with open(proxy.path) as file:
        for terms, fds, cause in [
            ("{", good, "not JSON"),
            ({"netns": 1}, good, "sandbox"),
            (TERMS | {"extra": 1}, good, "extra"),
            (TERMS | {"pid": -1}, good, "out of range"),
            (TERMS | {"sandbox": "absent"}, good, "unknown sandbox"),
            ({"sandbox": "agent", "pid": 1}, good, "descriptors need `netns`"),
            (TERMS, [], "four sockets"),
            (TERMS, good * 2, "four sockets"),
            (TERMS | {"pid": 1}, good, "a pidfd"),
            (TERMS | {"pid": 1}, [*good, file.fileno()], "not a pidfd"),
            (TERMS, [file.fileno(), *good[1:]], "descriptor 1 is not"),
            (TERMS, blocking, "descriptor 2 is not"),
            (TERMS, [*good[:3], good[0]], "descriptor 4 is not"),
            (TERMS, [*good[:3], blocking[3]], "not of one network namespace"),
            (TERMS, new_sockets(own_namespace=False), "the daemon's own"),
        ]:
            body = terms if isinstance(terms, str) else json.dumps(terms)
            status, answer = exchange(proxy, request("POST", "/v1/attachments", body), fds=fds)
            assert status in (400, 409) and cause in answer["message"]
    wait_until(lambda: len(open_files(proxy.process.pid)) == before, "the descriptors to close")
    control = request("POST", "/v1/attachments", json.dumps(TERMS))
    assert exchange(proxy, control, fds=good)[0] == 200


@pytest.mark.parametrize("framing", ["Content-Length: 16385", "Transfer-Encoding: chunked"])
def test_a_body_is_capped(proxy, framing):
    assert exchange(proxy, f"POST /v1/reload HTTP/1.1\r\nHost: k\r\n{framing}\r\n\r\n")[0] == 413
    assert exchange(proxy, request("POST", "/v1/reload", " " * 16384))[0] == 200


def test_only_whole_routes_match(proxy):
    assert exchange(proxy, request("GET", "/v1/status/more"))[0] == 404
    assert exchange(proxy, request("GET", "/v1/status"))[0] == 200


@pytest.mark.slow
def test_another_user_gets_no_answer_even_if_the_modes_let_it_in(proxy):
    """It needs the machine's real root, to be another user."""
    path, = (proxy.state / "control").glob("*.sock")
    path.parent.chmod(0o755)
    path.chmod(0o666)
    curl = ["curl", "--silent", "--unix-socket", path.name, "-XPOST", "http://keymoat/v1/reload"]
    other = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    # curl gives one status for a socket that it may not open and for one that closes at once.
    assert run([*other, "/usr/bin/python3", "-c", CALLER, path.name], path.parent).stdout == "b''\n"
    assert proxy.log(kind="admin", method="reload") == []
    assert json.loads(run(curl, path.parent).stdout)["pid"] == proxy.process.pid
