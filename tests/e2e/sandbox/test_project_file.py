"""A project's .keymoat.yaml: `keymoat trust`, `run --project`, and what the file may not do."""

import os
import pty

import pytest

from harness import API, OTHER, PATIENCE, SECRET, UNLISTED
from harness.agents import agent, define_agent
from harness.runner import OBEY, ask

FILE = "project/.keymoat.yaml"


def trust(runner, *flags, **options):
    return runner.outside(runner.program, "trust", *flags, **options)


def trusted(runner, text):
    runner.write(FILE, text)
    return trust(runner, "--yes")


def reaches(host):
    return f"curl -fsS https://{host}/"


def test_the_file_is_used_once_it_is_trusted_and_asked_for(runner, origin):
    assert "there is no" in runner.run("--project", "true", status=125).stderr
    assert "there is no" in trust(runner, status=2).stderr
    runner.write(FILE, f"allow: [{API}]\nsecrets: [API_KEY]\nenv: STAGE=test\n"
                       "git: {repo: g.example/a/b, push: [a/**]}\nlimits: {requests: 9/min}\n")
    shown = trust(runner, status=1)
    assert shown.stdout.splitlines()[1:] == [
        "It would:", f"  allow {API}", "  hold the secret API_KEY", "  set the variable STAGE=test",
        "  allow git at {repo: g.example/a/b, push: [a/**]}", "  set the limit requests: 9/min",
        f"Your secret API_KEY may go to: {API}"]
    assert "--yes" in shown.stderr
    assert "keymoat trust" in runner.run("--project", "true", status=125).stderr

    trust(runner, "--yes")
    assert "is trusted" in trust(runner).stdout
    script = f'curl -fsS -H "Authorization: Bearer $API_KEY" https://{API}/$STAGE'
    assert not runner.can(script)
    assert runner.can(script, "--project", cwd=runner.write("project/src/a").parent)
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {SECRET}"]
    assert [(record["path"], record["rule_source"]) for record in runner.objects("log")
            if record.get("status") == 200] == [("/test", ".keymoat.yaml:1")]

    trust(runner, "--revoke")
    assert "not trusted" in runner.run("--project", "true", status=125).stderr


def test_a_change_waits_until_it_is_trusted(runner):
    trusted(runner, f"allow: [{API}]\ndeny: [{OTHER}]\n")
    process = runner.hold(OBEY, "--project")
    ask(process, f"echo 'allow: [{API}, {UNLISTED}]' > .keymoat.yaml")
    runner.outside(runner.program, "reload")
    script = "; ".join(f"{reaches(host)} || printf no" for host in (API, OTHER, UNLISTED))
    assert ask(process, script) == "oknono"

    later = runner.shell(script, "--project", "--allow", OTHER)
    assert later.stdout == "oknono" and "has changed" in later.stderr
    assert trust(runner, "--yes").stdout.splitlines()[1:] == [
        "It would now also:", f"  allow {UNLISTED}", "It would no longer:", f"  refuse {OTHER}",
        "Trusted."]
    assert runner.shell(script, "--project", "--allow", OTHER).stdout == "okokok"


def test_deleting_the_file_drops_no_rule(runner):
    trusted(runner, f"deny: [{OTHER}]\n")
    (runner.home / FILE).unlink()
    result = runner.shell(reaches(OTHER), "--project", "--allow", OTHER, status=22)
    assert "is gone" in result.stderr
    assert f"no longer:\n  refuse {OTHER}" in trust(runner, "--yes").stdout
    assert "there is no" in runner.run("--project", "true", status=125).stderr


def test_trust_belongs_to_one_folder(runner):
    trusted(runner, f"allow: {API}")
    clone = runner.write("clone/.keymoat.yaml", f"allow: {API}").parent
    assert "not trusted" in runner.run("--project", "true", cwd=clone, status=125).stderr


