"""OAuth 2, GitHub Apps and Google service accounts, and the way to their endpoints."""

import json
import stat

import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat, load_pem_private_key

from harness import API, Authority, Keymoat, wait_until
from harness.mocks.issuers import ISSUER, GitHub, Google, OAuth, new_key, pem_of
from harness.process import writable_memory
from harness.programs.servers import squid
from harness.sources import caller, fault_of, hold, state_of, values_seen, written_down


def oauth_source(keymoat, oauth, **keys):
    keymoat.environment["CLIENT_SECRET"] = oauth.secret
    return {"oauth": {"url": oauth.url, "client_id": oauth.client,
                      "client_secret": {"env": "CLIENT_SECRET"}, **keys}}


def refresh_source(keymoat, oauth):
    (keymoat.folder / "seed").write_text(oauth.seed + "\n")
    return oauth_source(keymoat, oauth, refresh_token={"file": "seed"})


def github_source(keymoat, github, **keys):
    (keymoat.folder / "app.pem").write_text(pem_of(github.key, PrivateFormat.TraditionalOpenSSL))
    return {"github_app": {"url": f"https://{ISSUER}/api/v3/", "app": 7, "installation": 42,
                           "key": {"file": "app.pem"}, **keys}}


def google_source(keymoat, google, **keys):
    (keymoat.folder / "account.json").write_text(json.dumps(google.account, indent=2))
    return {"google": {"key": {"file": "account.json"}, "scopes": ["read", "write"], **keys}}


def checked(keymoat):
    return caller(keymoat, "KEY", "/check")


@pytest.fixture
def oauth(keymoat, new_origin):
    return OAuth(keymoat, new_origin())


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_client_credentials(keymoat, oauth, client_auth):
    hold(keymoat, "KEY", oauth_source(keymoat, oauth, client_auth=client_auth, scopes=["a", "b"],
                                      parameters={"audience": "https://x.example/?a&b"}))
    assert [checked(keymoat.start())()] == list(oauth.tokens)
    assert (oauth.form["scope"], oauth.form["audience"]) == ("a b", "https://x.example/?a&b")
    assert ("client_secret" in oauth.form) == (client_auth == "body")


@pytest.mark.parametrize("kind, source", [(OAuth, oauth_source), (GitHub, github_source),
                                          (Google, google_source)])
def test_a_token_is_replaced_before_it_expires(keymoat, new_origin, kind, source):
    issuer = kind(keymoat, new_origin())
    issuer.life = 9
    hold(keymoat, "KEY", source(keymoat, issuer))
    assert values_seen(checked(keymoat.start()), 2) == list(issuer.tokens)[:2]
    assert issuer.refusals == []


def test_a_token_outlives_an_outage_until_it_expires(keymoat, oauth):
    oauth.life = 8
    hold(keymoat, "KEY", oauth_source(keymoat, oauth) | {"refresh": "1s"})
    call = checked(keymoat.start())
    oauth.down = True
    assert "answered 503" in fault_of(keymoat, "KEY")
    assert call() in oauth.tokens
    wait_until(lambda: call() not in oauth.tokens, "the token to expire")
    assert (call(), state_of(keymoat, "KEY")["available"]) == (503, False)
    oauth.down = False
    wait_until(lambda: call() in oauth.tokens, "a new token")


def test_a_rotated_refresh_token_outlasts_a_crash_until_the_seed_changes(keymoat, oauth):
    hold(keymoat, "KEY", refresh_source(keymoat, oauth))
    assert checked(keymoat.start())() in oauth.tokens
    keymoat.kill()
    stored, = (path for path in (keymoat.state / "tokens").iterdir() if not path.suffix)
    assert stored.read_text() == f"keymoat refresh token 1\n{oauth.refresh_tokens[1]}\n"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (stored, stored.parent)] == [0o600, 0o700]
    assert checked(keymoat.start())() == list(oauth.tokens)[1]
    keymoat.stop()

    stored.write_text("keymoat refresh token 2\nunknown\n")
    assert "from a newer keymoat" in fault_of(keymoat.start(), "KEY")
    oauth.unspent = {"second-seed"}
    (keymoat.folder / "seed").write_text("second-seed")
    keymoat.reload()
    assert checked(keymoat)() == list(oauth.tokens)[2]
    assert oauth.refusals == []


def test_no_refresh_token_is_spent_where_its_successor_cannot_be_stored(keymoat, oauth):
    keymoat.command("ca")
    (keymoat.state / "tokens").touch()
    hold(keymoat, "KEY", refresh_source(keymoat, oauth))
    assert "cannot lock" in fault_of(keymoat.start(), "KEY")
    assert oauth.server.requests == []


