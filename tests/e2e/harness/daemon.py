"""One keymoat installation: its configuration, its commands, its daemon and its log."""

import functools
import json
import os
import re
import signal
import ssl
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from .client import Client
from .process import is_running
from .system import PATIENCE, clean_environment, free_address, run, wait_until

API = "api.example.com"
OTHER = "other.example.com"
UNLISTED = "unlisted.example.com"
SECRET = "made-up-value-7f3a9c1e5b8d2046"

# A small quarantine lets tests of memory use mean something under ASan too.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99:quarantine_size_mb=16:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
}
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
WORKER_DEATH = re.compile(r"worker.*died")


class Keymoat:
    """Change `config`, `agent` (a part of it) and `environment` before `start` or `reload`."""

    def __init__(self, folder, origin, dns):
        self.program = os.environ["KEYMOAT"]
        self.folder = folder
        self.origin = origin
        self.state = folder / "state"
        self.path = folder / "keymoat.yaml"
        self.address = free_address()
        self.environment = SANITIZER_OPTIONS | {"API_KEY": SECRET}
        self.agent = {
            "listen": [{"proxy": self.address}],
            "allow": [API, OTHER, f"http://{API}", f"http://{OTHER}"],
            "secrets": ["API_KEY"],
        }
        self.hosts = {name: origin.address for name in (API, OTHER, UNLISTED)}
        self.config = {
            "state": str(self.state),
            "workers": 1,
            "upstream": {
                "resolvers": [dns.address],
                "hosts": self.hosts,
                "ca": [str(origin.authority.path)],
            },
            "secrets": {"API_KEY": {"from": {"env": "API_KEY"}, "to": [API]}},
            "sandboxes": {"agent": self.agent},
        }
        self.process = None
        self.expected_deaths = 0
        self._written = None
        self._clients = []

    def add_sandbox(self, name, **keys):
        """Adds a sandbox with a listener of its own, and returns that address."""
        address = free_address()
        self.config["sandboxes"][name] = {"listen": [{"proxy": address}], **keys}
        return address

    def write_config(self):
        """Writes `config` if it has changed, so that a test may also write the file itself."""
        text = json.dumps(self.config, indent=1)
        if text != self._written:
            self.path.write_text(text)
            self._written = text

    # Commands

    def run(self, *arguments, status=0, env=None):
        """Runs the program with just these arguments."""
        result = run([self.program, *arguments], self.folder, self.environment | (env or {}), None)
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert status in (None, result.returncode), f"{arguments}:\n{result.stdout}{result.stderr}"
        return result

    def command(self, *arguments, status=0):
        """Runs a command on this configuration."""
        self.write_config()
        return self.run(*arguments, "-c", self.path, status=status)

    def objects(self, *arguments, status=0):
        output = self.command(*arguments, "--json", status=status).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def env(self, sandbox="agent"):
        return json.loads(self.command("env", sandbox, "--format", "json").stdout)

    def placeholder(self, secret="API_KEY", sandbox="agent"):
        return self.env(sandbox)[secret]

    def login(self, sandbox):
        """The name and token of a sandbox that has no listener of its own."""
        url = urlsplit(self.env(sandbox)["HTTPS_PROXY"])
        return url.username, url.password

    def status(self):
        daemon, = self.objects("status")
        return daemon

    def workers(self):
        return [worker["pid"] for worker in self.status()["workers"]]

    def wait_for_connections(self, count, sandbox="agent"):
        wait_until(lambda: any((entry["name"], entry["connections"]) == (sandbox, count)
                               for entry in self.status()["sandboxes"]),
                   f"{sandbox} to have {count} connections")

    # The daemon

    @property
    def sanitized(self):
        return b"__asan_init" in Path(self.program).read_bytes()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    def start(self, wrapper=(), **agent):
        """Starts the daemon, with these keys of "agent" replaced. A `wrapper` must end in exec."""
        self.agent.update(agent)
        self.write_config()
        with open(self.folder / "stderr", "ab") as stderr:
            earlier = len(self.stderr)
            self.process = subprocess.Popen(
                [*wrapper, self.program, "serve", "-c", self.path], cwd=self.folder,
                env=clean_environment(self.folder) | self.environment, stdin=subprocess.DEVNULL,
                stdout=stderr, stderr=stderr, start_new_session=True)
        wait_until(lambda: "keymoat: ready" in self.stderr[earlier:]
                   or self.process.poll() is not None, "the daemon to start")
        if self.process.poll() is not None:
            self.process = None
        assert self.process, self.stderr
        return self

    def reload(self, **agent):
        self.agent.update(agent)
        self.command("reload")

    def wait_for_exit(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.stderr
        self.process = None

    def stop(self):
        for client in self._clients:
            client.close()
        self.process.terminate()
        self.wait_for_exit()

    def kill(self):
        """Kills the keeper, and waits until its workers have gone too."""
        workers = self.workers()
        self.process.kill()
        self.wait_for_exit(-signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, workers)), "the workers to stop")

    def kill_worker(self, pid):
        self.expected_deaths += 1
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the worker to die")

    def finish(self):
        """Stops the daemon, and fails the test if anything went wrong inside it."""
        if not (self.folder / "stderr").exists():
            return
        try:
            if self.process:
                self.origin.stop()
                self.stop()
        finally:
            if self.process and self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
            print(self.stderr)
        assert not SANITIZER_REPORT.search(self.stderr)
        assert len(WORKER_DEATH.findall(self.stderr)) == self.expected_deaths
        assert SECRET not in self.stderr

    # Calls

    @functools.cached_property
    def trust(self):
        """A TLS context that trusts keymoat's CA and nothing else."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.load_verify_locations(cadata=self.command("ca").stdout)
        return context

    def open(self, address=None, **options):
        """A connection to a listener, by default the agent's. Takes Client's options."""
        self._clients.append(Client(address or self.address, self.trust, **options))
        return self._clients[-1]

    def tunnel(self, host=API, port=443, **options):
        """A connection that has been through CONNECT and TLS."""
        client = self.open(**options)
        response = client.connect(f"{host}:{port}")
        assert response.status == 200, response
        client.start_tls(host.strip("[]"))
        return client

    def call(self, url, method="GET", headers=(), body=None, **options):
        """Makes one call on a new connection, as curl would. A refused CONNECT is returned."""
        client = self.open(**options)
        try:
            if url.startswith("http://"):
                return client.request(url, method, headers, body)
            parts = urlsplit(url)
            response = client.connect(parts.netloc if parts.port else f"{parts.netloc}:443")
            if response.status != 200:
                return response
            client.start_tls(parts.hostname)
            return client.request("/" + url.split("/", 3)[3], method, headers, body)
        finally:
            client.close()

    def begin_download(self, host=API):
        """Starts a call to /held, and stops mid-response. Returns a function that finishes it."""
        gate = self.origin.hold("/held")
        client = self.tunnel(host)
        client.send_request("/held")
        head = client.read_head()

        def finish():
            gate.set()
            assert client.read_body(head).body == b"first last"
            client.close()

        return finish

    def run_client(self, *command, env=None, status=0):
        """Runs a real client with what `keymoat env` prints, and nothing else."""
        return run(command, self.folder, self.env() | (env or {}), status)

    # The log

    def log(self, **fields):
        """The records that have these values; without `kind`, all but the admin ones."""
        return [record for record in self.objects("log")
                if all(record.get(key) == value for key, value in fields.items())
                and ("kind" in fields or record["kind"] != "admin")]

    def records(self, count, **fields):
        """Waits until `count` such records have ended, and asserts that there are no more."""
        def ended():
            found = self.log(**fields)
            return sum(record["ended"] != "unknown" for record in found) >= count and found

        found = wait_until(ended, f"{count} ended records with {fields}")
        assert len(found) == count, found
        return found

    def record(self, **fields):
        return self.records(1, **fields)[0]

    def assert_refused(self, response, status, reason):
        """Checks every part of a refusal and its record, and returns the record."""
        assert (response.status, response["Keymoat-Reason"]) == (status, reason), response
        assert "error=" in response["Proxy-Status"]
        assert response["Content-Type"].startswith("application/json")
        assert response.json()["error"] == reason
        assert response.json()["message"]
        record = self.record(id=response.json()["id"])
        verdict = "allow" if status in (502, 504) else "deny"
        assert (record["verdict"], record["reason"], record["status"]) == (verdict, reason, status)
        return record

    def assert_serves(self, url=f"https://{API}/control", **options):
        response = self.call(url, **options)
        assert (response.status, response.body) == (200, b"ok"), response

    def assert_only_control_arrives(self, url=f"https://{API}/control", **options):
        """Makes an allowed call, and asserts that the origin has received nothing else."""
        self.assert_serves(url, **options)
        assert self.origin.targets == ["/" + url.split("/", 3)[3]]
        assert self.origin.received == self.origin.requests[0].head
