"""`keymoat status` says when a login or a JWT expires."""

import base64
import json

import pytest

from harness.runner import OBEY

PAST, FUTURE = 1600000000, 4102444800
TIMES = {PAST: "2020-09-13T12:26:40.000Z", FUTURE: "2100-01-01T00:00:00.000Z"}


def jwt(claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


def test_status_shows_expired_tokens(runner):
    runner.write(".claude/.credentials.json", json.dumps(
        {"claudeAiOauth": {"accessToken": "made-up-login-1", "expiresAt": PAST * 1000}}))
    runner.write(".gemini/oauth_creds.json", json.dumps(
        {"access_token": "made-up-login-2", "expiry_date": FUTURE * 1000 + 0.5}))
    runner.environment["CHATGPT_ACCESS_TOKEN"] = jwt({"name": "???>>>???", "exp": PAST})
    runner.hold(OBEY, "--use", "anthropic,gemini,openai", "--secret", "CLAUDE_CODE_OAUTH_TOKEN",
                "--secret", "GOOGLE_CLOUD_ACCESS_TOKEN", "--secret", "CHATGPT_ACCESS_TOKEN")
    text = runner.outside(runner.program, "status").stdout
    assert f"CLAUDE_CODE_OAUTH_TOKEN, expired at {TIMES[PAST]}\n" in text
    assert f"CHATGPT_ACCESS_TOKEN, expired at {TIMES[PAST]}\n" in text
    assert f"GOOGLE_CLOUD_ACCESS_TOKEN, available until {TIMES[FUTURE]}\n" in text
    [status] = runner.objects("status")
    assert sorted(secret["expired"] for secret in status["secrets"]) == [False, True, True]


@pytest.mark.parametrize("token", ["made.up.token", jwt({"exp": "soon"}), jwt({"exp": 10 ** 30})])
def test_a_token_that_gives_no_time_has_no_expiry(keymoat, token):
    keymoat.environment["API_KEY"] = token
    keymoat.start()
    assert keymoat.status()["secrets"] == [{"name": "API_KEY", "available": True, "error": None}]
