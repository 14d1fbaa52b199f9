"""`keymoat agent` has the client renew a login on the host, or warns. A script plays the client."""

import time

import pytest

from harness import wait_until
from harness.agents import KEY, agent, claude_login, jwt
from harness.runner import OBEY, ask

CALL = 'curl -s https://api.anthropic.com/ -H "X-Api-Key: $CLAUDE_CODE_OAUTH_TOKEN"'
CLIENT = """#!/bin/sh
for last; do :; done
[ "$KEYMOAT_SANDBOX" ] && eval "$last" && exit
pwd >>~/renewals
[ -z "$ANTHROPIC_API_KEY" ] || exit
mv ~/renewed ~/.claude/.credentials.json
"""


@pytest.fixture
def user(runner, keymoat, origin):
    keymoat.hosts["api.anthropic.com"] = origin.address
    runner.write("bin/claude", CLIENT, 0o755)
    runner.environment["PATH"] = f"{runner.home}/bin:{runner.environment['PATH']}"
    return runner


def log_in(user, seconds_left, path=".claude/.credentials.json", token=KEY):
    user.write(path, claude_login(token, time.time() + seconds_left))


def start(user):
    process = user.start(user.program, "agent", "claude", "--", OBEY)
    assert process.stdout.readline() == "up\n", process.stderr.read()
    return process


def test_a_login_is_renewed_during_a_run_and_outside_the_project(user, origin):
    log_in(user, 3600)
    log_in(user, 7200, "renewed", f"{KEY}-renewed")
    # The sandbox could write this one, so it must not run on the host.
    user.write("project/bin/claude", CLIENT.replace("pwd", "echo planted"), 0o755)
    user.environment["PATH"] = f"{user.work}/bin:{user.environment['PATH']}"
    process = start(user)
    assert ask(process, CALL) == "ok" and not (user.home / "renewals").exists()
    log_in(user, 200)
    wait_until(lambda: ask(process, CALL) and origin.requests[-1]["X-Api-Key"] == f"{KEY}-renewed",
               "the renewed token")
    assert (user.home / "renewals").read_text() == "/\n"


def test_an_expired_login_is_renewed_before_the_agent_starts(user, origin):
    log_in(user, -60)
    log_in(user, 7200, "renewed", f"{KEY}-renewed")
    user.environment["ANTHROPIC_API_KEY"] = f"{KEY}-unused"
    agent(user, "claude", CALL, flags=["--secret", "CLAUDE_CODE_OAUTH_TOKEN"])
    assert [request["X-Api-Key"] for request in origin.requests] == [f"{KEY}-renewed"]


def test_an_expired_login_that_is_not_renewed_stops_the_start(user):
    log_in(user, -60)
    result = agent(user, "claude", ":", status=125)
    assert ("CLAUDE_CODE_OAUTH_TOKEN has expired, and Claude Code did not renew it: "
            "log in again with `claude auth login`") in result.stderr


def test_a_failed_renewal_is_reported_ahead_of_the_expiry(user):
    log_in(user, 200)
    warning = next(line for line in start(user).stderr if "expires" in line)
    assert "min, and Claude Code did not renew it" in warning


def test_a_token_that_no_client_can_renew_gets_a_warning(user):
    user.environment["CLAUDE_CODE_OAUTH_TOKEN"] = jwt(time.time() + 600)
    warning = next(line for line in start(user).stderr if "expires" in line)
    assert "min: replace it" in warning and not (user.home / "renewals").exists()


def test_the_warning_also_goes_where_the_agent_cannot_draw_over_it(user):
    user.write("bin/notify-send", '#!/bin/sh\necho "$@" >~/part; mv ~/part ~/shown', 0o755)
    user.environment |= {"CLAUDE_CODE_OAUTH_TOKEN": jwt(time.time() + 600),
                         "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
    start(user)
    wait_until((user.home / "shown").exists, "the notification")
    assert "CLAUDE_CODE_OAUTH_TOKEN expires in" in (user.home / "shown").read_text()
