"""The catalogue as a user meets it. npm and apt settings are made up, never the machine's."""

import math
import re

import pytest

from harness import API, OTHER, ROOT, SECRET, bearer, run

ALPHABETS = {"base32": ("A-Z2-7", 32),
             "alphanumeric": ("A-Za-z0-9", 62), "base64url": ("A-Za-z0-9_-", 64),
             "letters": ("A-Za-z", 52), "hex": ("0-9a-f", 16)}
RUN = re.compile(r"<(\d+) (\w+)>")
CRM = f"""\
version: 1
summary: our CRM
read: [GET {API}/v2/**]
write: [POST {API}/v2/**]
logins: [{API}/v2/tokens/**]
secrets:
  CRM_TOKEN:
    to: [{API}]
    in: [header:X-Api-Key]
    shape: crm_<40 hex>
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def found(keymoat):
    return [finding["message"].split()[3].rstrip(",")
            for finding in keymoat.objects("check") if finding["level"] == "found"]


@pytest.fixture
def own(keymoat):
    """The folder of the user's services."""
    keymoat.config["services"] = "own"
    return write(keymoat.folder / "own/crm.yaml", CRM).parent


@pytest.fixture
def npm(keymoat):
    """A made-up installation of Node, which is all that PATH has."""
    prefix = keymoat.folder / "node"
    package = prefix / "lib/node_modules/npm"
    write(prefix / "bin/node", "")
    (prefix / "bin/npm").symlink_to(write(package / "bin/npm-cli.js", ""))
    keymoat.environment["PATH"] = str(prefix / "bin")
    keymoat.agent["use"] = ["npm"]
    return package


@pytest.fixture
def apt(keymoat):
    """Stands for /etc/apt."""
    settings = write(keymoat.folder / "apt.conf", f'Dir "{keymoat.folder}/";\n')
    keymoat.environment["APT_CONFIG"] = str(settings)
    keymoat.agent["use"] = ["debian"]
    return keymoat.folder / "etc/apt"


