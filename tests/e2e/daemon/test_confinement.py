"""A worker holds nothing that its job does not need."""

from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from harness import SECRET, bearer
from harness.process import open_files, process_status, writable_memory

pytestmark = pytest.mark.release


@pytest.fixture(params=["first", "replacement"])
def worker(request, keymoat):
    """A worker that has served a call and a reload. The keeper has a stray descriptor."""
    keymoat.environment["UNRELATED"] = "a-variable-of-the-operator"
    keymoat.start(wrapper=["sh", "-c", 'exec "$@" 9>stray', "sh"])
    if request.param == "replacement":
        keymoat.kill_worker(keymoat.workers()[0])
    keymoat.assert_serves(headers=bearer(keymoat.placeholder()))
    keymoat.reload()
    return keymoat.workers()[0]


def test_a_worker_is_under_seccomp_and_dumps_no_core(worker):
    status = process_status(worker)
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    limits = [line.split() for line in Path(f"/proc/{worker}/limits").read_text().splitlines()]
    assert ["Max", "core", "file", "size", "0", "0", "bytes"] in limits


def test_a_worker_inherits_no_variable_and_no_file(keymoat, worker):
    variables = Path(f"/proc/{worker}/environ").read_text().split("\0")[:-1]
    assert {variable.split("=")[0] for variable in variables} == {"GLIBC_TUNABLES"} | (
        {"ASAN_OPTIONS", "UBSAN_OPTIONS"} if keymoat.sanitized else set())
    files = {Path(name) for name in open_files(worker) if name.startswith(str(keymoat.folder))}
    assert {path.suffix or path.name for path in files} == {".jsonl", "stderr"}


def test_a_workers_memory_holds_no_key_that_mints(keymoat, worker):
    pem = (keymoat.state / "ca.key").read_bytes()
    scalar = load_pem_private_key(pem, None).private_numbers().private_value
    installation = (keymoat.state / "installation.key").read_text().strip()
    needles = {
        "the secret": SECRET.encode(),
        "the CA key": scalar.to_bytes(32, "little"),
        "the CA key as DER": scalar.to_bytes(32, "big"),
        "the CA key as PEM": pem.splitlines()[2],
        "the installation key": bytes.fromhex(installation),
        "the installation key as text": installation.encode(),
        "the environment": b"a-variable-of-the-operator",
    }

    def found_in(pid):
        return {name for memory in writable_memory(pid)
                for name, needle in needles.items() if needle in memory}

    assert found_in(worker) == {"the secret"}
    assert "the CA key" in found_in(keymoat.process.pid)
