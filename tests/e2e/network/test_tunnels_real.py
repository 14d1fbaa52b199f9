"""ssh and psql, which know nothing of proxies, against their real servers."""

import pytest

from harness import run
from harness.machines.redirect import LISTENERS, redirecting_network, run_unaware
from harness.programs.servers import postgres, sshd

pytestmark = pytest.mark.slow

HOST = "server.example.com"
UNLISTED = "unlisted.example.com"


@pytest.fixture(autouse=True)
def network(tmp_path):
    with redirecting_network(tmp_path):
        yield


def serve(keymoat, address, port):
    keymoat.hosts.update({HOST: address, UNLISTED: address})
    keymoat.agent["listen"] += LISTENERS
    keymoat.start(allow=[f"tcp://{HOST}:{port}"])


def test_ssh_by_redirect(keymoat, dns, tmp_path):
    with sshd(tmp_path) as (address, ssh):
        serve(keymoat, address, 22)
        assert "resolve" in run_unaware(keymoat, *ssh, UNLISTED, "true", status=255).stderr
        run_unaware(keymoat, *ssh, "-p", "2222", HOST, "true", status=255)
        result = run_unaware(keymoat, *ssh, HOST, "seq 200000; exit 3", status=3)
    assert result.stdout.split() == [str(number + 1) for number in range(200000)]
    keymoat.record(kind="tunnel", host=HOST, port=2222, reason="not_allowed")
    record = keymoat.record(kind="tunnel", scheme="tcp", host=HOST, port=22, verdict="allow")
    assert record["received"] > len(result.stdout)
    assert dns.queries == []


@pytest.mark.parametrize("protocol", ["connect", "5"])
def test_ssh_by_proxy_command(keymoat, tmp_path, protocol):
    option = f"-oProxyCommand=nc.openbsd -X {protocol} -x {keymoat.address} %h %p"
    with sshd(tmp_path) as (address, ssh):
        serve(keymoat, address, 22)
        run([*ssh, option, UNLISTED, "true"], tmp_path, status=255)
        assert run([*ssh, option, HOST, "echo inside"], tmp_path).stdout == "inside\n"
    assert (tmp_path / "server.log").read_text().count("Accepted publickey") == 1
    keymoat.record(kind="tunnel", scheme="tcp", host=UNLISTED, reason="not_allowed")
    keymoat.record(kind="tunnel", scheme="tcp", host=HOST, port=22, verdict="allow")


def test_psql_by_redirect(keymoat, dns, tmp_path):
    with postgres(tmp_path) as (address, psql):
        serve(keymoat, address, 5432)
        run_unaware(keymoat, *psql, "-h", UNLISTED, "-c", "select 1", status=2)
        run_unaware(keymoat, *psql, "-h", HOST, "-p", "5433", "-c", "select 1", status=2)
        result = run_unaware(keymoat, *psql, "-h", HOST, "-c", "select repeat('x', 1000000)")
    assert result.stdout == "x" * 1000000 + "\n"
    assert keymoat.log(kind="dns", host=UNLISTED, reason="not_allowed")
    assert keymoat.log(kind="tunnel", host=HOST, port=5433, reason="not_allowed")
    record = keymoat.record(kind="tunnel", scheme="tcp", host=HOST, port=5432, verdict="allow")
    assert record["received"] > 1000000
    assert dns.queries == []


def test_psql_under_run(keymoat, runner, dns, tmp_path):
    with postgres(tmp_path) as (address, psql):
        keymoat.hosts.update({HOST: address, UNLISTED: address})
        command = ["--ro", psql[0].parents[1], "--allow", f"tcp://{HOST}:5432", "--",
                   *psql, "-c", "select 6 * 7", "-h"]
        runner.run(*command, UNLISTED, status=2)
        assert runner.run(*command, HOST).stdout == "42\n"
    calls = [record for record in runner.objects("log") if record["kind"] != "admin"]
    assert {(record["kind"], record["host"], record["verdict"]) for record in calls} == {
        ("dns", UNLISTED, "deny"), ("dns", HOST, "allow"), ("tunnel", HOST, "allow")}
    assert len({record["run"] for record in calls if record["host"] == HOST}) == 1
    assert len({record["run"] for record in calls}) == 2
    assert dns.queries == []
