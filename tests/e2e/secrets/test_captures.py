"""Tokens that an answer carries: the sandbox gets placeholders, good only for that service."""

import gzip
import json
import secrets
from urllib.parse import parse_qs

import pytest

from harness import API, OTHER, SECRET, basic, bearer, chunk
from harness.sources import written_down

TOKEN = "made-up.fresh/token-93d1c07be4"
REFRESH = "made-up-refresh+5a8e27f6"
ANSWER = json.dumps({"token": TOKEN, "access_token": TOKEN, "refresh_token": REFRESH, "n": 300})
ROUTE = "https://ghcr.io/token"
IMAGE = "https://ghcr.io/v2/a/manifests/1"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
HOSTS = ("ghcr.io", "auth.docker.io", "registry-1.docker.io", "gitlab.com", "registry.gitlab.com",
         "huggingface.co", "cas-server.xethub.hf.co")


def reply(origin, path, body=ANSWER, **options):
    def play(peer, request):
        peer.read_body(request)
        peer.respond(body, **options)

    origin.script(path, play)


def hold(keymoat, name):
    keymoat.environment[name] = SECRET
    keymoat.config["secrets"] = {name: {}}
    keymoat.agent["secrets"] = [name]


@pytest.fixture
def keymoat(keymoat, origin):
    keymoat.hosts.update(dict.fromkeys(HOSTS, origin.address))
    keymoat.agent.update(use=["ghcr"], secrets=[], allow=[OTHER])
    reply(origin, "/token")
    reply(origin, "/jwt/auth")
    return keymoat


def fetch(keymoat, route=ROUTE, **options):
    response = keymoat.call(route, **options)
    assert response.status == 200, response
    assert int(response["Content-Length"]) == len(response.body)
    for value in (TOKEN, REFRESH, SECRET):
        assert value.encode() not in response.head + response.body
    return response.json()


def arrives_as(keymoat, token, url=IMAGE, **options):
    keymoat.assert_serves(url, headers=bearer(token), **options)
    return keymoat.origin.requests[-1]["Authorization"].removeprefix("Bearer ")


@pytest.mark.release
@pytest.mark.parametrize("use, variable, route, registry", [
    ("ghcr", "GHCR_TOKEN", ROUTE, "ghcr.io"),
    ("dockerhub", "DOCKERHUB_TOKEN", "https://auth.docker.io/token", "registry-1.docker.io"),
    ("gitlab", "GITLAB_TOKEN", "https://gitlab.com/jwt/auth", "registry.gitlab.com"),
    (f"dockerhub@{API}", "DOCKERHUB_TOKEN", f"https://{API}/token", API),
])
def test_a_login_buys_a_placeholder(keymoat, origin, use, variable, route, registry):
    hold(keymoat, variable)
    keymoat.start(use=[use])
    image = f"https://{registry}/v2/a/manifests/1"
    login = {"Authorization": basic("me", keymoat.placeholder(variable))}
    answer = fetch(keymoat, route, headers=login)
    assert origin.requests[0]["Authorization"] == basic("me", SECRET)
    assert answer["n"] == 300
    assert arrives_as(keymoat, answer["token"], image) == TOKEN
    assert keymoat.record(path="/v2/a/manifests/1")["secrets"] == [use.split("@")[0] + ":token"]
    assert arrives_as(keymoat, fetch(keymoat, route)["access_token"], image) == TOKEN
    keymoat.assert_refused(keymoat.call(image, "PUT", bearer(answer["token"]), "{}"),
                           403, "not_allowed")
    keymoat.assert_refused(keymoat.call(image, headers=bearer(TOKEN)), 403, "foreign_credential")
    assert not written_down(keymoat, [TOKEN, REFRESH, SECRET])