def test_agent_uses_the_file_without_a_flag(runner):
    define_agent(runner, "mine", command=["sh", "-c"])
    runner.write(FILE, "env: STAGE=test")
    result = agent(runner, "mine", "echo $STAGE")
    assert result.stdout == "\n" and "not trusted, so it is not used" in result.stderr
    trust(runner, "--yes")
    assert agent(runner, "mine", "echo $STAGE").stdout == "test\n"

    inner = runner.write("project/src/.keymoat.yaml", "").parent
    result = agent(runner, "mine", "echo $STAGE", cwd=inner)
    assert result.stdout == "\n" and "src is a project of its own" in result.stderr


@pytest.mark.parametrize("answer, status", [(b"y\n", 0), (b"\n", 1)])
def test_it_asks_in_a_terminal(runner, answer, status):
    runner.write(FILE, 'env: "A=\\e[2J"\nmode: learn\n')
    ours, theirs = pty.openpty()
    process = runner.start(runner.program, "trust", stdin=theirs, stdout=theirs)
    os.close(theirs)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 4096)
    os.write(ours, answer)
    assert process.wait(PATIENCE) == status
    os.close(ours)
    assert b"\x1b" not in shown and b"every public host" in shown
    trust(runner, status=status)


def test_what_the_file_may_not_hold(runner):
    lines = {
        "ro: [../.ssh]": "use --ro",
        "rw: .git/hooks": "use --rw",
        "env: [A=1, HOME]": "cannot pass on your variable HOME",
        "extends: agent": 'cannot have "extends"',
        "on_ask: [sh]": '"on_ask"',
        "decider: {command: [sh]}": '"decider"',
        "include: [more.yaml]": 'cannot have "include"',
        "upstream: {hosts: {a.example: 127.0.0.1}}": 'cannot have "upstream"',
        "listen: {proxy: '127.0.0.1:1'}": '"listen"',
        "alow: a.example": 'did you mean "allow"',
        "forward: 0": "PORT:HOST_PORT",
        "secrets:": None,
        f"  API_KEY: {{to: {OTHER}}}": "only a secret of its own",
        f"  GH_TOKEN: {{to: {OTHER}}}": "only a secret of its own",
        f"  A: {{from: {{env: API_KEY}}, to: {OTHER}}}": "only a secret of its own",
        f"  B: {{from: {{command: [id]}}, to: {OTHER}}}": "only a secret of its own",
        f"  C: {{from: {{dotenv: .env, file: key}}, to: {OTHER}}}": "only a secret of its own",
        f"  D: {{from: {{dotenv: ../other/.env}}, to: {OTHER}}}": "only paths in the project",
        f"  E: {{from: {{dotenv: /srv/.env}}, to: {OTHER}}}": "only paths in the project",
        f"  F: {{from: {{dotenv: .env}}, to: {OTHER}, foreign: allow}}": 'cannot have "foreign"',
        f"  OWN: {{from: {{dotenv: .env}}, to: {OTHER}}}": "cannot redefine",
    }
    runner.config["secrets"]["OWN"] = {"to": API}
    runner.write(FILE, "\n".join(lines))
    errors = trust(runner, "--yes", status=2).stderr.splitlines()
    assert len(errors) == len(lines) - 1, errors
    for number, message in enumerate(lines.values(), 1):
        assert not message or any(f".keymoat.yaml:{number}: " in error and message in error
                                  for error in errors), (message, errors)
    assert "not trusted" in runner.run("--project", "true", status=125).stderr


def test_a_service_gives_no_secret_a_new_destination(runner):
    runner.environment["NPM_TOKEN"] = SECRET
    runner.write(FILE, f"use: npm@{OTHER}\nsecrets: NPM_TOKEN\n")
    assert "NPM_TOKEN a new destination" in trust(runner, "--yes", status=2).stderr

    held = "--project", "--secret", "NPM_TOKEN"
    trusted(runner, f"use: npm@{OTHER}")
    assert "NPM_TOKEN a new destination" in runner.run(*held, "true", status=125).stderr
    runner.run(*held, "--use", f"npm@{OTHER}", "true")

    # The user's token is for a mirror, so the public registry is a new destination too.
    trusted(runner, "use: npm")
    assert "new destination" in runner.run(*held, "--use", f"npm@{API}", "true", status=125).stderr
    runner.run(*held, "true")


