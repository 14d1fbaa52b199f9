"""`audit verify` finds each kind of tampering with a log that a real daemon wrote."""

import hashlib
import json
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from harness import API, UNLISTED, Keymoat, wait_until


class Copy:
    """A copy of the audit folder, and of nothing else. `log` is the oldest file with calls."""

    def __init__(self, keymoat, name):
        self.keymoat = keymoat
        self.folder = shutil.copytree(keymoat.state / "audit", keymoat.folder / "copies" / name)
        self.log = min(log for log in self.folder.glob("*.jsonl") if b"/call" in log.read_bytes())
        self.seals = self.log.with_suffix(".seals")
        self.lines = self.log.read_bytes().splitlines(keepends=True)

    @property
    def headers(self):
        return [json.loads(log.read_bytes().split(b"\n")[0]) for log in self.folder.glob("*.jsonl")]

    def write(self, lines):
        self.log.write_bytes(b"".join(lines))

    def findings(self, key=None):
        result = self.keymoat.run("audit", "verify", self.folder, "--json", "--key",
                                  key or self.keymoat.state / "seal.pub", status=None)
        *findings, summary = map(json.loads, result.stdout.splitlines())
        tampered = any(finding["tampering"] for finding in findings)
        assert (result.returncode, summary["tampering"]) == (tampered, tampered)
        return [(finding["kind"], finding["file"], finding["line"]) for finding in findings]


def relinked(lines):
    """What a forger can do without the key."""
    chain = bytes(32)
    for line in lines:
        body = line[:-28]
        chain = hashlib.sha256(chain + body).digest()
        yield body + b',"link":"%s"}\n' % chain.hex()[:16].encode()


def edited(lines):
    return [*lines[:3], lines[3].replace(b'"id":"', b'"id":"0'), *lines[4:]]


def work(keymoat):
    keymoat.start()
    for number, host in enumerate([API, UNLISTED] * 3):
        keymoat.call(f"https://{host}/call{number}")


@pytest.fixture
def stopped(keymoat):
    for _ in range(2):
        work(keymoat)
        keymoat.stop()
    return keymoat


def test_each_change_to_the_records_is_named_and_placed(stopped):
    lines = Copy(stopped, "first").lines
    last = len(lines)
    cases = [
        (edited(lines), "edited", 4),
        ([lines[0].replace(b"worker", b"keeper"), *lines[1:]], "edited", 1),
        ([*lines[:-1], lines[-1].replace(b'"id":"', b'"id":"0')], "edited", last),
        ([*lines[:3], b"\0" * len(lines[3]) + b"\n", *lines[4:]], "edited", 4),
        (lines[:3] + lines[4:], "removed", 4),
        (lines[2:], "removed", 1),
        ([*lines[:3], lines[4], lines[3], *lines[5:]], "reordered", 4),
        ([*lines[:3], *lines[4:], lines[3]], "reordered", 4),
        ([*lines[:3], lines[2], *lines[3:]], "inserted", 4),
        (relinked([*lines, lines[1]]), "inserted", last + 1),
        ([*lines, b"{"], "inserted", last + 1),
        (lines[:-1], "cut", last),
        ([*lines[:3], lines[3][:20]], "cut", 4),
        ([], "cut", 1),
    ]
    for number, (changed, kind, line) in enumerate(cases):
        copy = Copy(stopped, str(number))
        copy.write(changed)
        assert copy.findings() == [(kind, copy.log.name, line)], number

    copy = Copy(stopped, "forged")
    copy.write(relinked(edited(lines)))
    (kind, file, line), = copy.findings()
    assert (kind, file) == ("rewritten", copy.log.name) and line <= 4


