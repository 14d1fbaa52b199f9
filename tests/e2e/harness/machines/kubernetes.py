"""A real API server on loopback, and volumes as the kubelet lays them out."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness.system import PATIENCE, clean_environment, free_address, run, wait_until
from harness.programs.tools import TOOLS

PROGRAMS = TOOLS / "kubernetes/bin"
TOKEN = "made-up-admin-token"


@contextlib.contextmanager
def _running(folder, name, **flags):
    words = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
    with open(folder / f"{name}.log", "wb") as log, subprocess.Popen(
            [PROGRAMS / name, *words], cwd=folder, env=clean_environment(folder),
            stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()
    print((folder / f"{name}.log").read_text()[-2000:])


@contextlib.contextmanager
def api_server(folder, authority):
    """Yields the variables under which `kubectl` administers it."""
    assert PROGRAMS.exists(), "no kubernetes: run contrib/install-tools"
    address, store, peer = free_address(), f"http://{free_address()}", f"http://{free_address()}"
    host, port = address.split(":")
    (folder / "server.pem").write_bytes(authority.issue(host))
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    (folder / "kubeconfig").write_text(json.dumps({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "clusters": [{"name": "test", "cluster": {
            "server": f"https://{address}", "certificate-authority": str(authority.path)}}],
        "users": [{"name": "admin", "user": {"token": TOKEN}}],
    }))
    run(["openssl", "genrsa", "-out", "accounts.key", "2048"], folder)
    env = {"KUBECONFIG": str(folder / "kubeconfig"), "PATH": f"{PROGRAMS}:/usr/bin:/bin"}

    with _running(folder, "etcd", data_dir="etcd", unsafe_no_fsync="true", listen_peer_urls=peer,
                  listen_client_urls=store, advertise_client_urls=store,
                  initial_advertise_peer_urls=peer, initial_cluster=f"default={peer}"), _running(
            folder, "kube-apiserver", etcd_servers=store, bind_address=host, secure_port=port,
            advertise_address=host, endpoint_reconciler_type="none", cert_dir=folder,
            tls_cert_file="server.pem", tls_private_key_file="server.pem",
            token_auth_file="tokens.csv", service_cluster_ip_range="10.96.0.0/24",
            service_account_key_file="accounts.key", service_account_issuer="https://example.com",
            service_account_signing_key_file="accounts.key",
            # No controller runs that would make each namespace's account.
            disable_admission_plugins="ServiceAccount") as server:
        def is_ready():
            assert server.poll() is None, (folder / "kube-apiserver.log").read_text()[-2000:]
            return run(["kubectl", "get", "--raw", "/readyz"], folder, env, None).stdout == "ok"

        wait_until(is_ready, "the API server", 8 * PATIENCE)
        yield env


def project(volume, files, mode, group):
    """Fills or updates a Secret or ConfigMap volume, by swapping a link as the kubelet does."""
    volume.mkdir(parents=True, exist_ok=True)
    data = Path(tempfile.mkdtemp(prefix="..", dir=volume))
    data.chmod(0o755)
    for name, contents in files.items():
        (data / name).write_bytes(contents)
        (data / name).chmod(mode)
        os.chown(data / name, 0, group)
        if not (volume / name).is_symlink():
            (volume / name).symlink_to(f"..data/{name}")
    (volume / "..data_tmp").symlink_to(data.name)
    (volume / "..data_tmp").replace(volume / "..data")
