"""Real clients do real work on the catalogue's rules, under `run` and with only `env`'s variables.

Each script prints the greeting that it got from the origin. None names a proxy or a certificate,
but for Chromium's outside a sandbox.
"""

import base64
import contextlib
import json
import re
from dataclasses import dataclass, field
from typing import Callable

import pytest

from harness import PATIENCE, SECRET, wait_until
from harness.mocks import depots, toolchains
from harness.daemon import SANITIZER_REPORT
from harness.mocks.depots import DEBIAN_MIRROR, GEMINI, GEMINI_SERVICE, GREETING, NPM_MIRROR, Site
from harness.system import clean_environment
from harness.mocks.toolchains import CONDA_MIRROR, NODE, NUGET, RESULTS, RUN
from harness.programs.tools import shown_to_all

pytestmark = pytest.mark.slow

# Keeps clients from this machine's own settings.
PREAMBLE = """
export GIT_CONFIG_NOSYSTEM=1 PIP_CONFIG_FILE=/dev/null UV_NO_CONFIG=1 OPENSSL_CONF=/dev/null
"""


@dataclass
class Client:
    use: str
    serve: Callable
    script: str
    calls: list  # that the origin must see, as "METHOD host/path"
    secret: str = None
    keyed: list = field(default_factory=list)  # further calls: just these carry the secret
    files: dict = field(default_factory=dict)
    tools: str = ""  # sets of contrib/install-tools
    outside: str = ""  # what the user does first when there is no sandbox
    calls_home: bool = False  # it also calls its maker, and is refused


FETCH = f"""
const response = await fetch('https://openrouter.ai/api/v1/chat/completions', {{
  method: 'POST', body: JSON.stringify({{input: '{GREETING}'}}),
  headers: {{authorization: 'Bearer ' + process.env.OPENROUTER_API_KEY}}}});
console.log((await response.text()).replaceAll('data: ', ''));
"""

REQUESTS = f"""
import os, requests
response = requests.post("https://api.anthropic.com/v1/messages", json={{"input": "{GREETING}"}},
                         headers={{"x-api-key": os.environ["ANTHROPIC_API_KEY"]}}, stream=True)
print(*(line.decode().removeprefix("data: ") for line in response.iter_lines()))
"""

HTTPX = f"""
import os, httpx
with httpx.stream("POST", "https://api.openai.com/v1/responses", json={{"input": "{GREETING}"}},
                  headers={{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}},
                  timeout=None) as response:
    print(*(line.removeprefix("data: ") for line in response.iter_lines()))
"""

GRPCIO = f"""
import os, grpc
with grpc.secure_channel("{GEMINI}", grpc.ssl_channel_credentials()) as channel:
    call = channel.unary_stream("/{GEMINI_SERVICE}/StreamGenerateContent")(
        b"{GREETING}", metadata=[("x-goog-api-key", os.environ["GEMINI_API_KEY"])])
    print(*(word.decode() for word in call))
    assert call.code() == grpc.StatusCode.OK
"""

WEBSOCKETS = f"""
import json, os
from websockets.sync.client import connect
headers = {{"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
with connect("wss://api.openai.com/v1/responses", additional_headers=headers) as socket:
    for word in "{GREETING}".split():
        socket.send(json.dumps({{"input": word}}))
        print(json.loads(socket.recv())["input"])
"""

POM = """<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
<parent><groupId>example</groupId><artifactId>tiny</artifactId><version>1</version></parent>
<packaging>pom</packaging></project>"""

GRADLE = """
repositories { mavenCentral() }
configurations { wanted }
dependencies { wanted 'example:tiny:1@pom' }
task show { doLast { println configurations.wanted.singleFile.text } }
"""

GRADLE_PLUGIN = """
repositories { gradlePluginPortal() }
configurations { wanted }
dependencies { wanted 'example.tiny:example.tiny.gradle.plugin:1@pom' }
task show { doLast { println configurations.wanted.singleFile.text } }
"""

