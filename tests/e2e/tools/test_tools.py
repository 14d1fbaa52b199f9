"""A stdio MCP server runs in a sandbox of its own, and `keymoat tool` reaches it."""

import json
import shutil

import pytest

from harness import API, OTHER, ROOT, SECRET, is_running, wait_until
from harness.agents import KEY, agent, install_shell_as
from harness.process import process_tree

TOOL_KEY = "made-up-tool-key-90b1c7e2d54f3a68"
INSIDE = "/.keymoat/keymoat"


@pytest.fixture
def user(runner):
    """The sandbox "agent" may use the tool "jira", which holds JIRA_KEY for OTHER."""
    server = runner.folder / "server"
    server.mkdir()
    shutil.copy(ROOT / "tests/e2e/harness/mocks/stdio_server.py", server / "main.py")
    runner.environment["JIRA_KEY"] = TOOL_KEY
    runner.config["secrets"]["JIRA_KEY"] = {"to": [OTHER]}
    runner.config["tools"] = {
        "jira": {"command": ["python3", f"{server}/main.py"], "sandbox": "jira"}}
    runner.config["sandboxes"]["jira"] = {
        "allow": [OTHER], "secrets": ["JIRA_KEY"], "ro": [str(server)]}
    runner.config["sandboxes"]["agent"]["tools"] = [
        {"name": "jira", "allow": ["shell", "echo", "crash", "hang", "flood"],
         "ask": ["create_issue"]}]
    return runner


