"""State folders that a release wrote, kept in tests/e2e/released/. All their keys are made up.

To add the present release's:

    KEYMOAT=$PWD/build/asan/keymoat PYTHONPATH=tests/e2e \\
        tests/isolate /usr/bin/python3 -m harness.released VERSION
"""

import json
import shutil
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from . import API, OTHER, ROOT, UNLISTED, Authority, Keymoat, NameServer, Origin, bearer, wait_until
from .mocks.issuers import ISSUER, OAuth

RELEASED = ROOT / "tests/e2e/released"

POLICY = {
    "version": 1,
    "secrets": {
        "API_KEY": {"from": {"env": "API_KEY"}, "to": [API]},
        "MINTED": {"to": [OTHER], "from": {"oauth": {
            "url": f"https://{ISSUER}/token", "client_id": OAuth.client,
            "client_secret": {"env": "CLIENT_SECRET"}, "refresh_token": {"env": "SEED"}}}},
    },
    "sandboxes": {
        "agent": {"allow": [API, OTHER, "unused.example.com"], "deny": [f"DELETE {API}/**"],
                  "ask": [f"PUT {API}/**"], "secrets": ["API_KEY", "MINTED"],
                  "limits": {"requests": "1000/1h"}},
    },
}


def install(keymoat, policy, issuing_origin):
    """Gives the policy a shared listener and its sources. Returns the issuer of MINTED."""
    keymoat.config |= policy | {"listen": [{"proxy": keymoat.address}]}
    keymoat.environment |= {"CLIENT_SECRET": OAuth.secret, "SEED": OAuth.seed}
    return OAuth(keymoat, issuing_origin)


def restore(folder, keymoat, issuing_origin):
    """Copies a release's files to `keymoat`, and gives what it expected of them, and the issuer."""
    shutil.copytree(folder / "state", keymoat.state)
    shutil.copy(folder / "export.cursor", keymoat.folder)
    # Git keeps no such modes.
    for path in keymoat.state.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    issuer = install(keymoat, yaml.safe_load((folder / "keymoat.yaml").read_text()), issuing_origin)
    expected = json.loads((folder / "expected.json").read_text())
    issuer.unspent = {expected["refresh_token"]}
    return expected, issuer


def _make_timeless(state):
    """Signs the CAs again with dates that no clock is outside."""
    ending, pems = b"-----END CERTIFICATE-----\n", []
    for pem, name in zip((state / "ca.pem").read_bytes().split(ending), ["ca.key", "ca.next.key"]):
        old = x509.load_pem_x509_certificate(pem + ending)
        new = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number,
                                      datetime(1970, 1, 2), datetime(9999, 1, 1),
                                      list(old.extensions))
        key = load_pem_private_key((state / name).read_bytes(), None)
        pems.append(new.sign(key, SHA256()).public_bytes(Encoding.PEM))
    (state / "ca.pem").write_bytes(b"".join(pems))


def _live_a_little(keymoat):
    """Leaves a log that has rotated, been dropped from, been half exported, and met a crash."""
    keymoat.config["audit"] = {"max_size": "16KiB", "when_full": "drop_oldest"}
    login = keymoat.start().login("agent")

    def has_dropped():
        keymoat.assert_serves(f"https://{API}/early", login=login)
        return (keymoat.state / "audit/dropped.json").exists()

    wait_until(has_dropped, "a file to be dropped")
    keymoat.stop()
    del keymoat.config["audit"]

    keymoat.start().command("ca", "rotate")
    keymoat.command("sandbox", "create", "task", "--from", "agent", "--label", "task=42",
                    "--source", "127.0.0.7")
    keymoat.command("sandbox", "create", "child", "--from", "agent", "--parent", "task")
    keymoat.command("grant", "task", UNLISTED, "--for", "1h", "--uses", "1")
    login, gate = keymoat.login("task"), keymoat.origin.hold("/held")
    client = keymoat.tunnel(login=login)
    client.send_request("/held")
    head = client.read_head()
    keymoat.command("audit", "export", "--cursor", "export.cursor")
    gate.set()
    client.read_body(head)

    trace = {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01"}
    for url, method, headers in [
        (f"https://{API}/items", "GET", bearer(keymoat.placeholder(sandbox="task")) | trace),
        (f"https://{API}/items", "DELETE", {}),
        (f"https://{UNLISTED}/granted", "GET", {}),
        (f"https://{UNLISTED}/refused", "GET", {}),
    ]:
        keymoat.call(url, method, headers, login=login)
    keymoat.assert_serves(login=keymoat.login("child"))
    keymoat.records(1, sandbox="child")
    keymoat.kill()


def _record(folder, scratch):
    authority = Authority(scratch)
    keymoat = Keymoat(scratch, Origin(authority), NameServer())
    issuer = install(keymoat, POLICY, Origin(authority))
    try:
        _live_a_little(keymoat)
    finally:
        keymoat.finish()
    _make_timeless(keymoat.state)

    shutil.copytree(keymoat.state, folder / "state",
                    ignore=shutil.ignore_patterns("bundle.*", "control*", "*lock"))
    shutil.copy(scratch / "export.cursor", folder)
    (folder / "keymoat.yaml").write_text(yaml.safe_dump(POLICY, sort_keys=False))
    unexported = keymoat.objects("audit", "export", "--cursor", "export.cursor")
    expected = {
        "log": keymoat.objects("log"),
        "verify": keymoat.objects("audit", "verify")[-1],
        "unexported": sorted(record["id"] for record in unexported),
        "logins": {name: keymoat.login(name) for name in ("agent", "task", "child")},
        "placeholders": {name: keymoat.placeholder(sandbox=name)
                         for name in ("agent", "task", "child")},
        "refresh_token": issuer.refresh_tokens[-1],
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _record(RELEASED / sys.argv[1], Path(temporary))
