"""`keymoat run`: the network, the environment, the daemon, statuses and the summary."""

import errno
import os
import signal
import socket

import pytest

from harness import API, OTHER, PATIENCE, SECRET, UNLISTED, free_address, is_running, wait_until
from harness.process import process_tree
from harness.runner import OBEY, ask

AGENT = ("--sandbox", "agent")
CALL = f"curl -sS -m 20 https://{API}/control"


@pytest.mark.release
def test_a_call_gets_the_secret_with_and_without_variables(each_runner, origin):
    script = f'curl -sS -H "Authorization: Bearer $API_KEY" https://{API}/'
    result = each_runner.shell(f"{script}proxy; env -i {script}bare", *AGENT)
    assert (result.stdout, result.stderr) == ("okok", "")
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {SECRET}"] * 2
    calls = [record for record in each_runner.objects("log") if record["kind"] == "http"]
    assert [call["path"] for call in calls] == ["/proxy", "/bare"]
    assert calls[0]["run"] == calls[1]["run"]


def test_it_needs_no_file(runner):
    runner.path = None
    folder = runner.write("-my app/file").parent
    assert runner.shell("echo $KEYMOAT_SANDBOX", cwd=folder).stdout == "_my_app\n"
    assert runner.can(f"getent hosts {API}", "--sandbox", "any", "--allow", API)
    assert not runner.can(f"getent hosts {API}")
    assert (runner.home / ".local/state/keymoat/bundle.pem").exists()


def test_flags_add_rules_and_secrets(runner, origin):
    script = f'curl -fsS -H "Authorization: Bearer $API_KEY" https://{API}/'
    assert not runner.can(script)
    assert runner.can(script, "--allow", OTHER, "--allow", f"GET {API}", "--secret", "API_KEY")
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {SECRET}"]
    assert [record["rule_source"] for record in runner.objects("log")
            if record.get("status") == 200] == ["--allow"]


def test_a_flag_does_not_beat_a_deny_rule(runner):
    runner.keymoat.agent["deny"] = [UNLISTED]
    assert runner.can(f"curl -f https://{UNLISTED}/", "--allow", UNLISTED)
    assert not runner.can(f"curl -f https://{UNLISTED}/", "--allow", UNLISTED, *AGENT)


def test_a_folders_name_grants_nothing(runner):
    folder = runner.write("agent/file").parent
    assert "--sandbox agent" in runner.run("true", cwd=folder, status=125).stderr
    assert runner.can(CALL, *AGENT, cwd=folder)


@pytest.mark.parametrize("words, message", [
    (["--sandbox", "agnet"], 'did you mean "agent"'),
    (["--secret", "API_KYE"], "API_KEY"),
    (["--allow", "ftp://example.com"], "--allow: "),
    (["--allow", f"tls://{API}", *AGENT], "would hide"),
    (["--publish", "65536"], "--publish takes"),
    (["--publish", "3128"], "keymoat's own"),
    (["--ro", "absent"], "--ro absent: No such file"),
    (["--ro", "/proc"], "host's processes"),
    (["--env", "API_KEY"], "--secret API_KEY"),
    (["--env", f"COPY=x{SECRET}"], "--secret API_KEY"),
    (["--env", "=x"], "--env takes"),
    (["env", f"COPY={SECRET}"], "holds the value"),
    (["--alow", API], "did you mean --allow"),
    (["-c", "absent.yaml"], "absent.yaml"),
])
def test_wrong_usage_runs_nothing(runner, words, message):
    assert message in runner.run(*words, "touch", "ran", status=125).stderr
    assert not (runner.work / "ran").exists()


def test_the_environment_is_only_what_was_asked_for(runner):
    runner.config["secrets"]["API_KEY"]["from"] = {"env": "SOURCE"}
    runner.environment |= {"SOURCE": SECRET, "KEPT": "a b", "DROPPED": "1", "LC_TIME": "C"}
    output = runner.run(*AGENT, "--env", "KEPT", "--env", "SET=x=y", "--env", "UNSET", "env").stdout
    seen = dict(line.split("=", 1) for line in output.splitlines())
    assert (seen["KEPT"], seen["SET"], seen["LC_TIME"]) == ("a b", "x=y", "C")
    assert seen["NO_PROXY"] == "localhost,127.0.0.1,::1"
    assert seen["API_KEY"] and SECRET not in output
    assert not {"SOURCE", "DROPPED", "UNSET", "KEYMOAT_CONFIG"} & seen.keys()
    runner.run("--env", "SOURCE", "true", status=125)


