"""The tutorial's commands print what it shows, and troubleshooting.md explains every reason."""

import re

import yaml

from harness import PATIENCE, ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
# The hosts that the tutorial names. One local origin stands in for all of them.
HOSTS = ("example.com", "example.org", "httpbin.org")
END_OF_OUTPUT = "\f"


def echo_token(peer, request):
    """Answers as httpbin.org/bearer does."""
    token = request["Authorization"].removeprefix("Bearer ")
    peer.respond(f'{{\n  "authenticated": true, \n  "token": "{token}"\n}}\n')


def read_tutorial(upstream):
    """Gives each step as a shell command and the output that the page shows for it.

    A YAML example becomes a command that saves it where the page says, with `upstream` added.
    """
    steps = []
    for block in re.finditer(r"^```(\w*)\n(.*?)^```", TUTORIAL, re.M | re.S):
        language, text = block.groups()
        if language == "yaml":
            path = re.findall(r"`(~/\S+\.yaml)`", TUTORIAL[:block.start()])[-1]
            steps.append((f"cat >{path} <<'END'\n{text}{upstream}END", ""))
        else:
            assert language == "console" and text.startswith("$ "), text
            steps += re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    return steps


def matches(shown, output):
    """Compares without regard to the width of spaces. "…" stands for any text within a line."""
    def squeeze(text):
        return "\n".join(" ".join(line.split()) for line in text.splitlines())

    return re.fullmatch(".+".join(map(re.escape, squeeze(shown).split("…"))), squeeze(output))


def test_the_tutorial_prints_what_it_shows(runner, origin, dns):
    origin.script("/", lambda peer, _: peer.respond("<title>Example Domain</title>\n"))
    origin.script("/bearer", echo_token)
    hosts = dict.fromkeys(HOSTS, origin.address)
    upstream = yaml.safe_dump({"upstream": runner.config["upstream"] | {"hosts": hosts}})
    # The first steps name no configuration, so the default file leads them to the origin.
    runner.path = None
    runner.write(".config/keymoat/keymoat.yaml", f"{upstream}sandboxes:\n")
    runner.environment["PATH"] = f"{runner.program.parent}:{runner.environment['PATH']}"

    steps = read_tutorial(upstream)
    script = "".join(f"{command}\nprintf '{END_OF_OUTPUT}'\n" for command, _ in steps)
    shell = runner.start("bash", runner.write("tutorial.sh", f"exec </dev/null 2>&1\n{script}"))
    outputs = shell.communicate(timeout=len(steps) * PATIENCE)[0].split(END_OF_OUTPUT)
    for (command, shown), output in zip(steps, outputs[:-1], strict=True):
        assert matches(shown, output), f"$ {command}\n{output}"

    assert [(request.method, request.target) for request in origin.requests] == [
        ("GET", "/"), ("GET", "/bearer")]
    assert origin.requests[1]["Authorization"] == "Bearer made-up-token-1234"
    assert dns.queries == []


def test_troubleshooting_gives_a_cause_and_a_remedy_for_every_reason():
    header = (ROOT / "policy/decide/reason.h").read_text()
    constants = re.search(r"^enum reason \{(.*?)REASON_NONE", header, re.M | re.S)[1]
    reasons = {name.lower() for name in re.findall(r"^\tREASON_(\w+)", constants, re.M)}
    assert "not_allowed" in reasons

    page = (ROOT / "docs/troubleshooting.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \| [\d, ]+ \| .+ \| .+ \|$", page, re.M)) == reasons
