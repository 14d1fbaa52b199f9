"""`--dotenv`, `--reveal` and `--hide`: a project's own secrets in a run."""

import base64
import contextlib
import json
import os
import pty

import pytest

from harness import API, OTHER, PATIENCE, SECRET, wait_until
from harness.agents import KEY, agent, install_shell_as, real_agents
from harness.runner import OBEY, ask

AUTO = ("--dotenv", "auto")
PLANTED = "planted-q7Rk2ZpX9vLm4TnB8cWy3HsD"
FILE = f"# Ours\nPORT=3000\nexport SHOP_KEY='{SECRET}'\nDB=postgres://app:hunter2@db/shop\n"
CALL = f'. ./.env; curl -sS -H "Authorization: Bearer $SHOP_KEY" https://{API}/'

# Each prints a file's variables as JSON.
LIBRARIES = {
    "node": ["node", "-p", "JSON.stringify(util.parseEnv(fs.readFileSync('.env', 'utf8')))"],
    "python": ["/usr/bin/python3", "-c",
               "import dotenv, json; print(json.dumps(dotenv.dotenv_values('.env')))"],
    "ruby": ["ruby", "-rdotenv", "-rjson", "-e",
             "puts Dotenv::Parser.call(IO.read('.env')).to_json"],
}
SPELLINGS = [
    "{}=a-{}", "export {}=b-{}", "{}='c {}'", '{}="d#{}"', "{}=e-{} # note", '{}="f-{}" # note',
    "{} = g-{}", "{}=h={}==", "{}=i j {}",
]


@pytest.fixture
def shop(runner):
    """A project with a .env, whose SHOP_KEY has a destination."""
    runner.write("project/.env", FILE)
    runner.config["secrets"]["SHOP_KEY"] = {"to": [API]}
    return runner


def sent(origin):
    return [request["Authorization"] for request in origin.requests]


def test_secrets_are_placeholders_and_one_with_a_destination_is_swapped(shop, origin):
    result = shop.shell(f"cat .env; env; {CALL}", *AUTO, "--allow", API)
    assert result.stdout.startswith("# Ours\nPORT=3000\nexport SHOP_KEY='keymoat_")
    assert "\nDB=postgres://app:keymoat_inert_" in result.stdout and "@db/shop\n" in result.stdout
    assert SECRET not in result.stdout and "hunter2" not in result.stdout
    assert result.stdout.count("SHOP_KEY") == 1, "it is no variable"
    assert sent(origin) == [f"Bearer {SECRET}"]
    assert "no destination: DB. " in result.stderr and "--reveal NAME" in result.stderr
    assert "hunter2" in shop.shell("cat .env", *AUTO, "--reveal", "DB").stdout


def test_the_catalogue_gives_a_destination(runner, origin):
    runner.write("../services.d/shop.yaml", json.dumps({
        "version": 1, "summary": "a shop", "read": [API],
        "secrets": {"SHOP_KEY": {"to": [API], "shape": "sh_<40 hex>"}}}))
    runner.config["services"] = str(runner.folder / "services.d")
    runner.write("project/.env", FILE + "AWS_SECRET_ACCESS_KEY=a\nNPM_TOKEN=b\nHF_TOKEN=c\n")
    result = runner.shell(f"cat .env; {CALL}", "--dotenv", ".env", "--use", "shop")
    assert "SHOP_KEY='sh_" in result.stdout and "HF_TOKEN=hf_" in result.stdout
    assert "DB, AWS_SECRET_ACCESS_KEY, NPM_TOKEN." in result.stderr
    assert sent(origin) == [f"Bearer {SECRET}"]


def test_agent_redacts_by_default_and_keeps_its_own_login(runner):
    install_shell_as(runner, "claude")
    runner.environment["CLAUDE_CODE_OAUTH_TOKEN"] = KEY
    runner.write("project/.env", f"ANTHROPIC_API_KEY={SECRET}\n")
    result = agent(runner, "claude", 'cat .env; echo "[$ANTHROPIC_API_KEY]"')
    assert result.stdout.startswith("ANTHROPIC_API_KEY=sk-ant-") and result.stdout.endswith("[]\n")
    assert SECRET not in result.stdout and "the secrets in .env" in result.stderr


def test_the_users_own_value_wins_over_the_file(runner, origin):
    runner.write("project/.env", f"API_KEY={PLANTED}\n")
    runner.shell(CALL.replace("SHOP", "API"), *AUTO, "--sandbox", "agent")
    assert sent(origin) == [f"Bearer {SECRET}"]


@pytest.fixture
def library(request, runner):
    # Debian 12's node is too old to have the parser.
    with real_agents(runner) if request.param == "node" else contextlib.nullcontext():
        yield request.param