def test_no_process_inside_holds_a_secret_a_capability_or_a_stray_descriptor(each_runner):
    script = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true"
    assert SECRET in each_runner.outside("sh", "-c", script, errors="replace").stdout
    inside = each_runner.shell(script, *AGENT).stdout
    assert "API_KEY=" in inside and SECRET not in inside

    with open(each_runner.write("stray")) as stray:
        listing = each_runner.run("ls", "/proc/self/fd", pass_fds=[stray.fileno()]).stdout
    assert listing.split() == ["0", "1", "2", "3"]
    assert each_runner.can(r"grep -E 'CapPrm:\s0{16}' /proc/self/status")
    each_runner.outside("unshare", "--user", "true")
    assert not each_runner.can("unshare --user true")


def test_calls_that_reach_past_namespaces_are_refused(runner):
    # With no parameters to read, io_uring_setup fails in any case, and makes nothing.
    words = ["python3", "-c", "from ctypes import *; CDLL(None, use_errno=True).syscall(425, 0, 0);"
                              "print(get_errno())"]
    assert int(runner.run(*words).stdout) == errno.ENOSYS != int(runner.outside(*words).stdout)


def test_every_namespace_is_its_own(runner):
    words = ["readlink", *(f"/proc/self/ns/{n}" for n in "user mnt net pid ipc uts cgroup".split())]
    inside, outside = (set(run(*words).stdout.split()) for run in (runner.run, runner.outside))
    assert len(inside) == 7 and not inside & outside


def test_the_hosts_loopback_is_out_of_reach(runner, origin):
    script = f"curl -fsS --noproxy '*' http://{origin.address}/"
    assert not runner.can(script, *AGENT) and origin.peers == []
    runner.outside("sh", "-c", script)


@pytest.mark.parametrize("words, status", [
    (["sh", "-c", "exit 0"], 0), (["sh", "-c", "exit 1"], 1), (["sh", "-c", "exit 42"], 42),
    (["sh", "-c", "kill -KILL $$"], 137), (["no-such-program"], 127), (["/etc/passwd"], 126),
    (["sh", "-c", "sleep 1000 & exit 3"], 3),
])
def test_the_status_is_the_commands(runner, words, status):
    runner.run(*words, status=status)


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_reach_the_command(runner, name):
    process = runner.hold(f"trap '{CALL}; exit 7' {name}; echo up; sleep 1000 & wait", *AGENT)
    process.send_signal(signal.Signals["SIG" + name])
    assert process.wait(PATIENCE) == 7 and process.stdout.read() == "ok"


def test_pipes_are_exact(runner):
    data = bytes(range(256)) * 4096
    result = runner.shell(r"cat; printf 'a\r\nb\n' >&2", input=data, text=False)
    assert (result.stdout, result.stderr) == (data, b"a\r\nb\n")


def test_without_bubblewrap_it_names_the_cure(runner):
    runner.write("project/bwrap", "#!/bin/sh\n: >ran", 0o755)
    result = runner.outside("env", f"PATH={runner.work}", runner.program, "run", "true", status=125)
    assert "install bubblewrap" in result.stderr and not (runner.work / "ran").exists()


def test_the_systems_bubblewrap_comes_before_another_on_the_path(runner):
    planted = runner.write("other/bin/bwrap", f"#!/bin/sh\n: >{runner.work}/ran", 0o755)
    runner.environment["PATH"] = f"{planted.parent}:{runner.environment['PATH']}"
    assert runner.can("true") and not (runner.work / "ran").exists()


def test_it_does_not_start_if_masks_cannot_be_watched(runner):
    script = 'echo 0 >/proc/sys/user/max_inotify_instances && exec "$0" run touch ran'
    result = runner.outside("unshare", "--map-root-user", "sh", "-c", script, runner.program,
                            status=125)
    assert "max_user_instances" in result.stderr and not (runner.work / "ran").exists()


def test_without_namespaces_it_names_the_cure(runner):
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" run touch ran'
    result = runner.outside("unshare", "--map-root-user", "sh", "-c", script, runner.program,
                            status=125)
    assert "AppArmor" in result.stderr and not (runner.work / "ran").exists()