def test_daemons_on_one_state_folder_take_turns_with_a_refresh_token(keymoat, oauth, dns,
                                                                     tmp_path_factory):
    other = Keymoat(tmp_path_factory.mktemp("k"), keymoat.origin, dns)
    other.config["state"] = str(keymoat.state)
    other.hosts[ISSUER] = oauth.server.address
    oauth.delay = 1
    for daemon in keymoat, other:
        hold(daemon, "KEY", refresh_source(daemon, oauth) | {"refresh": "1s"})
    try:
        for daemon in keymoat, other:
            daemon.start()
        values_seen(checked(other), 3)
        assert oauth.refusals == []
    finally:
        other.finish()


def test_a_github_token_is_narrowed(keymoat, new_origin):
    github = GitHub(keymoat, new_origin())
    narrowing = {"repositories": ["app"], "permissions": {"contents": "read", "issues": "write"}}
    hold(keymoat, "KEY", github_source(keymoat, github, app="Iv1.client", **narrowing))
    hold(keymoat, "WIDER", github_source(keymoat, github, repositories=["other"]))
    assert checked(keymoat.start())() in github.tokens
    assert "lacks one of these repositories" in fault_of(keymoat, "WIDER")
    assert narrowing in [request.json() for request in github.server.requests[:2]]

    for text, cause in (pem_of(new_key()), "answered 401"), ("no key", "not an RSA private key"):
        (keymoat.folder / "app.pem").write_text(text)
        keymoat.reload()
        wait_until(lambda: cause in fault_of(keymoat, "WIDER"), cause)


def test_a_google_account_acts_for_a_subject_but_never_over_plain_http(keymoat, new_origin):
    google = Google(keymoat, new_origin())
    keymoat.environment["PLAIN"] = json.dumps(google.account | {"token_uri": f"http://{ISSUER}/"})
    hold(keymoat, "KEY", google_source(keymoat, google, subject="user@project.example"))
    hold(keymoat, "OTHER", google_source(keymoat, google, key={"env": "PLAIN"}))
    assert checked(keymoat.start())() in google.tokens
    assert (google.claims["scope"], google.claims["sub"]) == ("read write", "user@project.example")
    assert "needs https://" in fault_of(keymoat, "OTHER")
    assert google.server.targets == ["/token"]


def test_a_bad_answer_is_a_fault_and_a_redirect_is_not_followed(keymoat, oauth):
    answers = {
        "follows no redirect": (307, "", {"Location": oauth.url}),
        "did not answer with a JSON object": (200, "<html>", {}),
        "over 1 MiB": (200, " " * (2 << 20), {}),
        "more than one line": (200, r'{"access_token": "a\r\nX-Injected: 1"}', {}),
        "limit of 16384 bytes": (200, json.dumps({"access_token": "a" * 16385}), {}),
        "no number of seconds": (200, '{"access_token": "a", "expires_in": -1}', {}),
        "answered with an error": (200, '{"error": "made-up-echo"}', {}),
    }
    for number, (status, body, headers) in enumerate(answers.values()):
        def answer(peer, request, reply=(body, status, headers)):
            peer.read_body(request)
            peer.respond(*reply)

        oauth.server.script(f"/{number}", answer)
        url = f"https://{ISSUER}/{number}"
        hold(keymoat, f"KEY{number}", oauth_source(keymoat, oauth, url=url))
    keymoat.start()
    for number, cause in enumerate(answers):
        assert cause in fault_of(keymoat, f"KEY{number}")
    assert "/token" not in oauth.server.targets and "made-up-echo" not in keymoat.stderr


def test_an_endpoint_with_another_certificate_is_sent_nothing(keymoat, new_origin, tmp_path):
    oauth = OAuth(keymoat, new_origin(Authority(tmp_path, "Unknown")))
    hold(keymoat, "KEY", oauth_source(keymoat, oauth))
    assert "certificate" in fault_of(keymoat.start(), "KEY")
    assert oauth.server.received == b""


def test_proxy_variables_are_ignored_and_a_dead_address_is_passed_over(keymoat, oauth, new_origin):
    trap = new_origin()
    keymoat.environment |= dict.fromkeys(("https_proxy", "ALL_PROXY"), f"http://{trap.address}")
    keymoat.environment["SSLKEYLOGFILE"] = str(keymoat.folder / "session-keys")
    keymoat.hosts[ISSUER] = ["127.0.0.1:9", oauth.server.address]
    hold(keymoat, "KEY", oauth_source(keymoat, oauth))
    assert checked(keymoat.start())() in oauth.tokens
    assert trap.peers == [] and not (keymoat.folder / "session-keys").exists()


