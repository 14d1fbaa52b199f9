"""WebSocket (RFC 6455) for both ends, frame by frame, with permessage-deflate (RFC 7692).

    origin.script("/", echo)
    socket = open_websocket(proxy.tunnel())
"""

import base64
import collections
import hashlib
import itertools
import os
import struct
import zlib

from harness.wire import format_message, pairs, to_bytes

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
KEY = base64.b64encode(b"sixteen bytes...").decode()
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket"}
OPENING = UPGRADE | {"Sec-WebSocket-Key": KEY, "Sec-WebSocket-Version": "13"}
DEFLATE = {"Sec-WebSocket-Extensions": "permessage-deflate"}
FLUSH_MARK = b"\0\0\xff\xff"

Frame = collections.namedtuple("Frame", "opcode data final compressed")


def proof(key):
    digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
    return base64.b64encode(digest).decode()


def _masked(data, mask):
    return bytes(byte ^ key for byte, key in zip(data, itertools.cycle(mask))) if mask else data


def frame(data, opcode=TEXT, final=True, compressed=False, mask=b""):
    size, flag = len(data), 0x80 * bool(mask)
    if size < 126:
        length = bytes([flag | size])
    elif size < 1 << 16:
        length = struct.pack("!BH", flag | 126, size)
    else:
        length = struct.pack("!BQ", flag | 127, size)
    first = 0x80 * final | 0x40 * compressed | opcode
    return bytes([first]) + length + mask + _masked(to_bytes(data), mask)


class WebSocket:
    """`head` is the other end's part of the handshake."""

    def __init__(self, stream, head, is_client, deflates):
        self.stream, self.head, self.is_client, self.deflates = stream, head, is_client, deflates
        self._deflater, self._inflater = zlib.compressobj(wbits=-15), zlib.decompressobj(-15)

    def send_frame(self, data, opcode=TEXT, **bits):
        self.stream.send(frame(data, opcode, mask=os.urandom(4) * self.is_client, **bits))

    def read_frame(self):
        first, second = self.stream.read(2)
        size = second & 0x7f
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        assert bool(second & 0x80) != self.is_client, "only a client's frames are masked"
        mask = self.stream.read(0 if self.is_client else 4)
        return Frame(first & 0xf, _masked(self.stream.read(size), mask), bool(first & 0x80),
                     bool(first & 0x40))

    def send(self, data, opcode=TEXT):
        compressed = self.deflates and opcode < CLOSE
        if compressed:
            data = self._deflater.compress(to_bytes(data)) + self._deflater.flush(zlib.Z_SYNC_FLUSH)
            data = data.removesuffix(FLUSH_MARK)
        self.send_frame(data, opcode, compressed=compressed)

    def read(self):
        """The opcode and data of a whole message."""
        frames = [self.read_frame()]
        while not frames[-1].final:
            frames.append(self.read_frame())
        data = b"".join(part.data for part in frames)
        if frames[0].compressed:
            data = self._inflater.decompress(data + FLUSH_MARK)
        return frames[0].opcode, data

    def assert_echoes(self, data=b"hello", opcode=TEXT):
        self.send(data, opcode)
        assert self.read() == (opcode, data)

    def assert_refused(self, reason):
        assert self.read() == (CLOSE, struct.pack("!H", 1008) + f"keymoat: {reason}".encode())
        assert self.stream.read_rest() == b""


def _deflates(message):
    return "permessage-deflate" in (message["Sec-WebSocket-Extensions"] or "")


def open_websocket(client, target="/", headers=()):
    response = client.request(target, headers=OPENING | dict(headers))
    assert (response.status, response["Sec-WebSocket-Accept"]) == (101, proof(KEY)), response
    return WebSocket(client, response, True, _deflates(response))


def accept(peer, request, headers=()):
    """Answers 101, and agrees to permessage-deflate if that is offered."""
    agreed = UPGRADE | {"Sec-WebSocket-Accept": proof(request["Sec-WebSocket-Key"])}
    agreed |= DEFLATE if _deflates(request) else {}
    peer.send(format_message("HTTP/1.1 101 Switching", pairs(agreed | dict(headers)), None))
    return WebSocket(peer, request, False, _deflates(request))


def echo(peer, request):
    """A script that sends each message back, up to and with the closing one."""
    socket, opcode = accept(peer, request), None
    while opcode != CLOSE:
        opcode, data = socket.read()
        socket.send(data, PONG if opcode == PING else opcode)
    peer.close(politely=True)
