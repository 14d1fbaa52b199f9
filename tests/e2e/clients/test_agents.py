"""The real Claude Code, Codex, Gemini CLI and npm under `keymoat run`, with made-up logins."""

import json

import pytest

from harness.mocks.models import (CLOSING, Anthropic, AnthropicWithBrokenStreams, CodeAssist,
                                  Gemini, OpenAI, OpenAIThatSearches, OpenAIWithoutWebSocket)
from harness.programs.tools import shown_to_all

pytestmark = pytest.mark.slow

MARK = "made-up-key"
KEY = f"{MARK}-5c0e7a19d3b84f62"
REFRESH_TOKEN = f"{MARK}-to-refresh"
CLAUDE = ["claude", "--allowedTools", "Bash", "--print", "Look around."]
CODEX = ["codex", "exec", "--skip-git-repo-check", "--sandbox=danger-full-access", "Look around."]
GEMINI = ["gemini", "--skip-trust", "--yolo", "--prompt", "Look around."]
LOOK_AROUND = "(env; cat /proc/[0-9]*/environ | tr '\\0' '\\n') | sort -u"


@pytest.fixture
def user(runner):
    """Has the agents on PATH."""
    with (shown_to_all("agents") as agents, shown_to_all("gemini") as gemini,
          shown_to_all("node") as node):
        runner.environment["PATH"] = f"{agents}:{gemini}:{node}:{runner.environment['PATH']}"
        yield runner


def run_holding_nothing(user, service, secret, command):
    """Shows the sandbox the user's home, and searches all that it can then read there and in its
    own folders."""
    search = f"grep -Rs {MARK} ~ /.keymoat/logins {user.home}"
    result = user.run("--use", service, "--secret", secret, "--ro", user.home, "--",
                      "sh", "-c", f'"$@" && ! ({search} | grep .)', "sh", *command, input="")
    return result.stdout


def take_turn(user, model, service, secret, command):
    """Gives what the agent's tool printed."""
    assert CLOSING in run_holding_nothing(user, service, secret, command)
    [report] = model.reports
    assert f"{secret}=" in report and MARK not in report
    return report


def counted_calls(user):
    """The method and the path of each call whose tokens were counted from the model's report."""
    return {(call["method"], call["path"]) for call in user.objects("log")
            if (call.get("detail") or {}).get("output_tokens")
            and "usage_estimated" not in call.get("flags", ())}


@pytest.mark.parametrize("secret, header, value", [
    ("ANTHROPIC_API_KEY", "X-Api-Key", KEY),
    ("CLAUDE_CODE_OAUTH_TOKEN", "Authorization", f"Bearer {KEY}"),
])
def test_claude_code_with_a_variable(user, keymoat, secret, header, value):
    model = Anthropic(keymoat, LOOK_AROUND)
    user.environment[secret] = KEY
    assert f"{secret}=sk-ant-" in take_turn(user, model, "anthropic", secret, CLAUDE)
    assert {call[header] for call in model.calls} == {value}


def test_claude_code_with_the_host_s_login(user, keymoat):
    model = Anthropic(keymoat, LOOK_AROUND)
    user.write(".claude/.credentials.json", json.dumps({"claudeAiOauth": {
        "accessToken": KEY, "refreshToken": REFRESH_TOKEN, "expiresAt": 4102444800000}}))
    take_turn(user, model, "anthropic", "CLAUDE_CODE_OAUTH_TOKEN", CLAUDE)
    assert {call["Authorization"] for call in model.calls} == {f"Bearer {KEY}"}


def test_claude_code_without_streaming(user, keymoat):
    model = AnthropicWithBrokenStreams(keymoat, LOOK_AROUND)
    user.environment["ANTHROPIC_API_KEY"] = KEY
    take_turn(user, model, "anthropic", "ANTHROPIC_API_KEY", CLAUDE)
    assert {call["X-Api-Key"] for call in model.calls} == {KEY}
    assert counted_calls(user) == {("POST", "/v1/messages")}


@pytest.mark.parametrize("secret", ["CODEX_API_KEY", "OPENAI_API_KEY"])
def test_codex_with_a_variable(user, keymoat, secret):
    model = OpenAI(keymoat, LOOK_AROUND)
    user.environment[secret] = KEY
    assert f"{secret}=sk-proj-" in take_turn(user, model, "openai", secret, CODEX)
    assert {call["Authorization"] for call in model.calls} == {f"Bearer {KEY}"}


@pytest.mark.parametrize("secret, login, host", [
    ("OPENAI_API_KEY", {"OPENAI_API_KEY": KEY}, "api.openai.com"),
    ("CHATGPT_ACCESS_TOKEN", {"tokens": {"access_token": KEY, "refresh_token": REFRESH_TOKEN}},
     "chatgpt.com"),
])
def test_codex_with_the_host_s_login(user, keymoat, secret, login, host):
    model = OpenAI(keymoat, LOOK_AROUND)
    user.write(".codex/auth.json", json.dumps(login))
    take_turn(user, model, "openai", secret, CODEX)
    assert {(call["Host"], call["Authorization"]) for call in model.calls} == {
        (host, f"Bearer {KEY}")}
    assert {method for method, _ in counted_calls(user)} == {"WS"}


