"""Files and commands as sources, and how their values rotate."""

import json
import os
import shutil
import time

import pytest

from harness import API, SECRET, bearer, is_running, wait_until
from harness.process import process_tree
from harness.sources import caller, fault_of, hold, state_of, values_seen, written_down


def shell(script, **keys):
    """A source that runs in the test's folder, and adds a line to `runs` each time."""
    return {"command": ["sh", "-c", f"cd $HOME; echo >>runs; N=$(wc -l <runs); {script}"], **keys}


def runs(keymoat):
    return len((keymoat.folder / "runs").read_text())


def test_a_command_gets_its_words_as_they_are_and_the_first_call_waits_for_it(keymoat):
    hold(keymoat, "KEY", {"command": ["sh", "-c", 'sleep 0.5; echo "$1 $PWD"', "sh", "$HOME;*"]})
    assert caller(keymoat.start(), "KEY")() == "$HOME;* /"
    hold(keymoat, "KEY", {"command": ["sh", "-c", "sleep 0.5; echo second"]})
    keymoat.reload()
    assert caller(keymoat, "KEY")() == "second"


def test_a_failing_command_refuses_its_own_calls_and_its_words_are_not_repeated(keymoat):
    causes = {
        "exited with status 3": shell("echo $API_KEY; echo $API_KEY >&2; exit 3"),
        "died of signal 9": shell("echo $API_KEY; kill -9 $$"),
        "is empty": {"command": ["true"]},
        "more than one line": shell("echo $API_KEY; echo more"),
        "printed over 1 MiB": {"command": ["yes"]},
        "No such file": {"command": ["no-such-program"]},
        "is not JSON": shell("echo $API_KEY", json="/token"),
        "has no field /b": {"command": ["echo", '{"a": "x"}'], "json": "/b"},
        "expired already": {"command": ["echo", '{"a": "x", "end": "2001-02-03T04:05:06.7+01:00"}'],
                            "json": "/a", "expiry": "/end"},
        "within its timeout": {"command": ["sleep", "60"], "timeout": "200ms"},
    }
    for number, source in enumerate(causes.values()):
        hold(keymoat, f"KEY{number}", source)
    keymoat.start()
    for number, cause in enumerate(causes):
        assert cause in fault_of(keymoat, f"KEY{number}")
    assert "KEY0, unavailable: the command sh exited" in keymoat.command("status").stdout
    response = keymoat.call(f"https://{API}/", headers=bearer(keymoat.placeholder("KEY0")))
    keymoat.assert_refused(response, 503, "secret_unavailable")
    keymoat.assert_only_control_arrives(headers=bearer(keymoat.placeholder()))
    assert written_down(keymoat, [SECRET]) == set()


def test_a_hanging_command_stalls_nothing_and_ends_with_the_daemon(keymoat):
    hold(keymoat, "STUCK", shell("sleep 600 & echo $! >sleeper; wait", timeout="10m"))
    hold(keymoat, "KEY", {"command": ["cat", "/proc/sys/kernel/random/uuid"], "refresh": "1s"})
    keymoat.start()
    assert state_of(keymoat, "STUCK")["error"] == "its source has not answered yet"
    assert caller(keymoat, "STUCK")() == 503
    values_seen(caller(keymoat, "KEY"), 2)
    keymoat.reload()
    assert runs(keymoat) == 1
    sleeper = int((keymoat.folder / "sleeper").read_text())
    assert is_running(sleeper)
    keymoat.stop()
    wait_until(lambda: not is_running(sleeper), "the command to be ended")


def test_a_command_may_leave_an_agent_that_keeps_its_output_open(keymoat):
    os.mkfifo(keymoat.folder / "gate")
    hold(keymoat, "KEY", shell("timeout 60 cat gate & echo value"))
    assert caller(keymoat.start(), "KEY")() == "value"
    wait_until(lambda: len(process_tree(keymoat.process.pid)) == 3, "the fetch to be reaped")
    (keymoat.folder / "gate").write_text("")