def test_files_and_seals_are_checked(stopped):
    assert Copy(stopped, "whole").findings() == []
    assert stopped.command("audit", "verify").stdout.startswith("ok: ")
    assert stopped.run("audit", "verify", stopped.state).stdout.startswith("ok: ")

    for endings in ([".jsonl"], [".seals"], [".jsonl", ".seals"]):
        copy = Copy(stopped, "".join(endings))
        for ending in endings:
            copy.log.with_suffix(ending).unlink()
        assert copy.findings() == [("missing", copy.log.stem + endings[0], None)]

    copy = Copy(stopped, "renamed")
    for path in (copy.log, copy.seals):
        path.rename(path.with_stem("3\x1b[2J"))
    assert copy.findings() == [("missing", copy.log.name, None), ("renamed", "3\x1b[2J.jsonl", 1)]
    text = stopped.run("audit", "verify", copy.folder, "--key", stopped.state / "seal.pub",
                       status=1)
    assert "3\\x1b[2J.jsonl:1: renamed: " in text.stdout and "FAILED with 2 faults" in text.stdout

    copy = Copy(stopped, "reopened")
    seals = copy.seals.read_text()
    copy.seals.write_text(seals.replace('"last":true', '"last":false'))
    assert copy.findings() == [("bad_signature", copy.seals.name, seals.count("\n"))]

    copy = Copy(stopped, "other-key")
    key = stopped.folder / "other.pub"
    key.write_bytes(Ed25519PrivateKey.generate().public_key().public_bytes(
        Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    assert copy.findings(key) == [
        ("bad_signature", path.name, 1) for path in sorted(copy.folder.glob("*.seals"))]
    assert "--key" in stopped.run("audit", "verify", copy.folder, status=2).stderr
    assert "not an Ed25519" in stopped.command(
        "audit", "verify", "--key", stopped.state / "ca.pem", status=2).stderr
    assert "no audit files" in stopped.run(
        "audit", "verify", copy.folder.parent, "--key", key, status=1).stderr


def test_an_open_file_and_a_crash_are_not_tampering(keymoat):
    work(keymoat)
    wait_until(lambda: keymoat.objects("audit", "verify")[0]["unsealed"] == 0, "the seals")
    summary, = keymoat.objects("audit", "verify")
    assert summary["open_files"] == summary["files"] and summary["sealed"] > 6
    keymoat.kill()
    wait_until(lambda: keymoat.objects("audit", "verify")[-1]["open_files"] == 0, "the locks")

    # However the crash fell, these are tails that it could have left.
    copy = Copy(keymoat, "crashed")
    sealed = json.loads(copy.seals.read_text().splitlines()[-1])["lines"]
    lines = list(relinked([*copy.lines[:sealed], *copy.lines[1:3]]))
    for tail in (b"", b'{"type":"be', b"\0" * 50 + b'"}\n'):
        copy.write([*lines, tail])
        assert ("unsealed", copy.log.name, sealed + 1) in copy.findings()
        assert {kind for kind, *_ in copy.findings()} == {"unsealed"}

    copy.write([*lines[:-1], lines[-1].replace(b'"id":"', b'"id":"0')])
    assert ("edited", copy.log.name, sealed + 2) in copy.findings()
    copy.write(lines[:sealed - 1])
    assert ("cut", copy.log.name, sealed) in copy.findings()


def test_what_retention_drops_is_not_missing(keymoat):
    keymoat.config |= {"workers": 2, "audit": {"max_size": "48KiB", "when_full": "drop_oldest"}}
    keymoat.start()

    def has_dropped():
        for _ in range(4):
            keymoat.assert_serves(f"https://{API}/call{'x' * 3000}")
        return keymoat.objects("audit", "verify")[-1]["dropped"]

    for _ in range(3):
        wait_until(has_dropped, "files to be dropped")
    keymoat.stop()
    assert "retention has dropped" in keymoat.command("audit", "verify").stdout

    copy = Copy(keymoat, "planted")
    name = "20000101T000000.000000Z-worker-0"
    header = copy.lines[0].replace(copy.log.stem.encode(), name.encode())
    (copy.folder / f"{name}.jsonl").write_bytes(b"".join(relinked([header, *copy.lines[1:]])))
    assert copy.findings() == [("missing", f"{name}.seals", None)]

    copy = Copy(keymoat, "thinned")
    assert copy.findings() == []
    victim = max(copy.headers, key=lambda header: header["previous"] or "")["previous"]
    for ending in (".jsonl", ".seals"):
        (copy.folder / (victim + ending)).unlink()
    assert copy.findings() == [("missing", victim + ".jsonl", None)]

    # Without the key, the trace cannot be made to cover that file too.
    path = copy.folder / "dropped.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"through": victim, "spared": []}))
    assert copy.findings()[0] == ("bad_signature", "dropped.json", None)
    assert ("missing", victim + ".jsonl", None) in copy.findings()
    path.unlink()
    assert {kind for kind, *_ in copy.findings()} == {"missing"} and len(copy.findings()) > 1


def test_a_file_that_was_continued_must_have_been_closed(keymoat):
    keymoat.config["audit"] = {"max_size": "256KiB"}
    keymoat.start()

    def is_continued():
        keymoat.assert_serves(f"https://{API}/call{'x' * 8000}")
        return sum(b"/call" in log.read_bytes() for log in keymoat.state.glob("audit/*.jsonl")) > 1

    wait_until(is_continued, "a second file with calls")
    keymoat.stop()
    copy = Copy(keymoat, "shortened")
    copy.write(copy.lines[:1])
    copy.seals.write_text("")
    assert copy.findings() == [("unsealed", copy.log.name, 1), ("cut", copy.seals.name, None)]


def test_the_files_of_a_daemon_that_came_and_went_are_missed(keymoat, origin, dns,
                                                             tmp_path_factory):
    keymoat.config["audit"] = {"max_size": "256KiB"}
    keymoat.start()
    visitor = Keymoat(tmp_path_factory.mktemp("v"), origin, dns)
    visitor.config["state"] = str(keymoat.state)
    before = set(keymoat.state.glob("audit/*"))

    def has_rotated():
        keymoat.assert_serves(f"https://{API}/call{'x' * 8000}")
        return set(keymoat.state.glob("audit/*.jsonl")) - before - visitors

    try:
        visitor.start().stop()
        visitors = set(keymoat.state.glob("audit/*")) - before
        wait_until(has_rotated, "a new file")
    finally:
        visitor.finish()
    keymoat.stop()
    copy = Copy(keymoat, "unvisited")
    for path in visitors:
        (copy.folder / path.name).unlink()
    assert len(visitors) == 4 and copy.findings() == [
        ("missing", path.name, None) for path in sorted(visitors) if path.suffix == ".jsonl"]


@pytest.mark.parametrize("shares", ["the state folder", "the keys"])
def test_replicas_are_read_together(keymoat, origin, dns, tmp_path_factory, shares):
    keymoat.start()
    replica = Keymoat(tmp_path_factory.mktemp("r"), origin, dns)
    if shares == "the keys":
        shutil.copytree(keymoat.state, replica.state,
                        ignore=shutil.ignore_patterns("audit", "control*"))
    else:
        replica.config["state"] = str(keymoat.state)
    try:
        replica.start()
        for number, daemon in enumerate([keymoat, replica] * 2):
            daemon.assert_serves(f"https://{API}/call{number}")
    finally:
        replica.finish()
    keymoat.stop()
    if shares == "the keys":
        shutil.copytree(replica.state / "audit", keymoat.state / "audit", dirs_exist_ok=True)

    assert sorted(record["path"] for record in keymoat.log()) == [f"/call{n}" for n in range(4)]
    summary, = keymoat.objects("audit", "verify")
    assert (summary["files"], summary["unsealed"]) == (4, 0)
    copy = Copy(keymoat, "both")
    copy.write(edited(copy.lines))
    assert copy.findings() == [("edited", copy.log.name, 4)]
