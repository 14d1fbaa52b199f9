"""`git` entries: real git and git-lfs, against git-http-backend."""

import gzip
import os

import pytest

from harness import API, SECRET, basic, chunk, run, wait_until
from harness.mocks.forge import Forge

APP = f"https://{API}/acme/app.git"
ENTRY = {"repo": f"{API}/acme/app", "push": ["agent/**"]}
PUSH_TYPE = {"Content-Type": "application/x-git-receive-pack-request"}
REJECTED = "[remote rejected] HEAD -> main (keymoat: git_ref: pushing to this ref is not allowed)"


class Clone:
    """A working copy with one commit, which reaches the forge through keymoat."""

    def __init__(self, proxy, *options, url=APP):
        self.folder = proxy.folder / "work"
        self.folder.mkdir()
        (self.folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.env = proxy.env() | {"GIT_TERMINAL_PROMPT": "0"}
        self("init", "-q", "-b", "main", *options)
        self("remote", "add", "origin", url)
        self.commit("first", b"first")

    def __call__(self, *arguments, status=0):
        result = run(["git", *arguments], self.folder, self.env, status)
        return result.stdout + result.stderr

    def commit(self, name, content):
        (self.folder / name).write_bytes(content)
        self("add", name)
        self("commit", "-qm", name)


@pytest.fixture
def forge(origin, tmp_path):
    made = Forge(origin, tmp_path / "forge")
    made.create("acme/app")
    return made


def deletion(ref):
    """A push that needs no pack."""
    line = f"{'1' * 40} {'0' * 40} {ref}\0report-status".encode()
    return b"%04x%s0000" % (len(line) + 4, line)


@pytest.mark.release
def test_push_only_to_matching_branches(keymoat, forge):
    git = Clone(keymoat.start(allow=[], git=[ENTRY]))
    output = git("push", "origin", "HEAD:main", "HEAD:agent/a", status=1)
    assert REJECTED in output
    assert "HEAD -> agent/a (keymoat: git_ref: another part of this push is not" in output
    assert "remote: keymoat: Sandbox agent may not" in output
    assert f"push refs/heads/main is not allowed by the entry git {API}/acme/app" in output
    assert forge.pushes == []
    record = keymoat.record(verdict="deny")
    assert (record["reason"], record["status"], record["rule"]) == (
        "git_ref", 200, f"git {API}/acme/app")
    assert sorted(record["detail"]["git"]["push"]) == ["refs/heads/agent/a", "refs/heads/main"]

    git("push", "origin", "HEAD:agent/a")
    assert forge.refs("acme/app") == ["refs/heads/agent/a"]
    assert keymoat.record(verdict="allow", method="POST")["detail"] == {
        "git": {"repo": f"{API}/acme/app", "push": ["refs/heads/agent/a"]}}


def test_a_push_of_many_refs_is_refused_for_its_last(keymoat, forge):
    git = Clone(keymoat.start(git=[ENTRY]))
    output = git("push", "origin", *(f"HEAD:agent/{number}" for number in range(600)), "HEAD:main",
                 status=1)
    assert "push refs/heads/main is not allowed by the entry" in output
    assert output.count(" ! [remote ") == 601
    assert forge.pushes == []
    assert "refs/heads/main" in keymoat.record(verdict="deny")["detail"]["git"]["push"]


def test_a_reload_judges_every_ref_of_an_open_push_again(keymoat):
    keymoat.origin.script(None, lambda peer, request: peer.read_rest())
    proxy = keymoat.start(git=[ENTRY | {"delete": ["agent/*", "main"]}])
    refs = [f"agent/{number}" for number in range(600)] + ["main"]
    lines = [f"{'1' * 40} {'0' * 40} refs/heads/{ref}".encode() for ref in refs]
    client = proxy.tunnel()
    client.send_request("/acme/app/git-receive-pack", "POST",
                        PUSH_TYPE | {"Transfer-Encoding": "chunked"})
    client.send(chunk(b"".join(b"%04x%s" % (len(line) + 4, line) for line in lines) + b"0000PACK"))
    wait_until(lambda: b"PACK" in proxy.origin.received, "the push to stream")
    proxy.reload(git=[ENTRY | {"delete": ["agent/*"]}])
    assert client.read_response()["Keymoat-Reason"] == "git_ref"


def test_fetch_only_from_named_repositories(keymoat, forge):
    forge.create("acme/other")
    git = Clone(keymoat.start(allow=[], git=[ENTRY]))
    git("push", "origin", "HEAD:agent/a")
    for version, url in enumerate([APP, f"https://{API}/acme/app", f"https://{API}/ACME/App.git/"]):
        git("-c", f"protocol.version={version}", "clone", "-qb", "agent/a", url, f"copy{version}")
        assert (git.folder / f"copy{version}/first").read_text() == "first"
    assert {request["Git-Protocol"] for request in forge.origin.requests
            if request.path.endswith("/git-upload-pack")} == {None, "version=1", "version=2"}
    assert "403" in git("ls-remote", f"https://{API}/acme/other.git", status=128)
    assert not any("other" in target for target in forge.origin.targets)


def test_tags_and_deletions_only_where_named(keymoat, forge):
    git = Clone(keymoat.start(git=[ENTRY | {"push": ["**"]}]))
    git("push", "origin", "HEAD:agent/a", "HEAD:refs/heads/kept")
    assert "-> v1 (keymoat: git_ref" in git("push", "origin", "HEAD:refs/tags/v1", status=1)
    assert "deleting this ref is not allowed" in git("push", "origin", ":agent/a", status=1)
    assert len(forge.pushes) == 1
    keymoat.reload(git=[ENTRY | {"push": ["refs/tags/v*"], "delete": ["agent/*"]}])
    git("push", "origin", "HEAD:refs/tags/v1", ":agent/a")
    git("push", "origin", ":kept", status=1)
    assert forge.refs("acme/app") == ["refs/heads/kept", "refs/tags/v1"]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_large_push(keymoat, forge, version):
    git = Clone(keymoat.start(git=[ENTRY]))
    git("config", "http.version", version)
    git("config", "core.compression", "0")
    git.commit("large", os.urandom(17 << 20))
    assert REJECTED in git("push", "origin", "HEAD:main", status=1)
    assert forge.pushes == []
    git.env |= {"GIT_TRACE_CURL": "1", "GIT_TRACE_CURL_NO_DATA": "1"}
    assert f"/git-receive-pack {version}" in git("push", "origin", "HEAD:agent/a")
    assert forge.refs("acme/app") == ["refs/heads/agent/a"]
    assert [request.body for request in forge.origin.requests].count(b"0000") == 2


def test_spellings_are_bound_under_a_wider_rule(keymoat, forge):
    proxy = keymoat.start(git=[ENTRY], mode="learn")
    body = deletion("refs/heads/main")
    for url in [APP, f"https://{API}/ACME/%41pp", f"{APP}/.git", f"http://{API}/acme/app"]:
        response = proxy.call(f"{url}/git-receive-pack", "POST", PUSH_TYPE, body)
        assert response["Keymoat-Reason"] == "git_ref", url
        assert b"ng refs/heads/main keymoat: git_ref" in response.body
    zipped = PUSH_TYPE | {"Content-Encoding": "gzip"}
    response = proxy.call(f"{APP}/git-receive-pack", "POST", zipped, gzip.compress(body))
    assert response["Keymoat-Reason"] == "git_ref"
    for path, method, status, reason in [
            ("acme%2Fapp.git/git-receive-pack", "POST", 400, "ambiguous_path"),
            ("acme/app.git/refs/heads/main", "PUT", 403, "git_ref")]:
        proxy.assert_refused(proxy.call(f"https://{API}/{path}", method, PUSH_TYPE, body),
                             status, reason)
    proxy.assert_refused(proxy.call(f"{APP}/git-receive-pack", "POST", PUSH_TYPE, body[:-1]),
                         400, "malformed")
    assert forge.origin.received == b""

    proxy.reload(git=[ENTRY | {"delete": ["main"]}])
    response = proxy.call(f"{APP}/git-receive-pack", "POST", zipped, gzip.compress(body))
    assert b"ok refs/heads/main" in response.body


def test_reload_judges_an_open_push_again(keymoat):
    """Also one that began unbound, of which nothing is known."""
    keymoat.origin.script(None, lambda peer, request: peer.read_rest())
    proxy = keymoat.start(git=[ENTRY | {"delete": ["main"]}])
    clients = [proxy.tunnel(), proxy.tunnel()]
    for client, repo in zip(clients, ["app", "other"]):
        client.send_request(f"/acme/{repo}/git-receive-pack", "POST",
                            PUSH_TYPE | {"Transfer-Encoding": "chunked"})
        client.send(chunk(deletion("refs/heads/main") + b"PACK"))
    wait_until(lambda: proxy.origin.received.count(b"PACK") == 2, "both pushes to stream")
    proxy.reload(git=[f"{API}/acme/*"])
    assert [client.read_response()["Keymoat-Reason"] for client in clients] == ["git_ref"] * 2


def test_consent_is_given_once(keymoat, forge):
    client = keymoat.start(git=[ENTRY | {"delete": ["main"]}]).tunnel()
    body = deletion("refs/heads/main")
    client.send_request("/acme/app/git-receive-pack", "POST",
                        PUSH_TYPE | {"Expect": "100-continue", "Content-Length": len(body)})
    assert client.read_response().status == 100
    client.send(body)
    assert b"ok refs/heads/main" in client.read_response().body
    assert forge.origin.requests[0]["Expect"] is None


@pytest.mark.parametrize("service, variable, user", [("github", "GH_TOKEN", "x-access-token"),
                                                     ("gitlab", "GITLAB_TOKEN", "oauth2")])
def test_secret_reaches_an_allowed_push(keymoat, forge, service, variable, user):
    host = f"{service}.com"
    forge.login = basic(user, SECRET)
    keymoat.hosts[host] = forge.origin.address
    keymoat.environment[variable] = SECRET
    keymoat.config["secrets"] = {variable: {}}
    proxy = keymoat.start(allow=[], use=[service], secrets=[variable],
                          git=[ENTRY | {"repo": f"{host}/acme/app"}])
    login = f"{user}:{proxy.placeholder(variable)}"
    git = Clone(proxy, url=f"https://{login}@{host}/acme/app.git")
    assert REJECTED in git("push", "origin", "HEAD:main", status=1)
    git("push", "origin", "HEAD:agent/a")
    assert (len(forge.pushes), forge.refs("acme/app")) == (1, ["refs/heads/agent/a"])


def test_explain(keymoat):
    keymoat.agent["git"] = [ENTRY | {"delete": ["agent/**"], "ask": ["agent/shared"]}]
    url, file = f"{APP}/git-receive-pack", keymoat.folder / "body"
    route, = keymoat.objects("explain", "agent", "POST", url)
    assert (route["verdict"], route["bound_by"]) == ("allow", f"git {API}/acme/app")
    for body, verdict, reason in [(deletion("refs/heads/agent/a"), "allow", None),
                                  (deletion("refs/heads/agent/shared"), "ask", None),
                                  (b"nonsense", "deny", "malformed"),
                                  (gzip.compress(deletion("refs/heads/main")), "deny", "git_ref")]:
        file.write_bytes(body)
        answer, = keymoat.objects("explain", "agent", url, "--body", file,
                                  status=int(verdict != "allow"))
        assert (answer["verdict"], answer["reason"]) == (verdict, reason)
    assert answer["operation"] == "delete refs/heads/main"
    assert answer["detail"]["git"]["delete"] == ["refs/heads/main"]
    assert "cannot read" in keymoat.command("explain", "agent", url, "--body", "none",
                                            status=2).stderr


@pytest.mark.slow
def test_signed_shallow_and_with_options(keymoat, forge):
    git = Clone(keymoat.start(git=[ENTRY]))
    git.commit("second", b"second")
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], git.folder)
    git("clone", "-q", "--depth=1", f"file://{git.folder}", "shallow")
    push = ["-C", "shallow", "-c", "gpg.format=ssh", "-c", f"user.signingKey={git.folder}/key",
            "push", "--signed", APP]
    assert REJECTED in git(*push, "-o", "ci.skip", "HEAD:main", status=1)
    assert "push option merge_request.auto_merge is not allowed" in git(
        *push, "-o", "merge_request.auto_merge", "HEAD:agent/a", status=1)
    assert forge.pushes == []
    git(*push, "-o", "ci.variable=A=private", "HEAD:agent/a")
    assert b"shallow " in forge.pushes[0] and b"push-cert-end" in forge.pushes[0]
    assert forge.refs("acme/app") == ["refs/heads/agent/a"]
    assert keymoat.record(verdict="allow", method="POST")["detail"]["git"]["option"] == [
        "ci.variable"]