def test_the_parent_proxy_is_used(keymoat, oauth, tmp_path_factory):
    del keymoat.hosts[ISSUER]
    keymoat.environment |= {"LOGIN": "corp:wrong", "no_proxy": "*"}
    hold(keymoat, "KEY",
         oauth_source(keymoat, oauth, url=f"https://{ISSUER}:{oauth.server.port}/token"))
    with squid(tmp_path_factory.mktemp("squid"), "corp", "made:up", [ISSUER]) as address:
        upstream = keymoat.config["upstream"]
        upstream |= {"proxy": f"http://{address}", "proxy_auth": {"from": {"env": "LOGIN"}}}
        assert "the parent proxy answered 407" in fault_of(keymoat.start(), "KEY")
        upstream["proxy_auth"] = {"from": {"command": ["echo", "corp:made:up"]}}
        keymoat.reload()
        call = checked(keymoat)
        wait_until(lambda: call() in oauth.tokens, "a token")


@pytest.mark.release
def test_what_mints_is_neither_written_down_nor_in_a_worker(keymoat, new_origin):
    google, server = Google(keymoat, new_origin()), new_origin()
    github, oauth = GitHub(keymoat, server), OAuth(keymoat, server)
    google.url = google.account["token_uri"] = f"http://{google.server.address}/token"
    keymoat.environment["WRONG"] = "wrong-secret-0b7e55c2"
    hold(keymoat, "OAUTH", refresh_source(keymoat, oauth))
    hold(keymoat, "GITHUB", github_source(keymoat, github))
    hold(keymoat, "GOOGLE", google_source(keymoat, google))
    hold(keymoat, "ECHOED", oauth_source(keymoat, oauth, client_secret={"env": "WRONG"},
                                         client_auth="body"))
    keymoat.start()
    assert "invalid_client" in fault_of(keymoat, "ECHOED")
    values = [caller(keymoat, name)() for name in ("OAUTH", "GITHUB", "GOOGLE")]
    assert values == [*oauth.tokens, *github.tokens, *google.tokens]
    keymoat.origin.script("/echo", lambda peer, _: peer.respond(" ".join(values)))
    answer = keymoat.call(f"https://{API}/echo")
    assert answer.body.decode() == " ".join("*" * len(value) for value in values)
    keymoat.reload()

    texts = [oauth.secret[-8:], *oauth.refresh_tokens, keymoat.environment["WRONG"],
             (keymoat.folder / "app.pem").read_text().splitlines()[8],
             google.account["private_key"].splitlines()[8]]
    assert written_down(keymoat, values + texts) == {(oauth.refresh_tokens[-1], "tokens")}

    ca = load_pem_private_key((keymoat.state / "ca.key").read_bytes(), None)
    numbers = [(ca.private_numbers().private_value, 32), (github.key.private_numbers().p, 128),
               (google.key.private_numbers().p, 128)]
    needles = [text.encode() for text in values + texts] + [
        number.to_bytes(size, order) for number, size in numbers for order in ("big", "little")]
    found = {needle for memory in writable_memory(keymoat.workers()[0])
             for needle in needles if needle in memory}
    assert found == {value.encode() for value in values}


def test_a_lease_that_is_renewed_too_late_is_replaced(keymoat, new_origin):
    server, values = new_origin(), iter(["first-leased-value", "second-leased-value"])
    late = server.gate()

    def lease(peer, _):
        peer.respond(json.dumps({"lease_id": "db/1", "renewable": True, "lease_duration": 4,
                                 "data": {"password": next(values, "a-later-value")}}))

    def renew(peer, request):
        peer.read_body(request)
        late.wait(30)
        peer.respond(json.dumps({"lease_duration": 3600}))

    server.script("/v1/db", lease)
    server.script("/v1/sys/leases/renew", renew)
    keymoat.environment["VAULT_TOKEN"] = "made-up-vault-token"
    hold(keymoat, "KEY", {"vault": {"url": f"http://{server.address}", "path": "db"}})
    call = caller(keymoat.start(), "KEY")
    assert "expired" in fault_of(keymoat, "KEY") and call() == 503
    late.set()
    wait_until(lambda: call() == "second-leased-value", "a new lease")
