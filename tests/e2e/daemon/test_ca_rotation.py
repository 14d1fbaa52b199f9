"""`ca rotate`, as sandboxes and running daemons meet it."""

import hashlib
import re
import ssl

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12

from harness import API, OTHER, Client, run
from harness.openapi import Orchestrator
from harness.process import on_both_workers
from harness.runner import OBEY, ask
from harness.traffic import steady_calls, trusting


def certificates(text):
    return re.findall(r"-----BEGIN CERTIFICATE-----\n[^-]+-----END CERTIFICATE-----\n", text)


def fingerprint(pem):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest()


def rotate(keymoat, *flags, status=0):
    return keymoat.command("ca", "rotate", *flags, status=status)


def call(keymoat, trust):
    client = Client(keymoat.address, trusting(trust))
    try:
        assert client.connect(f"{API}:443").status == 200
        client.start_tls(API)
        assert client.request("/").body == b"ok"
    finally:
        client.close()


def assert_signs(keymoat, signer, other):
    """Each worker has a cache of leaves of its own."""
    on_both_workers(keymoat, 2, lambda: call(keymoat, signer))
    with pytest.raises(ssl.SSLCertVerificationError):
        call(keymoat, other)


def assert_trusted_everywhere(keymoat, trusted, dropped=None):
    given = Orchestrator(keymoat).ask("getCa")
    java = pkcs12.load_pkcs12((keymoat.state / "bundle.p12").read_bytes(), None).additional_certs
    bundles = [certificates((keymoat.state / "bundle.pem").read_text()),
               certificates(given["bundle"]),
               [each.certificate.public_bytes(Encoding.PEM).decode() for each in java]]
    for bundle in bundles:
        assert bundle[-len(trusted):] == trusted and dropped not in bundle
    assert certificates(given["certificate"]) == trusted

    nss = ["certutil", "-L", "-d", f"sql:{keymoat.state}/bundle.pki/nssdb"]
    names = re.findall(r"^(.*\S) +C,,", run(nss, keymoat.folder).stdout, re.MULTILINE)
    assert [fingerprint(run([*nss, "-a", "-n", name], keymoat.folder).stdout)
            for name in sorted(names)] == [fingerprint(each) for each in trusted]


@pytest.mark.release
def test_a_daemon_changes_over_without_failing_a_call(keymoat):
    keymoat.config["workers"] = 2
    keymoat.start().env()
    old = keymoat.command("ca").stdout
    end_download = keymoat.begin_download()

    with steady_calls(lambda: call(keymoat, old)) as calls:
        rotate(keymoat)
    both = keymoat.command("ca").stdout
    first, new = certificates(both)
    assert first == old and calls.failures == []
    assert_trusted_everywhere(keymoat, [old, new])
    assert_signs(keymoat, old, new)

    with steady_calls(lambda: call(keymoat, both)) as calls:
        rotate(keymoat, "--finish")
    assert calls.failures == []
    assert_trusted_everywhere(keymoat, [new], dropped=old)
    assert_signs(keymoat, new, old)
    end_download()

    old, new = fingerprint(old), fingerprint(new)
    stages = [{"signs": old, "trusted": [old, new]}, {"signs": new, "trusted": [old, new]},
              {"signs": new, "trusted": [new]}]
    acts = [act for act in keymoat.log(kind="admin") if act["method"].startswith("ca")]
    assert [(act["method"], act["detail"]) for act in acts if act["method"] != "ca"] == list(
        zip(["ca_begin", "ca_switch", "ca_finish"], stages))
    assert [act["detail"] for act in acts if act["method"] == "ca"] == stages
    assert all(act["user"] for act in acts)
    assert Orchestrator(keymoat).ask("reloadCa") == stages[-1]
    keymoat.command("audit", "verify")


def test_it_needs_no_daemon_and_no_file(keymoat):
    old = keymoat.run("ca").stdout
    assert "only one of" in keymoat.run("ca", "rotate", "--switch", "--cancel", status=2).stderr
    keymoat.run("ca", "rotate")
    assert len(certificates(keymoat.run("ca").stdout)) == 2
    keymoat.run("ca", "rotate", "--cancel")
    assert keymoat.run("ca").stdout == old
    assert re.findall(r"ca_\w+", keymoat.run("log", "--json").stdout) == ["ca_begin", "ca_cancel"]
    keymoat.run("audit", "verify")


def test_a_daemon_keeps_its_ca_when_the_stored_one_is_damaged(proxy):
    proxy.assert_serves()
    (proxy.state / "ca.key").write_text("damaged")
    assert "ca.key" in proxy.command("reload", status=2).stderr
    proxy.assert_serves(f"https://{OTHER}/")


@pytest.mark.slow  # only real root can be two users
@pytest.mark.parametrize("flags", [[], ["--finish"]], ids=["begin", "finish"])
def test_root_leaves_nothing_in_the_state_of_another_user(keymoat, runner, flags):
    runner.outside(runner.program, "ca")
    before = set(runner.state.rglob("*"))
    refused = keymoat.run("ca", "rotate", *flags, "-c", runner.path, status=1)
    assert "rotate as that user" in refused.stderr
    assert set(runner.state.rglob("*")) == before


def test_a_run_keeps_the_ca_that_its_sandbox_trusts(runner):
    process = runner.hold(OBEY, "--sandbox", "agent")
    for words in (["ca", "rotate"], ["ca", "rotate", "--finish"], ["reload"]):
        runner.outside(runner.program, *words)
    assert ask(process, f"curl -s https://{API}/") == "ok"
    new = runner.outside(runner.program, "ca").stdout
    assert (runner.state / "bundle.pem").read_text().endswith(new)
