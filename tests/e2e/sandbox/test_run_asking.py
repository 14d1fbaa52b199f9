"""A run's held calls: how the user learns of them, and what each answer allows."""

import os
import pty
import select

import pytest

from harness import API, PATIENCE, UNLISTED, wait_until
from harness.runner import OBEY, ask
from harness.screen import Screen

ASKING = ("--mode", "ask")
STATUS = "curl -so /dev/null -w '%{http_code}' "

# It fills the screen, makes the terminal send replies, and prints what looks like answers.
FULL_SCREEN = rf"""
stty raw -echo
printf '\033[?1049h\033[2J\033[Hfull screen\r\n'
curl -s https://{API}/page >answer &
while ! test -s answer; do printf 'y\r\n\033[6n\033[c\033[5n\033[H'; sleep 0.1; done &
cat >typed </dev/tty
"""


def command(runner, *words, **options):
    return runner.outside(runner.program, *words, **options)


def held(runner, process, script):
    """Starts a script in a sandbox that runs OBEY, and returns the request that it causes."""
    process.stdin.write(script + "\n")
    process.stdin.flush()
    wait_until(lambda: runner.objects("pending"), "a held call")
    return runner.objects("pending")[0]


def read_through(descriptor, ending):
    text = b""
    while ending not in text:
        assert select.select([descriptor], [], [], PATIENCE)[0], text
        text += os.read(descriptor, 4096)
    return text


def test_host_allows_that_method_for_this_run_only(runner, origin):
    run = runner.hold(OBEY, *ASKING)
    call = held(runner, run, f"{STATUS} https://{API}/one")
    assert (call["host_rule"], call["project"]) == (f"GET {API}", str(runner.work))
    command(runner, "approve", call["id"], "--host")
    assert run.stdout.readline() == "200\n"
    assert ask(run, f"{STATUS} https://{API}/two/three") == "200"
    command(runner, "refuse", held(runner, run, f"{STATUS} -d x https://{API}/one")["id"])
    assert run.stdout.readline() == "403\n"
    assert runner.shell(f"{STATUS} https://{API}/one").stdout == "403"
    assert origin.targets == ["/one", "/two/three"]


def test_always_lasts_in_this_project_until_it_is_removed(runner):
    inner = runner.write("project/src/file").parent
    other = runner.write("elsewhere/project/file").parent
    command(runner, "approved", "rm", API, status=1)
    runner.outside("git", "init", "-q")
    run = runner.hold(OBEY, *ASKING)
    for host, flags in ((API, ["--host"]), (UNLISTED, [])):
        call = held(runner, run, f"{STATUS} https://{host}/one")
        command(runner, "approve", call["id"], "--always", "--for", "1h", status=2)
        command(runner, "approve", call["id"], "--always", *flags)
        assert run.stdout.readline() == "200\n"
    assert ask(run, f"{STATUS} https://{API}/two") == "200"
    assert command(runner, "approved", cwd=inner).stdout == f"GET {API}\nGET {UNLISTED}/one\n"

    script = "; ".join(f"{STATUS} https://{url}"
                       for url in (f"{API}/two", f"{UNLISTED}/one", f"{UNLISTED}/two"))
    assert runner.shell(script, cwd=inner).stdout == "200200403"
    assert "200" not in runner.shell(script, cwd=other, status=None).stdout
    assert "keymoat approved" in {record.get("rule_source") for record in runner.objects("log")}
    command(runner, "approved", "rm", f"GET {API}")
    assert runner.shell(script).stdout.endswith("200403")
    assert runner.shell(f"{STATUS} https://{API}/two", status=None).stdout != "200"


