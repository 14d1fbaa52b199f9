"""HTTP/1.1 on a socket, for both ends. It keeps a head as it arrived, and corrects nothing."""

import contextlib
import json
import socket
import ssl
import struct

from .system import PATIENCE


class Closed(ConnectionError):
    """The peer ended the connection before the bytes that were awaited."""


class Cut(Closed):
    """The peer closed with a reset, or without TLS's close_notify."""


def to_bytes(data):
    return data.encode("latin-1") if isinstance(data, str) else data


def chunk(data):
    """One chunk; for no data, the end of a chunked body."""
    return b"%x\r\n%s\r\n" % (len(data), to_bytes(data))


def format_message(first_line, headers, body):
    """`headers` is a list of pairs. A body other than None gets its Content-Length."""
    if body is not None:
        headers = [*headers, ("Content-Length", len(body))]
    lines = [first_line, *(f"{name}: {value}" for name, value in headers), "", ""]
    return to_bytes("\r\n".join(lines)) + to_bytes(body or b"")


def pairs(headers):
    return list(headers.items() if isinstance(headers, dict) else headers)


class Message:
    def __init__(self, head):
        self.head = head
        self.first_line, *lines = head.decode("latin-1").split("\r\n")[:-2]
        self.headers = [(name, value.strip(" \t"))
                        for name, value in (line.split(":", 1) for line in lines)]
        self.body = b""
        self.trailers = b""
        self.complete = False

    def __repr__(self):
        return repr((self.head + self.body)[:600])

    def all(self, name):
        return [value for key, value in self.headers if key.lower() == name.lower()]

    def __getitem__(self, name):
        """The value of a header that comes at most once, or None."""
        values = self.all(name)
        assert len(values) <= 1, f"{name} is repeated in {self}"
        return values[0] if values else None

    def json(self):
        return json.loads(self.body)


class Stream:
    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        if connection.family != socket.AF_UNIX:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self.unread = bytearray()

    def send(self, data):
        self.socket.sendall(to_bytes(data))

    def close(self, politely=False):
        """Sends TLS's close_notify only if `politely`."""
        if politely and isinstance(self.socket, ssl.SSLSocket):
            with contextlib.suppress(OSError):
                self.socket.unwrap()
        self.socket.close()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()

    def receive(self):
        try:
            data = self.socket.recv(1 << 16)
        except (ConnectionError, ssl.SSLError) as error:
            raise Cut(error) from error
        if not data:
            raise Closed(f"closed after {bytes(self.unread[:200])}")
        self.unread += data
        return data

    def read(self, size):
        while len(self.unread) < size:
            self.receive()
        data = bytes(self.unread[:size])
        del self.unread[:size]
        return data

    def read_through(self, ending):
        while (place := self.unread.find(ending)) < 0:
            self.receive()
        return self.read(place + len(ending))

    def read_rest(self, may_be_cut=True):
        """Waits for the peer to close, and returns what arrived until then."""
        try:
            while True:
                self.receive()
        except Closed as end:
            if isinstance(end, Cut) and not may_be_cut:
                raise
            return self.read(len(self.unread))

    def read_chunk(self):
        size = int(self.read_through(b"\r\n"), 16)
        data = self.read(size)
        assert size == 0 or self.read(2) == b"\r\n"
        return data

    def read_body(self, message):
        if message["Transfer-Encoding"]:
            assert (message["Transfer-Encoding"], message["Content-Length"]) == ("chunked", None)
            message.body = b"".join(iter(self.read_chunk, b""))
            message.trailers = b"".join(iter(lambda: self.read_through(b"\r\n"), b"\r\n"))
        elif message["Content-Length"]:
            message.body = self.read(int(message["Content-Length"]))
        elif message.first_line.startswith("HTTP/"):
            message.body = self.read_rest(may_be_cut=False)
        message.complete = True
        return message