@pytest.mark.slow
def test_sha256_and_the_dumb_protocol(keymoat, forge):
    forge.create("acme/wide", "--object-format=sha256")
    url = f"https://{API}/acme/wide.git"
    git = Clone(keymoat.start(allow=[], git=[ENTRY | {"repo": f"{API}/acme/*"}]),
                "--object-format=sha256", url=url)
    assert REJECTED in git("push", "origin", "HEAD:main", status=1)
    git("push", "origin", "HEAD:agent/a")
    git.env["GIT_SMART_HTTP"] = "0"
    git("clone", "-qb", "agent/a", url, "copy")
    assert (git.folder / "copy/first").read_text() == "first"
    assert any("/objects/" in target for target in forge.origin.targets)


@pytest.mark.slow
def test_lfs(keymoat, forge):
    git = Clone(keymoat.start(allow=[], git=[ENTRY]))
    content = os.urandom(100_000)
    git("lfs", "install")
    git.commit(".gitattributes", b"*.bin filter=lfs -text\n")
    git.commit("large.bin", content)
    assert "LFS upload refs/heads/main is not allowed" in git("push", "origin", "main", status=1)
    assert "LFS lock refs/heads/main is not allowed" in git("lfs", "lock", "large.bin", status=2)
    assert not any(target.endswith(("/batch", "/locks")) for target in forge.origin.targets)

    git("switch", "-c", "agent/a")
    git("push", "origin", "agent/a")
    git("lfs", "lock", "large.bin")
    assert "by force" in git("lfs", "unlock", "--force", "--id=1", status=2)
    git("lfs", "unlock", "--id=1")
    keymoat.reload(git=[ENTRY["repo"]])
    git("clone", "-qb", "agent/a", APP, "copy")
    assert (git.folder / "copy/large.bin").read_bytes() == content
