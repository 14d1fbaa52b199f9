"""`attach`, `detach` and `hook`, on network namespaces that the tests make."""

import json
import os
import subprocess

import pytest

from harness import API, OTHER, SECRET, UNLISTED, Keymoat, run, wait_until, with_mounts
from harness.machines.containers import ORDINARY_USER, Namespaces
from harness.process import open_files

COULD_NOT_RESOLVE, COULD_NOT_CONNECT, TIMED_OUT = 6, 7, 28
# From a range for documentation. In these namespaces it leads to keymoat or nowhere.
OUTSIDE = "203.0.113.7"

LISTEN = """
import socket, sys
kinds = {"tcp": socket.SOCK_STREAM, "udp": socket.SOCK_DGRAM}
held = [socket.socket(socket.AF_INET, kinds[word[:3]]) for word in sys.argv[1:]]
for word, server in zip(sys.argv[1:], held):
    server.bind(("0.0.0.0", int(word[4:])))
    if server.type == socket.SOCK_STREAM:
        server.listen()
print(flush=True)
while True:
    with held[0].accept()[0] as client:
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nmine")
"""


class Box(Namespaces):
    """A network namespace with a resolv.conf of its own, and the commands that concern it."""

    def __init__(self, keymoat, *options, within=None):
        super().__init__(keymoat.folder, "--net", "--mount", *options, within=within)
        self.keymoat = keymoat
        self.outside = within.wrapper if within else []
        self.name_server = "127.0.0.1"

    def command(self, *arguments, status=0):
        keymoat = self.keymoat
        return run([*self.outside, keymoat.program, *arguments, "-c", keymoat.path], self.folder,
                   keymoat.environment, status)

    def attach(self, sandbox="agent", status=0):
        return self.command("attach", sandbox, "--pid", self.pid, status=status)

    def resolving(self):
        settings = self.folder / "resolv.conf"
        settings.write_text(f"nameserver {self.name_server}\n")
        return with_mounts({"/etc/resolv.conf": settings})

    def curl_command(self, *arguments):
        return [*self.resolving(), "curl", "--silent", "--show-error", "--max-time", "20",
                "--cacert", self.keymoat.state / "ca.pem", *arguments]

    def curl(self, *arguments, status=0):
        return self.run(*self.curl_command(*arguments), status=status).stdout

    def dig(self, *arguments):
        return self.run("dig", "-r", "+tries=1", "+time=20", *arguments).stdout

    def listen(self, *ports):
        self.run("ip", "link", "set", "lo", "up")
        assert self.start("python3", "-c", LISTEN, *ports).stdout.readline()

    def assert_served(self):
        assert self.curl(f"https://{API}/transparent") == "ok"
        assert self.curl("--proxy", "127.0.0.1:3128", f"https://{API}/proxy") == "ok"

    def assert_closed(self):
        self.curl(f"https://{API}/closed", status=COULD_NOT_RESOLVE)
        self.curl("--proxy", "127.0.0.1:3128", f"https://{API}/closed", status=COULD_NOT_CONNECT)
        self.curl("http://198.18.0.1/closed", status=COULD_NOT_CONNECT)
        assert "/closed" not in self.keymoat.origin.targets


@pytest.fixture
def new_box(keymoat):
    made = []

    def make(*options, within=None):
        made.append(Box(keymoat, *options, within=within))
        return made[-1]

    yield make
    for box in made:
        box.stop()


@pytest.fixture
def box(new_box):
    return new_box()


@pytest.fixture
def ordinary_user(keymoat):
    user = Namespaces(keymoat.folder, *ORDINARY_USER)
    assert "CapEff:\t0000000000000000" in user.run("cat", "/proc/self/status").stdout
    yield user
    user.stop()


def attachments(proxy):
    return proxy.status()["attachments"]


def changes(proxy):
    return [(record["method"], record["sandbox"], record["detail"].get("cause"))
            for record in proxy.log(kind="admin") if record["method"] in ("attach", "detach")]