def test_a_wider_answer_never_silently_overrides_an_ask_rule(runner):
    runner.config["sandboxes"]["agent"] = {"mode": "ask", "ask": [f"GET {API}/risky/**"]}
    run = runner.hold(OBEY, "--sandbox", "agent")
    for path, flag, cause in (("plain", "--host", "the whole host includes calls"),
                              ("risky/1", "--always", "comes before a kept rule")):
        call = held(runner, run, f"{STATUS} https://{API}/{path}")
        assert cause in command(runner, "approve", call["id"], flag, status=2).stderr
        command(runner, "refuse", call["id"])
        assert run.stdout.readline() == "403\n"
    assert (runner.objects("grants"), command(runner, "approved").stdout) == ([], "")


def test_a_grant_does_not_reach_two_projects_of_one_name(runner):
    folders = [runner.write(f"{owner}/api/file").parent for owner in ("mine", "theirs")]
    runs = [runner.start(runner.program, "run", "--", "sh", "-c", OBEY, cwd=folder)
            for folder in folders]
    assert [run.stdout.readline() for run in runs] == ["up\n"] * 2
    ids = {daemon["project"]: daemon["run"] for daemon in runner.objects("status")}
    refusal = command(runner, "grant", "api", API, "--for", "1h", status=2).stderr
    assert all(f"--run {ids[str(folder)]}  in {folder}" in refusal for folder in folders)
    command(runner, "grant", "api", API, "--for", "1h", "--run", "0" * 16, status=1)
    command(runner, "grant", "api", API, "--for", "1h", "--run", ids[str(folders[0])])
    assert [ask(run, f"{STATUS} https://{API}/") == "200" for run in runs] == [True, False]


def test_a_granted_service_leaves_out_what_the_service_does(runner, origin):
    run = runner.hold(OBEY)
    grant = ("grant", "project", "--for", "1h", "--use")
    assert "a grant cannot add" in command(runner, *grant, "github", status=2).stderr
    assert "unknown service" in command(runner, *grant, "nmp", status=2).stderr
    ids = command(runner, *grant, f"npm@{API}").stdout.split()
    assert ids == [made["id"] for made in runner.objects("grants")]
    assert [ask(run, f"{STATUS} {call}") for call in (
        f"https://{API}/left-pad", f"-X PUT https://{API}/left-pad",
        f"https://{API}/-/npm/v1/tokens/1")] == ["200", "403", "403"]
    assert origin.targets == ["/left-pad"]


def test_pending_follows_one_run_after_another(runner):
    follower = runner.start(runner.program, "pending", "-f")
    for path in ("first", "second"):
        run = runner.hold(OBEY, *ASKING)
        call = held(runner, run, f"{STATUS} https://{API}/{path}")
        assert follower.stdout.readline() == f"{call['id']}  project  GET {API}/{path}\n"
        assert follower.stdout.readline() == f"    project: {runner.work}\n"
        command(runner, "approve", call["id"])
        assert run.communicate(timeout=PATIENCE)[0] == "200\n"
    assert follower.poll() is None


