"""A mix of every kind of operation, and checks that must hold whatever faults occur."""

import collections
import contextlib
import http.client
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from .client import bearer
from .control import Control
from .daemon import API, OTHER, SECRET, UNLISTED
from .protocols.http2 import Http2Client
from .protocols.queries import datagram_socket, number_and_code, query
from .system import PATIENCE, free_address, run, wait_until

DATABASE = "db.example.com"
GRANTED = "granted.example.com"
RESOLVED = "resolved.example.com"
NO_SUCH_NAME = 3

# Under `running`, each operation is repeated after this pause, for at most this long.
PAUSE = 0.05
SECONDS_MOST = 240

# How an operation fails when the daemon refuses it or goes away.
FAILURES = (OSError, AssertionError, http.client.HTTPException)


class Workload:
    """Make it before the daemon starts. Every call has a path of its own: /OPERATION/NUMBER."""

    def __init__(self, keymoat, dns, http2_origin):
        self.keymoat, self.control = keymoat, Control(keymoat)
        self.origins = [keymoat.origin, http2_origin]
        self.shared, self.responder = free_address(), free_address()
        self.resolved = f"{RESOLVED}:{keymoat.origin.port}"
        self.operations = [self.http1, self.http2, self.plain, self.tunnel, self.resolve, self.dns,
                           self.refusal, self.grant, self.sandbox]
        self.successes, self.failures = collections.Counter(), []
        self.answers = set()
        self.datagram_timeout = PATIENCE
        self._numbers = itertools.count()

        dns.zone[RESOLVED] = ["127.0.0.1"]
        keymoat.config.update(workers=2, listen=[{"proxy": self.shared}])
        keymoat.config["upstream"]["private"] = {RESOLVED: ["127.0.0.1/32"]}
        keymoat.config["sandboxes"]["template"] = {"allow": [API], "secrets": ["API_KEY"]}
        keymoat.hosts.update({OTHER: http2_origin.address, DATABASE: keymoat.origin.address,
                              GRANTED: keymoat.origin.address})
        keymoat.agent["listen"].append({"dns": self.responder})
        keymoat.agent["allow"] += [f"tcp://{DATABASE}:5432", f"http://{self.resolved}"]
        keymoat.agent["deny"] = [f"{API}/forbidden/**"]
        self.credential = bearer(keymoat.placeholder())
        for origin in self.origins:
            origin.script(None, self._echo_credential)

    @staticmethod
    def _echo_credential(end, request):
        end.read_body(request)
        end.respond(request["Authorization"] or "ok")

    def _expect(self, response, status=200):
        self.answers.add(response.body if response.status == 200 else b"")
        assert response.status == status, response

    # Operations

    def http1(self, path):
        self._expect(self.keymoat.call(f"https://{API}{path}", "POST", self.credential, "x" * 5000))

    def http2(self, path):
        with contextlib.closing(Http2Client(self.keymoat, OTHER)) as client:
            flows = [client.send_request(f"{path}/{number}", headers=self.credential)
                     for number in range(3)]
            for flow in flows:
                self._expect(flow.read_response())

    def plain(self, path):
        self._expect(self.keymoat.call(f"http://{OTHER}{path}"))

    def tunnel(self, path):
        with contextlib.closing(self.keymoat.open()) as client:
            self._expect(client.connect(f"{DATABASE}:5432"))
            self._expect(client.request(path))

    def resolve(self, path):
        self._expect(self.keymoat.call(f"http://{self.resolved}{path}"))

    def dns(self, _):
        with datagram_socket(self.responder) as connection:
            # A query that a dying worker had read is never answered.
            connection.settimeout(self.datagram_timeout)
            for name, code in ((API, 0), (UNLISTED, NO_SUCH_NAME)):
                connection.send(query(name))
                assert number_and_code(connection.recv(512)) == (7, code)

    def refusal(self, path):
        for host in (API, UNLISTED):
            self._expect(self.keymoat.call(f"https://{host}/forbidden{path}"), 403)

    def grant(self, path):
        given = self.control.ask("POST", "/v1/grants",
                                 {"sandbox": "agent", "rule": f"{GRANTED}{path}", "for": "1h"})
        self._expect(self.keymoat.call(f"https://{GRANTED}{path}"))
        self._expect(self.keymoat.call(f"https://{GRANTED}/forbidden{path}"), 403)
        self.control.ask("DELETE", f"/v1/grants/{given['id']}")

    def sandbox(self, path):
        name = path[1:].replace("/", "-")
        made = self.control.ask("POST", "/v1/sandboxes",
                                {"name": name, "from": "template", "for": "1h"})
        self._expect(self.keymoat.call(
            f"https://{API}{path}", headers=bearer(made["variables"]["API_KEY"]),
            address=self.shared, login=(name, made["token"])))
        self.control.ask("DELETE", f"/v1/sandboxes/{name}")

    # Running them

    def attempt(self, operation):
        """Runs one operation, and returns whether it went as it does on a healthy daemon."""
        try:
            operation(f"/{operation.__name__}/{next(self._numbers)}")
        except FAILURES as failure:
            self.failures.append(f"{operation.__name__}: {failure!r}")
            return False
        self.successes[operation] += 1
        return True

    @contextlib.contextmanager
    def running(self):
        """Repeats each operation on a thread of its own, so that a hang delays no other."""
        done, end = threading.Event(), time.monotonic() + SECONDS_MOST

        def repeat(operation):
            while not done.wait(PAUSE) and time.monotonic() < end:
                self.attempt(operation)

        with ThreadPoolExecutor(len(self.operations)) as pool:
            repeats = [pool.submit(repeat, operation) for operation in self.operations]
            try:
                yield
            finally:
                done.set()
                print(*self.failures[-20:], sep="\n")
        for finished in repeats:
            finished.result()

    def wait_for_service(self, but=None):
        """Waits until each operation has started again and succeeded."""
        before = self.successes.copy()
        for operation in self.operations:
            wait_until(lambda: operation == but
                       or self.successes[operation] > before[operation] + 1,
                       f"the operation {operation.__name__} to succeed")

    def assert_nothing_escaped(self):
        """Every call that an origin saw was allowed and is in a log that verifies."""
        seen = [request for origin in self.origins for request in origin.requests]
        allowed = self.keymoat.log(verdict="allow")
        tunnels = [request for request in seen if request.path.startswith("/tunnel/")]
        assert len(tunnels) <= sum(record["kind"] == "tunnel" for record in allowed)
        calls = {request.path for request in seen} - {request.path for request in tunnels}
        assert calls and calls - {record["path"] for record in allowed} == set()
        assert [path for path in calls if "forbidden" in path] == []

        given = {request.path.split("/")[1] for request in seen if SECRET.encode() in request.head}
        assert given == {"http1", "sandbox"}
        assert not any(SECRET.encode() in answer for answer in self.answers)
        # The status is 1 for tampering. After a soak there are tens of thousands of seals.
        run([self.keymoat.program, "audit", "verify", self.keymoat.state], self.keymoat.folder,
            self.keymoat.environment, timeout=20 * PATIENCE)
