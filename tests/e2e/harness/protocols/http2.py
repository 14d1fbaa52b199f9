"""HTTP/2 for both ends, on python3-h2. It sends what it is told to, valid or not.

    client = Http2Client(proxy)                  origin = new_origin(kind=Http2Origin)
    response = client.request("/", "POST")       origin.script("/", lambda flow, request: ...)

A thread serves each connection, so a flow blocks like a socket. The peer is given room only for
what has been read.
"""

import contextlib
import select
import socket
import ssl
import threading
import traceback

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.errors import ErrorCodes
from h2.settings import SettingCodes, Settings
from hyperframe.frame import GoAwayFrame

from harness.daemon import API
from harness.origin import Origin
from harness.system import PATIENCE
from harness.wire import Closed, Cut, Message, pairs, to_bytes


class Head(Message):
    def __init__(self, fields, flow):
        self.fields = fields
        self.headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in fields]
        self.head = b"".join(b"%s: %s\r\n" % tuple(field) for field in fields)
        self.body = self.trailers = b""
        self.complete = False
        self.status = int(self[":status"] or 0)
        self.method, self.target = self[":method"], self[":path"]
        self.path = (self.target or "").partition("?")[0]
        self.flow, self.peer = flow, flow.session.stream


def _encoded(headers):
    return [(to_bytes(name), to_bytes(str(value))) for name, value in pairs(headers)]


def _lowered(headers):
    return [(name.lower(), value) for name, value in pairs(headers)]


class Flow:
    """One stream. `error` is the code of the peer's reset."""

    def __init__(self, session, number):
        self.session, self.number = session, number
        self.heads, self.unread, self.trailers = [], bytearray(), b""
        self.ended, self.error = False, None

    def _await(self, condition):
        self.session.wait(lambda: condition() or self.error is not None)
        if not condition():
            raise Cut(f"reset with {self.error!r}")

    def send_fields(self, fields, end=False):
        with self.session.acting() as engine:
            engine.send_headers(self.number, _encoded(fields), end_stream=end)

    def send_head(self, status=200, headers=(), end=False):
        self.send_fields([(":status", status), *_lowered(headers)], end)

    def send(self, data):
        rest = memoryview(to_bytes(data))
        while rest:
            with self.session.acting() as engine:
                self._await(lambda: engine.local_flow_control_window(self.number) > 0)
                size = min(engine.local_flow_control_window(self.number), 1 << 14)
                engine.send_data(self.number, bytes(rest[:size]))
            rest = rest[size:]

    def finish(self, trailers=()):
        if trailers:
            return self.send_fields(_lowered(trailers), end=True)
        with self.session.acting() as engine:
            engine.end_stream(self.number)

    def reset(self, code=ErrorCodes.CANCEL):
        with self.session.acting() as engine:
            engine.reset_stream(self.number, code)

    def respond(self, body="ok", status=200, headers=()):
        self.send_head(status, [*pairs(headers), ("content-length", len(body))], end=not body)
        if body:
            self.send(body)
            self.finish()

    def read_head(self):
        self._await(lambda: self.heads)
        return self.heads.pop(0)

    def read_some(self, most=1 << 30):
        """Returns no bytes only at a clean end."""
        self._await(lambda: self.unread or self.ended)
        with self.session.acting() as engine:
            data = bytes(self.unread[:most])
            del self.unread[:most]
            if data and not self.ended and self.error is None:
                engine.increment_flow_control_window(len(data), self.number)
        return data

    def read(self, size):
        data = bytearray()
        while len(data) < size:
            if not (piece := self.read_some(size - len(data))):
                raise Closed(f"ended after {bytes(data[:200])}")
            data += piece
        return bytes(data)

    def read_body(self, message):
        message.body = b"".join(iter(self.read_some, b""))
        message.trailers, message.complete = self.trailers, True
        return message

    def read_response(self):
        head = self.read_head()
        return head if head.status < 200 else self.read_body(head)

    def wait_for_reset(self):
        self.session.wait(lambda: self.error is not None)
        return self.error


class _Engine(h2.connection.H2Connection):
    goaway = None

    def _receive_goaway_frame(self, frame):
        """python3-h2 would refuse every later frame, though open streams may finish."""
        self.goaway = frame
        return [], []