GRADLE_WRAPPER = """
gradle -q --no-daemon -g ~/.gradle wrapper --gradle-version 1.0
./gradlew -q --no-daemon -g ~/.gradle show | grep -o 'hello[^<]*'
"""

# gh keeps the logs of a run in the temporary folder, where a later test would find them.
FAILED_BUILD = """
export TMPDIR=$HOME
gh run view -R acme/app --log-failed 1 | cut -f3
gh api repos/acme/app/actions/jobs/2/logs
gh run download -R acme/app -n report 1
cat report.txt
"""

NODE_DOWNLOADS = """
fnm --fnm-dir "$PWD/fnm" --arch x64 install 99 >&2
cat fnm/node-versions/v99.0.0/installation/greeting
node "$(dirname "$(command -v node)")"/../lib/node_modules/npm/node_modules/node-gyp/bin/*.js \\
    install --devdir "$PWD/gyp" 99.0.0 >&2
cat gyp/99.0.0/include/node/greeting.h
"""

# conda-forge's package sets these paths when its environment is activated.
DOTNET = """
export DOTNET_ROOT="${PATH%%/bin:*}/lib/dotnet" DOTNET_CLI_TELEMETRY_OPTOUT=1
"$DOTNET_ROOT/dotnet" restore --packages packages >&2
"$DOTNET_ROOT/dotnet" nuget push packages/tiny/1.0.0/tiny.1.0.0.nupkg -k "$NUGET_API_KEY" \\
    -s nuget.org >&2
cat packages/tiny/1.0.0/greeting.txt
"""

PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
<PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
</PropertyGroup><ItemGroup><PackageReference Include="tiny" Version="1.0.0"/></ItemGroup>
</Project>"""

APT = """
mkdir -p etc/apt/apt.conf.d etc/apt/preferences.d var/lib/apt/lists var/cache/apt
touch status
echo "Dir \\"$PWD\\"; Dir::State::status \\"$PWD/status\\";" >apt.conf
export APT_CONFIG=$PWD/apt.conf
apt-get update >&2
apt-get download tiny >&2
dpkg-deb --fsys-tarfile tiny_1_all.deb | tar -xO
"""

CLONE = 'git clone -q "https://x-access-token:$GH_TOKEN@github.com/acme/app.git"'
CLONING = ["GET github.com/acme/app.git/info/refs", "POST github.com/acme/app.git/git-upload-pack"]
WHEEL = ["GET pypi.org/simple/tiny/",
         "GET files.pythonhosted.org/packages/tiny-1.0-py3-none-any.whl"]

CLIENTS = {
    "curl": Client(
        "github", depots.serve_github_api,
        'curl -fsSL --oauth2-bearer "$GH_TOKEN" https://api.github.com/repos/acme/app/tarball'
        " | tar -xzO",
        ["GET codeload.github.com/acme/app/tar.gz/v1"],
        "GH_TOKEN", ["GET api.github.com/repos/acme/app/tarball"]),
    "wget": Client(
        "github", depots.serve_github_api,
        "wget -nv https://github.com/acme/app/releases/download/v1/app.tgz; tar -xzOf app.tgz",
        ["GET github.com/acme/app/releases/download/v1/app.tgz",
         "GET release-assets.githubusercontent.com/1"]),
    "git": Client(
        "github", depots.serve_github_repository, f"{CLONE}; cat app/plain", [],
        "GH_TOKEN", CLONING),
    "git-lfs": Client(
        "github", depots.serve_github_repository, f"git lfs install >&2; {CLONE}; cat app/large",
        ["GET github-cloud.githubusercontent.com/object"],
        "GH_TOKEN", [*CLONING, "POST github.com/acme/app.git/info/lfs/objects/batch"]),
    "gh": Client(
        "github", depots.serve_github_api,
        "gh api --paginate repos/acme/app/issues --jq '.[].title'", [],
        "GH_TOKEN", ["GET api.github.com/repos/acme/app/issues",
                     "GET api.github.com/repositories/1/issues"]),
    "gh-run": Client(
        "github", toolchains.serve_failed_build, FAILED_BUILD,
        [f"GET {toolchains.RUN_LOGS}", f"GET {RESULTS}/job-logs.txt", f"GET {RESULTS}/report.zip"],
        "GH_TOKEN", [f"GET {url}" for url in (
            RUN, f"{RUN}/jobs", f"{RUN}/logs", f"{RUN}/artifacts", toolchains.WORKFLOW,
            toolchains.JOB_LOG, toolchains.ARTIFACT)]),
    "npm": Client(
        f"npm@{NPM_MIRROR}", depots.serve_npm,
        "npm install --no-update-notifier @acme/tiny >&2; node -p 'require(\"@acme/tiny\")'", [],
        "NPM_TOKEN", [f"GET {NPM_MIRROR}/@acme%2ftiny",
                      f"GET {NPM_MIRROR}/@acme/tiny/-/tiny-1.0.0.tgz",
                      f"POST {NPM_MIRROR}/-/npm/v1/security/advisories/bulk"],
        {"package.json": "{}", ".npmrc": f"//{NPM_MIRROR}/:_authToken=${{NPM_TOKEN}}"}, "node"),
    "yarn": Client(
        f"npm@{NPM_MIRROR}", depots.serve_npm,
        "yarn add @acme/tiny >&2; yarn node -p 'require(\"@acme/tiny\")'", [],
        "NPM_TOKEN", [f"GET {NPM_MIRROR}/@acme%2ftiny",
                      f"GET {NPM_MIRROR}/@acme%2ftiny/-/tiny-1.0.0.tgz"],
        {"package.json": "{}"}, "node yarn"),
    # Yarn 1 takes a token from npm's files alone, and `env` writes none.
    "yarn1": Client(
        f"npm@{NPM_MIRROR}", depots.serve_npm,
        "yarn add @acme/tiny >&2; node -p 'require(\"@acme/tiny\")'",
        [f"GET {NPM_MIRROR}/@acme%2ftiny", f"GET {NPM_MIRROR}/@acme/tiny/-/tiny-1.0.0.tgz"],
        files={"package.json": "{}"}, tools="node yarn1"),
    "node-downloads": Client(
        "node", toolchains.serve_node, NODE_DOWNLOADS,
        ["GET nodejs.org/dist/index.json", f"GET {NODE}/node-v99.0.0-linux-x64.tar.xz",
         f"GET {NODE}/node-v99.0.0-headers.tar.gz"], tools="node fnm"),
    "fetch": Client(
        "openrouter", depots.serve_models, "node call.mjs", [],
        "OPENROUTER_API_KEY", ["POST openrouter.ai/api/v1/chat/completions"],
        {"call.mjs": FETCH}, "node"),
    "pip": Client(
        "pypi", depots.serve_pypi,
        "/usr/bin/python3 -m pip install --disable-pip-version-check --target site tiny >&2\n"
        "/usr/bin/python3 site/tiny.py", WHEEL),
    "uv": Client(
        "pypi", depots.serve_pypi, "uv venv -q; uv pip install tiny; .venv/bin/python -m tiny",
        WHEEL, tools="python"),
    "requests": Client(
        "anthropic", depots.serve_models, "/usr/bin/python3 call.py", [],
        "ANTHROPIC_API_KEY", ["POST api.anthropic.com/v1/messages"], {"call.py": REQUESTS}),
    "httpx": Client(
        "openai", depots.serve_models, "/usr/bin/python3 call.py", [],
        "OPENAI_API_KEY", ["POST api.openai.com/v1/responses"], {"call.py": HTTPX}),
    "cargo": Client(
        "crates-write", depots.serve_crates,
        "cargo vendor >&2; cargo yank tiny@1.0.0; cut -c4- vendor/tiny/src/lib.rs",
        ["GET index.crates.io/ti/ny/tiny", "GET static.crates.io/crates/tiny/1.0.0/download"],
        "CARGO_REGISTRY_TOKEN", ["DELETE crates.io/api/v1/crates/tiny/1.0.0/yank"],
        {"Cargo.toml": '[package]\nname = "app"\n[dependencies]\ntiny = "1"\n', "src/lib.rs": ""},
        "rust"),
    # Only the real checksum database can sign for a module.
    "go": Client(
        "go", depots.serve_go,
        "GONOSUMDB=example.com go mod download -modcacherw example.com/tiny@v1.0.0\n"
        "cat ~/go/pkg/mod/example.com/tiny@v1.0.0/greeting",
        ["GET proxy.golang.org/example.com/tiny/@v/v1.0.0.zip",
         "GET storage.googleapis.com/proxy-golang-org-prod/tiny.zip"]),
    "maven": Client(
        "maven", depots.serve_maven,
        "mvn -B -C -s none.xml -gs none.xml -Dmaven.repo.local=local validate >&2\n"
        "grep -o 'hello[^<]*' local/example/tiny/1/tiny-1.pom",
        ["GET repo.maven.apache.org/maven2/example/tiny/1/tiny-1.pom"],
        files={"pom.xml": POM, "none.xml": "<settings/>"}),
    "gradle": Client(
        "maven", depots.serve_maven,
        "gradle -q --no-daemon -g ~/.gradle show | grep -o 'hello[^<]*'",
        ["GET repo.maven.apache.org/maven2/example/tiny/1/tiny-1.pom"],
        files={"build.gradle": GRADLE}),
    "gradlew": Client(
        "gradle", toolchains.serve_gradle, GRADLE_WRAPPER,
        [f"GET {toolchains.DISTRIBUTION}", "GET release-assets.githubusercontent.com/1",
         "GET plugins-artifacts.gradle.org/1.pom"], files={"build.gradle": GRADLE_PLUGIN}),
    "dotnet": Client(
        "nuget-write", toolchains.serve_nuget, DOTNET, [f"GET {NUGET}/1.0.0/tiny.1.0.0.nupkg"],
        "NUGET_API_KEY", ["PUT www.nuget.org/api/v2/package/"], {"app.csproj": PROJECT}, "dotnet"),
    "conda": Client(
        f"conda@{CONDA_MIRROR}/ours", toolchains.serve_conda,
        'python -m conda create -qy -p "$PWD/env" tiny >&2; cat env/greeting',
        [f"GET {CONDA_MIRROR}/ours/noarch/tiny-1-0.tar.bz2"], tools="conda"),
    "micromamba": Client(
        f"conda@{CONDA_MIRROR}/ours", toolchains.serve_conda,
        'micromamba create -qy -r "$PWD/root" -p "$PWD/env" tiny >&2; cat env/greeting',
        [f"GET {CONDA_MIRROR}/ours/noarch/tiny-1-0.tar.bz2"], tools="conda"),
    "apt": Client(
        f"debian@{DEBIAN_MIRROR}", depots.serve_debian, APT,
        [f"GET {DEBIAN_MIRROR}/debian/flat/Packages", f"GET {DEBIAN_MIRROR}/debian/tiny.deb"],
        files={"etc/apt/sources.list": f"deb [trusted=yes] http://{DEBIAN_MIRROR}/debian flat/"}),
    "grpcio": Client(
        "gemini-write", depots.serve_grpc, "/usr/bin/python3 call.py", [],
        "GEMINI_API_KEY", [f"POST {GEMINI}/{GEMINI_SERVICE}/StreamGenerateContent"],
        {"call.py": GRPCIO}),
    "websockets": Client(
        "openai", depots.serve_websocket, "python3 call.py", [],
        "OPENAI_API_KEY", ["GET api.openai.com/v1/responses"], {"call.py": WEBSOCKETS}, "python"),
    "chromium": Client(
        "github", depots.serve_github_page,
        'chromium --headless --no-sandbox --disable-gpu "$@" --dump-dom https://github.com/acme/app'
        " | sed 's/<[^>]*>//g'",
        ["GET github.com/acme/app", "GET raw.githubusercontent.com/acme/app/main/a.js"],
        outside='cp -r "$KEYMOAT_PKI" ~/.pki; set -- --proxy-server="$HTTPS_PROXY"\n',
        calls_home=True),
}


def work(runner, script, *wrapper):
    """Gives the output. A JVM on a busy machine needs more than the usual patience."""
    process = runner.start(*wrapper, "sh", "-ec", PREAMBLE + script)
    stdout, stderr = process.communicate(timeout=6 * PATIENCE)
    print(stderr)
    assert process.returncode == 0 and SECRET not in stderr and not SANITIZER_REPORT.search(stderr)
    return stdout


def under_run(runner, client):
    secret = ["--secret", client.secret] if client.secret else []
    return work(runner, client.script, runner.program, "run", "--use", client.use, *secret, "--")


def with_env(runner, client):
    secrets = {client.secret: {"from": {"env": client.secret}}} if client.secret else {}
    runner.config["secrets"] = secrets
    runner.keymoat.agent.update(use=[client.use], allow=[], secrets=list(secrets))
    daemon = runner.start(runner.program, "serve")
    said = ""
    while "keymoat: ready" not in said:
        assert (line := daemon.stderr.readline()), said
        said += line
    variables = clean_environment(runner.home) | {"PATH": runner.environment["PATH"]}
    variables |= json.loads(runner.outside(runner.program, "env", "agent", "--json").stdout)
    output = work(runner, client.outside + client.script,
                  "env", "-i", *map("=".join, variables.items()))
    daemon.terminate()
    assert daemon.wait() == 0, daemon.stderr.read()
    return output


def holds_secret(head):
    logins = [base64.b64decode(login).decode() for login in re.findall(r"Basic (\S+)", head)]
    return any(SECRET in text for text in [head, *logins])


def ended_calls(runner):
    records = [record for record in runner.objects("log") if record["kind"] != "admin"]
    return all(record["ended"] != "unknown" for record in records) and records


def describe(record):
    return f"{record['method']} {record['host']}{record['path']}".replace("WS ", "GET ")


@pytest.fixture
def site(runner, tmp_path):
    with contextlib.ExitStack() as cleanups:
        yield Site(runner.keymoat, tmp_path, cleanups)


@pytest.mark.parametrize("mode", [under_run, with_env])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_does_its_work(runner, site, name, mode):
    client = CLIENTS[name]
    client.serve(site)
    for path, text in client.files.items():
        runner.write(runner.work / path, text)
    if client.secret:
        runner.environment[client.secret] = SECRET
    for tools in client.tools.split():
        folder = site.cleanups.enter_context(shown_to_all(tools))
        runner.environment["PATH"] = f"{folder}:{runner.environment['PATH']}"

    assert mode(runner, client).split() == GREETING.split()

    seen = [(call, holds_secret(head)) for call, head in site.seen]
    assert {call for call, keyed in seen if keyed} == set(client.keyed)
    assert {call for call, keyed in seen if not keyed} >= set(client.calls)

    records = wait_until(lambda: ended_calls(runner), "the records to end")
    allowed = [record for record in records if record["verdict"] == "allow" and record["method"]]
    assert sorted((describe(record), record["secrets"]) for record in allowed) \
        == sorted((call, [client.secret] * keyed) for call, keyed in seen)
    assert all(record["rule_source"].startswith("service ") for record in allowed)
    assert [record for record in records if record["verdict"] != "allow"
            and (record["host"] in runner.keymoat.hosts or not client.calls_home)] == []