def test_the_list_has_every_file_of_the_catalogue(keymoat):
    names = sorted(path.stem for path in (ROOT / "policy/services").rglob("*.yaml"))
    assert [line.split()[0] for line in keymoat.command("services").stdout.splitlines()] == names
    assert [service["name"] for service in keymoat.objects("services")] == names
    manual = (ROOT / "docs/reference/services.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_one_service_is_shown(keymoat):
    page = keymoat.command("services", "github-write").stdout
    assert "POST github.com/*/*/git-receive-pack" in page and "Secret GH_TOKEN" in page
    assert "graphql api.github.com/graphql" in page
    service, = keymoat.objects("services", "anthropic")
    assert service["entries"] == ["prompts api.anthropic.com/v1/messages",
                                  "prompts api.anthropic.com/v1/chat/completions"]
    service, = keymoat.objects("services", "npm")
    assert (service["read"], service["mirror"]["from"], service["file"]) == ([], "npm", None)
    assert 'did you mean "pypi"' in keymoat.command("services", "pipy", status=2).stderr


def test_placeholders_look_like_each_service_s_tokens(keymoat):
    shapes = {secret["name"]: secret["shape"]
              for service in keymoat.objects("services") for secret in service["secrets"]}
    keymoat.config["secrets"] = dict.fromkeys(shapes, {})
    keymoat.agent.update(secrets=list(shapes), use=[
        "npm@mirror.example", "aws@store.example", "azure-openai@a.example", "bedrock@b.example"])
    variables = keymoat.env()
    assert re.fullmatch(r"sk-ant-api03-[\w-]{93}AA", variables["ANTHROPIC_API_KEY"])
    for name, shape in shapes.items():
        pattern = RUN.sub(lambda part: f"[{ALPHABETS[part[2]][0]}]{{{part[1]}}}", shape)
        assert re.fullmatch(pattern, variables[name]), name
        bits = sum(int(count) * math.log2(ALPHABETS[kind][1]) for count, kind in RUN.findall(shape))
        assert bits >= {"GITLAB_": 120, "AWS_ACC": 80}.get(name[:7], 128), name


def test_a_model_is_called_with_a_secret_that_the_file_only_names(keymoat, origin):
    keymoat.hosts["api.anthropic.com"] = origin.address
    keymoat.environment["ANTHROPIC_API_KEY"] = SECRET
    keymoat.config["secrets"] = {"ANTHROPIC_API_KEY": {}}
    keymoat.start(use=["anthropic"], secrets=["ANTHROPIC_API_KEY"])
    call = {"method": "POST", "body": "{}",
            "headers": {"x-api-key": keymoat.placeholder("ANTHROPIC_API_KEY")}}
    keymoat.assert_refused(keymoat.call("https://api.anthropic.com/v1/files", **call),
                           403, "not_allowed")
    keymoat.assert_serves("https://api.anthropic.com/v1/messages", **call)
    assert [request["x-api-key"] for request in origin.requests] == [SECRET]
    assert keymoat.record(verdict="allow")["rule_source"] == "service anthropic"


def test_an_anonymous_route_is_served_only_without_the_secret(keymoat, own):
    write(own / "crm.yaml", CRM + f"anonymous: [GET {API}/token]\n")
    keymoat.environment["CRM_TOKEN"] = SECRET
    keymoat.config["secrets"] = {"CRM_TOKEN": {}}
    keymoat.start(use=["crm"], secrets=["CRM_TOKEN"], allow=[])
    headers = {"X-Api-Key": keymoat.placeholder("CRM_TOKEN")}
    keymoat.assert_refused(keymoat.call(f"https://{API}/token", headers=headers),
                           403, "secret_out_of_scope")
    keymoat.assert_only_control_arrives(f"https://{API}/token")


def test_check_warns_of_doubtful_uses(keymoat, own):
    write(own / "crm.yaml", CRM + f"anonymous: [GET {API}/token]\n")
    keymoat.config["secrets"] = {"API_KEY": {"to": [API]}, "NPM_TOKEN": {}}
    keymoat.agent.update(use=["openai", "go-write", "crm", "npm@http://mirror.example"],
                         secrets=["API_KEY", "NPM_TOKEN"])
    warnings = keymoat.command("check").stderr
    for part in ("uses openai and holds no secret", "go has nothing to write",
                 "API_KEY may go to the token route of crm", "NPM_TOKEN travels unencrypted"):
        assert part in warnings


def test_no_service_draws_a_warning_of_its_own(keymoat):
    keymoat.agent["use"] = [service["name"] for service in keymoat.objects("services")
                            if service["read"] and not service["model"]]
    assert keymoat.command("check").stderr == ""


def test_a_user_s_service_reaches_the_workers_and_is_reloaded(keymoat, own, origin):
    keymoat.environment["CRM_TOKEN"] = SECRET
    keymoat.config["secrets"] = {"CRM_TOKEN": {}}
    keymoat.start(allow=[], use=["crm"], secrets=["CRM_TOKEN"])
    placeholder = keymoat.placeholder("CRM_TOKEN")
    assert re.fullmatch("crm_[0-9a-f]{40}", placeholder)
    keymoat.assert_serves(f"https://{API}/v2/a", headers={"X-Api-Key": placeholder})
    assert origin.requests[0]["X-Api-Key"] == SECRET
    keymoat.assert_refused(keymoat.call(f"https://{API}/v2/tokens"), 403, "not_allowed")

    write(own / "crm.yaml", CRM.replace("/v2/", "/v3/"))
    keymoat.reload()
    keymoat.assert_serves(f"https://{API}/v3/a")
    before, after = keymoat.records(2, verdict="allow")
    assert before["rule_source"] == "service crm (crm.yaml:3)"
    assert before["policy"] != after["policy"]


def test_a_user_s_service_replaces_a_built_in_one(keymoat, own):
    path = write(own / "github.yml", "read: [GET git.corp.example]")
    keymoat.agent["use"] = ["github"]
    keymoat.command("explain", "agent", "https://git.corp.example/")
    keymoat.command("explain", "agent", "https://github.com/", status=1)
    assert keymoat.objects("services", "github")[0]["file"] == str(path)


@pytest.mark.parametrize("name, text, cause", [
    ("a.yaml", "version: 2\nnew: 1", "a.yaml:1: this keymoat reads version 1"),
    ("a.yaml", "read: a.example\nwrites: a.example", 'a.yaml:2: unknown key "writes"; did you'),
    ("a.yaml", "", 'needs "read"'),
    ("a.yaml", "read: tls://a.example", "no tunnels"),
    ("a.yaml", "read: a.example\ndownloads: PUT b.example", "takes no methods"),
    ("a.yaml", "mirror: {read: GET a.example}", "a path and no host"),
    ("a.yaml", "mirror: {read: /**, variable: HTTPS_PROXY}", "keymoat does not set"),
    ("a.yaml", "read: a.example\nsecrets: {KEY: {}}", 'KEY needs "to"'),
    ("a.yaml", "read: a.example\nsecrets: {KEY: {to: a.example, shape: <8 hex>}}", "guessed"),
    ("a-write.yaml", "read: a.example", "without -write"),
    ("crm.yml", "read: a.example", "another file"),
])
def test_a_bad_service_is_explained(keymoat, own, name, text, cause):
    write(own / name, text)
    assert cause in keymoat.command("check", status=2).stderr


def test_a_named_folder_must_exist(keymoat):
    keymoat.config["services"] = "missing"
    assert "cannot read the services in" in keymoat.command("check", status=2).stderr


def test_the_usual_folder_is_beside_the_file_and_never_the_working_folder(runner):
    write(runner.folder / "services.d/crm.yaml", CRM)
    write(runner.work / "services.d/planted.yaml", "read: a.example")
    names = [service["name"] for service in runner.objects("services")]
    assert "crm" in names and "planted" not in names

    runner.path = runner.work / "keymoat.yaml"
    assert "is in the working folder" in runner.run("--", "true", status=125).stderr
    runner.config["services"] = "services.d"
    assert not runner.can("cat services.d/planted.yaml || touch services.d/a", "--use", "planted")


def test_npm_s_settings_in_their_order(keymoat, npm):
    assert "npm@HOST" in keymoat.command("check", status=2).stderr
    write(npm / "node_modules/@npmcli/config/lib/definitions/definitions.js",
          "  registry: new Definition('registry', {\n    default: 'https://default.example/',\n")
    assert found(keymoat) == ["https://default.example"]
    write(npm.parents[2] / "etc/npmrc", "registry=https://global.example\n")
    assert found(keymoat) == ["https://global.example"]
    write(keymoat.folder / ".npmrc",
          '; registry=https://no.example\r\nregistry = "http://Own.example:4873/${TEAM}/"\r\n'
          "@acme:registry=https://me:hunter2@acme.example/npm/ ; ours\r\n")
    keymoat.environment["TEAM"] = "blue"
    assert found(keymoat) == ["http://own.example:4873/blue", "https://acme.example/npm"]
    keymoat.environment["NPM_CONFIG_REGISTRY"] = "https://variable.example"
    assert found(keymoat) == ["https://variable.example", "https://acme.example/npm"]


def test_an_npm_in_the_working_folder_is_passed_over(runner):
    runner.write("project/tools/npmrc", "registry=https://planted.example")
    runner.write("project/tools/bin/npm", "")
    runner.environment["PATH"] = str(runner.work / "tools/bin")
    runner.wrapper = []
    runner.keymoat.agent["use"] = ["npm"]
    assert "npm@HOST" in runner.outside(runner.program, "check", status=2).stderr
    assert "planted.example" in runner.outside(runner.program, "check", cwd=runner.home).stdout


def test_a_bad_registry_is_named_and_not_quoted(keymoat, npm):
    write(keymoat.folder / ".npmrc", "registry=ftp://me:hunter2@a.example")
    message = keymoat.command("check", status=2).stderr
    assert ".npmrc, is not a plain" in message and "hunter2" not in message


def test_npm_s_token_goes_to_the_main_registry_alone(keymoat, npm, origin):
    write(keymoat.folder / ".npmrc",
          f"registry=https://{API}/npm/\n@acme:registry=https://{OTHER}/\n")
    keymoat.environment["NPM_TOKEN"] = SECRET
    keymoat.config["secrets"] = {"NPM_TOKEN": {}}
    placeholder = keymoat.start(allow=[], secrets=["NPM_TOKEN"]).placeholder("NPM_TOKEN")
    for url in (f"https://{API}/npm/a", f"https://{OTHER}/@acme%2fa"):
        keymoat.assert_serves(url, headers=bearer(placeholder))
    assert [request["Authorization"] for request in origin.requests] == [
        f"Bearer {SECRET}", f"Bearer {placeholder}"]
    keymoat.assert_refused(keymoat.call(f"https://{API}/other"), 403, "not_allowed")


def test_a_scope_s_registry_does_not_stand_in_for_a_missing_main_one(keymoat, npm, origin):
    write(keymoat.folder / ".npmrc", f"@acme:registry=https://{OTHER}/\n")
    keymoat.environment["NPM_TOKEN"] = SECRET
    keymoat.config["secrets"] = {"NPM_TOKEN": {}}
    placeholder = keymoat.start(allow=[], secrets=["NPM_TOKEN"]).placeholder("NPM_TOKEN")
    keymoat.assert_serves(f"https://{OTHER}/@acme%2fa", headers=bearer(placeholder))
    assert origin.requests[0]["Authorization"] == f"Bearer {placeholder}"


def test_apt_s_sources_in_both_formats(keymoat, apt):
    assert "debian@HOST" in keymoat.command("check", status=2).stderr
    mirrors = write(apt / "mirrors/main", "# ours\nhttps://listed.example/debian\tpriority:1\n")
    write(apt / "sources.list",
          "deb [arch=amd64 signed-by=/k.gpg] http://me:pw@one.example:8080/debian/ stable main\n"
          "deb-src http://one.example:8080/debian stable main # again\n"
          "# deb http://off.example/debian stable main\ndeb file:/srv/repo ./\n")
    write(apt / "sources.list.d/a.sources",
          "Types: deb\n# URIs: http://off.example\nuris: https://two.example/a\n"
          f" https://three.example mirror+file://{mirrors}\nSigned-By:\n http://off.example\n\n"
          "Types: deb\nURIs: http://off.example\nEnabled: no\n")
    write(apt / "sources.list.d/b.list.save", "deb http://off.example/debian stable main\n")
    assert found(keymoat) == ["http://one.example:8080/debian", "https://two.example/a",
                              "https://three.example", "https://listed.example/debian"]
    keymoat.command("explain", "agent", "http://one.example:8080/debian/dists/stable/InRelease")
    keymoat.command("explain", "agent", "http://one.example:8080/other", status=1)


def test_run_takes_services_and_their_secrets_as_flags(runner, origin):
    runner.keymoat.hosts["api.github.com"] = origin.address
    runner.environment["GH_TOKEN"] = SECRET
    script = 'echo $GH_TOKEN; curl -sS -H "Authorization: token $GH_TOKEN" https://api.github.com/'
    output = runner.shell(script, "--use", "go,github", "--use=pypi", "--secret", "GH_TOKEN").stdout
    assert re.fullmatch(r"ghp_\w{36}\nok", output)
    assert origin.requests[0]["Authorization"] == f"token {SECRET}"
    assert "--use: unknown service" in runner.shell("true", "--use", "gihub", status=125).stderr


def test_env_tells_of_npm_s_registries_in_a_form_that_a_shell_takes(keymoat, npm):
    write(npm / "npmrc", "registry=https://own.example/\n@acme:registry=https://acme.example/\n")
    assert keymoat.env()["npm_config_@acme:registry"] == "https://acme.example/"
    printed = keymoat.command("env", "agent")
    assert "a shell cannot set npm_config_@acme:registry" in printed.stderr
    shell = run(["/bin/sh", "-ec", printed.stdout + "echo $npm_config_registry"], keymoat.folder)
    assert shell.stdout == "https://own.example/\n"


def test_run_tells_npm_of_the_user_s_registries_and_not_the_project_s(runner):
    runner.environment["PATH"] = str(runner.home / "tools")
    (runner.home / "tools").mkdir()
    for tool in ("bwrap", "setpriv", "unshare"):
        (runner.home / "tools" / tool).symlink_to(f"/usr/bin/{tool}")
    runner.write(".npmrc", "registry=https://me:hunter2@own.example/\n"
                           "@acme:registry=https://acme.example/npm/\n")
    runner.write("project/.npmrc", "registry=https://planted.example/\n")
    output = runner.run("--use", "npm", "--", "/usr/bin/env").stdout
    assert [line for line in output.splitlines() if line.startswith("npm_")] == [
        "npm_config_registry=https://own.example/",
        "npm_config_@acme:registry=https://acme.example/npm/"]
