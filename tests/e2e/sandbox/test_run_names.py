"""In a run, a connection that names no host is known by the name that was looked up for it."""

import pytest

from harness import API, UNLISTED, wait_until
from harness.protocols.raw import DATABASE, RawOrigin

# As ssh does, this looks the name up, connects to the address, and sends a greeting.
SSH = """
import socket, sys
addresses = [socket.gethostbyname(name) for name in sys.argv[2:]]
with socket.create_connection((addresses[0], int(sys.argv[1]))) as peer:
    peer.sendall(b"SSH-2.0-test\\r\\n")
    print(peer.recv(100))
"""


@pytest.mark.parametrize("port", [22, 2222])
def test_a_refused_ssh_attempt_is_reported_by_name(runner, dns, origin, port):
    summary = runner.run("--allow", API, "--allow", UNLISTED, "--", "python3", "-c", SSH, port,
                         API, UNLISTED, status=None).stderr
    assert f"--allow 'tcp://{API}:{port}'" in summary and "198.1" not in summary
    assert ("--repo" in summary) == (port == 22)
    refused, = [record for record in runner.objects("log") if record["verdict"] == "deny"]
    assert (refused["scheme"], refused["host"], refused["port"]) == ("tcp", API, port)
    assert (dns.queries, origin.peers) == ([], [])
    assert runner.shell(f"curl -s --noproxy '*' https://{API}/", "--allow", API).stdout == "ok"


def test_an_ssh_attempt_is_held_by_name_and_goes_there_once_approved(runner, dns):
    runner.config["sandboxes"]["agent"]["mode"] = "ask"
    with RawOrigin() as server:
        runner.config["upstream"]["hosts"][DATABASE] = server.address
        client = runner.start(runner.program, "run", "--sandbox", "agent", "--", "python3", "-c",
                              SSH, 22, DATABASE, UNLISTED)
        wait_until(lambda: runner.outside(runner.program, "pending", status=None).stdout, "a call")
        held, = runner.objects("pending")
        assert held["rule"] == f"tcp://{DATABASE}:22" and not server.has_caller
        runner.outside(runner.program, "approve", held["id"])
        peer = server.accept()
        assert peer.read(14) == b"SSH-2.0-test\r\n"
        peer.send(b"hello")
        assert client.stdout.readline() == "b'hello'\n"
    assert dns.queries == []


def test_names_beyond_the_limit_get_the_gateway_and_still_work(runner):
    script = """python3 -c 'import socket
found = [socket.gethostbyname(f"n{i}.example.com") for i in range(4098)]
print(len(set(found[:4096])), *found[4096:], socket.gethostbyname("n0.example.com") == found[0])'
""" + f"curl -s --noproxy '*' https://{API}/"
    output = runner.shell(script, "--allow", "*.example.com", "--allow", API).stdout
    assert output == "4096 198.18.0.1 198.18.0.1 True\nok"
