"""A DNS server that answers from a table, and records what it is asked."""

import contextlib
import ipaddress
import socket
import struct
import threading

TYPE_OF_VERSION = {4: 1, 6: 28}
NO_SUCH_NAME = 3


class NameServer:
    """`zone` maps names to lists of addresses. `queries` lists (name, type) pairs."""

    def __init__(self, host="127.0.0.1", port=0):
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((host, port))
        self.address = "%s:%d" % self._socket.getsockname()
        self.zone = {}
        self.ttl = 300
        self.queries = []
        self._held = None
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def names(self):
        return {name for name, _ in self.queries}

    @contextlib.contextmanager
    def holding(self):
        """Delays answers until the block ends."""
        self._held = []
        yield
        with self._lock:
            for reply, client in self._held:
                self._socket.sendto(reply, client)
            self._held = None

    def stop(self):
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()

    def _serve(self):
        while (packet := self._socket.recvfrom(4096))[0]:
            query, client = packet
            with self._lock:
                if self._held is None:
                    self._socket.sendto(self._reply(query), client)
                else:
                    self._held.append((self._reply(query), client))

    def _reply(self, query):
        labels, place = [], 12
        while length := query[place]:
            labels.append(query[place + 1:place + 1 + length].decode("latin-1").lower())
            place += 1 + length
        name = ".".join(labels)
        kind, = struct.unpack_from("!H", query, place + 1)
        self.queries.append((name, kind))

        answers = [
            struct.pack("!HHHIH", 0xc00c, kind, 1, self.ttl, len(address.packed)) + address.packed
            for address in map(ipaddress.ip_address, self.zone.get(name, []))
            if TYPE_OF_VERSION[address.version] == kind]
        flags = 0x8180 | (0 if name in self.zone else NO_SUCH_NAME)
        counts = struct.pack("!HHHHH", flags, 1, len(answers), 0, 0)
        return query[:2] + counts + query[12:place + 5] + b"".join(answers)
