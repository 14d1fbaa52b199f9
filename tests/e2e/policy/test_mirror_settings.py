"""Services that follow the user's apt and conda settings, which are made up here."""

import pytest

from harness import API, OTHER, SECRET
from test_services import apt, found, write  # noqa: F401

CONSTANTS = '''
DEFAULT_CHANNEL_ALIAS: Final = "https://public.example"
HOMEPAGE: Final = "https://no.example"
DEFAULT_CHANNELS_UNIX: Final = (
    "https://default.example/pkgs/main",
    'https://default.example/pkgs/r',
)
DEFAULT_CHANNELS_WIN: Final = ("https://no.example",)
'''
ARCHIVE = "http://archive.ubuntu.com"


def is_allowed(keymoat, url):
    return keymoat.objects("explain", "agent", url, status=None)[0]["verdict"] == "allow"


def test_ubuntu_adds_apt_s_sources_to_its_own_hosts(keymoat, apt):  # noqa: F811
    keymoat.agent.update(use=["ubuntu"], allow=[])
    assert found(keymoat) == [] and is_allowed(keymoat, f"{ARCHIVE}/ubuntu/a")
    write(apt / "sources.list.d/ubuntu.sources",
          f"Types: deb\nURIs: http://{API}/ubuntu/ {ARCHIVE}/ubuntu\n")
    assert found(keymoat) == [f"http://{API}/ubuntu"]
    assert is_allowed(keymoat, f"{ARCHIVE}/ubuntu/../other")
    assert is_allowed(keymoat, "https://ports.ubuntu.com/a")
    keymoat.start()
    keymoat.assert_refused(keymoat.call(f"http://{API}/other"), 403, "not_allowed")
    keymoat.assert_only_control_arrives(f"http://{API}/ubuntu/dists/a/InRelease")
    keymoat.reload(use=[f"ubuntu@{OTHER}"])
    assert not is_allowed(keymoat, f"http://{API}/ubuntu/a")


def test_ubuntu_works_where_apt_s_sources_cannot_be_read(keymoat, apt):  # noqa: F811
    (apt / "sources.list").mkdir(parents=True)
    assert "sources.list" in keymoat.command("check", status=2).stderr
    keymoat.agent["use"] = ["ubuntu"]
    assert is_allowed(keymoat, f"{ARCHIVE}/ubuntu/a")


def test_yarn_is_told_of_the_main_registry_and_its_token(keymoat):
    keymoat.environment.update(NPM_TOKEN=SECRET, PATH="", npm_config_registry=f"https://{API}/npm")
    write(keymoat.folder / ".npmrc", f"@acme:registry=https://{OTHER}/\n")
    keymoat.config["secrets"] = {"NPM_TOKEN": {}}
    keymoat.agent.update(use=["npm"], secrets=["NPM_TOKEN"])
    env = keymoat.env()
    assert env["YARN_NPM_REGISTRY_SERVER"] == f"https://{API}/npm/"
    assert env["YARN_NPM_AUTH_TOKEN"] == env["NPM_TOKEN"]
    keymoat.config["secrets"]["YARN_NPM_AUTH_TOKEN"] = {"from": {"env": "API_KEY"}, "to": [API]}
    keymoat.agent["secrets"].append("YARN_NPM_AUTH_TOKEN")
    assert keymoat.env()["YARN_NPM_AUTH_TOKEN"] != env["NPM_TOKEN"]


@pytest.fixture
def conda(keymoat):
    """A made-up installation, which is all that PATH has."""
    root = keymoat.folder / "conda"
    write(root / "bin/conda", "")
    write(root / "lib/python3.13/site-packages/conda/base/constants.py", CONSTANTS)
    keymoat.environment["PATH"] = str(root / "bin")
    keymoat.agent.update(use=["conda"], allow=[])
    return root


def test_conda_s_settings_in_their_order(keymoat, conda):
    assert "conda@HOST" in keymoat.command("check", status=2).stderr
    write(conda / ".condarc", "channels: [defaults, science]\n")
    assert found(keymoat) == ["https://default.example/pkgs/main", "https://default.example/pkgs/r",
                              "https://public.example/science"]
    assert not is_allowed(keymoat, "https://public.example/anyone/noarch/repodata.json")
    write(keymoat.folder / ".config/conda/condarc.d/a.yaml",
          "default_channels: [https://me:hunter2@own.example/main/]\n"
          "custom_channels: {science: https://own.example/t/hunter2/cloud}\n")
    write(keymoat.folder / ".condarc",
          "channels: [team, /srv/channel, file:///srv/channel, nodefaults, science]\n"
          "custom_multichannels: {team: [https://team.example/a, b]}\n")
    keymoat.environment["CONDA_CHANNEL_ALIAS"] = "https://alias.example"
    channels = ["https://team.example/a", "https://alias.example/b",
                "https://own.example/cloud/science", "https://own.example/main"]
    assert found(keymoat) == [*channels, "https://alias.example"]
    env = keymoat.env()
    assert (env["CONDA_CHANNELS"], env["CONDA_CHANNEL_ALIAS"]) == (
        ",".join(channels), "https://alias.example")


def test_conda_allows_only_its_channels(keymoat, conda):
    write(keymoat.folder / ".condarc", f"channels: [https://{API}/ours]\n")
    keymoat.start()
    keymoat.assert_refused(keymoat.call(f"https://{API}/theirs/a"), 403, "not_allowed")
    keymoat.assert_only_control_arrives(f"https://{API}/ours/noarch/repodata.json")


def test_a_broken_condarc_is_named(keymoat, conda):
    write(keymoat.folder / ".condarc", "channels: [a\n")
    assert ".condarc:" in keymoat.command("check", status=2).stderr


def test_a_condarc_in_the_working_folder_is_passed_over(runner):
    planted = runner.write("project/condarc", "channels: [https://planted.example/a]")
    runner.environment["CONDARC"] = str(planted)
    runner.keymoat.agent["use"] = ["conda"]
    assert "conda@HOST" in runner.outside(runner.program, "check", status=2).stderr
    assert "planted.example" in runner.outside(runner.program, "check", cwd=runner.home).stdout
