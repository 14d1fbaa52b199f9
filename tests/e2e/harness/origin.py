"""An origin that records all that it is sent. It speaks TLS and plain HTTP on one port."""

import contextlib
import socket
import threading
import traceback

from .system import PATIENCE
from .wire import Message, Stream, format_message, pairs

TLS_HANDSHAKE = b"\x16"


class Peer(Stream):
    """One connection. `received` has every byte that was read from it, after decryption."""

    def __init__(self, connection):
        super().__init__(connection)
        self.received = bytearray()
        self.recording = True
        self.tls = False
        self.server_name = None
        self.ended = False

    def receive(self):
        data = super().receive()
        if self.recording:
            self.received += data

    def respond(self, body="ok", status=200, headers=()):
        self.send(format_message(f"HTTP/1.1 {status} Status", pairs(headers), body))


class Request(Message):
    def __init__(self, head, peer):
        super().__init__(head)
        self.method, self.target, _ = self.first_line.split(" ")
        self.path = self.target.partition("?")[0]
        self.peer = peer


class Origin:
    """Answers 200 "ok" wherever `answer`, `script` and `hold` have not said otherwise."""

    def __init__(self, authority, host="127.0.0.1", port=0, context=None):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.authority = authority
        self._listener = socket.create_server((host, port), family=family, backlog=1024)
        self.port = self._listener.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.peers = []
        self.requests = []
        self._context = context or authority.context_for_any_name(host)
        self._scripts = {}
        self._gates = []
        self._faults = []
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def targets(self):
        return [request.target for request in self.requests]

    @property
    def received(self):
        return b"".join(peer.received for peer in self.peers)

    def script(self, path, function):
        """Calls `function(peer, request)` once the head is read. None matches all other paths."""
        self._scripts[path] = function

    def answer(self, path, *parts, close=False):
        """Reads the body and sends raw bytes. At a part that is a gate, it waits."""
        def play(peer, request):
            peer.read_body(request)
            for part in parts:
                if isinstance(part, threading.Event):
                    part.wait(4 * PATIENCE)
                else:
                    peer.send(part)
            if close:
                peer.close()

        self.script(path, play)

    def gate(self):
        """An event for `answer` to wait at, until the test sets it or ends."""
        self._gates.append(threading.Event())
        return self._gates[-1]

    def hold(self, path):
        """Sends the head and "first", then sends " last" once the returned gate is set."""
        gate = self.gate()
        self.answer(path, "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nfirst", gate, " last")
        return gate

    def stop(self):
        """Returns the exceptions that scripts raised."""
        for connection in [self._listener, *(peer.socket for peer in self.peers)]:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        self._listener.close()
        for gate in self._gates:
            gate.set()
        return self._faults

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.peers.append(Peer(self._listener.accept()[0]))
                threading.Thread(target=self._serve, args=(self.peers[-1],), daemon=True).start()

    def _serve(self, peer):
        try:
            # Only keymoat or a script ends a connection, so that a test sees one left open.
            peer.socket.settimeout(None)
            if peer.socket.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
                peer.socket = self._context.wrap_socket(peer.socket, server_side=True)
                peer.tls = True
                peer.server_name = getattr(peer.socket, "name_asked", None)
            while True:
                self._serve_request(peer)
        except OSError:
            pass
        except Exception:
            self._faults.append(traceback.format_exc())
        finally:
            peer.close()
            peer.ended = True

    def _serve_request(self, peer):
        request = Request(peer.read_through(b"\r\n\r\n"), peer)
        self.requests.append(request)
        self.play(peer, request)

    def play(self, peer, request):
        if script := self._scripts.get(request.path, self._scripts.get(None)):
            script(peer, request)
        else:
            peer.read_body(request)
            peer.respond("" if request.method == "HEAD" else "ok")
