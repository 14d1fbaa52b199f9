"""An HTTP/1 client that sends exactly what it is told to."""

import base64
import contextlib
import socket

from .wire import Closed, Message, Stream, format_message, pairs


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def _dial(address, source):
    if address.startswith("unix:"):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(address.removeprefix("unix:"))
        return connection
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host.strip("[]"), port), source_address=source and (source, 0))


class Response(Message):
    def __init__(self, head):
        super().__init__(head)
        assert self.first_line.startswith("HTTP/1."), f"not an answer: {head}"
        self.status = int(self.first_line.split(" ")[1])


class Client(Stream):
    """One connection to a listener. `login` is a sandbox's name and token."""

    def __init__(self, address, trust, source=None, login=None):
        super().__init__(_dial(address, source))
        self.trust = trust
        self.login = login
        self.authority = None

    def _proxy_headers(self):
        return [("Proxy-Authorization", basic(*self.login))] if self.login else []

    def connect(self, authority):
        """Sends a CONNECT, and returns its answer."""
        headers = [("Host", authority), *self._proxy_headers()]
        self.send(format_message(f"CONNECT {authority} HTTP/1.1", headers, None))
        response = self.read_head()
        if response.status != 200:
            return self.read_body(response)
        self.authority = authority.removesuffix(":443").removesuffix(":80")
        return response

    def start_tls(self, name, session=None):
        self.socket = self.trust.wrap_socket(self.socket, server_hostname=name, session=session,
                                             suppress_ragged_eofs=False)

    def send_request(self, target, method="GET", headers=(), body=None):
        """`target` is a path inside a tunnel, and a URL outside. Host is added if it is missing."""
        headers = pairs(headers)
        if not any(name.lower() == "host" for name, _ in headers):
            headers.insert(0, ("Host", self.authority or target.split("/")[2]))
        if not self.authority:
            headers += self._proxy_headers()
        self.send(format_message(f"{method} {target} HTTP/1.1", headers, body))

    def read_head(self):
        return Response(self.read_through(b"\r\n\r\n"))

    def read_response(self, method="GET"):
        response = self.read_head()
        if method == "HEAD" or response.status < 200 or response.status in (204, 304):
            return response
        return self.read_body(response)

    def request(self, target, method="GET", headers=(), body=None):
        self.send_request(target, method, headers, body)
        return self.read_response(method)

    def exchange(self, raw):
        self.send(raw)
        return self.read_response()

    def assert_body_is_cut(self, gate):
        """Requests /, sets the origin's gate once the head arrives, and expects a truncated
        body."""
        self.send_request("/")
        head = self.read_head()
        gate.set()
        with contextlib.suppress(Closed):
            raise AssertionError(f"the body ended cleanly: {self.read_body(head).body!r}")
