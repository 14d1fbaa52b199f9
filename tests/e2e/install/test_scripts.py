"""The scripts that judge a change can fail."""

import json

import pytest

from harness import ROOT, run


TREE = {
    "base/slice.h": "",
    "policy/.may-include": "# The layer below.\nbase/**\n",
    "policy/rules/.may-include": "base/**\npolicy/net\n",
    "policy/rules/rule.h": '#include "base/text/name.h"\n#include "policy/net/host.h"\n',
    "policy/rules/rule.c": '#include "policy/rules/rule.h"\n#include <stdio.h>\n',
    "policy/rules/set.h": '#include "policy/rules/rule.h"\n',
}


@pytest.mark.parametrize("path, line, fault", [
    ("policy/net/host.h", '#include "base/slice.h"', ""),
    ("base/a.c", '#include "policy/rule.h"', "base/a.c:1: base may not include policy"),
    ("policy/net/a.h", '#include "policy/rules/set.h"', "policy/net may not include policy/rules"),
    ("policy/rules/a.c", '#include "policy/net/more/a.h"', "may not include policy/net/more"),
    ("policy/a.c", "#include <base/slice.h>", "name a header in quotes"),
    ("policy/a.c", '#include "base/../daemon/main.h"', "by its path from the top"),
    ("policy/a.c", '#  include "tests/unit/unit.h"', "by its path from the top"),
    ("policy/rules/rule.c", '#include "policy/rules/set.h"', "these modules include each other"),
])
def test_the_check_of_includes(tmp_path, path, line, fault):
    for name, text in (TREE | {path: f"{line}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = run([ROOT / "tests/check-includes", tmp_path], tmp_path, status=1 if fault else 0)
    assert fault in result.stdout and len(result.stdout.splitlines()) == bool(fault)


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
