"""Each way to install, from a clone and on a clean system, up to a brokered call."""

import contextlib
import fcntl
import json
import os
import re
import shutil

import pytest
import yaml

from harness import API, SECRET, free_address, run, wait_until
from harness.machines.roots import LIMITS, OFFLINE, Engine, manual_steps, publish_tree
from harness.programs.tools import TOOLS

pytestmark = pytest.mark.slow

GUIDE = "docs/guides/install.md"
CLONE = "git clone -q file:///srv/shared/repository /src; cd /src\n"
CALL = f"""
cd /; . /tmp/variables
curl --silent --show-error --oauth2-bearer "$API_KEY" https://{API}/call
"""


@contextlib.contextmanager
def engine_in(folder):
    made = Engine(folder)
    try:
        yield made
    finally:
        made.stop()


@pytest.fixture
def engine(keymoat):
    with engine_in(keymoat.folder) as made:
        yield made


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder with `repository`, and the package that the README's steps make of it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "install"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            publish_tree(folder / "repository")
            with engine_in(tmp_path_factory.mktemp("e")) as engine:
                shell = engine.boot("builder", f"--volume={folder}:/srv/shared")
                shell(f"apt-get update\n{CLONE}{manual_steps('README.md', 'build-package')}")
                shell("keymoat --version; cp /src/build/package/keymoat_*.deb /srv/shared")
    assert list(folder.glob("*.deb")), "the package could not be built"
    return folder


def configure(keymoat, source):
    """Writes a folder for /etc/keymoat, with the secret from that source."""
    folder = keymoat.folder / "etc"
    folder.mkdir()
    shutil.copy(keymoat.origin.authority.path, folder / "origins.pem")
    keymoat.config["state"] = "/var/lib/keymoat"
    keymoat.config["upstream"]["ca"] = ["origins.pem"]
    keymoat.config["secrets"]["API_KEY"]["from"] = source
    (folder / "keymoat.yaml").write_text(json.dumps(keymoat.config))
    return folder


def assert_brokered(keymoat, answer, log):
    assert answer == "ok"
    assert keymoat.origin.requests[-1]["Authorization"] == f"Bearer {SECRET}"
    assert any(json.loads(line).get("secrets") for line in log.splitlines())


def test_the_package_under_systemd(keymoat, engine, shared):
    etc = configure(keymoat, {"file": "$CREDENTIALS_DIRECTORY/secret_api"})
    keymoat.config["secrets"]["FETCHED"] = {"from": {"command": ["echo", SECRET]}, "to": API}
    (etc / "next.yaml").write_text(json.dumps(keymoat.config | {"workers": 2}))
    # The unit's own namespaces need SYS_ADMIN, and its credentials need shared mounts, as a
    # machine has. `attach` needs NET_ADMIN. /proc/sys and /sys stay read-only.
    shell = engine.boot(
        "base", "--systemd=always", "--cap-add=SYS_ADMIN,NET_ADMIN",
        f"--volume={shared}:/srv/shared:ro", f"--volume={etc}:/srv/etc:ro",
        "--env=DEBIAN_FRONTEND=noninteractive", command=[
            "sh", "-ec", "apt-get update; apt-get install -y --no-install-recommends curl systemd;"
            "mount --make-rshared /; exec /lib/systemd/systemd --unit=basic.target"])
    shell("timeout 900 sh -c 'until systemctl is-active basic.target; do sleep 1; done'")

    shell("apt install /srv/shared/keymoat_*.deb")
    assert shell("systemctl is-active keymoat", status=3) == "inactive\n"
    assert {"man/man1/keymoat.1.gz", "man/man1/keymoat-audit-report.1.gz",
            "man/man5/keymoat.yaml.5.gz",
            "bash-completion/completions/keymoat", "zsh/vendor-completions/_keymoat",
            "fish/vendor_completions.d/keymoat.fish", "keymoat/keymoat.schema.json",
            "doc/keymoat/guides/install.md"} <= set(
                re.findall("/usr/share/(.*)", shell("dpkg --listfiles keymoat")))

    def main_process():
        return shell("systemctl show --value --property=MainPID keymoat").strip()

    def call():
        assert_brokered(keymoat, shell(CALL), shell("keymoat log --json"))

    shell(f"""
        {manual_steps(GUIDE, "install -d")}
        cp /srv/etc/* /etc/keymoat; echo {SECRET} >/etc/keymoat/secrets/api
        {manual_steps(GUIDE, "enable --now")} || {{ journalctl -n 30; false; }}""")
    first = main_process()
    assert shell(f"stat -c %U /proc/{first}") == "keymoat\n"
    shell("runuser -u keymoat cat /etc/keymoat/secrets/api", status=1)
    shell("runuser -u keymoat keymoat env agent >/tmp/variables")
    call()

    shell(f"""
        touch /run/box; unshare --net=/run/box true; keymoat attach agent --netns /run/box
        nsenter --net=/run/box curl --fail --proxy 127.0.0.1:3128 http://{API}/attached""")
    assert keymoat.origin.targets[-1] == "/attached"

    shell("sed -i s/workers/wrong/ /etc/keymoat/keymoat.yaml")
    shell("systemctl reload keymoat", status=1)
    call()
    shell("cp /srv/etc/next.yaml /etc/keymoat/keymoat.yaml; systemctl reload keymoat")
    status = json.loads(shell("keymoat status --json"))
    assert len(status["workers"]) == 2 and main_process() == first
    assert [secret["available"] for secret in status["secrets"]] == [True, True]
    call()

    shell("dpkg --install /srv/shared/keymoat_*.deb")
    assert main_process() not in (first, "0")
    call()

    shell("apt purge keymoat; test -s /var/lib/keymoat/ca.key")
    assert shell("systemctl is-active keymoat", status=None) == "inactive\n"


