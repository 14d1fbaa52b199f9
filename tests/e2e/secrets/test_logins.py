"""A user who is logged in on the host is logged in under `keymoat run`. Every login is made up."""

import json
import os

import pytest

from harness import API, basic, wait_until
from harness.runner import OBEY, ask

TOKEN = "made-up-login-3b7e51c9a04d8f26"
NEWER = "made-up-login-newer-90c4e2a7d15b"
REGISTRY = "npm.corp.example"
CODEX_FILE = ".codex/auth.json"
CHATGPT = ("--use", "openai", "--secret", "CHATGPT_ACCESS_TOKEN")
ASK_CHATGPT = ("curl -fs -H \"Authorization: Bearer $CHATGPT_ACCESS_TOKEN\" "
               "https://chatgpt.com/backend-api/codex/models")
ASK_GITHUB = 'curl -fs -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/user'


@pytest.fixture(autouse=True)
def hosts(keymoat, origin):
    names = ["chatgpt.com", "github.com", "api.github.com", "gitlab.com", REGISTRY]
    keymoat.hosts |= dict.fromkeys(names, origin.address)


def credentials(origin):
    return [request["Authorization"] for request in origin.requests]


def log_in_to_codex(runner, token=TOKEN, path=CODEX_FILE):
    """Replaces the file by a rename."""
    text = json.dumps({"tokens": {"access_token": token, "refresh_token": f"refresh-{token}"}})
    return runner.write("fresh", text).replace(runner.write(path, text))


def add_gh(runner, folder):
    """A gh that knows one login, and leaves a mark when it is asked for that."""
    mark = runner.home / "gh-ran"
    program = runner.write(folder / "gh", "#!/bin/sh\n"
                           '[ "$*" = "auth token --hostname github.com" ] || exit 1\n'
                           f"touch {mark}; echo {TOKEN}\n", 0o755)
    runner.environment["PATH"] = f"{program.parent}:{runner.environment['PATH']}"
    return mark


# Default sources

def test_a_login_file_is_the_source_and_its_rotation_is_followed(runner, origin):
    log_in_to_codex(runner)
    sandbox = runner.hold(OBEY, *CHATGPT)
    assert ask(sandbox, ASK_CHATGPT) == "ok"
    assert credentials(origin) == [f"Bearer {TOKEN}"]
    log_in_to_codex(runner, NEWER)
    wait_until(lambda: ask(sandbox, ASK_CHATGPT) and credentials(origin)[-1] == f"Bearer {NEWER}",
               "the newer token")


def test_the_variable_and_a_from_come_first(runner, origin):
    log_in_to_codex(runner)
    runner.environment["CHATGPT_ACCESS_TOKEN"] = NEWER
    runner.shell(ASK_CHATGPT, *CHATGPT)
    del runner.environment["CHATGPT_ACCESS_TOKEN"]
    runner.config["secrets"]["CHATGPT_ACCESS_TOKEN"] = {"from": {"env": "CHATGPT_ACCESS_TOKEN"}}
    assert not runner.can(ASK_CHATGPT, *CHATGPT)
    assert credentials(origin) == [f"Bearer {NEWER}"]


def test_a_moved_login_is_found_and_masked(runner, origin):
    log_in_to_codex(runner, NEWER)
    moved = log_in_to_codex(runner, path="project/settings/auth.json")
    runner.environment["CODEX_HOME"] = str(moved.parent)
    assert runner.can(f"{ASK_CHATGPT} && ! cat {moved}", *CHATGPT)
    assert credentials(origin) == [f"Bearer {TOKEN}"]


def test_without_a_login_the_variable_is_asked_for(runner):
    assert "CHATGPT_ACCESS_TOKEN is not set" in runner.run(*CHATGPT, "true").stderr


def test_gh_is_asked_only_for_a_secret_that_the_sandbox_holds(runner, origin):
    mark = add_gh(runner, runner.home / "bin")
    runner.config["secrets"]["GH_TOKEN"] = {}
    runner.run("--use", "github", "true")
    assert not mark.exists()
    runner.shell(ASK_GITHUB, "--use", "github", "--secret", "GH_TOKEN")
    assert mark.exists() and credentials(origin) == [f"Bearer {TOKEN}"]


def test_a_gh_in_the_project_is_not_run(runner):
    mark = add_gh(runner, runner.work / "bin")
    assert not runner.can(ASK_GITHUB, "--use", "github", "--secret", "GH_TOKEN")
    assert not mark.exists()


def test_a_login_is_not_taken_for_a_secret_that_goes_elsewhere(runner, origin):
    mark = add_gh(runner, runner.home / "bin")
    runner.config["secrets"]["GH_TOKEN"] = {"to": [API]}
    script = ASK_GITHUB.replace("api.github.com", API)
    assert not runner.can(script, "--allow", API, "--secret", "GH_TOKEN")
    assert not mark.exists() and origin.requests == []


