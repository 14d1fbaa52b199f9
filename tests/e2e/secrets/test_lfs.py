"""Git LFS on GitLab and GitHub, whose batch answers carry the credentials for each transfer."""

import json

import pytest

from harness import SECRET, basic, run
from harness.mocks.forge import LFS_TYPE
from harness.mocks.lfs import GITHUB_DOWNLOADS, GITHUB_STORE, HostedForge
from harness.sources import written_down

VARIABLES = {"github": "GH_TOKEN", "gitlab": "GITLAB_TOKEN"}
# What a `git` entry does not cover, since it is not below the repository's URL.
STORAGE = {
    "github": [f"PUT {GITHUB_STORE}", "POST lfs.github.com/acme/app/objects/*/verify",
               f"GET {GITHUB_DOWNLOADS}"],
    "gitlab": [],
}
BATCH = "https://gitlab.com/acme/app.git/info/lfs/objects/batch"


@pytest.fixture
def forge(keymoat, origin, tmp_path):
    made = HostedForge(origin, tmp_path / "forge", basic("me", SECRET))
    made.create("acme/app")
    keymoat.hosts.update(dict.fromkeys(made.HOSTS, origin.address))
    return made


def start(keymoat, service, **keys):
    """Gives the placeholder."""
    variable = VARIABLES[service]
    keymoat.environment[variable] = SECRET
    keymoat.config["secrets"] = {variable: {}}
    return keymoat.start(**{"allow": [], "secrets": [variable]} | keys).placeholder(variable)


def ask(keymoat, placeholder, count=1):
    objects = [{"oid": f"{number:064x}", "size": 1} for number in range(count)]
    return keymoat.call(BATCH, "POST", LFS_TYPE | {"Authorization": basic("me", placeholder)},
                        json.dumps({"operation": "upload", "objects": objects}))


@pytest.mark.slow
@pytest.mark.parametrize("allowed_by, count", [("service", 100), ("entry", 2), ("both", 2)])
@pytest.mark.parametrize("service", VARIABLES)
def test_push_and_pull(keymoat, forge, service, allowed_by, count):
    entry = {"git": [{"repo": f"{service}.com/acme/app", "push": ["main"]}],
             "allow": STORAGE[service]}
    keys = {"service": {"use": [f"{service}-write"]}, "entry": entry,
            "both": entry | {"use": [service]}}[allowed_by]
    url = f"https://me:{start(keymoat, service, **keys)}@{service}.com/acme/app.git"
    work = keymoat.folder / "work"
    work.mkdir()
    (work / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    (work / ".gitattributes").write_text("*.bin filter=lfs -text\n")
    contents = {f"{number}.bin": f"object {number}" for number in range(count)}
    for name, text in contents.items():
        (work / name).write_text(text)
    environment = keymoat.env() | {"GIT_TERMINAL_PROMPT": "0", "GIT_TRACE": "1"}

    def git(line):
        return run(["git", *line.split()], work, environment).stderr

    for line in ("init -qb main", "lfs install", f"remote add origin {url}",
                 "add .gitattributes *.bin", "commit -qm first"):
        git(line)
    trace = git("lfs push origin main")
    assert sorted(forge.objects.values()) == sorted(text.encode() for text in contents.values())
    assert len(forge.verified) == (count if service == "github" else 0)
    assert count < 100 or forge.batches[0] > 65536
    # The objects are there now, so this batch answer has no token.
    trace += git("push origin main")
    trace += git(f"clone -q {url} copy")
    assert {name: (work / "copy" / name).read_text() for name in contents} == contents

    credentials = [token.split(" ", 1)[1] for token in forge.tokens]
    assert "keymoat_captured1_" in trace and not any(text in trace for text in credentials)
    assert not written_down(keymoat, credentials)
    assert keymoat.log(verdict="deny") == []
    assert {tuple(record["secrets"]) for record in keymoat.log(method="PUT")} == {
        (f"{service}:lfs",)}


def test_a_transfer_token_serves_only_transfers(keymoat, forge):
    answer = ask(keymoat, start(keymoat, "gitlab", use=["gitlab-write"]))
    token, = forge.tokens
    assert token.split()[1].encode() not in answer.body
    upload = answer.json()["objects"][0]["actions"]["upload"]
    held = {"Authorization": upload["header"]["Authorization"]}
    keymoat.assert_refused(keymoat.call("https://gitlab.com/api/v4/user", headers=held),
                           403, "secret_out_of_scope")
    keymoat.assert_refused(keymoat.call(upload["href"], "PUT", {"Authorization": token}, "a"),
                           403, "foreign_credential")
    assert len(forge.origin.requests) == 1
    assert keymoat.call(upload["href"], "PUT", held, "a").status == 200
    assert forge.origin.requests[1]["Authorization"] == token


def test_an_echo_without_the_scheme_is_scrubbed(keymoat, forge):
    def echo(peer, request):
        peer.respond(request["Authorization"].removeprefix("Basic "))

    answer = ask(keymoat, start(keymoat, "gitlab", use=["gitlab"]))
    held = answer.json()["objects"][0]["actions"]["upload"]["header"]["Authorization"]
    forge.origin.script("/acme/app.git/gitlab-lfs/objects/1", echo)
    response = keymoat.call("https://gitlab.com/acme/app.git/gitlab-lfs/objects/1",
                            headers={"Authorization": held})
    assert set(response.body) == set(b"*")


def batch_of(tokens):
    return json.dumps({"objects": [{"actions": {"upload": {"header": {"Authorization": token}}}}
                                   for token in tokens]})


@pytest.mark.parametrize("passes, refused", [
    (batch_of([]).ljust(2**20), batch_of([]).ljust(2**20 + 1)),
    (batch_of(["made-up-token"] * 4096), batch_of(["made-up-token"] * 4097)),
    (batch_of(f"{n:02}" * 4096 for n in range(16)), batch_of(f"{n:02}" * 4096 for n in range(17))),
    (batch_of([None]), batch_of([["made-up-token"]])),
    ("{}", "made-up-token"),
], ids=["size", "count", "bytes", "type", "syntax"])
def test_the_limits_of_an_answer(keymoat, forge, passes, refused):
    def answer_with(body):
        forge.origin.answer(BATCH.removeprefix("https://gitlab.com"),
                            f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}")
        return ask(keymoat, placeholder)

    placeholder = start(keymoat, "gitlab", use=["gitlab"])
    answer = answer_with(passes)
    assert answer.status == 200 and b"made-up-token" not in answer.body
    keymoat.assert_refused(answer_with(refused), 502, "unscannable")
