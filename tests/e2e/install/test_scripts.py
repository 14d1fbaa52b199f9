"""The scripts that judge a change can fail."""

import json

import pytest

from harness import ROOT, run


def check_includes(tree, path, line):
    for folder in ("base", "policy", "certs", "broker", "daemon"):
        (tree / folder).mkdir()
    (tree / path).write_text(f'#include "base/slice.h"\n#include <stdio.h>\n{line}\n')
    return run([ROOT / "tests/check-includes", tree], tree, status=None)


@pytest.mark.parametrize("path, line", [
    ("base/a.c", '#include "policy/rules/rule.h"'),
    ("policy/a.h", '#include "daemon/io/tls.h"'),
    ("certs/a.c", '#include "broker/derive.h"'),
    ("broker/a.c", "#include <certs/leaf.h>"),
    ("base/a.c", '#include "base/../daemon/main.h"'),
    ("daemon/a.c", '#  include "tests/unit/unit.h"'),
])
def test_an_include_that_points_the_wrong_way_fails(tmp_path, path, line):
    result = check_includes(tmp_path, path, line)
    assert (result.returncode, result.stdout) == (1, f"{path}:3:{line}\n")


def test_an_include_that_points_down_passes(tmp_path):
    assert check_includes(tmp_path, "daemon/a.c", '#include "broker/sources/a.h"').returncode == 0


@pytest.mark.parametrize("link, fault", [
    ("b.md#the-ca---json", ""), ("#top", ""), ("https://example.com/c.md", ""),
    ("c.md", "there is no c.md"), ("b.md#comment", "b.md has no heading #comment"),
    ("#the-ca---json", "a.md has no heading #the-ca---json"),
])
def test_the_check_of_links(tmp_path, link, fault):
    (tmp_path / "a.md").write_text(f"# Top\n```\n[example](gone.md)\n```\n[text]({link})\n")
    (tmp_path / "b.md").write_text("## The CA `--json`\n```sh\n# comment\n```\n")
    result = run(["/usr/bin/python3", ROOT / "tests/check_links.py", "a.md"], tmp_path,
                 status=1 if fault else 0)
    assert result.stderr == (fault and f"a.md:5: {fault}\n")


def program(result, stdout):
    return json.dumps({"result": result, "stdout": stdout})


@pytest.mark.parametrize("name, report, line", [
    ("a.json", program("OK", "100%: Checks: 7, Failures: 0, Errors: 0"), "7 passed, 0 failed"),
    ("a.json", program("FAIL", "57%: Checks: 7, Failures: 2, Errors: 1"), "4 passed, 3 failed"),
    ("a.json", program("FAIL", "100%: Checks: 7, Failures: 0, Errors: 0"), "7 passed, 1 failed"),
    ("a.json", program("SKIP", ""), "0 passed, 1 failed"),
    ("a.xml", "<s><testcase/><testcase><skipped/></testcase></s>", "1 passed, 1 failed"),
    ("a.xml", "<s><testcase/><testcase><error/></testcase></s>", "1 passed, 1 failed"),
    ("a.xml", None, "0 passed, 1 failed"),
])
def test_the_tally(tmp_path, name, report, line):
    if report:
        (tmp_path / name).write_text(report)
    status = 0 if line.endswith(" 0 failed") else 1
    result = run(["/usr/bin/python3", ROOT / "tests/tally.py", name], tmp_path, status=status)
    assert result.stdout.splitlines()[-1] == line


def test_pytest_refuses_a_namespace_that_was_not_made_for_it(tmp_path):
    command = ["/usr/bin/python3", "-m", "pytest", "--collect-only", __file__]
    assert "a network of their own" in run(command, tmp_path, status=4).stderr
