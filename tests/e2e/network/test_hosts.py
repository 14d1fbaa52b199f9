"""A host has one spelling, and a tunnel has one authority."""

import ssl

import pytest

from harness import API, OTHER, UNLISTED

MALFORMED = [
    f"{API}..", f".{API}", "api..example.com", f"[{API}]", f"user@{API}", f"{UNLISTED}@{API}",
    f"{API}\0.{UNLISTED}", f"{API}%00", "api.ex\xe4mple.com", f"{UNLISTED}\\.{API}",
    "a" * 64 + ".example.com", "0177.0.0.1", "0x7f.0.0.1", "127.1", "2130706433", "127.0.0.256",
    "[::1%25lo]", "::1", "example.123", "",
]


@pytest.fixture
def permissive(keymoat):
    return keymoat.start(allow=["*", "http://*"])


@pytest.mark.parametrize("template", [
    "CONNECT {}:443 HTTP/1.1\r\n\r\n", "GET http://{0}/ HTTP/1.1\r\nHost: {0}\r\n\r\n"])
def test_odd_spellings_are_malformed(permissive, dns, template):
    for host in MALFORMED:
        permissive.assert_refused(permissive.open().exchange(template.format(host)), 400,
                                  "malformed")
    permissive.assert_only_control_arrives()
    assert dns.queries == []


def test_ports_do_not_wrap(permissive):
    for port in ["0", "65536", "65979", "4294967739", "18446744073709552059", "-443", "+443",
                 "0x1bb", "443x", ""]:
        permissive.assert_refused(permissive.open().connect(f"{API}:{port}"), 400, "malformed")
    permissive.assert_only_control_arrives()


def test_the_highest_port(keymoat):
    keymoat.start(allow=[f"{API}:65535"]).assert_only_control_arrives(f"https://{API}:65535/")


@pytest.mark.parametrize("spelling", [str.upper, lambda host: host + "."], ids=["case", "dot"])
def test_letter_case_and_a_final_dot_change_nothing(keymoat, spelling):
    keymoat.start(allow=["http://*.example.com"], deny=[OTHER])
    keymoat.assert_refused(keymoat.call(f"http://{spelling(OTHER)}/"), 403, "denied")
    keymoat.assert_only_control_arrives(f"http://{spelling(API)}/")
    assert keymoat.record(verdict="allow")["host"] == API


def test_spellings_of_one_authority_agree(proxy, origin):
    client = proxy.open()
    assert client.connect(f"{API.upper()}.:443").status == 200
    client.start_tls(API)
    assert client.request("/", headers={"Host": "Api.Example.Com:443"}).status == 200
    assert origin.peers[0].server_name == API


@pytest.mark.parametrize("name", [OTHER, UNLISTED])
def test_a_wrong_server_name_ends_the_handshake(proxy, name):
    client = proxy.open()
    client.connect(f"{API}:443")
    with pytest.raises(ssl.SSLError) as failure:
        client.start_tls(name)
    assert not isinstance(failure.value, ssl.SSLCertVerificationError)
    record = proxy.record()
    assert (record["kind"], record["verdict"], record["reason"], record["flags"]) == (
        "tunnel", "deny", "authority_mismatch", ["handshake_failed"])
    proxy.assert_only_control_arrives()


@pytest.mark.parametrize("target, host", [
    ("/", OTHER), ("/", UNLISTED), ("/", f"{API}:8443"), (f"https://{OTHER}/", OTHER),
    (f"https://{OTHER}/", API), (f"https://{API}/", OTHER),
])
def test_a_wrong_host_inside_a_tunnel(proxy, target, host):
    response = proxy.tunnel().request(target, headers={"Host": host})
    proxy.assert_refused(response, 421, "authority_mismatch")
    proxy.assert_only_control_arrives()


def test_a_wrong_host_inside_a_plain_tunnel(proxy):
    client = proxy.open()
    client.connect(f"{API}:80")
    proxy.assert_refused(client.request("/", headers={"Host": OTHER}), 421, "authority_mismatch")
    proxy.assert_only_control_arrives()


def test_a_host_header_cannot_front_an_absolute_url(proxy):
    response = proxy.call(f"http://{API}/", headers={"Host": UNLISTED})
    proxy.assert_refused(response, 421, "authority_mismatch")
    proxy.assert_only_control_arrives()


def test_an_allowed_host_cannot_be_reached_through_an_unlisted_tunnel(proxy):
    response = proxy.tunnel(UNLISTED).request("/", headers={"Host": API})
    proxy.assert_refused(response, 421, "authority_mismatch")
    proxy.assert_only_control_arrives()


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_session_resumes_only_for_its_name_and_sandbox(keymoat, version):
    second = keymoat.add_sandbox("second", allow=[API])
    keymoat.start().trust.maximum_version = version
    first = keymoat.tunnel()
    first.request("/")

    def resumes(host, address=None):
        client = keymoat.open(address)
        client.connect(f"{host}:443")
        client.start_tls(host, first.socket.session)
        assert client.request("/").status == 200
        return client.socket.session_reused

    assert resumes(API)
    assert not resumes(OTHER)
    assert not resumes(API, second)
