"""`keymoat run` from a terminal, which tmux plays."""

import pytest

from harness import API
from harness.screen import Screen


@pytest.fixture
def screen(runner):
    made = Screen(runner)
    yield made
    made.close()


def test_ctrl_c_and_a_resize_reach_an_interactive_shell(screen):
    screen.enter("before=$(stty -g); $K run --sandbox agent --env PS1=in$((1+1)) sh -i", "in2")
    screen.enter("stty size", "40 100")
    waiting = 'trap "stty size" WINCH; echo wait$((2+2)); while sleep 0.1; do :; done'
    screen.enter(f"sh -c '{waiting}'", "wait4")
    screen.tmux("resize-window", "-x", 90, "-y", 30)
    screen.expect("30 90")
    screen.press("C-c")
    screen.expect("^C")
    screen.enter(f"echo $? $KEYMOAT_SANDBOX $(curl -s https://{API}/); exit 5", "130 agent ok")
    screen.expect("ok\nhost>")
    screen.enter('echo status $? $(test "$before" = "$(stty -g)" && echo same)', "status 5 same")


def test_the_sandbox_never_holds_the_outer_terminal(screen):
    # Each devpts is a device of its own.
    screen.runner.write("project/show", "stat -Lc %d /proc/$$/fd/[012] | tee $1; tty </dev/tty")
    screen.enter("sh show outer && $K run sh show inner && echo done$?", "done0")
    outer, inner = (set((screen.runner.work / name).read_text().split())
                    for name in ("outer", "inner"))
    assert len(outer) == len(inner) == 1 and outer != inner


def test_ctrl_z_gives_the_terminal_back(screen):
    screen.enter("$K run sh -c 'echo up$((1+1)); read a; echo got $a'", "up2")
    screen.press("C-z")
    screen.expect("Stopped")
    screen.enter("echo host$((1+2)); fg", "host3")
    screen.enter("word", "got word")


def test_pipes_and_files_beside_a_terminal_are_exact(screen):
    screen.enter(r"printf 'a\n\003\r' | $K run cat >file; echo done$?", "done0")
    assert (screen.runner.work / "file").read_bytes() == b"a\n\x03\r"
    screen.enter("$K run sh -c 'echo up$((1+1)) >&2; cat' | tee typed; echo end$?", "up2")
    screen.press("line", "Enter", "C-d")
    screen.expect("end0")
    assert (screen.runner.work / "typed").read_bytes() == b"line\n"


def test_the_last_output_is_not_lost(screen):
    screen.enter("$K run seq 50000; echo done$?", "49999\n50000\ndone0")