def test_fields_of_one_command_share_a_run_and_change_together(keymoat, origin):
    source = shell(r'echo "{\"id\": \"id-$N\", \"key\": \"key-$N\"}"', refresh="1s")
    hold(keymoat, "ID", source | {"json": "/id"}, **{"in": ["header:X-Id"]})
    hold(keymoat, "KEY", source | {"json": "/key", "timeout": "1m"})
    hold(keymoat, "ABSENT", source | {"json": "/session"})
    client = keymoat.start().tunnel()
    headers = {"X-Id": keymoat.placeholder("ID"), "Authorization": keymoat.placeholder("KEY")}

    def number_sent():
        assert client.request("/", headers=headers).status == 200
        number = origin.requests[-1]["X-Id"].removeprefix("id-")
        assert origin.requests[-1]["Authorization"] == f"key-{number}"
        return number

    values_seen(number_sent, 3)
    assert "has no field /session" in fault_of(keymoat, "ABSENT")


def test_a_reload_fetches_only_what_changed_or_failed(keymoat):
    source = shell(r'test -e up && echo "{\"a\": \"a-$N\", \"b\": \"b-$N\"}"')
    hold(keymoat, "KEY", source | {"json": "/a"})
    call = caller(keymoat.start(), "KEY")
    assert call() == 503
    (keymoat.folder / "up").touch()
    keymoat.reload()
    count = runs(keymoat)
    assert call() == f"a-{count}"

    keymoat.config["secrets"] = {"FIRST": {"from": {"env": "HOME"}, "to": [API]},
                                 **keymoat.config["secrets"]}
    keymoat.reload()
    assert (call(), runs(keymoat)) == (f"a-{count}", count)

    hold(keymoat, "MORE", source | {"json": "/b"})
    keymoat.reload()
    assert (call(), caller(keymoat, "MORE")()) == (f"a-{count + 1}", f"b-{count + 1}")


def test_a_value_outlives_failed_refreshes_which_grow_rarer(keymoat):
    hold(keymoat, "KEY", shell("date +%s.%N >>times; test $N = 1 && echo first",
                               refresh="1s"))
    call = caller(keymoat.start(), "KEY")
    wait_until(lambda: runs(keymoat) >= 5, "three retries")
    assert call() == "first"
    assert "KEY, available, but its refresh failed: " in keymoat.command("status").stdout
    assert keymoat.stderr.count("the secret KEY keeps its value") == 1
    wait_until(lambda: (keymoat.folder / "times").read_text().count("\n") >= 5, "the last time")
    times = [float(line) for line in (keymoat.folder / "times").read_text().split()]
    assert times[3] - times[2] >= 1.4 and times[4] - times[3] >= 2.9


def test_check_reads_inputs_but_runs_and_calls_nothing(keymoat, origin):
    hold(keymoat, "KEY", shell("echo value"))
    hold(keymoat, "STORED", {"vault": {"url": f"https://{API}", "path": "kv/a"}})
    assert "the variable VAULT_TOKEN is not set" in keymoat.command("check").stderr
    keymoat.environment["VAULT_TOKEN"] = "made-up"
    assert "VAULT_TOKEN" not in keymoat.command("check").stderr
    assert not (keymoat.folder / "runs").exists() and origin.peers == []


def test_a_missing_fetch_program_is_named(keymoat):
    keymoat.program = shutil.copy(keymoat.program, keymoat.folder)
    hold(keymoat, "KEY", {"command": ["echo", "value"]})
    keymoat.start()
    installed = caller(keymoat, "KEY")() == "value"
    assert installed or "libexec/keymoat/keymoat-fetch: No such file" in fault_of(keymoat, "KEY")
    keymoat.assert_serves(headers=bearer(keymoat.placeholder()))


@pytest.fixture
def path(keymoat):
    path = keymoat.folder / "key"
    path.write_text("first\n")
    hold(keymoat, "KEY", {"file": "key"})
    return path


