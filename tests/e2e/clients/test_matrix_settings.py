"""The variables and trust stores that `env` and `run` prepare for clients."""

import json
import shutil
from pathlib import Path

import pytest

from harness import API, Authority, run, with_mounts

PROXY = ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"]
BUNDLE = ["CODEX_CA_CERTIFICATE", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",
          "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"]
STORES = ["bundle.p12", "bundle.pki/nssdb/cert9.db", "bundle.wgetrc"]

FETCH = f"""class Fetch {{ public static void main(String[] words) throws Exception {{
    new java.net.URL("https://{API}/").openStream().transferTo(System.out);
}} }}"""


def pem_body(text):
    return "".join(text.split("-----")[2].split())


def java_roots(keymoat):
    listing = run(["openssl", "pkcs12", "-in", keymoat.state / "bundle.p12", "-nokeys", "-nomacver",
                   "-passin", "pass:"], keymoat.folder).stdout
    return "".join(listing.split())


def test_each_client_has_its_variable(keymoat):
    keymoat.agent["use"] = ["go@first.example", "go@second.example"]
    env = keymoat.env()
    assert {env[name] for name in PROXY} == {env["HTTPS_PROXY"]}
    assert {env[name] for name in BUNDLE} == {env["SSL_CERT_FILE"]}
    assert env["GOPROXY"] == "https://second.example"
    assert keymoat.command("env", "agent").stdout.count("GOPROXY") == 1


def test_no_secret_can_take_the_name_of_a_variable(keymoat):
    keymoat.config["listen"] = keymoat.agent.pop("listen")
    keymoat.agent["secrets"] = []
    for name in keymoat.env():
        keymoat.config["secrets"] = {name: {"from": {"env": "API_KEY"}, "to": [API]}}
        assert name in keymoat.command("check", status=2).stderr


def test_java_is_not_given_the_token_that_it_would_print(keymoat):
    keymoat.config["listen"] = keymoat.agent.pop("listen")
    assert keymoat.login("agent")[1] not in keymoat.env()["JAVA_TOOL_OPTIONS"]


@pytest.mark.parametrize("path, stem", [("/etc/keymoat.pem", "/etc/keymoat"), ("/a.d/b", "/a.d/b")])
def test_the_stores_lie_beside_the_ca_path(keymoat, path, stem):
    env, = keymoat.objects("env", "agent", "--ca-path", path)
    assert f"-Djavax.net.ssl.trustStore={stem}.p12" in env["JAVA_TOOL_OPTIONS"].split()
    assert env["KEYMOAT_PKI"] == f"{stem}.pki"
    assert str(keymoat.state) not in str(env)


def test_the_stores_are_made_only_when_missing_or_stale(keymoat):
    def remade():
        def times():
            return {name: (keymoat.state / name).stat().st_mtime_ns
                    for name in STORES if (keymoat.state / name).exists()}

        before = times()
        keymoat.env()
        return [name for name, time in times().items() if before.get(name) != time]

    assert (remade(), remade()) == (STORES, [])

    added = Authority(keymoat.folder, "Added")
    keymoat.config["upstream"]["ca"].append(str(added.path))
    assert remade() == ["bundle.p12"]
    assert pem_body(added.path.read_text()) in java_roots(keymoat)

    old = pem_body(keymoat.command("ca").stdout)
    for name in ("ca.pem", "ca.key"):
        (keymoat.state / name).unlink()
    assert remade() == STORES[:2]
    assert pem_body(keymoat.command("ca").stdout) in java_roots(keymoat)
    assert old not in java_roots(keymoat)


@pytest.mark.parametrize("has_browser", [True, False])
def test_a_missing_certutil_is_named_to_those_who_have_a_browser(keymoat, has_browser):
    if has_browser:
        (keymoat.folder / "chromium").touch(0o755)
    keymoat.write_config()
    result = run([*with_mounts({"/usr/bin/certutil": "/dev/null"}), "env", f"PATH={keymoat.folder}",
                  keymoat.program, "env", "agent", "--json", "-c", keymoat.path], keymoat.folder)
    assert ("install libnss3-tools" in result.stderr) == has_browser
    assert Path(json.loads(result.stdout)["SSL_CERT_FILE"]).exists()


def test_a_home_s_database_follows_the_ca(runner):
    certutil = "certutil -d sql:$HOME/.pki/nssdb"
    for _ in range(2):
        held = runner.shell(f"{certutil} -L -n keymoat -a").stdout
        assert pem_body(held) == pem_body((runner.state / "ca.pem").read_text())
        for name in ("ca.pem", "ca.key"):
            (runner.state / name).unlink()


def test_a_link_in_the_home_leads_the_database_to_no_folder_of_the_host(runner):
    outside = runner.write("elsewhere/file").parent
    runner.shell(f"rm -r ~/.pki && ln -s {outside} ~/.pki")
    assert "Chromium will not trust keymoat" in runner.shell("true").stderr
    assert [path.name for path in outside.iterdir()] == ["file"]


@pytest.mark.slow
def test_java_finds_a_store_at_an_odd_path(proxy):
    folder = proxy.folder / "it's a \"copy\""
    folder.mkdir()
    env, = proxy.objects("env", "agent", "--ca-path", folder / "roots.pem")
    shutil.copy(proxy.state / "bundle.p12", folder / "roots.p12")
    (proxy.folder / "Fetch.java").write_text(FETCH)
    assert run(["java", "Fetch.java"], proxy.folder, env).stdout == "ok"


@pytest.mark.slow
def test_java_needs_no_variable_under_run(runner):
    runner.write(runner.work / "Fetch.java", FETCH)
    assert runner.shell("env -i /usr/bin/java Fetch.java", "--allow", API).stdout == "ok"
