"""A terminal for a Runner's user, which tmux plays."""

import contextlib
import os
import signal

from .system import run, wait_until


class Screen:
    def __init__(self, runner):
        self.runner = runner
        runner.environment |= {"SHELL": "/bin/sh", "PS1": "host> ", "K": str(runner.program)}
        self.session = int(self.tmux("new-session", "-d", "-PF", "#{pane_pid}", "-x", 100,
                                     "-y", 40, "sh -i"))

    def tmux(self, *words):
        return self.runner.outside("tmux", "-S", self.runner.folder / "tmux", *words).stdout

    def text(self, pane, *options):
        """Empty if there is no such pane."""
        return run(["tmux", "-S", self.runner.folder / "tmux", "capture-pane", "-pJ", "-t", pane,
                    *options], self.runner.folder, status=None).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, text, *target):
        wait_until(lambda: text in self.tmux("capture-pane", "-pJ", *target),
                   f"{text!r} on the screen")

    def enter(self, line, expected):
        self.press(line, "Enter")
        self.expect(expected)

    def close(self):
        print(self.tmux("capture-pane", "-pJ"))
        self.tmux("kill-server")
        # The Gemini CLI outlives the loss of its terminal, and then keeps a core busy.
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) == self.session:
                    os.kill(pid, signal.SIGKILL)