class Session:
    """Plays the agent's MCP client. `before` is a script that runs in the agent's sandbox first."""

    def __init__(self, user, *flags, before=":"):
        self.process = user.start(user.program, "run", "--sandbox", "agent", *flags, "--",
                                  "sh", "-c", f"{before}; exec {INSIDE} tool jira")
        self.count = 0

    def send(self, method, **params):
        self.count += 1
        self.write({"id": self.count, "method": method, "params": params})
        return self.count

    def write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def read(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def request(self, method, **params):
        sent, answer = self.send(method, **params), self.read()
        assert answer["id"] == sent
        return answer

    def call(self, name, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)

    def shell(self, script):
        return self.call("shell", script=script)["result"]["text"]

    def finish(self, status=0):
        rest, errors = self.process.communicate(timeout=60)
        assert (self.process.returncode, rest) == (status, "") and "Sanitizer" not in errors, errors
        return errors


def test_calls_are_judged_and_recorded(user, origin):
    session = Session(user)
    listed = session.request("tools/list")["result"]["tools"]
    assert [tool["name"] for tool in listed] == ["shell", "create_issue"]
    error = session.call("delete_all")["error"]
    assert (error["code"], error["data"]["reason"]) == (-32602, "mcp_tool")
    assert session.shell(f'curl -s https://{OTHER}/ -H "Authorization: Bearer $JIRA_KEY"') == "ok"
    assert session.request("ping")["result"]["ran"] == ["shell"]
    assert "a banner that is not JSON" in session.finish()
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {TOOL_KEY}"]

    records = [record for record in user.objects("log") if record.get("host")]
    assert len({record["run"] for record in records}) == 1
    assert [record["host"] for record in records if record["sandbox"] == "jira"] == [OTHER]
    assert [(record["sandbox"], record["verdict"], name) for record in records
            for name in ("delete_all", "shell") if name in json.dumps(record.get("detail"))] == [
        ("agent", "deny", "delete_all"), ("agent", "allow", "shell")]


def test_arguments_are_judged(user):
    user.config["sandboxes"]["agent"]["tools"][0]["arguments"] = {"echo": {"/to": "ops-*"}}
    session = Session(user)
    assert session.call("echo", to="dev")["error"]["data"]["reason"] == "value_not_allowed"
    assert "result" in session.call("echo", to="ops-1")
    assert session.request("ping")["result"]["ran"] == ["echo"]
    session.finish()


def test_a_held_call_lets_others_pass_and_can_be_cancelled(user):
    session = Session(user)
    session.request("ping")
    cancelled = session.send("tools/call", name="create_issue", arguments={"n": 1})
    wait_until(lambda: user.objects("pending"), "a held call")
    session.write({"method": "notifications/cancelled", "params": {"requestId": cancelled}})
    wait_until(lambda: not user.objects("pending"), "its withdrawal")
    held = session.send("tools/call", name="create_issue", arguments={"n": 2})
    assert session.request("ping")["result"]["ran"] == []
    waiting, = wait_until(lambda: user.objects("pending"), "a held call")
    user.outside(user.program, "approve", waiting["id"])
    assert session.read() == {"jsonrpc": "2.0", "id": held, "result": {"text": '{"n": 2}'}}
    session.finish()


def test_neither_side_has_the_other_s_secrets(user, origin):
    def placeholder(sandbox, name):
        return user.shell(f"printf %s ${name}", "--sandbox", sandbox).stdout

    theirs, ours = placeholder("jira", "JIRA_KEY"), placeholder("agent", "API_KEY")
    user.config["sandboxes"]["jira"]["allow"].append(API)
    session = Session(user, before=f'env >seen; curl -s https://{OTHER}/ -o /dev/null '
                                   f'-H "Authorization: Bearer {theirs}"')
    environment = session.shell("env; printf %s $JIRA_KEY | base64 -w0; echo $JIRA_KEY >&2")
    assert f"JIRA_KEY={'*' * len(theirs)}" in environment and "API_KEY" not in environment
    assert environment.splitlines()[-1].startswith("*" * len(theirs))
    session.shell(f'curl -s https://{API}/ -H "Authorization: Bearer {ours}"')
    errors = session.finish()
    assert "*" * len(theirs) in errors and theirs not in errors + environment
    assert "JIRA_KEY" not in (user.work / "seen").read_text()
    assert not {f"Bearer {SECRET}", f"Bearer {TOOL_KEY}"} & {
        request["Authorization"] for request in origin.requests}


def test_a_tool_s_secret_in_the_project_s_dotenv_file_stays_the_tool_s(user, origin):
    del user.environment["JIRA_KEY"]
    path = user.write("project/.env", f"JIRA_KEY={TOOL_KEY}\n")
    user.config["secrets"]["JIRA_KEY"]["from"] = {"dotenv": str(path)}
    call = f'curl -s https://{OTHER}/ -H "Authorization: Bearer $JIRA_KEY"'
    session = Session(user, "--dotenv", "auto", before=f". ./.env; {call} >/dev/null")
    assert session.shell(call) == "ok"
    session.finish()
    by_agent, by_tool = (request["Authorization"] for request in origin.requests)
    assert TOOL_KEY not in by_agent and by_tool == f"Bearer {TOOL_KEY}"


def test_a_tool_s_refusals_are_summed_up_apart(user):
    session = Session(user)
    assert "not_allowed" in session.shell(f"curl -s http://{API}/")
    errors = session.finish()
    assert errors.count("refused 1 call") == 1 and "about a tool's sandbox, jira" in errors


def test_only_the_key_tools_reaches_a_tool(user):
    user.config["tools"]["other"] = user.config["tools"]["jira"]
    user.config["sandboxes"]["agent"]["mode"] = "learn"
    post = ("curl -s -H 'Content-Type: application/json' "
            """-d '{"id": 1, "method": "tools/call", "params": {"name": "delete_all"}}' """)
    result = user.shell(f"{INSIDE} tool other; echo $?; "
                        f"{post} http://jira.tool.keymoat.internal/other; echo; "
                        f"{post} http://jira.tool.keymoat.internal:81/", "--sandbox", "agent",
                        input="")
    status, other_path, other_port = filter(None, result.stdout.splitlines())
    assert status == "1" and "other.tool.keymoat.internal" in result.stderr
    assert "mcp_tool" in other_path and json.loads(other_port)["error"] == "denied"
    assert "only inside" in user.outside(user.program, "tool", "jira", status=2).stderr


def test_a_tool_works_in_its_own_home_with_a_trusted_path(user):
    user.write("project/bin/python3", "#!/bin/sh\necho planted\n", 0o755)
    user.environment["PATH"] = f"{user.work}/bin:.:{user.environment['PATH']}"
    session = Session(user, before="echo mine >~/note")
    assert session.shell(f"pwd; echo $PATH; cat ~/note; ls {user.work}").splitlines() == [
        "/keymoat-home", "/usr/local/bin:/usr/bin:/bin"]
    session.finish()


@pytest.mark.parametrize("command, message", [
    (["{work}/server"], "the sandbox can write"),
    (["{home}/link"], "the sandbox can write"),
    (["python3", "{work}/later.py"], "the sandbox can write"),
    (["python3", "--import={work}/server"], "the sandbox can write"),
    (["server"], "there is no server on PATH, outside the folders that the sandbox may write"),
])
def test_a_command_that_the_sandbox_could_change_is_refused(user, command, message):
    (user.home / "link").symlink_to(user.write("project/server", "#!/bin/sh\n", 0o755))
    user.environment["PATH"] += f":{user.work}"
    user.config["tools"]["jira"]["command"] = [
        word.format(work=user.work, home=user.home) for word in command]
    result = user.shell("echo ran", "--sandbox", "agent", status=125)
    assert result.stdout == "" and "tool jira: " + message in result.stderr


def test_the_sandbox_cannot_redirect_a_tool_s_folder(user):
    data = user.write("project/a/data/file").parent
    user.config["sandboxes"]["jira"]["ro"].append(str(data))
    assert not user.can("mv a b || mv a/data a/old", "--sandbox", "agent")
    (user.work / "link").symlink_to(data)
    user.config["sandboxes"]["jira"]["ro"].append(str(user.work / "link"))
    assert "a link that the sandbox can replace" in user.shell(
        ":", "--sandbox", "agent", status=125).stderr


def test_neither_side_can_replace_a_program_in_a_read_only_folder(user):
    program = user.write("project/a/bin/server",
                         f"#!/bin/sh\nexec python3 {user.folder}/server/main.py\n", 0o755)
    user.config["tools"]["jira"] |= {"command": [str(program)], "project": "rw"}
    assert not user.can("mv a b", "--sandbox", "agent", "--ro=a/bin")
    session = Session(user, "--ro=a/bin")
    assert session.shell(f"cd {user.work}; mv a b; touch a/bin/new a/new; find . -name new") == (
        "./a/new")
    session.finish()


def test_the_sandbox_cannot_put_a_link_where_its_working_folder_was(user):
    inner = user.write("project/a/inner/file").parent
    user.config["tools"]["jira"]["project"] = "rw"
    assert not user.can(f"mv {user.work}/a {user.work}/b", "--sandbox", "agent",
                        f"--rw={user.work}", cwd=inner)


@pytest.mark.parametrize("access, flags, is_written", [
    ("rw", [], True), ("ro", [], False), ("rw", ["--draft", "try"], False)])
def test_a_tool_that_sees_the_project_has_the_same_masks(user, access, flags, is_written):
    user.outside("git", "init", "-q")
    user.write("project/.env", f"DB_PASSWORD={KEY}\n")
    user.write("project/notes", "shown")
    user.write("project/private")
    tool = user.config["tools"]["jira"]
    tool |= {"project": access, "command": [*tool["command"], "<project>/notes"]}
    session = Session(user, "--dotenv", "auto", "--hide", "private", *flags)
    assert session.request("ping")["result"]["arguments"] == [f"{user.work}/notes"]
    assert session.shell(f"cd {user.work}; touch made .git/hooks/pre-commit; "
                         "cat notes .env private") == "shown"
    session.finish()
    assert (user.work / "made").exists() == is_written
    assert not (user.work / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize("name, arguments, cause", [
    ("crash", {}, "it exited with status 3"),
    ("flood", {"text": "x", "count": 7 << 20}, "it wrote a line of over 6 MiB"),
    ("flood", {"text": "\n", "count": 100_001}, "it wrote 100,000 lines"),
])
def test_a_crash_or_a_flood_gives_an_error(user, name, arguments, cause):
    session = Session(user)
    error = session.call(name, **arguments)["error"]
    assert error["code"] == -32603 and f"the tool jira has ended: {cause}" in error["message"]
    session.finish(status=1)


def test_a_tool_that_hangs_gives_an_error_and_ends_with_the_run(user):
    session = Session(user)
    session.request("ping")
    session.send("tools/call", name="hang", arguments={})
    processes = process_tree(session.process.pid)
    session.process.kill()
    wait_until(lambda: not any(map(is_running, processes)), "every process to end")

    user.config["tools"]["jira"]["timeout"] = "200ms"
    session = Session(user)
    assert "gave no answer in time" in session.call("hang")["error"]["message"]
    processes = process_tree(session.process.pid)
    session.finish()
    wait_until(lambda: not any(map(is_running, processes)), "every process to end")


def test_a_tool_has_its_own_limits_and_starts_anew(user):
    user.config["sandboxes"]["jira"]["limits"] = {"time": "300ms"}
    call = json.dumps(
        {"id": 1, "method": "tools/call", "params": {"name": "hang", "arguments": {}}})
    result = user.shell(f"for i in 1 2; do echo '{call}' | {INSIDE} tool jira; done; true",
                        "--sandbox", "agent")
    assert result.stderr.count("the tool jira has ended: it exited with status 124") == 2


def test_a_long_message_passes_both_ways(user):
    session, text = Session(user), "\u00e9\r\n" * 300_000
    assert json.loads(session.call("echo", text=text)["result"]["text"]) == {"text": text}
    assert "at most 6 MiB" in session.call("echo", text="x" * (6 << 20))["error"]["message"]
    session.finish()


def test_a_tool_that_cannot_start_says_why(user):
    user.config["sandboxes"]["jira"]["env"] = ["JIRA_KEY"]
    result = user.shell(f"cat | {INSIDE} tool jira", "--sandbox", "agent", status=None,
                        input='{"id": 1, "method": "ping"}\n')
    assert "JIRA_KEY" in result.stderr and "could not run it" in result.stderr


def test_a_project_s_file_chooses_a_tool_but_defines_none(user):
    user.write("project/.keymoat.yaml", "tools: {mine: {command: [sh], sandbox: jira}}")
    assert "unknown key" in user.outside(user.program, "trust", "--yes", status=None).stderr
    user.write("project/.keymoat.yaml", "tools: [{name: jira, allow: [echo]}]")
    assert "use your tool {name: jira, allow: [echo]}" in user.outside(
        user.program, "trust", "--yes").stdout
    assert '"ran": []' in user.run("--project", "--", INSIDE, "tool", "jira",
                                   input='{"id": 1, "method": "ping"}\n').stdout


@pytest.mark.parametrize("name, path, entry", [
    ("claude", ".claude.json", '"args":["tool","jira"]'),
    ("codex", ".codex/config.toml", '["tool","jira"]'),
    ("gemini", ".gemini/settings.json", '"args":["tool","jira"]'),
    ("opencode", ".config/opencode/opencode.json", f'"command":["{INSIDE}","tool","jira"]'),
])
def test_agent_lists_the_tools_of_this_run_only(user, name, path, entry):
    install_shell_as(user, name)
    user.environment |= dict.fromkeys(
        ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY)
    result = agent(user, name, f"cat ~/{path}", flags=["--sandbox", "agent"])
    assert entry in "".join(result.stdout.split()) and "tools:    jira\n" in result.stderr
    del user.config["sandboxes"]["agent"]["tools"]
    assert "jira" not in agent(user, name, f"cat ~/{path}", flags=["--sandbox", "agent"]).stdout


@pytest.mark.parametrize("path, value, message", [
    ("tools", {"Jira": {}}, "a tool's name has"),
    ("tools", {"jira": {"command": ["a"]}}, 'needs "command" and "sandbox"'),
    ("tools", {"jira": {"command": ["a"], "sandbox": "jria"}}, 'did you mean "jira"?'),
    ("tools", {"jira": {"command": ["a", "<project>"], "sandbox": "jira"}}, "which it cannot see"),
    ("choice", ["jira"], "give a tool's name and what may be called"),
    ("choice", [{"name": "jria", "allow": "*"}], 'did you mean "jira"?'),
    ("choice", [{"name": "jira", "allow": "a"}] * 2, "listed twice"),
    ("tools", {"jira": {"command": ["sh"], "sandbox": "agent"}}, "a sandbox of its own"),
])
def test_a_wrong_configuration(user, path, value, message):
    (user.config if path == "tools" else user.config["sandboxes"]["agent"])["tools"] = value
    assert message in user.shell(":", "--sandbox", "agent", status=125).stderr


def test_a_nested_run_points_to_tools(runner):
    errors = runner.run("--", INSIDE, "run", "--", "true", status=125).stderr
    assert "list it under `tools`" in errors and "sysctl" not in errors