class Session:
    """One connection. `on_request(flow, head)` makes it a server."""

    def __init__(self, stream, on_request=None, most_streams=1000):
        self.stream, self.flows, self.ended = stream, {}, False
        self.engine = _Engine(h2.config.H2Configuration(
            client_side=not on_request, validate_outbound_headers=False,
            normalize_outbound_headers=False, normalize_inbound_headers=False))
        self.engine.local_settings = Settings(
            not on_request, {SettingCodes.MAX_CONCURRENT_STREAMS: most_streams})
        self.engine.decoder.max_header_list_size = 1 << 20
        self.engine.initiate_connection()
        self.engine.increment_flow_control_window(1 << 30)
        # Too many streams are refused one by one, where python3-h2 would end the connection.
        del self.engine.local_settings[SettingCodes.MAX_CONCURRENT_STREAMS]
        self._on_request, self._most_streams = on_request, most_streams
        self._changed = threading.Condition()
        self._output = bytearray(self.engine.data_to_send())
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)

    def wait(self, condition):
        with self._changed:
            assert self._changed.wait_for(lambda: condition() or self.ended, PATIENCE), "no news"
            if not condition():
                raise Cut("the connection has ended")

    @contextlib.contextmanager
    def acting(self):
        with self._changed:
            try:
                yield self.engine
            except (h2.exceptions.StreamClosedError, h2.exceptions.StreamIDTooLowError) as error:
                raise Cut(error) from error
            self.send_raw(self.engine.data_to_send())

    def send_raw(self, data):
        with self._changed, contextlib.suppress(OSError):
            self._output += data
            self._ringer.send(b".")

    def go_away(self, last):
        """Says that no flow after number `last` will be served."""
        self.send_raw(GoAwayFrame(last_stream_id=last).serialize())

    def close(self):
        """Sends what is queued, and closes without a GOAWAY."""
        with contextlib.suppress(OSError):
            self.wait(lambda: not self._output)
            socket.socket.shutdown(self.stream.socket, socket.SHUT_RDWR)

    def serve(self):
        connection, poller = self.stream.socket, select.poll()
        poller.register(self._bell, select.POLLIN)
        try:
            connection.setblocking(False)
            while connection.fileno() >= 0:
                poller.register(connection, select.POLLIN | bool(self._output) * select.POLLOUT)
                if self._bell.fileno() in dict(poller.poll(200)):
                    self._bell.recv(1 << 16)
                with self._changed:
                    self._exchange(connection)
                    self._changed.notify_all()
        except (OSError, ValueError):
            pass
        finally:
            with self._changed:
                self.ended = True
                self._bell.close()
                self._ringer.close()
                self._changed.notify_all()

    def _exchange(self, connection):
        with contextlib.suppress(ssl.SSLWantReadError):
            while data := connection.recv(1 << 16):
                if getattr(self.stream, "recording", False):
                    self.stream.received += data
                for event in self.engine.receive_data(data):
                    self._take(event)
                self._output += self.engine.data_to_send()
            raise Closed()
        with contextlib.suppress(ssl.SSLWantWriteError):
            while self._output:
                del self._output[:connection.send(self._output[:1 << 14])]

    def _is_full(self):
        known = (stream for number, stream in self.engine.streams.items() if number in self.flows)
        return sum(stream.open for stream in known) >= self._most_streams

    def _take(self, event):
        number = getattr(event, "stream_id", 0)
        flow = self.flows.get(number)
        match event:
            case h2.events.RequestReceived() if self._is_full():
                self.flows[number] = Flow(self, number)
                self.flows[number].error = ErrorCodes.REFUSED_STREAM
                self.engine.reset_stream(number, ErrorCodes.REFUSED_STREAM)
            case h2.events.RequestReceived():
                flow = self.flows[number] = Flow(self, number)
                self._on_request(flow, Head(event.headers, flow))
            case h2.events.ResponseReceived() | h2.events.InformationalResponseReceived():
                flow.heads.append(Head(event.headers, flow))
            case h2.events.TrailersReceived():
                flow.trailers = Head(event.headers, flow).head
            case h2.events.DataReceived():
                flow.unread += event.data
            case h2.events.StreamEnded():
                flow.ended = True
            case h2.events.StreamReset():
                flow.error = event.error_code


def negotiate(proxy, host=API, port=443, **options):
    """A tunnel in which HTTP/2 has been chosen, and no frame sent."""
    client = proxy.open(**options)
    client.trust = ssl.create_default_context(cadata=proxy.trust.get_ca_certs(True)[0])
    client.trust.set_alpn_protocols(["h2", "http/1.1"])
    assert client.connect(f"{host}:{port}").status == 200
    client.start_tls(host)
    assert client.socket.selected_alpn_protocol() == "h2"
    return client


def request_fields(target="/", method="GET", host=API):
    return [(":method", method), (":scheme", "https"), (":authority", host), (":path", target)]


class Http2Client(Session):
    def __init__(self, proxy, host=API, **options):
        super().__init__(negotiate(proxy, host, **options))
        self.stream.close = self.close
        threading.Thread(target=self.serve, daemon=True).start()

    def open(self, fields, end=False):
        """A flow that starts with exactly these fields."""
        with self.acting() as engine:
            flow = Flow(self, engine.get_next_available_stream_id())
            self.flows[flow.number] = flow
            flow.send_fields(fields, end)
        return flow

    def begin(self, target="/", method="GET", headers=(), end=False):
        fields = request_fields(target, method, self.stream.authority)
        return self.open(fields + _lowered(headers), end)

    def send_request(self, target="/", method="GET", headers=(), body=None):
        length = [] if body is None else [("content-length", len(body))]
        flow = self.begin(target, method, pairs(headers) + length, end=not body)
        if body:
            flow.send(body)
            flow.finish()
        return flow

    def request(self, target="/", method="GET", headers=(), body=None):
        return self.send_request(target, method, headers, body).read_response()


class Http2Origin(Origin):
    """Prefers HTTP/2, where a script is given a flow in place of a peer, on a thread of its own."""

    def __init__(self, authority, most_streams=1000, **options):
        context = authority.context_for_any_name("127.0.0.1", ("h2", "http/1.1"))
        super().__init__(authority, context=context, **options)
        self._most_streams = most_streams

    def _serve_request(self, peer):
        if not peer.tls or peer.socket.selected_alpn_protocol() != "h2":
            return super()._serve_request(peer)
        Session(peer, self._start, self._most_streams).serve()
        raise Closed()

    def _start(self, flow, request):
        self.requests.append(request)
        threading.Thread(target=self._play, args=(flow, request), daemon=True).start()

    def _play(self, flow, request):
        try:
            self.play(flow, request)
        except OSError:
            pass
        except Exception:
            self._faults.append(traceback.format_exc())