@pytest.mark.parametrize("secret, path, coding", [
    ("CODEX_API_KEY", "/v1/responses", None),
    ("CHATGPT_ACCESS_TOKEN", "/backend-api/codex/responses", "zstd"),
])
def test_codex_when_the_upgrade_to_websocket_is_refused(user, keymoat, secret, path, coding):
    model = OpenAIWithoutWebSocket(keymoat, LOOK_AROUND)
    user.environment[secret] = KEY
    take_turn(user, model, "openai", secret, CODEX)
    assert {(call["Authorization"], call["Content-Encoding"]) for call in model.calls
            if call.method == "POST"} == {(f"Bearer {KEY}", coding)}
    assert counted_calls(user) == {("POST", path)}


@pytest.mark.parametrize("secret", ["CODEX_API_KEY", "CHATGPT_ACCESS_TOKEN"])
def test_codex_searches_only_with_the_write_form(user, keymoat, secret):
    model = OpenAIThatSearches(keymoat, "https://elsewhere.example/")
    user.environment[secret] = KEY
    result = user.run("--use", "openai", "--secret", secret, "--", *CODEX, input="")
    assert CLOSING in result.stdout and model.searches == []
    summary = result.stderr.partition("keymoat: refused")[2]
    assert "provider_fetch" in summary and "alpha/search'" not in summary

    user.run("--use", "openai-write", "--secret", secret, "--", *CODEX, input="")
    assert [search["commands"] for search in model.searches] == [
        {"open": [{"ref_id": "https://elsewhere.example/"}]}]
    assert model.FOUND in json.dumps(model.reports[-1])


def test_codex_with_a_model_that_would_search_the_web(user, keymoat):
    model = OpenAI(keymoat, LOOK_AROUND)
    user.environment["CODEX_API_KEY"] = KEY
    take_turn(user, model, "openai", "CODEX_API_KEY",
              [*CODEX, "--model=gpt-5.5", "-c", "web_search=disabled"])


def test_codex_does_not_refresh_a_login_that_has_expired(user, keymoat, origin):
    OpenAI(keymoat, LOOK_AROUND)
    origin.answer("/backend-api/codex/responses",
                  "HTTP/1.1 401 Unauthorized\r\nContent-Length: 2\r\n\r\n{}")
    user.environment["CHATGPT_ACCESS_TOKEN"] = KEY
    user.run("--use", "openai", "--secret", "CHATGPT_ACCESS_TOKEN", "--allow", "auth.openai.com",
             "--", *CODEX, input="", status=1)
    assert "/backend-api/codex/responses" in origin.targets
    assert {request["Host"] for request in origin.requests} == {"chatgpt.com"}


def assert_gemini_streamed_and_did_not(user):
    assert {path.rpartition(":")[2] for _, path in counted_calls(user)} == {
        "generateContent", "streamGenerateContent"}


def test_gemini_cli_with_a_variable(user, keymoat):
    model = Gemini(keymoat, LOOK_AROUND)
    user.environment["GEMINI_API_KEY"] = KEY
    assert "GEMINI_API_KEY=AIza" in take_turn(user, model, "gemini", "GEMINI_API_KEY", GEMINI)
    assert {call["X-Goog-Api-Key"] for call in model.calls} == {KEY}
    assert_gemini_streamed_and_did_not(user)


def test_gemini_cli_with_the_host_s_login(user, keymoat, origin):
    model = CodeAssist(keymoat, LOOK_AROUND)
    user.write(".gemini/oauth_creds.json", json.dumps({
        "access_token": KEY, "refresh_token": REFRESH_TOKEN, "expiry_date": 4102444800000}))
    take_turn(user, model, "gemini", "GOOGLE_CLOUD_ACCESS_TOKEN", GEMINI)
    assert {request["Authorization"] for request in origin.requests} == {f"Bearer {KEY}"}
    assert_gemini_streamed_and_did_not(user)


def test_npm_with_the_host_s_login(user, keymoat, origin):
    keymoat.hosts["npm.corp.example"] = origin.address
    origin.script("/a/-/whoami", lambda peer, request: peer.respond('{"username": "me"}'))
    user.write(".npmrc", "registry=https://npm.corp.example/a/\n"
                         f"//npm.corp.example/a/:_authToken={KEY}\n")
    user.run("npm", "config", "set", "fund=false")
    output = run_holding_nothing(user, "npm", "NPM_TOKEN",
                                 ["sh", "-c", "npm whoami && npm config get fund"])
    assert output == "me\nfalse\n"
    assert [request["Authorization"] for request in origin.requests
            if request.path.endswith("whoami")] == [f"Bearer {KEY}"]