@pytest.mark.parametrize("logged_in", [True, False])
def test_the_oauth_form(keymoat, origin, logged_in):
    if logged_in:
        hold(keymoat, "GHCR_TOKEN")
    keymoat.start()
    password = keymoat.placeholder("GHCR_TOKEN") if logged_in else ""
    answer = fetch(keymoat, method="POST", headers=FORM, body=f"username=me&password={password}")
    fetch(keymoat, method="POST", headers=FORM, body=f"refresh_token={answer['refresh_token']}")
    first, second = (parse_qs(request.body.decode()) for request in origin.requests)
    assert first.get("password") == ([SECRET] if logged_in else None)
    assert second == {"refresh_token": [REFRESH]}


def test_a_token_that_is_the_secret_itself(keymoat, origin):
    hold(keymoat, "GHCR_TOKEN")
    reply(origin, "/token", json.dumps({"token": SECRET}))
    assert arrives_as(keymoat.start(), fetch(keymoat)["token"]) == SECRET


def test_a_placeholder_is_worth_nothing_elsewhere(keymoat):
    other = keymoat.add_sandbox("other", use=["ghcr"])
    keymoat.start(use=["ghcr", f"ghcr@{API}"])
    token = fetch(keymoat)["token"]
    tampered = token[:-1] + "01"[token[-1] == "0"]
    assert arrives_as(keymoat, token, address=other) == token
    assert arrives_as(keymoat, tampered) == tampered
    assert arrives_as(keymoat, token + "x") == token + "x"
    for host in (OTHER, API):
        assert arrives_as(keymoat, token, f"https://{host}/v2/a") == token
        assert keymoat.record(host=host)["flags"] == ["placeholder_misdirected"]
    keymoat.stop()
    assert arrives_as(keymoat.start(), token) == TOKEN
    keymoat.reload(generation=2)
    assert arrives_as(keymoat, token) == token


def test_an_echo_is_scrubbed(keymoat, origin):
    reply(origin, "/v2/echo", f"bad token {TOKEN}", headers={"X-Seen": TOKEN})
    token = fetch(keymoat.start())["token"]
    response = keymoat.call("https://ghcr.io/v2/echo", headers=bearer(token))
    assert (response["X-Seen"], response.body) == ("*" * len(TOKEN), b"bad token " + b"*" * 30)


def test_scanning_for_tokens_counts_as_held(keymoat, origin):
    reply(origin, "/token", json.dumps({"token": secrets.token_urlsafe(12000)}))
    gate = origin.hold("/v2/held")
    keymoat.config["workers"] = 1
    token = fetch(keymoat.start())["token"]
    calls = []
    while len(calls) < 100 and (not calls or calls[-1][1].status == 200):
        client = keymoat.tunnel("ghcr.io")
        client.send_request("/v2/held", headers=bearer(token))
        calls.append((client, client.read_head()))
    _, refusal = calls.pop()
    assert refusal["Keymoat-Reason"] == "over_budget" and len(calls) > 10
    gate.set()
    assert {client.read_body(head).body for client, head in calls} == {b"first last"}
    keymoat.assert_serves(IMAGE, headers=bearer(token))


def test_a_reload_keeps_a_call_that_carries_one(keymoat, origin):
    gate = origin.hold("/v2/held")
    token = fetch(keymoat.start())["token"]
    client = keymoat.tunnel("ghcr.io")
    client.send_request("/v2/held", headers=bearer(token))
    head = client.read_head()
    keymoat.reload(allow=[API])
    gate.set()
    assert client.read_body(head).body == b"first last"