@pytest.mark.release
@pytest.mark.parametrize("selector", ["pid", "netns"])
def test_attach_serves_and_detach_closes(proxy, box, selector):
    chosen = (f"--{selector}", getattr(box, selector))
    box.assert_closed()
    result = proxy.command("attach", "agent", *chosen)
    assert "keymoat env agent --format env-file --proxy 127.0.0.1:3128" in result.stderr
    box.assert_served()
    box.curl("--oauth2-bearer", proxy.placeholder(), f"https://{API}/key")
    assert SECRET.encode() in proxy.origin.received
    assert proxy.record(path="/key")["sandbox"] == "agent"

    attachment, = attachments(proxy)
    assert attachment["id"] == result.stdout.strip()
    assert attachment["netns"] == os.stat(box.netns).st_ino
    assert attachment.get("pid") == (box.pid if selector == "pid" else None)
    assert f"{attachment['id']}, for agent" in proxy.command("status").stdout

    proxy.command("detach", *chosen)
    box.assert_closed()
    assert "no such attachment" in proxy.command("detach", *chosen, status=1).stderr
    assert changes(proxy) == [("attach", "agent", None), ("detach", "agent", "asked")]
    assert proxy.record(kind="admin", method="detach")["user"]


def test_it_needs_no_root(keymoat, ordinary_user, new_box):
    keymoat.start(ordinary_user.wrapper)
    box = new_box("--map-root-user", within=ordinary_user)
    box.assert_closed()
    assert "NAT" not in box.attach().stderr
    box.assert_served()
    box.command("detach", "--pid", box.pid)
    box.assert_closed()


def test_a_namespace_of_another_owner_is_refused(proxy, box, ordinary_user):
    with open(box.netns) as netns:
        result = subprocess.run(
            [*ordinary_user.wrapper, proxy.program, "attach", "agent", "--netns=/dev/stdin",
             "-c", proxy.path], env={}, stdin=netns, capture_output=True, text=True)
    assert result.returncode == 1 and "only its owner and root can" in result.stderr
    box.attach()


def test_each_namespace_is_its_own_sandbox(keymoat, new_box):
    keymoat.config["sandboxes"]["other"] = {"allow": [UNLISTED]}
    keymoat.start()
    first, second = new_box(), new_box()
    first.attach()
    attachment, = keymoat.objects("attach", "other", "--pid", second.pid)
    first.curl(f"https://{UNLISTED}/first", status=COULD_NOT_RESOLVE)
    assert second.curl(f"https://{UNLISTED}/second") == "ok"
    assert keymoat.record(path="/second")["sandbox"] == "other"

    keymoat.command("detach", attachment["id"])
    second.assert_closed()
    first.assert_served()


@pytest.mark.parametrize("state", ["up", "down"])
def test_a_namespace_with_another_way_out_is_refused(proxy, box, new_box, state):
    box.run("ip", "link", "add", "eth7", "type", "veth", "peer", "eth0", "netns", new_box().pid)
    box.run("ip", "link", "set", "eth7", state)
    assert "another way out, the interface eth7" in box.attach(status=1).stderr
    assert attachments(proxy) == [] and box.run("nft", "list", "ruleset").stdout == ""

    box.run("ip", "link", "delete", "eth7")
    box.attach()


def test_an_interface_that_comes_later_carries_nothing(proxy, box, new_box):
    box.attach()
    neighbour = new_box()
    box.run("ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", neighbour.pid)
    for side, address in (box, "192.0.2.1/24"), (neighbour, "192.0.2.2/24"):
        side.run("ip", "address", "add", address, "dev", "eth0")
        side.run("ip", "link", "set", "eth0", "up")
    send = ("python3", "-c", "import socket; s = socket.socket(type=socket.SOCK_DGRAM);"
            "s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b'eth0');"
            "s.sendto(b'x', ('192.0.2.2', 9))")
    assert "Operation not permitted" in box.run(*send, status=1).stderr
    box.run("nft", "flush", "chain", "inet", "keymoat", "seal")
    box.run(*send)


def test_attaching_twice_is_refused_until_it_is_detached(keymoat, box):
    keymoat.config["sandboxes"]["other"] = {"allow": [API]}
    keymoat.start()
    box.attach()
    rules = box.run("nft", "list", "ruleset").stdout
    assert "attached already" in box.attach("other", status=1).stderr
    box.curl(f"https://{API}/first")

    keymoat.command("detach", "--netns", box.netns)
    box.attach("other")
    box.curl(f"https://{API}/second")
    assert [record["sandbox"] for record in keymoat.records(2, kind="http")] == ["agent", "other"]
    assert box.run("nft", "list", "ruleset").stdout == rules


