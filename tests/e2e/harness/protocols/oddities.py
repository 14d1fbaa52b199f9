"""Generates requests that servers are known to read in different ways. Most are just valid."""

import itertools
import random

# Each list has the usual forms first, then the odd ones.
METHODS = ["POST", "GET", "PUT", "DELETE", "post", "PATCH", "POST\t", "P0ST", "OPTIONS"]
PREFIXES = ["/open/", "/open//", "/open/./", "/open/../", "/open/%2e%2e/", "/open/..;/", "//open/",
            "/open/a/../closed/", "/open/%63losed/", "/open/closed%2f", "/open/a/..%2fclosed/",
            "/%6fpen/", "/open/..\\", "/open/a;b/", "/open/%20/", "/open/\xe9/", "/open/%00/",
            "/open/%252e%252e/", "/open/.\t./", "/open/a%3f/", "/open/%zz/", "/open/%0d%0a/",
            "/open/.%2E/", "/open/a:b@c/", "/open/http://a/", "/open/closed/"]
SUFFIXES = ["", "?a=b", "?/../../x", "#/../../x", "/", "?", " x", "%2f..", "?a HTTP/1.1"]
VERSIONS = [" HTTP/1.1", " HTTP/1.0", "  HTTP/1.1", "\tHTTP/1.1", " http/1.1", " HTTP/1.10", ""]
LINE_ENDS = ["\r\n", "\n", "\r", "\r\r\n", " \r\n", "\r\n ", "\r\n\t"]
HOSTS = ["Host: {0}", "host:{0}", "HOST: \t{0}. ", "Host: {1}", "Host: {0}:80", "Host: {0}:080",
         "Host: {0}\r\nHost: other.test", "Host: other.test", "Host : {0}", "Host: a@{0}",
         "Host: {0}\r\nConnection: Host", "X: 1"]
EXTRAS = ["X: 1", "Connection: Content-Length", "Connection: Transfer-Encoding",
          "Connection: close", "Upgrade: websocket",
          "Connection: keep-alive", "Expect: 100-continue", "TE: trailers", "Trailer: X",
          "Content_Length: 3", "Transfer_Encoding: chunked", "Content-Length\x0b: 3",
          "X: 1\rContent-Length: 3", "X: 1\nTransfer-Encoding: chunked", "X: \x85\xa0", "X: \0",
          "X-HTTP-Method-Override: DELETE", "X_HTTP_Method_Override: DELETE",
          "X-HTTP-Method-Override: PUT", "Connection: Upgrade\r\nUpgrade: h2c",
          "Transfer-Encoding: chunked", "Content-Length: 0", "Proxy-Connection: close", "X:"]
LENGTHS = ["Content-Length: {0}", "content-length:{0}", "Content-Length: 000{0}\t",
           "Content-Length: +{0}", "Content-Length: {0}, {0}", "Content-Length: {0}.0",
           "Content-Length : {0}", "Content-Length: 0", "Content-Length: 1", "X: {0}",
           "Content-Length: {0}\r\nContent-Length: 0", "Content-Length: 18446744073709551616"]
CODINGS = ["Transfer-Encoding: chunked", "transfer-encoding:\tCHUNKED ", "Transfer-Encoding: x",
           "Transfer-Encoding: identity, chunked", "Transfer-Encoding: chunked,", "X: chunked",
           'Transfer-Encoding: "chunked"', "Transfer-Encoding : chunked",
           "Transfer-Encoding: \x0bchunked", "Transfer-Encoding: chunked;a=b"]
SIZES = ["{0:x}", "{0:X}", "{0:020x}", "{0:x};a=b", '{0:x};a="\nb"', "{0:x} ", "0x{0:x}", "+{0:x}",
         "{0:x};\r", " {0:x}", "1{0:016x}", "{0:x}_0", '{0:x};a="']
TRAILERS = ["", "X: 1\r\n", "Content-Length: 3\r\n", "Host: other.test\r\n", "GET /x HTTP/1.1\r\n",
            "X-HTTP-Method-Override: DELETE\r\n", "Transfer-Encoding: chunked\r\n", "X: 1\n"]


class Oddities:
    """Each request has a number in its path."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.numbers = itertools.count()

    def pick(self, forms, odds=0.1):
        return self.chance.choice(forms[1:]) if self.chance.random() < odds else forms[0]

    def _begin(self, root, host):
        """Returns a path, and a body. Some bodies read as a request, allowed or not."""
        name = f"n{next(self.numbers)}n"
        inner = self.chance.choice(["/open/", "/"]) + f"n{next(self.numbers)}n"
        body = self.chance.choice(
            ["", "plain", "0\r\n\r\n", f"GET {root}{inner} HTTP/1.1\r\nHost: {host}\r\n\r\n"])
        return self.pick(PREFIXES, 0.3) + name + self.pick(SUFFIXES), body

    def _chunks(self, body):
        cut = self.chance.randint(0, len(body))
        return "".join(
            self.pick(SIZES).format(len(piece)) + self.pick(LINE_ENDS, 0.03) + piece
            + self.pick(LINE_ENDS, 0.03) for piece in (body[:cut], body[cut:]) if piece
        ) + self.pick(SIZES).format(0) + "\r\n" + self.pick(TRAILERS, 0.3) + "\r\n"

    def http1(self, host, root):
        """`root` stands before the path: "http://HOST" for a proxy, and nothing in a tunnel."""
        path, body = self._begin(root, host)
        is_chunked = self.chance.random() < 0.5
        fields = [self.pick(HOSTS).format(host, host.upper()), self.pick(EXTRAS, 0.4),
                  self.pick(CODINGS) if is_chunked else self.pick(LENGTHS, 0.2).format(len(body))]
        self.chance.shuffle(fields)
        lines = [f"{self.pick(METHODS, 0.3)} {root}{path}{self.pick(VERSIONS, 0.05)}", *fields, ""]
        head = "".join(line + self.pick(LINE_ENDS, 0.01) for line in lines)
        return head + (self._chunks(body) if is_chunked else body)

    def http2(self, host):
        """Returns fields and a body. What would be a line of HTTP/1 becomes one field."""
        path, body = self._begin("", host)
        lines = [self.pick(EXTRAS, 0.4), self.pick(["X: 1", *HOSTS]).format(host, host.upper()),
                 self.pick(["X: 2", *LENGTHS], 0.4).format(len(body))]
        fields = [(name.lower(), value.removeprefix(" "))
                  for name, value in (line.split(":", 1) for line in lines)]
        return [(":method", self.pick(METHODS, 0.3)), (":scheme", "https"), (":authority", host),
                (":path", path), *fields], body
