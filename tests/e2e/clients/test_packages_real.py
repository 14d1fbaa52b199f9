"""Real installers choose an old enough version by themselves, and a lock file gets no other."""

import contextlib
import json

import pytest

from harness import PATIENCE
from harness.daemon import SANITIZER_REPORT
from harness.mocks.depots import NPM_MIRROR, Site, serve_pypi
from harness.mocks.packages import pypi_file, serve_npm_package, serve_pypi_package
from harness.programs.tools import shown_to_all

pytestmark = pytest.mark.slow

SHOW = "node -p 'require(\"@acme/tiny\")'"
PIP = "/usr/bin/python3 -m pip install --target site"

# The tools, the command that adds the package, and the one that follows the lock file.
INSTALLERS = {
    "npm": ("node", f"npm install @acme/tiny >&2; {SHOW}", "npm ci"),
    "pnpm": ("node pnpm", f"pnpm add @acme/tiny >&2; {SHOW}", "pnpm install --frozen-lockfile"),
    "yarn": ("node yarn", f"yarn add @acme/tiny >&2; yarn {SHOW}", "yarn install --immutable"),
    "yarn1": ("node yarn1", f"yarn add @acme/tiny >&2; {SHOW}", "yarn install --frozen-lockfile"),
    "pip": ("", f"{PIP} tiny-lib >&2; /usr/bin/python3 site/tiny_lib.py", f"{PIP} $(cat pinned)"),
    "uv": ("python", "uv add tiny-lib >&2; .venv/bin/python -m tiny_lib", "uv sync --frozen"),
}
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\n'


@pytest.mark.parametrize("name", INSTALLERS)
def test_an_installer_gets_only_old_versions(runner, tmp_path, name):
    tools, add, install_locked = INSTALLERS[name]
    package = "npm:@acme/tiny" if "@acme" in add else "pypi:tiny-lib"

    def run(script, *flags):
        """Starts without a cache, as on another machine."""
        process = runner.start(
            runner.program, "run", "--sandbox", "agent", *flags, "--", "sh", "-ec",
            "export PIP_CONFIG_FILE=/dev/null UV_NO_CONFIG=1 OPENSSL_CONF=/dev/null\n"
            "rm -rf node_modules site .venv .yarn .pnpm-store ~/.npm ~/.cache ~/.yarn ~/.local\n"
            + script)
        stdout, stderr = process.communicate(timeout=6 * PATIENCE)
        print(stdout, stderr)
        assert not SANITIZER_REPORT.search(stderr)
        return process.returncode, stdout.strip()

    with contextlib.ExitStack() as cleanups:
        site = Site(runner.keymoat, tmp_path, cleanups)
        serve_pypi(site)
        files, index = list(runner.keymoat.hosts)[-2:]
        ages = {"1.0.0": 30, "1.1.0": 10, "1.2.0": 2}
        serve_npm_package(site, "@acme/tiny", ages)
        serve_pypi_package(site, "tiny-lib", ages, index, files)
        runner.write(runner.work / "package.json", "{}")
        runner.write(runner.work / "pyproject.toml", PYPROJECT)
        runner.write(runner.work / "pinned", pypi_file("tiny-lib", "1.1.0", files))
        for each in tools.split():
            folder = cleanups.enter_context(shown_to_all(each))
            runner.environment["PATH"] = f"{folder}:{runner.environment['PATH']}"
        runner.keymoat.agent.update(use=[f"npm@{NPM_MIRROR}", "pypi"], secrets=[],
                                    packages={"min_age": "3d"})
        assert run(add) == (0, "1.1.0")

        # A project's file can ask for more, and the lock file then names a version too young.
        runner.write(runner.work / ".keymoat.yaml", "packages: {min_age: 20d}\n")
        runner.outside(runner.program, "trust", "--yes")
        site.seen.clear()
        assert run(install_locked, "--project")[0] != 0
        assert not [call for call, _ in site.seen if call.endswith(("1.1.0.tgz", "any.whl"))]

    log = [runner.program, "log", "--package", f"{package}@1.1.0"]
    records = [json.loads(line) for line in runner.outside(*log, "--json").stdout.splitlines()]
    assert (records[0]["verdict"], records[-1]["reason"]) == ("allow", "package_not_allowed")
    assert f"run={records[0]['run']}" in runner.outside(*log).stdout