def after_a_turn(keymoat):
    """Once the keeper has answered, it has also seen what happened to its files before."""
    keymoat.status()


def test_a_replaced_file_shows_without_waiting_for_the_poll(keymoat, path):
    call = caller(keymoat.start(), "KEY")
    for number in range(5):
        path.with_suffix(".new").write_text(f"moved-{number}")
        path.with_suffix(".new").replace(path)
        after_a_turn(keymoat)
        assert call() == f"moved-{number}"
        path.write_text(f"written-{number}")
        after_a_turn(keymoat)
        assert call() == f"written-{number}"


def test_a_file_that_is_half_written_or_briefly_missing_keeps_its_value(keymoat, path):
    call = caller(keymoat.start(), "KEY")
    with open(path, "wb", buffering=0) as file:
        for letter in b"second":
            file.write(bytes([letter]))
            time.sleep(0.25)
            assert call() == "first"
    wait_until(lambda: call() == "second", "the whole value")
    path.unlink()
    time.sleep(0.3)
    assert call() == "second"
    path.write_text("third")
    wait_until(lambda: values_seen(call, 1) == ["third"], "the new file")
    assert "refused" not in keymoat.stderr


def test_a_kubernetes_volume_with_json_in_it(keymoat):
    volume = keymoat.folder / "volume"

    def publish(value):
        (volume / f"..{value}").mkdir(parents=True)
        (volume / f"..{value}" / "login").write_text(json.dumps({"a/b": [{"token": value}]}))
        (volume / "..data_tmp").symlink_to(f"..{value}")
        (volume / "..data_tmp").replace(volume / "..data")

    publish("first")
    (volume / "login").symlink_to("..data/login")
    hold(keymoat, "KEY", {"file": "volume/login", "json": "/a~1b/0/token"})
    call = caller(keymoat.start(), "KEY")
    for old, new in ("first", "second"), ("second", "third"):
        assert call() == old
        publish(new)
        shutil.rmtree(volume / f"..{old}")
        after_a_turn(keymoat)
    assert call() == "third"


def test_a_systemd_credential(keymoat, path):
    hold(keymoat, "KEY", {"file": "$CREDENTIALS_DIRECTORY/key"})
    assert "LoadCredential=" in keymoat.command("check").stderr
    keymoat.environment["CREDENTIALS_DIRECTORY"] = str(path.parent)
    assert caller(keymoat.start(), "KEY")() == "first"


def test_run_waits_for_what_its_sandbox_holds_and_fetches_nothing_else(keymoat, runner, origin):
    hold(keymoat, "KEY", {"command": ["sh", "-c", "sleep 1; echo fetched"]})
    keymoat.config["secrets"]["UNHELD"] = {
        "from": {"command": ["touch", str(runner.home / "ran")]}, "to": [API]}
    runner.shell(f'curl -fsS -H "Authorization: $KEY" https://{API}/', "--sandbox", "agent")
    assert origin.requests[0]["Authorization"] == "fetched"
    assert not (runner.home / "ran").exists()


def test_run_masks_the_inputs_of_sources_and_freezes_their_scripts(keymoat, runner):
    secret, seed, script, _ = (str(runner.write(f"project/{name}"))
                               for name in ("secret", "seed", "script", "control"))
    keymoat.environment["VAULT_TOKEN"] = "made-up-vault-token"
    url = f"https://{API}"
    for name, source in {
        "MINTED": {"oauth": {"url": url, "client_id": "c", "client_secret": {"file": secret},
                             "refresh_token": {"file": seed}}},
        "SCRIPTED": {"command": ["sh", script]},
        "STORED": {"vault": {"url": url, "path": "kv/a"}},
    }.items():
        keymoat.config["secrets"][name] = {"from": source, "to": [API]}
    assert runner.shell("grep -ls private *; for f in script control; do "
                        "echo >>$f && echo wrote $f; done").stdout.splitlines() == [
        "control", "script", "wrote control"]
    assert "STORED" in runner.shell("true", "--env", "VAULT_TOKEN", status=125).stderr
