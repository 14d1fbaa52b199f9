"""`keymoat run` for one user, who has a home with a project in it and a copy of the program."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from .daemon import SANITIZER_REPORT, SECRET
from .system import PATIENCE, clean_environment

NOBODY = 65534


def has_other_users():
    """False if tests/isolate had to map this user to root in a user namespace."""
    return Path("/proc/self/uid_map").read_text().split()[2] != "1"


class Runner:
    """Takes its configuration and its secrets from `keymoat`. `path` may be None, for no file."""

    def __init__(self, keymoat, user):
        # Not under pytest's folder or the checkout, which only their owner may be able to enter.
        self.folder = Path(tempfile.mkdtemp(prefix="keymoat-run-", dir="/tmp"))
        self.keymoat = keymoat
        self.program = Path(shutil.copy(keymoat.program, self.folder / "keymoat"))
        shutil.copy(Path(keymoat.program).with_name("keymoat-fetch"), self.folder)
        self.home = self.folder / "home"
        self.work = self.home / "project"
        self.work.mkdir(parents=True)
        self.path = self.folder / "keymoat.yaml"
        self.state = self.folder / "state"
        self.config = keymoat.config
        self.config["state"] = str(self.state)
        self.config["upstream"]["ca"] = [shutil.copy(keymoat.origin.authority.path, self.folder)]
        self.environment = clean_environment(self.home) | keymoat.environment
        self.owner = NOBODY if user == "user" and has_other_users() else 0
        if user == "root":
            self.wrapper = []
        elif self.owner:
            self.wrapper = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        else:
            self.wrapper = ["unshare", f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
        self._processes = []

    def write(self, path, text="private", mode=0o644):
        """Makes a file, by default below the home folder."""
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def prepare(self):
        """Writes the configuration, and gives the user all that the test has made."""
        if self.path:
            text = json.dumps(self.config)
            if not self.path.exists() or self.path.read_text() != text:
                self.path.write_text(text)
            self.environment["KEYMOAT_CONFIG"] = str(self.path)
        # Unchecked, since a daemon that is starting may remove a file meanwhile.
        subprocess.run(["find", self.folder, "!", "-uid", str(self.owner), "-exec", "chown", "-fh",
                        f"{self.owner}:{self.owner}", "{}", "+"], stderr=subprocess.DEVNULL)

    def start(self, *words, cwd=None, **options):
        """Starts any program as the user, on the host."""
        self.prepare()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._processes.append(subprocess.Popen(
            [*self.wrapper, *map(str, words)], cwd=cwd or self.work, env=self.environment,
            start_new_session=True, **{"text": True} | pipes | options))
        return self._processes[-1]

    def outside(self, *words, status=0, input=None, **options):
        process = self.start(*words, **options)
        stdout, stderr = process.communicate(input, 2 * PATIENCE)
        assert not SANITIZER_REPORT.search(str(stderr)) and SECRET not in str(stderr), stderr
        assert status in (None, process.returncode), f"{words}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def run(self, *words, **options):
        return self.outside(self.program, "run", *words, **options)

    def shell(self, script, *flags, **options):
        return self.run(*flags, "--", "sh", "-c", script, **options)

    def can(self, script, *flags, **options):
        """Whether the script succeeds in a sandbox, which must itself have started."""
        script = f"if ({script}) >/dev/null 2>&1; then echo yes; else echo no; fi"
        return {"yes\n": True, "no\n": False}[self.shell(script, *flags, **options).stdout]

    def hold(self, script, *flags):
        """Starts a script, and waits for the line "up" from it."""
        process = self.start(self.program, "run", *flags, "--", "sh", "-c", script)
        assert process.stdout.readline() == "up\n", process.stderr.read()
        return process

    def objects(self, command):
        output = self.outside(self.program, command, "--json").stdout
        return [json.loads(line) for line in output.splitlines()]

    def finish(self):
        for process in self._processes:
            with process:
                process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


def ask(process, script):
    """Sends one line to a process that runs OBEY, and returns the one line of its output."""
    process.stdin.write(script + "\n")
    process.stdin.flush()
    return process.stdout.readline().strip()


OBEY = 'echo up; while read -r line; do echo "$(sh -c "$line" 2>/dev/null)"; done'
