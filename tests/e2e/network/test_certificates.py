"""The certificates that keymoat shows, and those that it accepts."""

import ssl
import time
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from harness import API, OTHER, Authority, bearer, run, with_mounts
from harness.process import paused

LONG_NAME = "a" * 63 + ".example.com"


def leaf_of(client):
    return x509.load_der_x509_certificate(client.socket.getpeercert(binary_form=True))


@pytest.mark.parametrize("hours_behind", [0, 1])
def test_a_new_chain_passes_strict_verification(proxy, hours_behind):
    leaf = proxy.tunnel().socket.getpeercert(binary_form=True)
    (proxy.folder / "leaf.pem").write_text(ssl.DER_cert_to_PEM_cert(leaf))
    (proxy.folder / "ca.pem").write_text(proxy.command("ca").stdout)
    run(["openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-verify_hostname", API,
         "-attime", int(time.time()) - 3600 * hours_behind, "-CAfile", "ca.pem", "leaf.pem"],
        proxy.folder)


def test_a_leaf_is_short_lived_p256_and_cached(proxy):
    ca = x509.load_pem_x509_certificate(proxy.command("ca").stdout.encode())
    leaf = leaf_of(proxy.tunnel())
    assert ca.not_valid_before <= leaf.not_valid_before < leaf.not_valid_after <= ca.not_valid_after
    assert leaf.not_valid_after - leaf.not_valid_before < timedelta(days=200)
    assert isinstance(leaf.public_key().curve, ec.SECP256R1)
    assert leaf_of(proxy.tunnel()) == leaf != leaf_of(proxy.tunnel(OTHER))


def test_a_name_of_75_characters(keymoat, origin):
    keymoat.hosts[LONG_NAME] = origin.address
    keymoat.start(allow=[LONG_NAME]).assert_only_control_arrives(f"https://{LONG_NAME}/")


@pytest.mark.parametrize("host", ["127.0.0.2", "::1"])
def test_an_address_literal(keymoat, new_origin, dns, host):
    origin = new_origin(host=host)
    keymoat.start(allow=[origin.address]).assert_serves(f"https://{origin.address}/")
    assert (origin.peers[0].server_name, dns.queries) == (None, [])


def test_the_ca_outlasts_a_restart(proxy):
    proxy.assert_serves()
    proxy.stop()
    proxy.start().assert_serves()


def test_only_the_owner_can_read_keys(keymoat):
    keymoat.start(wrapper=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    keys = [path for path in keymoat.state.rglob("*")
            if path.is_file() and b"PRIVATE KEY" in path.read_bytes()]
    assert {path.stat().st_mode & 0o777 for path in keys} == {0o600}
    assert keymoat.state.stat().st_mode & 0o777 == 0o700


def test_a_damaged_ca_is_neither_replaced_nor_done_without(keymoat):
    keymoat.command("ca")
    (keymoat.state / "ca.key").write_text("damaged")
    assert "ca.key" in keymoat.command("serve", status=1).stderr
    assert (keymoat.state / "ca.key").read_text() == "damaged"


def test_leaves_for_refused_names_are_rationed(proxy, dns):
    clients = [proxy.open() for _ in range(60)]
    started = time.monotonic()
    responses = [client.connect(f"name{number}.example.org:443")
                 for number, client in enumerate(clients)]
    seconds = time.monotonic() - started
    refused = [response for response in responses if response.status != 200]
    assert 10 <= len(responses) - len(refused) <= 10 * (seconds + 2)
    assert ".example.org" in refused[0].first_line
    assert proxy.assert_refused(refused[0], 403, "not_allowed")["kind"] == "tunnel"
    proxy.assert_only_control_arrives()
    assert dns.queries == []


def test_a_client_that_distrusts_the_ca_is_recorded_at_once(keymoat, authority):
    keymoat.config["timeouts"] = {"head": "5m"}
    client = keymoat.start().open()
    client.trust = ssl.create_default_context(cafile=authority.path)
    client.connect(f"{API}:443")
    with pytest.raises(ssl.SSLCertVerificationError):
        client.start_tls(API)
    record = keymoat.record()
    assert (record["kind"], record["host"], record["flags"]) == (
        "tunnel", API, ["handshake_failed"])


def test_an_origin_that_refuses_the_handshake(keymoat, new_origin, authority):
    context = authority.server_context(API)
    context.sni_callback = lambda *_: ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
    keymoat.hosts[API] = new_origin(context=context).address
    response = keymoat.start().call(f"https://{API}/")
    assert keymoat.assert_refused(response, 502, "connect_failed")["duration_ms"] < 5000


@pytest.mark.parametrize("fault", ["issuer", "name", "expired", "partial wildcard", "no SAN"])
def test_an_origin_with_a_bad_certificate_gets_no_byte(keymoat, new_origin, authority, fault):
    impostor = new_origin(context={
        "issuer": lambda: Authority(keymoat.folder, "Stranger").server_context(API),
        "name": lambda: authority.server_context(OTHER),
        "expired": lambda: authority.server_context(API, days=-1),
        "partial wildcard": lambda: authority.server_context("a*.example.com"),
        "no SAN": lambda: authority.server_context(API, common_name_only=True),
    }[fault]())
    keymoat.hosts[API] = impostor.address
    response = keymoat.start().call(f"https://{API}/", headers=bearer(keymoat.placeholder()))
    keymoat.assert_refused(response, 502, "origin_certificate")
    assert impostor.peers and impostor.received == b""
    keymoat.assert_only_control_arrives(f"https://{OTHER}/")


def test_upstream_ca_adds_to_the_systems_roots(keymoat, new_origin):
    public = Authority(keymoat.folder, "Public")
    keymoat.hosts[OTHER] = new_origin(public).address
    keymoat.start(wrapper=with_mounts({"/etc/ssl/certs/ca-certificates.crt": public.path}))
    keymoat.assert_serves(f"https://{API}/")
    keymoat.assert_serves(f"https://{OTHER}/")


def test_a_keeper_that_signs_no_leaf(keymoat):
    keymoat.config["timeouts"] = {"head": "2s"}
    known, new = keymoat.start().tunnel(), keymoat.open()
    with paused(keymoat.process.pid):
        assert known.request("/").body == b"ok"
        response = new.connect(f"{OTHER}:443")
    keymoat.assert_refused(response, 503, "certificate_unavailable")
    keymoat.assert_serves(f"https://{OTHER}/")
