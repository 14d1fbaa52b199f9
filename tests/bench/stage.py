"""What all sides of a benchmark share: the cores, the certificate, the files and the origin."""

import base64
import contextlib
import os
import random
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import API, SECRET, Authority, free_address, wait_until
from harness.process import memory_in_use, process_tree
from harness.system import clean_environment

# A host's own settings may prefer a slower group, which would drown what is being compared.
GROUP = "X25519"
OPENSSL_CONF = f"""
openssl_conf = start
[start]
ssl_conf = ssl
[ssl]
system_default = defaults
[defaults]
Groups = {GROUP}
MinProtocol = TLSv1.3
"""

NGINX = """
daemon off;
master_process off;
user root;
pid nginx.pid;
events {{ worker_connections 12000; }}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    keepalive_requests 100000000;
    keepalive_timeout 1h;
    ssl_protocols TLSv1.3;
    ssl_certificate ../server.pem;
    ssl_certificate_key ../server.pem;
    {}
}}
"""

ORIGIN = f"""
    access_log off;
    open_file_cache max=16;
    server {{{{
        listen {{address}} ssl;
        listen {{http2}} ssl http2;
        listen 127.0.0.1:443 ssl;
        root ../files;
        if ($http_authorization != "Bearer {SECRET}") {{{{ return 401; }}}}
    }}}}
"""


@dataclass
class Side:
    """A running proxy, and how a client calls through it."""
    pid: int  # None for no proxy
    way: str  # "connect" or "direct"
    address: str
    ca: Path
    token: str

    @property
    def client_arguments(self):
        return [self.way, self.address.split(":")[1], self.ca, self.token]

    def cpu_nanoseconds(self):
        """User and system time of every thread of every process, from the scheduler's count."""
        return sum(int(path.read_text().split()[0]) for pid in process_tree(self.pid)
                   for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))

    def cpu_of_each(self, count, work):
        """The microseconds of CPU that `work()` costs the proxy, divided by `count`."""
        processes, before = process_tree(self.pid), self.cpu_nanoseconds()
        work()
        after = self.cpu_nanoseconds()
        assert process_tree(self.pid) == processes, "a process began or ended, so its time is lost"
        return (after - before) / count / 1000

    def mebibytes(self, peak=False):
        return sum(memory_in_use(pid, peak) for pid in process_tree(self.pid)) / (1 << 20)


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def text_like_a_secret(size):
    """Base64 of random bytes, in which a scanner meets every character that a secret has."""
    return base64.urlsafe_b64encode(random.Random(1).randbytes(size))[:size]


class Stage:
    """`stack` stops the servers. `origin` is where a side that is started now sends its calls."""

    def __init__(self, stack, folder, files):
        self.stack = stack
        self.folder = folder
        self.load_core, self.proxy_core = sorted(os.sched_getaffinity(0))[-2:]
        self.environment = {"OPENSSL_CONF": str(folder / "openssl.cnf")}
        self.authority = Authority(folder)
        self.certificate = folder / "server.pem"
        (folder / "openssl.cnf").write_text(OPENSSL_CONF)
        self.certificate.write_bytes(self.authority.issue(API))
        for name, size in files.items():
            (self.subfolder("files") / name).write_bytes(text_like_a_secret(size))
        self.origin, self.http2_origin = free_address(), free_address()
        self.start_nginx(self.load_core, self.origin,
                         ORIGIN.format(address=self.origin, http2=self.http2_origin))

    @contextlib.contextmanager
    def stopping_with(self, stack):
        """The servers that are started in the block stop when `stack` closes."""
        outer, self.stack = self.stack, stack
        try:
            yield
        finally:
            self.stack = outer

    def subfolder(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def folder_for(self, address):
        return self.subfolder(address.split(":")[1])

    def start(self, command, core, address, env=None):
        """What the server prints goes to a file, which is shown if it fails to start."""
        output = self.folder_for(address) / "output"
        with output.open("wb") as file:
            process = self.stack.enter_context(subprocess.Popen(
                ["taskset", "-c", str(core), *command], stdout=file, stderr=file, cwd=output.parent,
                env=clean_environment(self.folder) | self.environment | (env or {})))
        self.stack.callback(process.terminate)
        wait_until(lambda: process.poll() is not None or is_listening(address),
                   f"{command[0]} to listen")
        assert process.poll() is None, output.read_text()
        return process.pid

    def start_nginx(self, core, address, server):
        folder = self.folder_for(address)
        (folder / "nginx.conf").write_text(NGINX.format(server))
        command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-g", "error_log stderr;"]
        return self.start(command, core, address)

    def on_load_core(self, *command):
        return ["taskset", "-c", str(self.load_core), *map(str, command)]

    @contextlib.contextmanager
    def as_load(self):
        """Keeps this thread, and the threads that it starts, on the load's core."""
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {self.load_core})
        try:
            yield
        finally:
            os.sched_setaffinity(0, cores)
