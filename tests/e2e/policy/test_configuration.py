"""Finding and reading the file, as `keymoat check` shows it."""

import pytest

from harness import API

PLAIN = f"sandboxes:\n  agent:\n    allow: [{API}]\n"


def check(keymoat, text, status=0):
    keymoat.path.write_bytes(text if isinstance(text, bytes) else text.encode())
    result = keymoat.run("check", "-c", keymoat.path, status=status)
    return result.stdout + result.stderr


@pytest.mark.parametrize("text", [
    PLAIN.replace("\n", "\r\n"), "\ufeff" + PLAIN, PLAIN.encode("utf-16"), "---\n" + PLAIN,
    f"sandboxes:\n  first: &rules {{allow: [{API}]}}\n  agent: *rules\n",
    f"sandboxes: {{agent: {{allow: {API}}}}}",
], ids=["CRLF", "BOM", "UTF-16", "dashes", "anchor", "one value"])
def test_a_file_as_people_save_it(keymoat, text):
    check(keymoat, text)
    keymoat.run("-c", keymoat.path, "explain", "agent", f"https://{API}/")


def test_a_file_that_was_pasted_names_what_came_with_it(keymoat):
    for text, cause in [(f"```yaml\n{PLAIN}```\n", "Markdown fence"),
                        (PLAIN.replace("    ", "\t"), "not tabs"),
                        (PLAIN.replace("allow: ", "allow:\u00a0") + "    deny: []\n", "no-break"),
                        (PLAIN.replace(API, f"\u201c{API}\u201d"), API),
                        (PLAIN + "    mode: ENFORCE\n", "it is enforce"),
                        ((PLAIN + "# caf\u00e9 au lait\n").encode("cp1252"), "UTF-8"),
                        ("", '"sandboxes" is missing')]:
        assert cause in check(keymoat, text, status=2)


@pytest.mark.parametrize("more, words", [
    ("    denny: [a.example]\n", ["denny", "deny"]),
    ("    allow: [a.example]\n", ["allow"]),
    ("    deny: [*.example.com]\n", ["quotes"]),
    ("    deny: [a..example]\n", ["a..example"]),
    ("    deny: ['a.example:65536']\n", ["65536"]),
    ("    secrets: [MISSING]\n", ["MISSING"]),
    ("    extends: [nobody]\n", ["nobody"]),
    ("  loop: {extends: [loop]}\n", ["cycle"]),
    ("    listen: [{proxy: '127.0.0.1:0'}]\n", ["127.0.0.1:0"]),
    ("timeouts: {head: soon}\n", ["soon"]),
    ("version: 2\n", ["version"]),
])
def test_an_error_gives_the_file_the_line_and_the_cause(keymoat, more, words):
    output = check(keymoat, PLAIN + more, status=2)
    assert all(word in output for word in ["keymoat.yaml:4", *words]), output
    assert "ready" not in keymoat.run("serve", "-c", keymoat.path, status=2).stderr


@pytest.mark.parametrize("rule", ["GET *", "*.co.uk"])
def test_check_warns_of_a_rule_for_anyones_host(keymoat, rule):
    keymoat.agent["allow"] = ["*.example.com"]
    result = keymoat.command("check")
    assert "warning:" not in result.stdout + result.stderr
    keymoat.agent["allow"] = [rule]
    result = keymoat.command("check")
    assert all(word in result.stdout + result.stderr for word in ("warning:", rule))


def test_where_the_file_is_looked_for(keymoat):
    paths = {"flag": "flag.yaml", "variable": "variable.yaml", "xdg": "xdg/keymoat/keymoat.yaml",
             "home": ".config/keymoat/keymoat.yaml"}
    keymoat.path.write_text(PLAIN)
    assert "keymoat init" in keymoat.run("check", status=2).stderr
    for name, path in paths.items():
        (keymoat.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (keymoat.folder / path).write_text(PLAIN.replace("agent", name))

    keymoat.run("explain", "home", f"https://{API}/")
    keymoat.environment["XDG_CONFIG_HOME"] = str(keymoat.folder / "xdg")
    keymoat.run("explain", "xdg", f"https://{API}/")
    keymoat.environment["KEYMOAT_CONFIG"] = paths["variable"]
    keymoat.run("explain", "variable", f"https://{API}/")
    keymoat.run("explain", "flag", f"https://{API}/", "-c", paths["flag"])


def test_where_the_state_goes(keymoat):
    path = keymoat.folder / "etc/keymoat.yaml"
    path.parent.mkdir()
    for text, folder in [("", ".local/state/keymoat"), ("state: beside\n", "etc/beside")]:
        path.write_text(text + PLAIN)
        assert keymoat.run("ca", "-c", path).stdout == (
            keymoat.folder / folder / "ca.pem").read_text()