def test_detach_cuts_an_open_call(proxy, box):
    box.attach()
    proxy.origin.hold("/held")
    curl = box.start(*box.curl_command("--no-buffer", f"https://{OTHER}/held"))
    assert curl.stdout.read(5) == "first"
    proxy.command("detach", "--pid", box.pid)
    assert proxy.record(path="/held")["ended"] == "aborted"
    assert curl.stdout.read() == "" and curl.wait() not in (0, TIMED_OUT)


def test_it_ends_with_its_process(proxy, box):
    def sockets():
        return sum("socket:" in file for file in open_files(proxy.process.pid))

    before = sockets()
    process = box.start("sh", "-c", "echo; exec cat")
    process.stdout.readline()
    proxy.command("attach", "agent", "--pid", process.pid)
    box.assert_served()

    process.kill()
    wait_until(lambda: not attachments(proxy) and sockets() == before, "the attachment to end")
    box.assert_closed()
    assert changes(proxy)[-1] == ("detach", "agent", "process_ended")


@pytest.mark.release
def test_a_new_worker_takes_over(proxy, box):
    box.attach()
    worker, = proxy.workers()
    proxy.kill_worker(worker)
    box.assert_served()


def test_it_outlasts_a_reload_but_not_its_sandbox(keymoat, box):
    keymoat.config["sandboxes"]["other"] = other = {"allow": [UNLISTED]}
    keymoat.start()
    box.attach("other")
    box.curl(f"https://{API}/early", status=COULD_NOT_RESOLVE)
    other["allow"] = [API]
    keymoat.config["workers"] = 2
    keymoat.reload()
    box.assert_served()

    del keymoat.config["sandboxes"]["other"]
    keymoat.reload()
    box.assert_closed()
    assert changes(keymoat)[-1] == ("detach", "other", "sandbox_removed")
    keymoat.config["sandboxes"]["other"] = other
    keymoat.reload()
    box.assert_closed()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_without_keymoat_there_is_no_network(proxy, box, end):
    box.attach()
    box.assert_served()
    getattr(proxy, end)()
    box.assert_closed()
    assert (changes(proxy)[-1] == ("detach", "agent", "stopping")) == (end == "stop")

    proxy.start()
    box.assert_closed()
    box.attach()
    box.assert_served()


def test_a_dev_server_keeps_its_ports(proxy, box):
    box.attach()
    listening = box.run("ss", "--listening", "--tcp", "--udp", "--numeric", "--no-header").stdout
    assert {line.split()[4] for line in listening.splitlines()} == {
        "127.0.0.1:4", "127.0.0.1:53", "127.0.0.1:3128"}
    box.listen("tcp/80", "tcp/443", "tcp/3000", "tcp/8080")
    assert box.curl("http://127.0.0.1/") == box.curl("http://127.0.0.9/") == "mine"
    assert box.curl(f"http://{API}/") == "ok"
    box.assert_served()


def test_ports_that_are_taken_are_done_without(proxy, box):
    box.listen("tcp/3128", "udp/53")
    attachment, = proxy.objects("attach", "agent", "--pid", box.pid)
    assert box.curl("http://127.0.0.1:3128/") == "mine"
    assert box.curl("--proxy", f"127.0.0.1:{attachment['proxy_port']}", f"https://{API}/") == "ok"
    assert box.curl(f"https://{API}/") == "ok"


def test_a_bare_address_is_refused_and_logged(proxy, box):
    box.attach()
    assert json.loads(box.curl(f"http://{OUTSIDE}:8080/bare"))["error"] == "not_allowed"
    record = proxy.record(host=OUTSIDE)
    assert (record["sandbox"], record["verdict"], record["port"]) == ("agent", "deny", 8080)
    assert box.curl(f"http://{API}/control") == "ok"
    assert proxy.origin.targets == ["/control"]


@pytest.mark.parametrize("transport", ["+notcp", "+tcp"])
@pytest.mark.parametrize("server", ["127.0.0.1", "127.0.0.11", "127.0.0.53", OUTSIDE])
def test_every_name_server_is_keymoat(proxy, box, dns, server, transport):
    box.attach()
    assert "NXDOMAIN" in box.dig(f"@{server}", transport, UNLISTED)
    record = proxy.record(kind="dns", host=UNLISTED)
    assert (record["sandbox"], record["verdict"]) == ("agent", "deny")
    assert box.dig(f"@{server}", transport, "+short", API) == "198.18.0.1\n"
    assert dns.queries == []