def test_meson_install(keymoat, engine, shared):
    etc = configure(keymoat, {"command": ["echo", SECRET]})
    shell = engine.boot("builder", f"--volume={shared}:/srv/shared:ro",
                        f"--volume={etc}:/etc/keymoat:ro")
    shell(f"{CLONE}{manual_steps(GUIDE, 'meson install')}")
    shell("rm -r /src; apt-get update; apt-get install --no-install-recommends curl")

    shell("keymoat serve >/tmp/said 2>&1 &")
    wait_until(lambda: "keymoat: ready" in shell("cat /tmp/said"), "the daemon to start")
    shell("keymoat env agent >/tmp/variables")
    assert_brokered(keymoat, shell(CALL), shell("keymoat log --json"))


def read_compose_file(folder):
    assert (TOOLS / "compose/keymoat-packages").exists(), "no compose: run contrib/install-tools"
    program = TOOLS / "compose/bin/docker-compose"
    result = run([program, "config", "--format=json"], folder, {"GH_TOKEN": SECRET})
    return json.loads(result.stdout)


def test_in_the_compose_example_the_agent_has_only_keymoat(shared):
    project = read_compose_file(shared / "repository/contrib/compose")
    agent, settings, keymoat = (project["services"][name]
                                for name in ("agent", "settings", "keymoat"))
    assert list(agent["networks"]) == ["inside"] and project["networks"]["inside"]["internal"]
    assert "inside" in keymoat["networks"] and "ports" not in keymoat
    volume, = agent["volumes"]
    assert volume["source"] == "settings" and volume["read_only"]
    assert SECRET not in json.dumps([agent, settings])


def test_the_image_as_the_compose_example_runs_it(keymoat, engine, shared):
    """Podman stands in for Docker, and loopback for the two networks."""
    example = shared / "repository/contrib/compose"
    services = read_compose_file(example)["services"]
    build, image = services["keymoat"]["build"], services["keymoat"]["image"]
    engine.command("build", *OFFLINE, "--layers=false", "--pull=never", f"--tag={image}",
                   f"--build-arg=BASE={engine.import_root('base')}",
                   f"--build-arg=BUILDER={engine.import_root('builder')}",
                   f"--file={build['context']}/{build['dockerfile']}", build["context"])

    port = free_address().split(":")[1]
    keymoat.path.write_text(json.dumps(
        yaml.safe_load((example / "keymoat.yaml").read_text().replace("3128", port))
        | {"upstream": {"hosts": {"api.github.com": keymoat.origin.address},
                        "resolvers": keymoat.config["upstream"]["resolvers"],
                        "ca": "/etc/origins.pem"}}))
    shutil.copy(keymoat.origin.authority.path, keymoat.folder / "origins.pem")

    def up(name, *options, root=(image,)):
        service = services[name]
        for volume in service["volumes"]:
            source = keymoat.path if volume["type"] == "bind" else volume["source"]
            mode = "ro" if volume.get("read_only") else "rw"
            options += (f"--volume={source}:{volume['target']}:{mode}",)
        options += (*(f"--env={'='.join(pair)}" for pair in service.get("environment", {}).items()),
                    *(f"--cap-drop={each}" for each in service["cap_drop"]),
                    *(f"--security-opt={each}" for each in service.get("security_opt", [])),
                    f"--read-only={service.get('read_only', False)}", "--read-only-tmpfs=false")
        if service.get("entrypoint"):
            options += (f"--entrypoint={json.dumps(service['entrypoint']).replace('$$', '$')}",)
        return engine.command(
            "run", f"--name={name}", *LIMITS, "--network=host", "--add-host=keymoat:127.0.0.1",
            f"--volume={keymoat.folder}/origins.pem:/etc/origins.pem:ro", *options, *root,
            *(word.replace("3128", port).replace("$$", "$")
              for word in service.get("command") or [])).stdout

    def inside(*command, status=0):
        return engine.command("exec", "keymoat", *command, status=status)

    up("keymoat", "--detach")
    health = services["keymoat"]["healthcheck"]["test"][1:]
    wait_until(lambda: inside(*health, status=None).returncode == 0, "keymoat to be healthy")
    assert inside("stat", "-c", "%u", "/proc/1").stdout == "10001\n"
    up("settings")
    answer = up("agent", "--volume=/usr:/usr:ro", root=["--rootfs", engine.rootfs])
    assert_brokered(keymoat, answer, inside("keymoat", "log", "--json").stdout)

    engine.command("stop", "--time=60", "keymoat")
    assert engine.command("inspect", "--format={{.State.ExitCode}}", "keymoat").stdout == "0\n"
