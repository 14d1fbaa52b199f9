"""`--forward` and `--publish`, and the keys of a sandbox that are also options of `run`."""

import socket

import pytest

from harness import PATIENCE, free_address

CLIENT = """if True:
    import socket, sys
    server = socket.create_connection(("localhost", int(sys.argv[1])))
    print(server.recv(5).decode(), flush=True)
    server.sendall(b"query")"""


def calls(runner):
    return [record for record in runner.objects("log") if record["kind"] != "admin"]


def free_port():
    return int(free_address().split(":")[1])


@pytest.fixture
def server():
    """A server on the host's loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        yield listener


@pytest.mark.parametrize("form", ["{host}", "5432:{host}"])
def test_a_forwarded_port_is_a_recorded_tunnel(runner, server, form):
    port = server.getsockname()[1]
    value = form.format(host=port)
    runner.write("project/client.py", CLIENT)
    client = "python3", "client.py", value.split(":")[0]
    assert "ConnectionRefusedError" in runner.run(*client, status=1).stderr

    process = runner.start(runner.program, "run", "--forward", value, *client)
    with server.accept()[0] as connection:
        connection.sendall(b"hello")
        assert connection.recv(5) == b"query"
    assert process.communicate(timeout=PATIENCE) == ("hello\n", "")
    [record] = calls(runner)
    assert {"host": "127.0.0.1", "port": port, "rule_source": "--forward", "sent": 5,
            "received": 5}.items() <= record.items()


def test_the_summary_names_a_forwarded_port_without_a_server(runner):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        result = runner.shell("! curl -s 127.0.0.1:8098", "--forward", f"8098:{port}")
    assert result.stderr.endswith(f"nothing on the host answered at:\n  127.0.0.1:{port}\n")


def test_a_deny_rule_covers_a_forwarded_port(runner, server):
    port = server.getsockname()[1]
    runner.keymoat.agent |= {"forward": f"8080:{port}", "deny": "127.0.0.1"}
    assert not runner.can("curl -f http://127.0.0.1:8080/", "--sandbox", "agent")
    assert [record["reason"] for record in calls(runner)] == ["denied"]
    server.setblocking(False)
    with pytest.raises(BlockingIOError):
        server.accept()


@pytest.mark.parametrize("flags, message", [
    (["--forward", "db:5432"], "--forward takes PORT or PORT:HOST_PORT"),
    (["--publish", "1:65536"], "--publish takes PORT or HOST_PORT:PORT"),
    (["--forward", "3128"], "keymoat's own"),
    (["--forward", "8080", "--publish", "9090:8080"], "only one way"),
    ([f"--forward={9000 + i}" for i in range(33)], "at most 32"),
])
def test_wrong_ports(runner, flags, message):
    assert message in runner.run(*flags, "true", status=125).stderr


def test_the_most_ports_can_be_forwarded(runner):
    runner.run(*[f"--forward={9000 + i % 32}" for i in range(64)], "true")


def test_a_published_port_has_another_number_on_the_host(runner):
    port = free_port()
    runner.write("project/server.py", """if True:
        import socket
        server = socket.create_server(("127.0.0.1", 5173))
        print("up", flush=True)
        server.accept()[0].sendall(b"page")""")
    runner.hold("python3 server.py", "--publish", f"{port}:5173")
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
        assert client.recv(4) == b"page"


def test_keys_are_inherited_and_options_come_last(runner):
    notes, cache = runner.write("notes/a", "read"), runner.write("cache/a")
    runner.environment["PASSED"] = "on"
    runner.keymoat.agent |= {"ro": "home/notes", "env": ["A=base", "B=base", "C=base", "PASSED"]}
    runner.config["sandboxes"]["child"] = {
        "extends": "agent", "rw": str(cache.parent), "env": ["B=child", "C=child"]}
    script = f"echo $A $B $C $PASSED $(cat {notes}); echo new > {cache}; ! touch {notes}"
    result = runner.shell(script, "--sandbox", "child", "--env", "C=option")
    assert (result.stdout, cache.read_text()) == ("base child option on read\n", "new\n")


def test_the_mode_is_an_option_too(runner):
    runner.keymoat.agent["mode"] = "learn"
    lookup = "getent hosts new.example.com", "--sandbox", "agent"
    assert runner.can(*lookup)
    assert not runner.can(*lookup, "--mode", "enforce")
    assert 'unknown mode "audit"' in runner.run("--mode", "audit", "true", status=125).stderr
