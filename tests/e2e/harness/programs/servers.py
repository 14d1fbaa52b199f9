"""Real servers, such as sshd and nginx, each on loopback for the length of a block."""

import contextlib
import json
import os
import signal
import subprocess

from harness.system import PATIENCE, clean_environment, free_address, run, wait_until, with_mounts
from harness.programs.tools import shown_to_all

USER = "tester"

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{ worker_connections 16384; }}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    log_format seen "$server_protocol $http_authorization";
    access_log access.log seen;
    server {{
        listen {address} ssl {options} backlog=4096;
        ssl_certificate leaf.pem;
        ssl_certificate_key leaf.pem;
        return 200 ok;
    }}
}}
"""

SQUID = """
http_port {address}
visible_hostname parent.example.com
pid_filename none
pinger_enable off
netdb_filename none
shutdown_lifetime 0 seconds
cache deny all
cache_log {folder}/cache.log
access_log stdio:{folder}/access.log
hosts_file {folder}/hosts
dns_nameservers 127.0.0.1
auth_param basic program /usr/lib/squid/basic_ncsa_auth {folder}/passwords
acl known proxy_auth REQUIRED
acl barred dstdomain -n barred.example.com
http_access deny !known
http_access deny barred
http_access allow all
"""


def as_user(folder):
    """A wrapper for servers that refuse to run as root, or need more than a namespace's root."""
    (folder / "passwd").write_text(f"{USER}:x:4242:4242::{folder}:/bin/sh\n")
    return [*with_mounts({"/etc/passwd": folder / "passwd"}),
            "unshare", "--map-user=4242", "--map-group=4242"]


@contextlib.contextmanager
def serving(folder, command, ready):
    log = folder / "server.log"
    with open(log, "wb") as output:
        process = subprocess.Popen([*as_user(folder), *command], cwd=folder, stdout=output,
                                   stderr=output, stdin=subprocess.DEVNULL,
                                   env=clean_environment(folder))
    try:
        wait_until(lambda: ready in log.read_text() or process.poll() is not None, command[0])
        assert process.poll() is None
        yield
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
        print(log.read_text())


@contextlib.contextmanager
def sshd(folder):
    """Yields its address, and an ssh command that logs in there and knows only its host key."""
    address = free_address()
    for key in ("host", "user"):
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], folder)
    (folder / "known").write_text("* " + (folder / "host.pub").read_text())
    (folder / "sshd.conf").write_text(
        f"ListenAddress {address}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nAuthenticationMethods publickey\nPerSourcePenalties no\n")
    with shown_to_all("servers") as programs, serving(
            folder, [programs / "sshd", "-D", "-e", "-f", folder / "sshd.conf"], "listening"):
        yield address, ["ssh", "-F", "none", "-l", USER, "-i", folder / "user",
                        "-oBatchMode=yes", f"-oUserKnownHostsFile={folder}/known"]


@contextlib.contextmanager
def postgres(folder):
    """Yields its address, and a psql command that prints bare values."""
    address = free_address()
    host, port = address.split(":")
    with shown_to_all("servers") as programs:
        run([*as_user(folder), programs / "initdb", "--no-sync", "--auth=trust", "data"], folder,
            timeout=4 * PATIENCE)
        command = [programs / "postgres", "-D", "data", "-F", "-h", host, "-p", port, "-k", ""]
        with serving(folder, command, "ready to accept connections"):
            yield address, [programs / "psql", "-XAtw", "-U", USER, "-d", "postgres"]


@contextlib.contextmanager
def nginx(folder, authority, host, http2):
    """Yields its address. access.log has each request's version and Authorization."""
    address = free_address()
    (folder / "leaf.pem").write_bytes(authority.issue(host))
    (folder / "nginx.conf").write_text(NGINX.format(address=address, options="http2" * http2))
    command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with serving(folder, command, "getrlimit"):
        yield address


@contextlib.contextmanager
def registry(folder, authority, host, realm, issuer, issuer_pem):
    """Yields the address of a Docker registry that sends its clients to `realm` for tokens."""
    address = free_address()
    (folder / "leaf.pem").write_bytes(authority.issue(host))
    (folder / "issuer.pem").write_bytes(issuer_pem)
    (folder / "registry.yml").write_text(json.dumps({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": address, "tls": {"certificate": "leaf.pem", "key": "leaf.pem"}},
        "auth": {"token": {"realm": realm, "service": host, "issuer": issuer,
                           "rootcertbundle": "issuer.pem"}},
    }))
    with serving(folder, ["docker-registry", "serve", "registry.yml"], "listening on"):
        yield address


@contextlib.contextmanager
def squid(folder, user, password, names):
    """Yields its address. It wants a Basic login, has `names` on loopback, and writes
    access.log."""
    address = free_address()
    digest = run(["openssl", "passwd", "-apr1", password], folder).stdout
    (folder / "passwords").write_text(f"{user}:{digest}")
    (folder / "hosts").write_text("".join(f"127.0.0.1 {name}\n" for name in names))
    (folder / "squid.conf").write_text(SQUID.format(address=address, folder=folder))
    command = ["/usr/sbin/squid", "-N", "-d1", "-n", f"test{os.getpid()}", "-f", "squid.conf"]
    with serving(folder, command, "Accepting HTTP"):
        yield address


@contextlib.contextmanager
def minio(folder, programs, key_id, secret_key):
    """Yields the address of a server with no bucket, whose owner has these keys."""
    address = free_address()
    command = ["env", f"MINIO_ROOT_USER={key_id}", f"MINIO_ROOT_PASSWORD={secret_key}",
               "MINIO_BROWSER=off", "MINIO_UPDATE=off", programs / "minio", "server",
               "--address", address, "--certs-dir", "certs", "data"]
    with serving(folder, command, "API: http"):
        yield address


@contextlib.contextmanager
def vault(folder, programs, token):
    """Yields the address of a development server, whose root token is `token`."""
    address = free_address()
    free_address()  # It takes the next port too.
    command = [programs / "vault", "server", "-dev", "-dev-no-store-token",
               f"-dev-root-token-id={token}", f"-dev-listen-address={address}"]
    with serving(folder, command, "Development mode should NOT"):
        yield address