@pytest.mark.parametrize("library, line_end", [
    pytest.param("node", "\n", marks=pytest.mark.slow), ("python", "\r\n"), ("ruby", "\n"),
], indirect=["library"])
def test_real_libraries_read_what_keymoat_reads(runner, origin, library, line_end):
    names = [f"KEY_{i}" for i in range(len(SPELLINGS))]
    lines = [form.format(name, "hidden") for form, name in zip(SPELLINGS, names)]
    lines += [form.format(f"PLAIN_{i}", "shown") for i, form in enumerate(SPELLINGS)]
    lines += ['TLS_KEY="hidden', 'hidden"', 'MOTD="one', 'two"', "# OLD_KEY=hidden", "LAST=1", ""]
    runner.write("project/.env", line_end.join(lines))
    runner.config["secrets"] |= {name: {"to": [API]} for name in names}
    outside = json.loads(runner.outside(*LIBRARIES[library]).stdout)
    inside = json.loads(runner.run(*AUTO, "--", *LIBRARIES[library]).stdout)
    assert inside.keys() == outside.keys()
    assert {name for name in inside if inside[name] != outside[name]} == {*names, "TLS_KEY"}

    calls = [f"curl -sS -H 'Authorization: {inside[name]}' https://{API}/" for name in names]
    script = ";".join(["cat .env", *calls])
    assert "hidden" not in runner.shell(script, *AUTO, "--allow", API).stdout
    assert sent(origin) == [outside[name] for name in names]


def test_usual_names_are_found_near_the_top(runner):
    found = [".env.local", "prod.env", ".dev.vars", "apps/web/.env"]
    left = [".env.example", "node_modules/a/.env", "a/b/c/.env", ".env/pyvenv.cfg"]
    for name in found + left:
        runner.write(f"project/{name}", "TOKEN=real\n")
    assert runner.shell("grep -rl real . | sort", *AUTO).stdout.split() == [
        f"./{name}" for name in sorted(left)]
    # New folders do not push a known file out of the search.
    runner.shell("mkdir $(seq 300)", *AUTO)
    assert not runner.can("grep real apps/web/.env", *AUTO)


@pytest.mark.parametrize("path", ["./keys", "../keys"])
def test_naming_a_file_with_ro_does_not_reveal_it(runner, path):
    runner.write(f"project/{path}", FILE)
    shown = runner.run("--ro", path, "--dotenv", path, "cat", path).stdout
    assert "PORT=3000" in shown and SECRET not in shown


def test_a_file_that_cannot_be_parsed_is_hidden(runner):
    runner.write("project/.env", f'A=1\nB="{SECRET}\n')
    result = runner.shell("cat .env", *AUTO, status=1)
    assert result.stdout == "" and ".env is hidden" in result.stderr and "line 2" in result.stderr


def test_plain_run_warns_in_one_line(shop):
    result = shop.shell("cat .env")
    assert result.stdout == FILE
    assert result.stderr == ("keymoat: the sandbox can read the secrets in .env: "
                             "--dotenv auto shows placeholders instead\n")
    shop.write("project/.env", "PORT=1\n")
    assert shop.run("true").stderr == ""


@pytest.mark.parametrize("first_flags", [(), AUTO])
@pytest.mark.parametrize("source", [{}, {"from": {"dotenv": "home/project/.env"}}])
def test_a_planted_key_is_not_brokered(runner, origin, first_flags, source):
    runner.shell(f"echo SHOP_KEY={PLANTED} >.env", *first_flags)
    runner.config["secrets"]["SHOP_KEY"] = {"to": [API]} | source
    result = runner.shell(CALL, *AUTO, "--allow", API, *["--secret", "SHOP_KEY"] * len(source))
    assert "SHOP_KEY in .env has a new value" in result.stderr
    assert PLANTED not in str(sent(origin)) + result.stderr


def test_a_planted_file_or_project_does_not_displace_the_users_key(shop, origin):
    shop.shell(f"echo SHOP_KEY={PLANTED} >.env.local; mkdir -p a/.git; cp .env.local a/.env", *AUTO)
    shop.shell(CALL, *AUTO, "--allow", API)
    shop.shell(CALL, *AUTO, "--allow", API, cwd=shop.work / "a")
    assert sent(origin)[0] == f"Bearer {SECRET}" and "keymoat_inert_" in sent(origin)[1]


def test_a_link_brings_in_no_other_projects_file(runner, origin):
    runner.config["secrets"]["SHOP_KEY"] = {"to": [API]}
    (runner.work / ".env").symlink_to(runner.write("other/.env", FILE))
    assert not runner.can("cat .env", *AUTO)
    runner.shell(CALL, *AUTO, "--allow", API, "--ro", "../other")
    assert "keymoat_inert_" in sent(origin)[0]


