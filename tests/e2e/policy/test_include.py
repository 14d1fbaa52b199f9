"""`include`, secrets without a top-level entry, and how `check` reports errors."""

import json

import pytest

from harness import API, OTHER, SECRET, UNLISTED


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def check(keymoat, text, *flags, status=0):
    keymoat.path.write_text(text)
    return keymoat.run("check", "-c", keymoat.path, *flags, status=status)


def test_included_files_are_served_and_reloaded(keymoat, origin):
    keymoat.config["include"] = ["conf.d/*.yaml", "conf.d/team.yaml"]
    keymoat.agent["extends"] = "team"
    write(keymoat.folder, {
        "conf.d/team.yaml": f"version: 1\nsandboxes:\n  team: {{deny: {OTHER}, secrets: KEY}}",
        "conf.d/keys.yaml": f"secrets: {{KEY: {{from: {{file: key}}, to: {API}}}}}",
        "conf.d/key": SECRET, "conf.d/.#team.yaml": "[", "conf.d/team.yaml~": "["})
    proxy = keymoat.start()
    assert "cannot read" not in keymoat.run("check", "-c", keymoat.path).stderr
    proxy.assert_refused(proxy.call(f"https://{OTHER}/"), 403, "denied")

    write(keymoat.folder, {"conf.d/team.yaml": f"sandboxes:\n  team: {{allow: {UNLISTED}}}"})
    proxy.reload()
    assert proxy.call(f"https://{UNLISTED}/").status == 200


@pytest.mark.parametrize("pattern, text, message", [
    ("team.yaml", "sandboxes:\n  a:", 'team.yaml:2: "a" is defined twice; it is at '),
    ("team.yaml", "workers: 2", 'team.yaml:1: "workers" is defined twice'),
    ("team.yaml", "include: more.yaml", "team.yaml:1: include belongs in"),
    ("team.yaml", "state: other", "team.yaml:1: state belongs in"),
    ("team.yaml", "version: 2", "team.yaml:1: this keymoat reads version 1"),
    ("team.yaml", "\nsandboxes: {b: {alow: x}}", 'team.yaml:2: unknown key "alow"'),
    ("team.yaml", "sandboxes: {b: {allow: ['tcp://a.example:443', a.example/x]}}",
     "team.yaml:1: in sandbox b, the tunnel"),
    ("team.yaml", "a: [", "team.yaml:2: bad YAML"),
    ("teem.yaml", "", "keymoat.yaml:1: cannot read"),
    ("none/*.yaml", "", "keymoat.yaml:1: cannot read the folder"),
    ("'*/team.yaml'", "", "keymoat.yaml:1: only the name of a file"),
])
def test_errors_name_their_own_file(keymoat, pattern, text, message):
    write(keymoat.folder, {"team.yaml": text})
    main = f"include: {pattern}\nworkers: 1\nsandboxes: {{a: }}"
    assert message in check(keymoat, main, status=2).stderr


def test_a_sandbox_cannot_change_or_add_an_included_file(runner):
    write(runner.work, {"team.yaml": "timeouts: {idle: 2h}", "conf.d/a.yaml": ""})
    runner.config["include"] = ["home/project/team.yaml", "home/project/conf.d/*.yaml"]
    runner.shell("echo > team.yaml; echo > conf.d/b.yaml; mv conf.d old; touch control")
    assert (runner.work / "team.yaml").read_text() == "timeouts: {idle: 2h}"
    assert sorted(path.name for path in runner.work.rglob("*")) == [
        "a.yaml", "conf.d", "control", "team.yaml"]


def test_a_known_secret_needs_no_entry(runner, origin):
    runner.environment["NPM_TOKEN"] = SECRET
    runner.config["sandboxes"]["builder"] = {"use": f"npm@{OTHER}", "secrets": ["NPM_TOKEN"]}
    runner.shell(f'curl -fsS -H "Authorization: Bearer $NPM_TOKEN" https://{OTHER}/left-pad',
                 "--sandbox", "builder")
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {SECRET}"]


def test_a_file_for_run_needs_no_listener(keymoat):
    result = check(keymoat, "sandboxes: {a: {allow: a.example}}")
    assert (result.stdout, result.stderr) == ("ok: 1 sandbox, 0 secrets, 0 warnings\n", "")


def test_check_reports_each_error_once(keymoat):
    result = check(keymoat, """\
workers: many
timeuots: {}
secrets:
  KEY: {too: a.example}
  OTHER: {to: a.example, in: "cookie:a"}
sandboxes:
  a:
    allow: &shared
      - ftp://a.example
      - a.example
      - a.example:99999
    use: [pipy]
    secrets: [KEY, OTHER, GH_TOKEN, NONE]
    git: {push: main}
  b: {extends: [a, z], deny: *shared}
  c: {extends: c}
  d: {allow: ["tcp://b.example:443", b.example/x]}
  -e: {}
  f: {mode: audit}
""", "--json", status=2)
    errors = [json.loads(line)["message"] for line in result.stdout.splitlines()]
    assert sorted(int(error.split(":")[1]) for error in errors) == [
        1, 2, 4, 5, 9, 11, 12, 13, 14, 15, 16, 17, 18, 19], errors
    assert result.stderr.splitlines() == [f"keymoat: {error}" for error in errors]
