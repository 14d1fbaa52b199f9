"""Podman containers with `--network none`, served by the hook and by `attach --container`."""

import pytest

from harness import API, SECRET, UNLISTED, wait_until
from harness.machines.containers import ORDINARY_USER, Namespaces, Podman, is_real_root

NO_NETWORK = "--network=none"
AS_AGENT = "--annotation=keymoat.sandbox=agent"
CURL = ("curl", "--silent", "--show-error", "--max-time", "20")
DIRECT = (*CURL, "--noproxy", "*")
COULD_NOT_RESOLVE, COULD_NOT_CONNECT = 6, 7


@pytest.fixture(params=["rootless", "root"] if is_real_root() else ["rootless"])
def podman(request, keymoat):
    user = Namespaces(keymoat.folder, *ORDINARY_USER * (request.param == "rootless"))
    engine = Podman(keymoat.folder, wrapper=user.wrapper)
    engine.install_hook(keymoat)
    yield engine
    engine.stop()
    user.stop()


def with_podman(proxy, podman, *arguments, status=0):
    return proxy.run(*arguments, "-c", proxy.path, env={"PATH": str(podman.bin)}, status=status)


@pytest.mark.parametrize("curl", [CURL, DIRECT], ids=["proxy", "transparent"])
def test_the_hook_serves_the_first_instruction(proxy, podman, curl):
    options = [NO_NETWORK, *podman.served_by(proxy)]
    call = (*curl, "--oauth2-bearer", proxy.placeholder(), f"https://{API}/first")

    unserved = podman.run(options, *call, status=None)
    assert unserved.returncode in (COULD_NOT_RESOLVE, COULD_NOT_CONNECT), unserved
    assert podman.run([*options, AS_AGENT], *call).stdout == "ok"
    assert proxy.origin.targets == ["/first"]
    assert SECRET.encode() in proxy.origin.received
    assert proxy.record(path="/first")["sandbox"] == "agent"
    wait_until(lambda: not proxy.status()["attachments"], "the attachment to end")


def test_a_container_that_cannot_be_served_does_not_start(keymoat, podman):
    def start(*options):
        return podman.run(options, "echo", "started", status=None)

    def assert_fails(result, cause):
        assert result.returncode != 0 and result.stdout == ""
        assert cause in result.stderr

    keymoat.write_config()
    assert_fails(start(NO_NETWORK, AS_AGENT), "no daemon is running")
    keymoat.start()
    assert_fails(start(NO_NETWORK, "--annotation=keymoat.sandbox=agnet"), "unknown sandbox")
    assert_fails(start("--network=host", AS_AGENT), "no network namespace of its own")
    assert start(NO_NETWORK, AS_AGENT).stdout == "started\n"


def test_attach_and_detach_by_name(proxy, podman):
    podman.start("box", [NO_NETWORK, *podman.served_by(proxy)])
    podman.command("exec", "box", *CURL, f"https://{API}/before", status=COULD_NOT_CONNECT)

    with_podman(proxy, podman, "attach", "agent", "--container", "box")
    assert podman.command("exec", "box", *DIRECT, f"https://{API}/during").stdout == "ok"
    assert "not_allowed" in podman.command("exec", "box", *CURL, f"https://{UNLISTED}/").stdout

    with_podman(proxy, podman, "detach", "--container", "box")
    podman.command("exec", "box", *CURL, f"https://{API}/after", status=COULD_NOT_CONNECT)
    assert proxy.origin.targets == ["/during"]

    podman.command("stop", "--time=0", "box")
    for name, cause in ("box", "it is not running"), ("absent", "no such container"):
        result = with_podman(proxy, podman, "attach", "agent", "--container", name, status=1)
        assert cause in result.stderr


def test_without_keymoat_a_container_has_no_network(proxy, podman):
    podman.start("box", [NO_NETWORK, AS_AGENT, *podman.served_by(proxy)])
    assert podman.command("exec", "box", *DIRECT, f"https://{API}/control").stdout == "ok"

    proxy.kill()
    podman.command("exec", "box", *CURL, f"https://{API}/", status=COULD_NOT_CONNECT)
    podman.command("exec", "box", *DIRECT, f"https://{API}/", status=COULD_NOT_RESOLVE)
    podman.command("exec", "box", *DIRECT, "http://198.18.0.1/", status=COULD_NOT_CONNECT)
    assert proxy.origin.targets == ["/control"]