def test_a_held_call_notifies_the_terminal_and_the_desktop(runner):
    told = runner.write("told", "")
    for folder, line in (("project/bin", "planted"), ("tools/bin", '"$@"')):
        runner.write(f"{folder}/notify-send", f"#!/bin/sh\necho {line} >>{told}\n", 0o755)
    runner.environment["PATH"] = (
        f"{runner.work}/bin:{runner.home}/tools/bin:{runner.environment['PATH']}")
    runner.environment["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={runner.folder}/bus"
    screen, terminal = pty.openpty()
    runner.start(runner.program, "run", *ASKING, "curl", "-s", f"https://{API}/", stderr=terminal)
    text = f"project asks to call {API}; answer with `keymoat pending -f`"
    assert read_through(screen, b"\a") == f"\033]9;keymoat: {text}\033\\\a".encode()
    wait_until(told.read_text, "the notification")
    assert told.read_text() == f"-- keymoat {text}\n"
    os.close(screen)
    os.close(terminal)


@pytest.fixture
def screen(runner):
    made = Screen(runner)
    yield made
    made.close()


def test_in_tmux_a_pane_asks_and_the_full_screen_command_cannot_answer(screen, origin):
    def panes():
        return screen.tmux("list-panes", "-t", ":0", "-F", "#{pane_active}").split()

    runner = screen.runner
    runner.write("project/agent", FULL_SCREEN)
    # tmux marks a bell only in a window that is not the current one.
    screen.tmux("new-window")
    screen.press("-t", ":0", "$K run --mode ask sh agent", "Enter")
    wait_until(lambda: panes() == ["1", "0"], "a second pane")
    assert screen.tmux("display", "-pt", ":0", "#{window_bell_flag} #{alternate_on}") == "1 1\n"
    screen.tmux("select-window", "-t", ":0")
    screen.expect("this host [a]lways in this project", "-t", ":0.1")

    screen.press("y", "Enter")
    wait_until(lambda: {b"y", b"R"} <= {bytes([byte]) for byte in
                                        (runner.work / "typed").read_bytes()}, "the keys")
    assert len(runner.objects("pending")) == 1 and origin.peers == []

    screen.press("-t", ":0.1", "a", "Enter")
    wait_until(lambda: (runner.work / "answer").read_text() == "ok", "the answer")
    assert command(runner, "approved").stdout == f"GET {API}\n"
    os.kill(runner.objects("status")[0]["pid"], 15)
    wait_until(lambda: panes() == ["1"], "the pane to close")


def test_in_tmux_the_pane_shows_the_query_below_a_long_body(screen, origin):
    screen.runner.write("project/body", "x" * 5000 + "its-end")
    screen.press(f"$K run --mode ask curl -X DELETE -d @body 'https://{API}/users?all=true'",
                 "Enter")
    wait_until(lambda: len(screen.tmux("list-panes", "-t", ":0").splitlines()) == 2, "the pane")
    for text in ("[y]es", "query: all=true", "its-end"):
        screen.expect(text, "-t", ":0.1")
    screen.press("-t", ":0.1", "y", "Enter")
    wait_until(lambda: origin.targets == ["/users?all=true"], "the call to arrive")


def test_the_pane_goes_on_after_an_answer_from_elsewhere_and_takes_words(screen, origin):
    runner = screen.runner
    runner.write("project/calls", f"""curl https://{API}/1; curl https://{API}/2
        curl -X PUT https://{API}/3; cat""")
    screen.press("$K run --mode ask sh calls", "Enter")
    wait_until(lambda: len(screen.tmux("list-panes", "-t", ":0").splitlines()) == 2, "the pane")
    screen.expect("[y]es", "-t", ":0.1")
    screen.press("-t", ":0.1", "n")  # half of an answer, which must not decide the next call
    command(runner, "approve", runner.objects("pending")[0]["id"])
    wait_until(lambda: screen.text(":0.1", "-S", "-").count("[y]es") == 2, "the next question")
    screen.press("-t", ":0.1", "Enter")
    screen.expect("one of the letters in brackets", "-t", ":0.1")
    screen.press("-t", ":0.1", "Yes", "Enter")
    screen.expect("Approve this PUT", "-t", ":0.1")
    screen.press("-t", ":0.1", "a", "Enter")
    screen.expect("lists such rules", "-t", ":0.1")
    wait_until(lambda: origin.targets == ["/1", "/2", "/3"], "the calls to arrive")
    assert runner.objects("grants")[0]["id"] not in screen.text(":0.1")


def test_the_question_names_the_operation(screen, origin):
    screen.runner.keymoat.agent["graphql"] = [{"endpoint": f"{API}/graphql", "ask": ["addStar"]}]
    screen.runner.write("project/body", '{"query": "mutation { addStar }"}')
    screen.press(f"$K run --sandbox agent curl --json @body https://{API}/graphql", "Enter")
    wait_until(lambda: len(screen.tmux("list-panes", "-t", ":0").splitlines()) == 2, "the pane")
    screen.expect("Approve this POST (mutation addStar) from", "-t", ":0.1")