def test_the_daemon_is_private_and_ends_with_the_command(runner):
    runner.config["workers"] = 3
    runner.config["secrets"]["UNHELD"] = {"to": [OTHER]}
    server = runner.start(runner.program, "serve")
    wait_until(lambda: "ready" in server.stderr.readline(), "the other daemon")
    process = runner.hold(OBEY, *AGENT)
    shared, private = sorted(runner.objects("status"), key=lambda daemon: daemon["private"])
    assert (shared["private"], private["private"]) == (False, True)
    assert (len(private["workers"]), private["listeners"]) == (1, [])
    assert [secret["name"] for secret in private["secrets"]] == ["API_KEY"]
    assert ask(process, CALL) == "ok"
    family = process_tree(process.pid)
    assert process.communicate(timeout=PATIENCE) == ("", "")
    assert not any(map(is_running, family))
    assert [daemon["pid"] for daemon in runner.objects("status")] == [shared["pid"]]


def test_a_reload_reaches_it_and_keeps_the_flags(runner):
    process = runner.hold(OBEY, *AGENT, "--allow", UNLISTED)
    assert ask(process, CALL) == "ok"
    runner.keymoat.agent["allow"] = []
    runner.outside(runner.program, "reload")
    assert "not_allowed" in ask(process, CALL)
    assert ask(process, f"curl -s https://{UNLISTED}/") == "ok"


def test_nothing_runs_if_the_daemon_cannot_start_its_log(runner):
    runner.shell("touch control")
    (runner.state / "audit").rename(runner.state / "earlier")
    (runner.state / "audit").symlink_to("/proc")
    complaint = runner.shell("touch unrecorded", status=125).stderr
    assert "cannot start an audit file" in complaint and "nothing was run" in complaint
    assert [path.name for path in runner.work.iterdir()] == ["control"]


def test_without_its_daemon_a_sandbox_has_no_network(runner, origin):
    process = runner.hold(OBEY, *AGENT)
    both = f"{CALL}; env -i {CALL}"
    assert ask(process, both) == "okok"
    daemon, = runner.objects("status")
    os.kill(daemon["pid"], signal.SIGKILL)
    wait_until(lambda: not is_running(daemon["workers"][0]["pid"]), "the worker to stop")
    assert "no network" in process.stderr.readline()
    assert ask(process, both + "; echo alive") == "alive" and len(origin.requests) == 2


def test_killing_run_ends_the_sandbox_and_the_daemon(each_runner):
    process = each_runner.hold("setsid sleep 1000 & echo up; wait")
    family = process_tree(process.pid)
    assert len(family) >= 6 and all(map(is_running, family))
    process.kill()
    wait_until(lambda: not any(map(is_running, family)), "every process to end")


@pytest.mark.parametrize("family, host", [("AF_INET", "127.0.0.1"), ("AF_INET6", "::1")])
def test_a_published_port_shows_on_the_host(runner, family, host):
    port = int(free_address().split(":")[1])
    runner.write("project/server.py", f"""if True:
        import socket
        server = socket.create_server(("{host}", {port}), family=socket.{family})
        print("up", flush=True)
        client = server.accept()[0]
        client.sendall(client.makefile("rb").read()[::-1])""")
    runner.hold("python3 server.py")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

    process = runner.hold("python3 server.py", "--publish", port)
    assert "cannot publish" in runner.run("--publish", port, "true", status=125).stderr
    data = os.urandom(3 << 20)
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == data[::-1]
    assert process.wait(PATIENCE) == 0


def test_refusals_are_summed_up_as_rules_that_work(runner, dns):
    script = (f"""curl -fs "https://{UNLISTED}/it's" "https://{UNLISTED}/it's" &&"""
              f" curl -fs -d x http://{UNLISTED}/a")
    refused = runner.shell(script.replace("&&", ";") + f"; dig {UNLISTED} x.leak.example; {CALL}",
                           *AGENT)
    rules = [line.strip() for line in refused.stderr.splitlines() if line.startswith("  ")]
    assert rules == [f"--allow 'GET {UNLISTED}/it%27s'", f"--allow 'POST http://{UNLISTED}/a'",
                     "--allow 'GET x.leak.example'  # a DNS lookup"]
    assert "refused 5 calls" in refused.stderr and dns.queries == []
    again = runner.outside("sh", "-c", f'"$0" run {rules[0]} {rules[1]} sh -c "$1"',
                           runner.program, script)
    assert (again.stdout, again.stderr) == ("okokok", "")


def test_the_summary_is_short_and_safe_to_print(runner):
    summary = runner.shell(r"dig 'a\027[2Jb.example'; dig $(seq -f 'h%g.example' 50)").stderr
    assert "\x1b" not in summary and "2j" in summary.lower()
    assert summary.count("--allow") == 20 and "and more" in summary