def test_a_client_that_asks_for_a_configured_family_resolves(proxy, box):
    box.attach()
    box.name_server = OUTSIDE
    assert box.run(*box.resolving(), "getent", "ahostsv4", API).stdout.startswith("198.18.0.1")


def test_without_nat_the_proxy_works_and_attach_says_so(proxy, box):
    # While its maker runs, a table with this flag can be changed by nobody else.
    maker = box.start("nft", "--interactive")
    print("add table inet keymoat { flags owner; }", file=maker.stdin, flush=True)
    wait_until(lambda: box.run("nft", "list", "tables").stdout, "the table")

    assert "only clients that use the proxy will work" in box.attach().stderr
    assert box.curl("--proxy", "127.0.0.1:3128", f"https://{API}/") == "ok"
    assert box.dig("@127.0.0.1", "+short", API) == "198.18.0.1\n"
    box.curl(f"https://{API}/", status=COULD_NOT_CONNECT)


def test_mistakes_are_named(proxy, box):
    pid = ("--pid", box.pid)
    os.mkfifo(proxy.folder / "fifo")
    for arguments, status, cause in [
        (("attach", "agent"), 2, "one of --pid, --netns and --container"),
        (("attach", "agent", *pid, "--netns", box.netns), 2, "one of --pid"),
        (("attach", "agent", "--pid", "0"), 2, "the id of a process"),
        (("attach", "agent", "--pid", "box"), 2, "the id of a process"),
        (("attach", "agnet", *pid), 2, 'did you mean "agent"?'),
        (("attach", "agent", "--pid", 2**31 - 1), 1, "cannot find process"),
        (("attach", "agent", "--pid", os.getpid()), 1, "no network namespace of its own"),
        (("attach", "agent", "--netns", "absent"), 1, "No such file"),
        (("attach", "agent", "--netns", "fifo"), 1, "not a network namespace"),
        (("attach", "agent", "--netns", f"/proc/{box.pid}/ns/mnt"), 1, "not a network namespace"),
        (("detach",), 2, "an id, or one of"),
        (("detach", "0123456789ab", *pid), 2, "an id, or one of"),
        (("detach", "0123456789ab"), 1, "no such attachment"),
    ]:
        assert cause in proxy.command(*arguments, status=status).stderr
    assert changes(proxy) == []
    proxy.stop()
    assert "no daemon is running" in box.attach(status=1).stderr


def test_the_daemon_with_that_sandbox_is_chosen(proxy, box, origin, dns):
    (proxy.folder / "second").mkdir()
    second = Keymoat(proxy.folder / "second", origin, dns)
    second.config["state"] = str(proxy.state)
    second.config["sandboxes"]["other"] = {"allow": [API]}
    try:
        second.start()
        assert "2 daemons serve sandbox agent" in box.attach(status=1).stderr
        box.attach("other")
        box.assert_served()
        proxy.command("detach", "--pid", box.pid)
        box.assert_closed()
    finally:
        second.finish()


def test_a_container_is_looked_for_in_both_engines(proxy, box, new_box):
    engines = proxy.folder / "engines"
    engines.mkdir()

    def attach(status, **scripts):
        for name, script in scripts.items():
            (engines / name).write_text(f"#!/bin/sh\n{script}\n")
            (engines / name).chmod(0o755)
        return proxy.run("attach", "agent", "--container", "box", "-c", proxy.path,
                         env={"PATH": str(engines)}, status=status).stderr

    assert "podman: not on PATH; docker: not on PATH" in attach(1)
    assert 'docker: "engine is down"' in attach(1, docker="echo engine is down >&2; exit 1")
    assert "both engines" in attach(1, docker=f"echo {box.pid}", podman=f"echo {new_box().pid}")
    attach(0, podman="exit 125")
    box.assert_served()


def test_the_hook_reads_a_state(proxy, box):
    def hook(state):
        return subprocess.run([proxy.program, "hook", "-c", proxy.path], env=proxy.environment,
                              input=state, capture_output=True, text=True)

    named = {"annotations": {"keymoat.sandbox": "agent"}}
    for state, cause in [("", "not a container's state"), ("[]", "needs the annotation"),
                         (json.dumps({"pid": box.pid}), "needs the annotation"),
                         (json.dumps(named), "has no pid")]:
        result = hook(state)
        assert result.returncode == 2 and cause in result.stderr
    box.assert_closed()
    assert hook(json.dumps(named | {"pid": box.pid})).returncode == 0
    box.assert_served()