def test_every_framing_is_read_whole(keymoat, origin):
    keymoat.start()
    head = (f"HTTP/1.1 103 {TOKEN}\r\nLink: {TOKEN}\r\n\r\n"
            f"HTTP/1.1 200 {TOKEN}\r\nX-Copy: {TOKEN}\r\n")
    origin.answer("/token", head, "Transfer-Encoding: chunked\r\n\r\n", chunk(ANSWER[:20]),
                  chunk(ANSWER[20:]), f"0\r\nX-Last: {TOKEN}\r\n\r\n")
    client = keymoat.tunnel("ghcr.io")
    hint = client.request("/token", headers={"Range": "bytes=12-", "Accept-Encoding": "gzip"})
    response = client.read_response()
    assert TOKEN.encode() not in hint.head + response.head + response.body
    asked, = origin.requests
    assert (asked["Range"], asked["Accept-Encoding"]) == (None, "identity")
    assert client.request("/v2/").body == b"ok"
    origin.answer("/token", "HTTP/1.1 200 OK\r\n\r\n", ANSWER, close=True)
    assert arrives_as(keymoat, fetch(keymoat)["token"]) == TOKEN


def test_an_unreadable_answer_lets_nothing_through(keymoat, origin):
    keymoat.start()
    for body, options in [
        (f"token={TOKEN}", {}),
        (f'{{"token": "a", "token": "{TOKEN}"}}', {}),
        (json.dumps({"jwt": TOKEN}), {}),
        (ANSWER + " " * 2**20, {}),
        (json.dumps({"token": TOKEN * 600}), {}),
        (ANSWER, {"status": 206}),
        (gzip.compress(ANSWER.encode()), {"headers": {"Content-Encoding": "gzip"}}),
    ]:
        reply(origin, "/token", body, **options)
        keymoat.assert_refused(keymoat.call(ROUTE), 502, "unscannable")
    for body, shown in ((f"<p>{TOKEN}", b""), ('{"errors": []}', b'{"errors": []}')):
        reply(origin, "/token", body, status=401)
        response = keymoat.call(ROUTE)
        assert (response.status, response.body) == (401, shown)


def test_xet_has_its_token_in_a_header_too(keymoat, origin):
    path = "/api/models/a/b/xet-read-token/main"
    store = "https://cas-server.xethub.hf.co/v1/reconstructions/1"
    keymoat.start(use=["huggingface"])
    header = {"X-Xet-Access-Token": TOKEN}
    reply(origin, path, json.dumps({"accessToken": TOKEN}), headers=header)
    answer = fetch(keymoat, f"https://huggingface.co{path}")
    assert arrives_as(keymoat, answer["accessToken"], store) == TOKEN
    reply(origin, path, "", headers=header)
    token = keymoat.call(f"https://huggingface.co{path}", "HEAD")["X-Xet-Access-Token"]
    assert token != TOKEN and arrives_as(keymoat, token, store) == TOKEN


def test_without_the_service_a_secret_buys_no_token(keymoat):
    hold(keymoat, "GITLAB_TOKEN")
    keymoat.start(allow=["gitlab.com"])
    headers = bearer(keymoat.placeholder("GITLAB_TOKEN"))
    for path in ("/jwt/auth", "/jwt/auth.json", "/jwt%2Fauth"):
        keymoat.assert_refused(keymoat.call(f"https://gitlab.com{path}", headers=headers),
                               403, "secret_out_of_scope")
    keymoat.assert_only_control_arrives("https://gitlab.com/control")


@pytest.mark.parametrize("captures, error", [
    ("{t: {from: a.test/t, to: a.test}}", 'needs "from", "take" and "to"'),
    ("{t: {from: a.test/t, to: a.test, take: 'form:a'}}", "header:NAME and json:POINTER"),
    ("{t: {from: a.test/t, to: a.test, take: 'json:/a', in: path}}", "header:NAME and form:NAME"),
    ("{a b: {}}", "letters, digits and underscores"),
])
def test_a_bad_capture_is_explained(keymoat, captures, error):
    (keymoat.folder / "own").mkdir()
    (keymoat.folder / "own/crm.yaml").write_text(f"read: a.test\ncaptures: {captures}\n")
    keymoat.config["services"] = "own"
    keymoat.agent["use"] = ["crm"]
    result = keymoat.command("check", status=None)
    assert result.returncode and error in result.stderr and "crm.yaml:2" in result.stderr
