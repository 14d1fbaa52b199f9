"""Two daemons that share only their keys, behind HAProxy as docs/guides/fleet.md sets it up."""

import itertools
import re
import shutil

import pytest

from harness import API, ROOT, SECRET, Keymoat, bearer, free_address, run, wait_until
from harness.programs.servers import serving
from harness.traffic import steady_calls

CLIENTS = 4


@pytest.fixture
def replicas(keymoat, tmp_path_factory, origin, dns):
    """`keymoat` holds the keys, and does not run."""
    keymoat.command("ca")
    made = [Keymoat(tmp_path_factory.mktemp("k"), origin, dns) for _ in range(2)]
    for replica in made:
        replica.state.mkdir()
        for name in ("installation.key", "ca.key", "ca.pem"):
            (replica.state / name).symlink_to(keymoat.state / name)
        replica.metrics = free_address()
        replica.config["listen"] = [{"proxy": replica.address}, {"metrics": replica.metrics}]
        del replica.agent["listen"]
    try:
        yield [replica.start() for replica in made]
    finally:
        for replica in made:
            replica.finish()


@pytest.fixture
def balancer(replicas, tmp_path):
    address = free_address()
    manual = (ROOT / "docs/guides/fleet.md").read_text()
    text = re.search(r"```haproxy\n(.*?)```", manual, re.DOTALL)[1]
    text = text.replace("10.0.0.1:3128", address)
    for number, replica in enumerate(replicas, 2):
        text = text.replace(f"10.0.0.{number}:3128 check port 9464",
                            f"{replica.address} check port {replica.metrics.split(':')[1]}")
    assert "10.0.0." not in text
    (tmp_path / "haproxy.cfg").write_text(text)
    with serving(tmp_path, ["/usr/sbin/haproxy", "-db", "-n", "64", "-f", "haproxy.cfg"], ""):
        wait_until(lambda: run(["ss", "-Hltn", "src", address], tmp_path).stdout, "HAProxy")
        yield address


@pytest.mark.slow
def test_either_serves_one_dies_and_the_logs_read_as_one(keymoat, origin, replicas, balancer):
    first, second = replicas
    login, placeholder, numbers = first.login("agent"), first.placeholder(), itertools.count()

    def call():
        path = f"/{next(numbers)}"
        response = keymoat.call(f"https://{API}{path}", headers=bearer(placeholder),
                                address=balancer, login=login)
        assert response.body == b"ok"

    assert keymoat.trust  # made once, before the threads share it
    with steady_calls(call, CLIENTS) as calls:
        wait_until(lambda: first.log() and second.log(), "both to serve")
        assert calls.failures == []
        first.kill()
    # Each client had at most one call there, and HAProxy sends no further one.
    assert len(calls.failures) <= CLIENTS, calls.failures
    for _ in range(4):
        call()
    second.stop()

    assert {request["Authorization"] for request in origin.requests} == {f"Bearer {SECRET}"}
    for replica in replicas:
        shutil.copytree(replica.state / "audit", keymoat.state / "audit", dirs_exist_ok=True)
    records = keymoat.log()
    assert sorted(each["id"] for each in records) == sorted(
        each["id"] for replica in replicas for each in replica.log())
    assert set(origin.targets) <= {each["path"] for each in records}
    assert [each["time"] for each in records] == sorted(each["time"] for each in records)
    summaries = [each.objects("audit", "verify")[-1] for each in (keymoat, first, second)]
    for total in ("files", "sealed", "unsealed"):
        assert summaries[0][total] == summaries[1][total] + summaries[2][total]
    assert summaries[0]["sealed"] and not summaries[0]["tampering"]
