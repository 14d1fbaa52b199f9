"""Asks keymoat's DNS responder, with dig or with bytes."""

import re
import socket
import struct

from harness.system import PATIENCE, run


class Dig:
    """What dig says of one query."""

    def __init__(self, keymoat, server, *arguments):
        host, port = server.rsplit(":", 1)
        self.text = run(["dig", f"@{host.strip('[]')}", "-p", port, "+tries=1",
                         f"+timeout={PATIENCE}", *arguments], keymoat.folder).stdout
        assert "malformed message" not in self.text and "mismatch" not in self.text, self.text
        self.status = re.search(r"status: (\w+)", self.text)[1]
        self.answers = [line.split()[-1] for line in self.text.splitlines()
                        if line and not line.startswith(";")]

    @property
    def outcome(self):
        return self.status, self.answers


def query(*labels, number=7):
    """Asks for the A record of a name that is given as text, or as labels of any bytes."""
    if isinstance(labels[0], str):
        labels = labels[0].encode().split(b".")
    name = b"".join(bytes([len(label)]) + label for label in labels)
    return struct.pack("!6H", number, 0x0100, 1, 0, 0, 0) + name + b"\0\0\1\0\1"


def number_and_code(answer):
    return int.from_bytes(answer[:2], "big"), answer[3] & 15


def datagram_socket(server):
    host, port = server.rsplit(":", 1)
    connection = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    connection.settimeout(PATIENCE)
    connection.connect((host, int(port)))
    return connection
