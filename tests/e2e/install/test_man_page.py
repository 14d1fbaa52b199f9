"""The reference page of the configuration, and the man page that is made from it."""

import json
import re

import pytest

from harness import ROOT, run

PAGE = ROOT / "docs/reference/configuration.md"
SCHEMA = json.loads((ROOT / "docs/keymoat.schema.json").read_text())

# The page gives each of these definitions a section, and names their keys without a prefix.
SECTIONS = ["listeners", "sandbox", "secret", "source", "input"]


def keys_of(schema):
    """The dotted name of each key that the schema allows, down to where another section begins."""
    keys = set()
    if "$ref" in schema and (name := schema["$ref"].rpartition("/")[2]) not in SECTIONS:
        keys |= keys_of(SCHEMA["definitions"][name])
    for form in schema.get("allOf", []) + schema.get("anyOf", []):
        keys |= keys_of(form)
    if "items" in schema:
        keys |= keys_of(schema["items"])
    for key, value in schema.get("properties", {}).items():
        if value is not False:
            keys |= {f"{key}.{inner}" for inner in keys_of(value)} or {key}
    return keys


def test_the_page_lists_exactly_the_keys_of_the_schema():
    keys = keys_of(SCHEMA).union(*(keys_of(SCHEMA["definitions"][name]) for name in SECTIONS))
    assert set(re.findall(r"^- `([a-z_.]+)` ", PAGE.read_text(), re.MULTILINE)) == keys


@pytest.mark.slow
def test_the_man_page_is_valid_and_has_all_the_text_of_the_page(tmp_path):
    man_page = tmp_path / "keymoat.yaml.5"
    man_page.write_text(run([ROOT / "contrib/make-man-page", PAGE], tmp_path).stdout)

    # The page has no date, so that one commit always gives the same bytes.
    lint = run(["mandoc", "-Tlint", "-Wwarning", man_page], tmp_path, status=None)
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []

    shown = run(["mandoc", "-Tascii", "-Owidth=999", man_page], tmp_path).stdout
    shown = " ".join(re.sub(".\b", "", shown).split())
    assert shown.startswith("KEYMOAT.YAML(5)")
    assert "NAME keymoat.yaml - the configuration file of keymoat DESCRIPTION" in shown

    text = re.sub(r"\[([^][]*)\]\(([^)#]*)[^)]*\)", r"\1 (\2)", PAGE.read_text())
    text = re.sub(r"^#.*|^```.*|^- |^\d\. |`|(?<= )\*(?=\w)|(?<=\w)\*(?=[ :])", "", text,
                  flags=re.MULTILINE)
    assert [line for line in text.splitlines() if " ".join(line.split()) not in shown] == []
