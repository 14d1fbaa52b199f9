"""One way to drive either HTTP version, so that a test can run in all four pairings."""

import pytest

from harness.protocols.http2 import Flow, Http2Client, Http2Origin
from harness.origin import Origin
from harness.wire import chunk, format_message, pairs

ORIGINS = {"h1": Origin, "h2": Http2Origin}


class Http1Flow:
    """An HTTP/1.1 connection with the interface of a Flow. A body without a length is chunked."""

    def __init__(self, stream, method=None):
        self.stream, self.method, self.chunked = stream, method, False
        self.read_body, self.read = stream.read_body, stream.read

    def frame(self, headers, end):
        headers = pairs(headers)
        self.chunked = not end and all(name.lower() != "content-length" for name, _ in headers)
        return headers + [("Transfer-Encoding", "chunked")] * self.chunked

    def send_head(self, status=200, headers=(), end=False):
        headers = self.frame(headers, end or status < 200)
        self.stream.send(format_message(f"HTTP/1.1 {status} Status", headers, None))

    def send(self, data):
        self.stream.send(chunk(data) if self.chunked else data)

    def finish(self, trailers=()):
        if self.chunked:
            self.stream.send(format_message("0", pairs(trailers), None))

    def reset(self):
        self.stream.close()

    def respond(self, body="ok", status=200, headers=()):
        self.stream.respond(body, status, headers)

    def read_head(self):
        return self.stream.read_head()

    def read_some(self):
        """The next chunk."""
        return self.stream.read_chunk()

    def read_response(self):
        return self.stream.read_response(self.method)


class Http1Client:
    def __init__(self, proxy, *host):
        self.stream = proxy.tunnel(*host)
        self.request, self.close = self.stream.request, self.stream.close

    def begin(self, target="/", method="GET", headers=(), end=False):
        flow = Http1Flow(self.stream, method)
        self.stream.send_request(target, method, flow.frame(headers, end))
        return flow


def script(origin, path, function):
    """Calls `function(flow, request)`, whichever version the origin was asked in."""
    origin.script(path, lambda end, request: function(
        end if isinstance(end, Flow) else Http1Flow(end), request))


each_client = pytest.mark.parametrize("connect", [Http1Client, Http2Client], ids=["h1", "h2"])
each_origin = pytest.mark.parametrize("origin", ORIGINS.values(), ids=ORIGINS, indirect=True)
