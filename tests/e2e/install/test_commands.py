"""The command line."""

import json
import re
import select
import shlex
import ssl
import subprocess
from pathlib import Path

import pytest

from harness import (API, OTHER, PATIENCE, SECRET, UNLISTED, Authority, bearer, free_address, run,
                     wait_until)
from harness.system import clean_environment

COMMANDS = ["serve", "reload", "init", "check", "explain", "env", "ca", "status", "log"]


def test_version(keymoat):
    assert re.fullmatch(r"keymoat \d+\.\d+\.\d+\n", keymoat.run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(keymoat, command):
    assert re.search(rf"^ +{command} ", keymoat.run("--help").stdout, re.MULTILINE)
    text = keymoat.run(command, "--help").stdout
    examples = re.findall(rf"keymoat ({command}\b[^|>)#&\n]*)", text.split("Example")[1])
    assert examples
    for example in examples:
        # With no configuration, a command that was understood fails for that reason or succeeds.
        assert "--help" not in keymoat.run(*shlex.split(example), status=None).stderr


@pytest.mark.parametrize("arguments, named", [
    (["serv"], "serve"), (["check", "--bogus"], "--bogus"), (["check", "extra"], "extra"),
    (["explain", "agent"], "explain"), (["explain", "agnet", f"https://{API}/"], "agnet"),
    (["explain", "agent", "https://a..b/"], "a..b"), (["env"], "env"),
    (["env", "nobody"], "nobody"),
    (["env", "agent", "--format", "xml"], "xml"), (["log", "--since", "soon"], "soon"),
])
def test_wrong_usage_exits_2_and_names_the_cause(keymoat, arguments, named):
    result = keymoat.command(*arguments, status=2)
    assert named in result.stderr and result.stdout == ""


def test_no_command_shows_the_usage(keymoat):
    assert "Usage" in keymoat.run(status=2).stderr


def test_init_writes_a_file_that_loads_and_overwrites_none(keymoat):
    keymoat.run("init")
    path = keymoat.folder / ".config/keymoat/keymoat.yaml"
    keymoat.run("check")
    path.write_text("# mine\n")
    keymoat.run("init", status=1)
    assert path.read_text() == "# mine\n"


def test_ca(keymoat):
    pem = keymoat.command("ca").stdout
    assert pem.count("-----BEGIN") == pem.count("BEGIN CERTIFICATE") == 1
    assert keymoat.command("ca").stdout == pem

    public = Authority(keymoat.folder, "Public")
    keymoat.environment["SSL_CERT_FILE"] = str(public.path)
    bundle = keymoat.command("ca", "--bundle").stdout
    assert pem in bundle and public.path.read_text() in bundle and "PRIVATE" not in bundle


@pytest.mark.parametrize("call, status, expected", [
    (["GET", f"https://{API}/a"], 0, ["allow", None, API, ["API_KEY"]]),
    ([f"https://{OTHER}/"], 0, ["allow", None, OTHER, []]),
    (["DELETE", f"https://{API}/a"], 1, ["deny", "denied", f"DELETE {API}/**", []]),
])
def test_explain(keymoat, call, status, expected):
    keymoat.agent["deny"] = [f"DELETE {API}/**"]
    answer, = keymoat.objects("explain", "agent", *call, status=status)
    assert [answer[key] for key in ("verdict", "reason", "rule", "secrets")] == expected
    assert re.fullmatch(r"keymoat\.yaml:\d+", answer["rule_source"])
    assert expected[2] in keymoat.command("explain", "agent", *call, status=status).stdout


def test_explain_agrees_with_the_daemon(keymoat):
    keymoat.start(allow=[f"GET {API}/v2/**"], deny=[f"{API}/v2/admin"])
    for path in ("/v2/a", "/v1", "/v2/ADMIN/", "/v2/../a"):
        url = f"https://{API}{path}"
        status = int(keymoat.call(url).status != 200)
        answer, = keymoat.objects("explain", "agent", url, status=status)
        assert answer["reason"] == keymoat.record(path=path)["reason"]


def test_env_has_what_clients_read(keymoat):
    env = keymoat.env()
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        assert env[name] == f"http://{keymoat.address}"
    assert env["NO_PROXY"] == env["no_proxy"] and "[" not in env["NO_PROXY"]
    assert env["NODE_USE_ENV_PROXY"] == "1"
    ca = keymoat.command("ca").stdout
    assert ca in Path(env["NODE_EXTRA_CA_CERTS"]).read_text()
    for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"):
        assert ca in Path(env[name]).read_text()
        assert len(ssl.create_default_context(cafile=env[name]).get_ca_certs()) > 10
    assert re.fullmatch(r"[\w-]{20,}", env["API_KEY"]) and SECRET not in str(env)


def test_the_formats_of_env_agree(keymoat):
    flags = ["env", "agent", "--proxy", "gateway.test:8080", "--ca-path", "/it's a $dir/ca.pem"]
    env = json.loads(keymoat.command(*flags, "--format", "json").stdout)
    assert (env["HTTPS_PROXY"], env["SSL_CERT_FILE"]) == ("http://gateway.test:8080", flags[-1])

    lines = {f"{name}={value}" for name, value in env.items()}
    assert set(keymoat.command(*flags, "--format", "env-file").stdout.splitlines()) == lines
    shell = run(["sh", "-c", keymoat.command(*flags).stdout + "env"], keymoat.folder)
    assert set(shell.stdout.splitlines()) >= lines


@pytest.mark.parametrize("command", ["status", "reload"])
def test_control_commands_fail_without_a_daemon(keymoat, command):
    result = keymoat.command(command, status=1)
    assert result.stdout + result.stderr


def test_status(keymoat):
    shared = free_address()
    keymoat.config |= {"workers": 2, "listen": [{"proxy": shared}]}
    keymoat.start().tunnel()
    status = keymoat.status()
    assert (status["pid"], status["config"]) == (keymoat.process.pid, str(keymoat.path))
    assert len(status["workers"]) == 2
    assert {(entry["kind"], entry["address"], entry["sandbox"]) for entry in status["listeners"]} \
        == {("proxy", shared, None), ("proxy", keymoat.address, "agent")}
    assert [(entry["name"], entry["connections"]) for entry in status["sandboxes"]] == [
        ("agent", 1)]
    assert status["secrets"] == [{"name": "API_KEY", "available": True, "error": None}]
    text = keymoat.command("status").stdout
    assert shared in text and "agent" in text and SECRET not in text


def test_the_filters_of_log_need_no_daemon(keymoat):
    second = keymoat.add_sandbox("second", allow=[OTHER])
    assert keymoat.command("log").stdout == ""
    keymoat.start().call(f"https://{API}/swapped", headers=bearer(keymoat.placeholder()))
    keymoat.call(f"https://{UNLISTED}/refused")
    keymoat.call(f"https://{OTHER}/second", address=second)
    keymoat.stop()

    def paths(*flags):
        return [record["path"] for record in keymoat.objects("log", *flags)
                if record["kind"] != "admin"]

    assert paths() == paths("--since", "1h") == ["/swapped", "/refused", "/second"]
    assert paths("--sandbox", "second") == paths("--host", OTHER.upper()) == ["/second"]
    assert paths("--denied") == ["/refused"]
    assert paths("--secret", "API_KEY") == ["/swapped"]
    assert paths("--denied", "--sandbox", "second") == []
    wait_until(lambda: paths("--since", "1s") == [], "the calls to age")
    line, = keymoat.command("log", "--denied").stdout.splitlines()
    assert all(word in line for word in ("agent", "GET", f"{UNLISTED}/refused", "not_allowed"))


def test_log_follows_across_a_restart(proxy):
    command = [proxy.program, "log", "-f", "--json", "--sandbox", "agent", "-c", proxy.path]
    with subprocess.Popen(command, env=clean_environment(proxy.folder), stdout=subprocess.PIPE,
                          bufsize=0) as follower:
        try:
            for path in ("/before", "/after"):
                proxy.assert_serves(f"https://{API}{path}")
                assert select.select([follower.stdout], [], [], PATIENCE)[0]
                record = json.loads(follower.stdout.readline())
                assert (record["path"], record["ended"]) == (path, "complete")
                proxy.stop()
                proxy.start()
        finally:
            follower.terminate()


def test_a_failed_write_is_a_failure(keymoat):
    keymoat.write_config()
    command = ["sh", "-c", '"$0" ca -c keymoat.yaml >/dev/full', keymoat.program]
    assert "standard output" in run(command, keymoat.folder, status=1).stderr


@pytest.mark.release
def test_the_installed_program_serves(keymoat):
    build, root = Path(keymoat.program).parent, keymoat.folder / "root"
    run(["meson", "install", "-C", build, "--no-rebuild", "--destdir", root], keymoat.folder)
    keymoat.program, = root.rglob("bin/keymoat")
    assert list(root.rglob("share/keymoat/openapi.yaml"))
    keymoat.start().assert_serves()