@pytest.mark.parametrize("answer", ["y", "n"])
def test_the_user_accepts_a_new_value_once(shop, origin, answer):
    shop.run(*AUTO, "true")
    shop.write("project/.env", "SHOP_KEY=rotated\n")
    master, terminal = pty.openpty()
    process = shop.start(shop.program, "run", *AUTO, "true", stdin=terminal, stderr=terminal)
    os.close(terminal)
    with open(master, "r+b", buffering=0) as screen:
        assert b"could have planted it" in screen.readline()
        assert screen.read(100) == b"Is it yours? [y/N] "
        screen.write(f"{answer}\n".encode())
        assert process.wait(PATIENCE) == 0
    shop.shell(CALL, *AUTO, "--allow", API)
    assert (sent(origin) == ["Bearer rotated"]) == (answer == "y")


def test_the_hosts_file_stays_and_is_covered_again_when_replaced(each_runner):
    runner = each_runner
    file = runner.write("project/.env", FILE)
    process = runner.hold(OBEY, *AUTO)
    ask(process, "echo A=1 >>.env; sed -i s/3000/1/ .env; mv .env b; cp .env c; mv c .env; rm .env")
    assert file.read_text() == FILE
    runner.write("project/next", FILE).rename(file)
    wait_until(lambda: ask(process, "grep -c keymoat_ .env") == "2", "the placeholders to return")


@pytest.mark.parametrize("is_tracked", [False, True])
def test_no_placeholder_is_committed(shop, is_tracked):
    commit = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a"
    shop.write("project/.env", "SHOP_KEY=\n")
    shop.outside("sh", "-c", f"git init -q && {commit if is_tracked else 'true'}")
    shop.write("project/.env", FILE)
    shop.shell(f"echo 1 >work && {commit}", *AUTO)
    history = shop.outside("git", "log", "-p").stdout
    assert "+++ b/work" in history and "keymoat_" not in history and SECRET not in history
    assert (shop.work / ".env").read_text() == FILE


def test_a_worktree_brokers_the_token_of_its_repository(runner, origin):
    runner.outside("sh", "-ec", f"""git init -q; git remote add origin https://me:{SECRET}@{API}/a
        git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty
        git worktree add -q ../tree""")
    output = runner.shell("git remote -v; curl -s $(git remote get-url origin)/info/refs", *AUTO,
                          "--repo", "--allow", API, cwd=runner.home / "tree").stdout
    assert SECRET not in output
    assert sent(origin) == ["Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()]


def test_tokens_of_git_and_npm_go_only_to_their_addresses(runner, origin):
    runner.outside("git", "init", "-q")
    runner.outside("git", "remote", "add", "origin", f"https://me:{SECRET}@{API}/a.git")
    runner.write("project/.npmrc", f"//{OTHER}/npm/:_authToken=npm-{SECRET}\n")
    assert "secrets in .npmrc, .git/config:" in runner.run("true").stderr
    script = f"""cat .git/config .npmrc; url=$(git remote get-url origin)
        curl -s $url/info/refs; curl -s ${{url%/*}}/b.git
        curl -s -H "Authorization: $(cut -d= -f2 .npmrc)" https://{OTHER}/npm/a"""
    assert SECRET not in runner.shell(script, *AUTO, "--allow", API, "--allow", OTHER).stdout
    assert sent(origin) == ["Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode(),
                            f"npm-{SECRET}"]
    assert "keymoat_" not in (runner.work / ".git/config").read_text()


def test_a_dotenv_source_is_redacted_without_the_option(shop, origin):
    shop.config["secrets"]["SHOP_KEY"]["from"] = {"dotenv": "home/project/.env"}
    output = shop.shell(f"cat .env; {CALL}", "--secret", "SHOP_KEY", "--allow", API).stdout
    assert "PORT=3000" in output and SECRET not in output
    assert sent(origin) == [f"Bearer {SECRET}"]
    assert "clashes" in shop.run("--reveal", "SHOP_KEY", "true", status=125).stderr


def test_a_dotenv_source_outside_the_project_is_an_ordinary_source(runner, origin):
    runner.config["secrets"]["SHOP_KEY"] = {
        "from": {"dotenv": str(runner.write("keys/.env", FILE))}, "to": [API]}
    script = CALL.replace(". ./.env", "! cat ../keys/.env")
    assert SECRET not in runner.shell(
        script, "--secret", "SHOP_KEY", "--allow", API, "--ro", "../keys").stdout
    assert sent(origin) == [f"Bearer {SECRET}"]


def test_hide_masks_files_and_folders(runner):
    for name in ("a", "b/.env", "c"):
        runner.write(f"project/{name}", f"KEY={name}\n")
    runner.keymoat.agent["hide"] = ["b", "absent"]
    result = runner.shell("cat a b/.env c", "--sandbox=agent", "--hide", "a", *AUTO, status=1)
    assert result.stdout == "KEY=c\n"


@pytest.mark.parametrize("words, message", [
    (["--hide", "absent"], "--hide absent: No such file"),
    (["--hide", ".."], "would hide the working folder"),
    (["--dotenv", "absent"], "--dotenv absent: there is no such file"),
])
def test_wrong_usage_runs_nothing(runner, words, message):
    assert message in runner.run(*words, "true", status=125).stderr
