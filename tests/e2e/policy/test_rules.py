"""What rules allow, and how a refusal reads."""

import pytest

from harness import API, OTHER, UNLISTED, basic


@pytest.mark.parametrize("rule, allowed, refused", [
    (API, [f"DELETE https://{API}/any?x=1"], [f"GET http://{API}/", f"GET https://{OTHER}/"]),
    (f"https://{API}/", [f"PUT https://{API}/any"], [f"GET https://sub.{API}/"]),
    (f"GET {API}/v2/**", [f"GET https://{API}/v2", f"GET https://{API}/v2/a/b?c=/v3"],
     [f"GET https://{API}/v21", f"POST https://{API}/v2", f"GET https://{API}/v3?/v2"]),
    (f"POST {API}/repos/*/issues", [f"POST https://{API}/repos/a/issues"],
     [f"POST https://{API}/repos/a/b/issues", f"POST https://{API}/repos/a/issues/1"]),
    (f"GET {API}/", [f"GET https://{API}/"], [f"GET https://{API}/a"]),
    ("*.example.com", [f"GET https://{API}/", f"GET https://sub.{API}/"],
     ["GET https://example.com/", "GET https://notexample.com/"]),
    (f"http://{API}", [f"GET http://{API}/"], [f"GET http://{API}:8080/", f"GET https://{API}/"]),
    (f"{API}:8443", [f"GET https://{API}:8443/"], [f"GET https://{API}/"]),
    ("GET *", [f"GET https://{UNLISTED}/"], [f"POST https://{API}/", "GET http://127.0.0.1/"]),
    (f"get {API.upper()}./a", [f"GET https://{API}/a"], [f"GET https://{API}/A"]),
    ("bücher.example", ["GET https://xn--bcher-kva.example/"], ["GET https://bucher.example/"]),
])
def test_a_rule(keymoat, origin, rule, allowed, refused):
    for name in (f"sub.{API}", "example.com", "notexample.com", "xn--bcher-kva.example"):
        keymoat.hosts[name] = origin.address
    keymoat.start(allow=[rule])
    for method, url in map(str.split, refused):
        keymoat.assert_refused(keymoat.call(url, method), 403, "not_allowed")
    assert origin.peers == []
    for method, url in map(str.split, allowed):
        keymoat.assert_serves(url, method=method)
    assert len(origin.requests) == len(keymoat.records(len(allowed), verdict="allow"))


def test_get_does_not_imply_head(keymoat):
    response = keymoat.start(allow=[f"GET {API}/**"]).call(f"https://{API}/", "HEAD")
    assert (response.status, keymoat.record()["reason"]) == (403, "not_allowed")
    keymoat.assert_only_control_arrives()


@pytest.mark.parametrize("keys", [{"allow": []}, {}])
def test_a_sandbox_without_rules_is_refused_everything(keymoat, keys):
    address = keymoat.add_sandbox("empty", **keys)
    keymoat.start()
    keymoat.assert_refused(keymoat.call(f"https://{API}/", address=address), 403, "not_allowed")
    keymoat.assert_only_control_arrives()


@pytest.mark.parametrize("url", [f"https://{OTHER}/", f"http://{OTHER}/", f"https://{OTHER}:8443/"])
def test_deny_wins_on_every_scheme_and_port(keymoat, url):
    keymoat.start(allow=[API, url], deny=[OTHER])
    assert keymoat.assert_refused(keymoat.call(url), 403, "denied")["rule"] == OTHER
    keymoat.assert_only_control_arrives()


def test_a_refusal_names_the_rule_that_would_allow_the_call(proxy, origin):
    response = proxy.call(f"https://{UNLISTED}/v1/*?key=private", "POST", body="data")
    record = proxy.assert_refused(response, 403, "not_allowed")
    assert response.json()["rule"] == f"POST {UNLISTED}/v1/%2A"
    assert "agent" in response.json()["message"]
    assert (record["kind"], record["host"], record["path"]) == ("http", UNLISTED, "/v1/*")
    assert origin.peers == []

    proxy.reload(allow=[response.json()["rule"]])
    proxy.assert_refused(proxy.call(f"https://{UNLISTED}/v1/more", "POST"), 403, "not_allowed")
    proxy.assert_only_control_arrives(f"https://{UNLISTED}/v1/*", method="POST")


def test_a_connect_to_another_port_is_refused_with_the_rule_in_its_phrase(proxy):
    response = proxy.open().connect(f"{API}:8443")
    record = proxy.assert_refused(response, 403, "not_allowed")
    assert f"{API}:8443" in response.first_line
    assert (record["kind"], record["method"], record["port"]) == ("tunnel", "CONNECT", 8443)
    proxy.assert_only_control_arrives()


@pytest.mark.parametrize("method", ["TRACE", "TRACK", "trace"])
def test_no_method_that_echoes(proxy, method):
    proxy.assert_refused(proxy.call(f"https://{API}/", method), 403, "denied")
    proxy.assert_only_control_arrives()


def test_a_redirect_is_passed_on_and_its_target_judged_afresh(proxy, origin):
    location = f"https://{UNLISTED}/next"
    origin.answer("/", f"HTTP/1.1 302 Found\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n")
    response = proxy.call(f"https://{API}/")
    assert (response.status, response["Location"]) == (302, location)
    assert "not_allowed" in proxy.run_client("curl", "-sSL", f"https://{API}/").stdout
    assert proxy.record(host=UNLISTED)["reason"] == "not_allowed"
    assert origin.targets == ["/", "/"]


def test_the_proxy_password_stays_with_the_proxy(keymoat, origin):
    keymoat.config["listen"] = keymoat.agent.pop("listen")
    login = keymoat.start().login("agent")
    keymoat.assert_serves(f"http://{API}/", login=login)
    keymoat.assert_serves(login=login, headers={"Proxy-Authorization": basic(*login)})
    assert [request["Proxy-Authorization"] for request in origin.requests] == [None, None]


def test_extends_unites_rules_and_secrets_but_not_identity(keymoat, origin):
    keymoat.agent["deny"] = [f"{API}/admin/**"]
    address = keymoat.add_sandbox("child", extends=["agent"], allow=[UNLISTED])
    keymoat.start()
    keymoat.assert_refused(keymoat.call(f"https://{API}/admin", address=address), 403, "denied")
    keymoat.assert_refused(keymoat.call(f"https://{UNLISTED}/"), 403, "not_allowed")
    assert origin.peers == []

    keymoat.assert_serves(f"https://{UNLISTED}/", address=address)
    placeholder = keymoat.placeholder(sandbox="child")
    assert placeholder != keymoat.placeholder()
    keymoat.assert_serves(address=address, headers={"Authorization": placeholder})
    assert keymoat.record(path="/control", sandbox="child")["secrets"] == ["API_KEY"]
