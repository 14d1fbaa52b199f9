"""`keymoat agent` for a Runner's user: with the real agents, or with a shell that plays one."""

import base64
import contextlib
import json

from .programs.tools import shown_to_all

MARK = "made-up-key"
KEY = f"{MARK}-5c0e7a19d3b84f62"


@contextlib.contextmanager
def real_agents(runner):
    """Puts claude, codex, gemini, opencode and node on the user's PATH."""
    with contextlib.ExitStack() as mounts:
        folders = [mounts.enter_context(shown_to_all(name))
                   for name in ("agents", "gemini", "opencode", "node")]
        runner.environment["PATH"] = ":".join(map(str, [*folders, runner.environment["PATH"]]))
        # This node looks for the file where it was installed, which the user cannot enter.
        runner.environment["OPENSSL_CONF"] = str(folders[-1].parent / "ssl/openssl.cnf")
        yield runner


def install_shell_as(runner, *names):
    """Each of these programs then runs its last argument as a shell script."""
    for name in names:
        runner.write(f"bin/{name}", '#!/bin/sh\nfor last; do :; done\neval "$last"\n', 0o755)
    runner.environment["PATH"] = f"{runner.home}/bin:{runner.environment['PATH']}"


def define_agent(runner, name, **keys):
    """Writes an agent file of the user's own."""
    return runner.write(runner.folder / f"agents.d/{name}.yaml", json.dumps(keys))


def agent(runner, name, *arguments, flags=(), **options):
    """Runs the agent without a terminal."""
    return runner.outside(runner.program, "agent", name, *flags, "--", *arguments,
                          **{"input": ""} | options)


def claude_login(token, expires):
    """The text of ~/.claude/.credentials.json. `expires` is in seconds since 1970."""
    return json.dumps({"claudeAiOauth": {
        "accessToken": token, "refreshToken": f"{MARK}-to-refresh",
        "expiresAt": int(expires * 1000), "scopes": ["user:inference", "user:profile"],
        "subscriptionType": "max"}})


def jwt(expires):
    claims = {"exp": int(expires), "email": "me@example.com", "https://api.openai.com/auth": {
        "chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}}
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
             for part in ({"alg": "none"}, claims)]
    return ".".join([*parts, MARK])