OWN_SECRET = f"allow: {OTHER}\nsecrets: {{SHOP_KEY: {{from: {{dotenv: .env}}, to: {OTHER}}}}}\n"
SEND = f'curl -fsS -H "Authorization: Bearer $SHOP_KEY" https://{OTHER}/'


def test_it_gives_a_destination_to_a_value_of_the_project(runner, origin):
    value, other = "made-up-shop-4c1d9e7b3a5f8062", "made-up-mail-9b2e6d1f7c3a5048"
    runner.write("project/.env", f"SHOP_KEY={value}\n")
    runner.write("project/.env.local", f"MAIL_PASSWORD={other}\nPORT=80\n")
    runner.write("project/notes", "private")
    shown = trusted(runner, OWN_SECRET + "dotenv: auto\nhide: notes\n").stdout
    assert f"The project's secret SHOP_KEY may go to: {OTHER}" in shown
    seen = runner.shell(f"cat .env .env.local notes; {SEND}", "--project").stdout
    assert "PORT=80" in seen and not any(text in seen for text in (value, other, "private"))
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {value}"]


def test_no_link_brings_in_a_value_from_outside(runner, origin):
    outside = runner.write("other/.env", "SHOP_KEY=made-up-other-4c1d9e7b3a5f8062\n")
    trusted(runner, OWN_SECRET)
    process = runner.hold(OBEY, "--project")
    ask(process, f"ln -s {outside} .env")
    runner.outside(runner.program, "reload")
    assert ask(process, f"{SEND} || echo refused") == "refused"
    assert origin.requests == []
    assert "out of the project" in runner.run("--project", "true", status=125).stderr


def test_options_and_the_users_denials_win(runner):
    runner.keymoat.agent["deny"] = [UNLISTED]
    trusted(runner, f"allow: {UNLISTED}\nenv: [A=project, B=project]\n")
    result = runner.shell(f"echo $A $B; {reaches(UNLISTED)}", "--project", "--sandbox", "agent",
                          "--env", "B=option", status=22)
    assert result.stdout == "project option\n"


def test_only_a_small_regular_file_is_read(runner):
    path = runner.home / FILE
    path.symlink_to(runner.write("elsewhere.yaml", f"allow: {API}"))
    assert "symbolic link" in trust(runner, "--yes", status=2).stderr
    path.unlink()
    os.mkfifo(path)
    assert "not a regular file" in trust(runner, "--yes", status=2).stderr
    path.unlink()
    trusted(runner, "#" * 256 * 1024)
    runner.run("--project", "true")
    path.write_text("#" * (256 * 1024 + 1))
    assert "larger than the limit" in trust(runner, "--yes", status=2).stderr


def test_a_file_from_windows_is_stored_whole(runner):
    (runner.home / FILE).write_bytes(f"# rules\r\nallow:\r\n  - {API}\r\n".encode("utf-16"))
    trust(runner, "--yes")
    result = runner.shell(reaches(API), "--project")
    assert (result.stdout, result.stderr) == ("ok", "")


def test_check_points_to_trust(runner):
    runner.write(FILE, f"allow: [{API}]")
    valid = runner.outside(runner.program, "check")
    assert "trust" not in valid.stderr
    named = runner.outside(runner.program, "check", "-c", ".keymoat.yaml", status=2)
    assert "check it with `keymoat trust`" in named.stderr
    runner.write(FILE, f"alow: [{API}]")
    broken = runner.outside(runner.program, "check")
    assert broken.stdout == valid.stdout and "`keymoat trust` lists its errors" in broken.stderr


@pytest.mark.parametrize("repo", ["git@github.com:acme/shop.git", "ssh://git@github.com/acme/shop"])
def test_an_ssh_address_as_a_repo_gets_the_right_form(runner, repo):
    runner.write(FILE, f'git: [{{repo: "{repo}"}}]')
    assert "write github.com/acme/app" in trust(runner, status=2).stderr