@pytest.mark.parametrize("use, lines, sent", [
    ("npm", [f"//{REGISTRY}/:_authToken=old", f'//{REGISTRY}/:_authToken = "{TOKEN}"\r'], TOKEN),
    ("npm", [f"//{REGISTRY}/a/:_authToken={TOKEN}", f"//{REGISTRY}/:_authToken=wider"], TOKEN),
    ("npm", [f"//{REGISTRY}/:_authToken=${{CORP_TOKEN}}"], NEWER),
    ("npm", [f"//{REGISTRY}/b/:_authToken={TOKEN}", f"//{REGISTRY}.x/:_authToken={TOKEN}"], None),
    ("npm", [f"; //{REGISTRY}/:_authToken={TOKEN}"], None),
    (f"npm@{API}", [f"//{REGISTRY}/:_authToken={TOKEN}"], None),
    (f"npm,npm@{API}", [f"//{REGISTRY}/:_authToken={TOKEN}"], None),
])
def test_npm_s_token_is_that_of_the_registry_in_use(runner, origin, use, lines, sent):
    runner.write(".npmrc", "\n".join([f"registry=https://{REGISTRY}/a/", *lines]))
    runner.environment["CORP_TOKEN"] = NEWER
    runner.shell('curl -s -H "Authorization: Bearer $NPM_TOKEN" ${npm_config_registry}x',
                 "--use", use, "--secret", "NPM_TOKEN")
    assert credentials(origin) == ([f"Bearer {sent}"] if sent else [])


def test_check_names_the_login_that_it_found(runner):
    path = log_in_to_codex(runner)
    runner.config["secrets"]["CHATGPT_ACCESS_TOKEN"] = {}
    runner.keymoat.agent.update(use=["openai"], secrets=["CHATGPT_ACCESS_TOKEN"])
    output = runner.outside(runner.program, "check").stdout
    assert f"found: CHATGPT_ACCESS_TOKEN is not set, so it comes from {path}\n" in output


# Placeholder files

def test_git_has_a_credential_for_each_host(runner, origin):
    def demand_login(peer, request):
        if request["Authorization"]:
            peer.respond(f"{'1' * 40}\trefs/heads/main\n" if "refs" in request.path else "", 200)
        else:
            peer.respond("", 401, {"WWW-Authenticate": 'Basic realm="git"'})

    origin.script("/a/b/info/refs", demand_login)
    origin.answer("/a/b/HEAD", "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
    add_gh(runner, runner.home / "bin")
    runner.environment["GITLAB_TOKEN"] = NEWER
    result = runner.shell(
        "git config --global user.name Me && git ls-remote https://github.com/a/b && "
        "git ls-remote https://gitlab.com/a/b",
        "--use", "github,gitlab", "--secret", "GH_TOKEN", "--secret", "GITLAB_TOKEN")
    assert result.stdout.count("refs/heads/main") == 2
    assert {(request["Host"], request["Authorization"]) for request in origin.requests
            if request["Authorization"]} == {("github.com", basic("x-access-token", TOKEN)),
                                             ("gitlab.com", basic("oauth2", NEWER))}
    assert runner.shell("git config user.name").stdout == "Me\n"


def test_a_file_is_there_only_in_a_run_with_its_secret(runner):
    log_in_to_codex(runner)
    script = f'grep -q "$CHATGPT_ACCESS_TOKEN" ~/{CODEX_FILE}'
    sandbox = runner.hold(OBEY, *CHATGPT)
    assert not runner.can(f"cat ~/{CODEX_FILE}", "--use", "openai")
    assert ask(sandbox, f"{script} && echo still") == "still"
    assert runner.shell(f"{script} && ! grep -r {TOKEN} ~ /.keymoat/logins", *CHATGPT).stderr == ""


@pytest.mark.parametrize("planting", [
    "ln -s {outside} ~/.codex",
    "mkdir ~/.codex; ln -s {outside}/auth.json ~/.codex/auth.json",
    "mkdir ~/.codex; echo mine >~/.codex/auth.json",
    "mkfifo ~/.codex",
])
def test_what_is_in_the_way_in_the_home_is_left_alone(runner, planting):
    log_in_to_codex(runner)
    outside = runner.write("outside/other").parent
    listing = "find ~ -printf '%p %y %l %s\n' | sort"
    before = runner.shell(f"{planting.format(outside=outside)}; {listing}").stdout
    result = runner.shell(listing, *CHATGPT)
    assert f"cannot put a login at ~/{CODEX_FILE} in the sandbox: remove" in result.stderr
    assert result.stdout == before and os.listdir(outside) == ["other"]


@pytest.mark.parametrize("keys, message", [
    ("from: {file: relative/a}", "starts with ~/"),
    ("from: {file: ~/a, command: [b]}", "a source is"),
    ("from: {file: ~/a, json: token}", "json takes a JSON pointer"),
    ("from: {command: gh auth token}", "a list of words"),
    ("from: {command: [./gh]}", "a program on PATH"),
    ("files: {home: ../a, text: b}", "below the home"),
    ("files: {home: /a, text: b}", "below the home"),
    ("files: {variable: PATH, text: b}", "keymoat does not set"),
    ("variables: {PATH: a}", "keymoat does not set"),
    ("variables: {A: [b]}", "plain value"),
    ("files: {home: a}", 'a file has "text"'),
])
def test_a_service_s_wrong_login_is_refused(keymoat, keys, message):
    keymoat.config["services"] = "own"
    (keymoat.folder / "own").mkdir()
    (keymoat.folder / "own/crm.yaml").write_text(
        f"read: [{API}]\nsecrets:\n  CRM_TOKEN:\n    to: [{API}]\n    {keys}\n")
    error = keymoat.command("check", status=2).stderr
    assert "crm.yaml:5: " in error and message in error
