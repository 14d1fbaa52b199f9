"""curl, git, Python and Node work with nothing but the variables of `keymoat env`."""

import gzip
import random
import subprocess

import pytest

from harness import API, OTHER, SECRET, UNLISTED, basic, free_address
from harness.system import clean_environment

pytestmark = pytest.mark.release

URLLIB = """
import os, sys, urllib.request
headers = {"Authorization": "Bearer " + os.environ["API_KEY"]}
print(urllib.request.urlopen(urllib.request.Request(sys.argv[1], b"sent", headers)).read().decode())
"""

# Node before 24 has no proxy support of its own, so this does what its proxy agents do.
NODE = """
const http = require('http'), https = require('https'), tls = require('tls');
const proxy = new URL(process.env.HTTPS_PROXY), url = new URL(process.argv[1]);
http.request({host: proxy.hostname, port: proxy.port, method: 'CONNECT', path: url.host + ':443'})
  .on('connect', (_, socket) => {
    const createConnection = () => tls.connect({socket, servername: url.hostname});
    const headers = {host: url.host, authorization: 'Bearer ' + process.env.API_KEY};
    https.request(url, {method: 'POST', headers, createConnection},
                  response => response.pipe(process.stdout)).end('sent');
  }).end();
"""

CURL = 'curl -sS --fail -H "Authorization: Bearer $API_KEY" -d sent "$0"'

CLIENTS = {
    "curl": ["sh", "-c", CURL],
    "urllib": ["/usr/bin/python3", "-c", URLLIB],
    "node": ["node", "-e", NODE],
}


@pytest.mark.parametrize("client", CLIENTS)
def test_only_the_secrets_host_gets_its_value(proxy, origin, client):
    assert SECRET not in str(proxy.env())
    for host in (API, OTHER):
        assert proxy.run_client(*CLIENTS[client], f"https://{host}/v1").stdout.strip() == "ok"

    assert [(seen["Host"], seen["Authorization"], seen.body) for seen in origin.requests] == [
        (API, f"Bearer {SECRET}", b"sent"), (OTHER, f"Bearer {proxy.placeholder()}", b"sent")]
    assert [(record["host"], record["secrets"]) for record in proxy.records(2)] == [
        (API, ["API_KEY"]), (OTHER, [])]


@pytest.mark.parametrize("client", ["curl", "urllib"])
def test_plain_http(proxy, origin, client):
    assert proxy.run_client(*CLIENTS[client], f"http://{OTHER}/v1").stdout.strip() == "ok"
    assert [(seen.target, seen.peer.tls) for seen in origin.requests] == [("/v1", False)]


@pytest.mark.parametrize("client", ["curl", "urllib"])
def test_a_token_from_the_proxy_url(keymoat, origin, client):
    keymoat.config["listen"] = [{"proxy": free_address()}]
    keymoat.start(listen=[]).run_client(*CLIENTS[client], f"https://{API}/v1")
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"


def test_curl_shows_why_a_host_is_refused(proxy):
    output = proxy.run_client("curl", "-sS", f"https://{UNLISTED}/v1/items").stdout
    assert "not_allowed" in output and f"GET {UNLISTED}/v1/items" in output
    proxy.assert_only_control_arrives()


def test_curl_uploads_with_expect_and_gzip(proxy, origin):
    body = gzip.compress(random.randbytes(2 << 20))
    (proxy.folder / "body").write_bytes(body)
    output = proxy.run_client("curl", "-sSi", "-T", "body", "-H", "Content-Encoding: gzip",
                              f"https://{API}/upload").stdout
    assert output.endswith("ok")
    assert origin.requests[0].body == body


def serve_git(origin, root):
    """git-http-backend, for those who have the real secret."""
    def backend(peer, request):
        peer.read_body(request)
        if request["Authorization"] != basic("x-access-token", SECRET):
            return peer.respond("", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        environment = clean_environment(root) | {
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "agent",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": request["Content-Encoding"] or "",
            "GIT_PROTOCOL": request["Git-Protocol"] or "",
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, env=environment,
                                stdout=subprocess.PIPE, check=True).stdout
        head, body = output.split(b"\r\n\r\n", 1)
        peer.respond(body, 200, [line.split(": ", 1) for line in head.decode().split("\r\n")])

    origin.script(None, backend)


@pytest.mark.parametrize("listener", ["own", "shared"])
def test_git_pushes_and_clones(keymoat, origin, listener):
    if listener == "shared":
        keymoat.config["listen"] = keymoat.agent.pop("listen")
    keymoat.start()
    serve_git(origin, keymoat.folder)
    content = random.randbytes(5 << 20)
    (keymoat.folder / "large").write_bytes(content)

    keymoat.run_client("sh", "-ec", f"""
        url=https://x-access-token:$API_KEY@{API}/app.git
        git init -q --bare -b main app.git
        git init -q -b main first
        mv large first
        git -C first add large
        git -C first -c user.name=Test -c user.email=test@example.com commit -qm large
        git -C first push -q "$url" main
        git clone -q "$url" second
    """)

    assert (keymoat.folder / "second/large").read_bytes() == content
    push = max(origin.requests, key=lambda request: len(request.body))
    assert (push.path, push["Transfer-Encoding"]) == ("/app.git/git-receive-pack", "chunked")
    assert keymoat.record(sent=len(push.body))["secrets"] == ["API_KEY"]
