"""The two ends of a tunnel: a server that the test itself drives, and SOCKS5 and TLS greetings."""

import contextlib
import ipaddress
import select
import socket
import ssl

from harness.system import PATIENCE
from harness.wire import Stream, to_bytes

DATABASE = "db.example.com"


class RawOrigin(contextlib.ExitStack):
    """A listener that sends nothing unless the test does."""

    def __init__(self):
        super().__init__()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.settimeout(PATIENCE)
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def accept(self):
        return Stream(self.enter_context(self._listener.accept()[0]))

    @property
    def has_caller(self):
        return bool(select.select([self._listener], [], [], 0)[0])


def assert_carries(one, other):
    for sender, receiver in ((one, other), (other, one)):
        sender.send(b"\0\xff any bytes")
        assert receiver.read(12) == b"\0\xff any bytes"


def client_hello(name):
    """What OpenSSL sends first. For a name of None, it has no SNI."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    sent = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    return sent.read()


def _counted(text):
    return bytes([len(text)]) + to_bytes(text)


def socks_login(user, password):
    return b"\1" + _counted(user) + _counted(password)


def socks_request(host, port, command=1):
    """If `host` is bytes, it is sent as a domain name, whatever it contains."""
    place = b"\3" + _counted(host)
    if isinstance(host, str):
        with contextlib.suppress(ValueError):
            address = ipaddress.ip_address(host)
            place = {4: b"\1", 6: b"\4"}[address.version] + address.packed
    return bytes([5, command, 0]) + place + port.to_bytes(2, "big")


def socks_reply(client):
    """Reads a reply, asserts that it reveals no address, and returns its code."""
    reply = client.read(10)
    assert reply[:1] + reply[2:] == b"\5\0\1" + bytes(6)
    return reply[1]


def socks_connect(client, host, port, command=1):
    """Greets, logs in if the client has a login, and returns the code of the reply."""
    method = b"\2" if client.login else b"\0"
    client.send(b"\5\1" + method)
    assert client.read(2) == b"\5" + method
    if client.login:
        client.send(socks_login(*client.login))
        assert client.read(2) == b"\1\0"
    client.send(socks_request(host, port, command))
    return socks_reply(client)
