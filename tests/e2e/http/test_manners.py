"""The many ways in which clients address a proxy."""

import contextlib
import socket
import ssl

import pytest

from harness import API, SECRET, UNLISTED, bearer


def test_an_https_url_in_absolute_form(proxy, origin):
    response = proxy.open().request(f"https://{API}/a?b", headers=bearer(proxy.placeholder()))
    request, = origin.requests
    assert (response.status, request.target, request.peer.server_name) == (200, "/a?b", API)
    assert request["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("rest, target", [("", "/"), ("?a=1", "/?a=1")])
def test_a_url_without_a_path(proxy, origin, rest, target):
    assert proxy.open().request(f"http://{API}{rest}", headers={"Host": API}).status == 200
    assert origin.targets == [target]


def test_one_connection_calls_several_hosts(proxy, origin):
    client = proxy.open()
    assert client.request(f"http://{API}/1").status == 200
    proxy.assert_refused(client.request(f"http://{UNLISTED}/2"), 403, "not_allowed")
    assert client.request(f"https://{API}/3").status == 200
    assert [(seen.target, seen.peer.tls) for seen in origin.requests] == [
        ("/1", False), ("/3", True)]


def test_plain_http_in_a_connect_to_port_80(keymoat, origin):
    client = keymoat.start(allow=[f"GET http://{API}/**"]).open()
    assert client.connect(f"{API}:80").status == 200
    assert client.request("/").status == 200
    keymoat.assert_refused(client.request("/", "POST"), 403, "not_allowed")
    assert [(seen.method, seen.peer.tls) for seen in origin.requests] == [("GET", False)]
    record = keymoat.record(verdict="allow")
    assert (record["kind"], record["scheme"], record["port"]) == ("http", "http", 80)


def test_a_connect_as_http_1_0_without_host(proxy):
    client = proxy.open()
    client.send(f"CONNECT {API}:443 HTTP/1.0\r\n\r\n")
    assert client.read_head().status == 200
    client.start_tls(API)
    assert client.request("/", headers={"Host": API}).status == 200


def test_a_client_hello_in_the_same_packet_as_the_connect(proxy):
    client, incoming, outgoing = proxy.open(), ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = proxy.trust.wrap_bio(incoming, outgoing, server_hostname=API)

    def finish(operation):
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return operation()
            client.send(outgoing.read())
            incoming.write(client.read(len(client.unread) or 1))

    with pytest.raises(ssl.SSLWantReadError):
        tls.do_handshake()
    client.send(f"CONNECT {API}:443 HTTP/1.1\r\nHost: {API}:443\r\n\r\n".encode() + outgoing.read())
    assert client.read_head().status == 200
    finish(tls.do_handshake)
    tls.write(f"GET / HTTP/1.1\r\nHost: {API}\r\n\r\n".encode())
    assert finish(tls.read).startswith(b"HTTP/1.1 200 ")


def test_a_client_that_offers_http_2_and_1_1_is_served(proxy):
    assert proxy.run_client("curl", "-sS", "--http2", f"https://{API}/").stdout == "ok"


def test_a_client_that_closes_its_sending_side_still_gets_the_answer(proxy):
    client = proxy.open()
    client.send_request(f"http://{API}/")
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read_response().body == b"ok"


def test_a_path_alone_is_not_a_proxy_request(proxy):
    proxy.assert_refused(proxy.open().request("/", headers={"Host": API}), 400, "malformed")
    proxy.assert_only_control_arrives()


def test_two_thousand_tunnels_at_once(keymoat, origin):
    """The daemon starts with the 1,024 descriptors that a login shell gives."""
    keymoat.config["timeouts"] = {"head": "5m"}
    keymoat.start(wrapper=["prlimit", "--nofile=1024:"])
    keymoat.trust.set_ecdh_curve("prime256v1")
    clients = [keymoat.open() for _ in range(2000)]
    for client in clients:
        client.send(f"CONNECT {API}:443 HTTP/1.1\r\nHost: {API}:443\r\n\r\n")
    for client in clients:
        assert client.read_head().status == 200
        client.start_tls(API)
    keymoat.wait_for_connections(2000)
    assert {client.request("/", headers={"Host": API}).status for client in clients} == {200}
    assert len(origin.requests) == 2000
