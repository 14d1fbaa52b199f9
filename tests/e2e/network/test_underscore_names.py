"""A name whose first label has an underscore: the origin's certificate, and keymoat's own."""

import pytest

from harness.programs.tools import TOOLS

NAME = "a_b.example.com"
URL = f"https://{NAME}/"

GO = """package main
import ("io"; "net/http"; "os")
func main() {
    response, err := http.Get(os.Args[1])
    if err != nil { panic(err) }
    io.Copy(os.Stdout, response.Body)
}
"""


@pytest.fixture
def serve(keymoat, new_origin, authority):
    """Starts keymoat before an origin that has a certificate for `shown`."""
    def start(name, shown):
        origin = new_origin(context=authority.server_context(shown))
        keymoat.hosts[name] = origin.address
        keymoat.start(allow=[name])
        return origin

    return start


@pytest.mark.parametrize("name, shown", [
    (NAME, "*.example.com"), (NAME, NAME), ("_a.example.com", "*.EXAMPLE.com"),
    ("a-b.example.com", "*.example.com")])
def test_a_certificate_that_covers_the_name(keymoat, serve, name, shown):
    origin = serve(name, shown)
    assert keymoat.run_client("curl", "-q", "-sS", f"https://{name}/").stdout == "ok"
    assert origin.requests[0]["Host"] == name


@pytest.mark.parametrize("name, shown", [
    (NAME, "a-b.example.com"), (NAME, "example.com"), (NAME, "*.example.org"),
    (NAME, "a*.example.com"), (NAME, "*.*.com"), ("a_b.example", "*.example"),
    ("a_b.c.example.com", "*.example.com"), ("c.a_b.example.com", "*.example.com"),
    ("a_b.c_d.example.com", "*.c_d.example.com")])
def test_a_certificate_that_does_not(keymoat, serve, name, shown):
    origin = serve(name, shown)
    keymoat.assert_refused(keymoat.call(f"https://{name}/"), 502, "origin_certificate")
    assert origin.received == b""


@pytest.mark.slow
@pytest.mark.parametrize("command", [
    ["wget", "-qO-"],
    ["/usr/bin/python3", "-c", "import requests, sys; print(requests.get(sys.argv[1]).text)"],
    [TOOLS / "node/bin/node", "-e", "fetch(process.argv[1]).then(r => r.text()).then(console.log)"],
    ["go", "run", "get.go"],
], ids=["wget", "requests", "node", "go"])
def test_real_clients_accept_the_leaf(keymoat, serve, command):
    serve(NAME, "*.example.com")
    (keymoat.folder / "get.go").write_text(GO)
    assert keymoat.run_client(*command, URL).stdout.strip() == "ok"
