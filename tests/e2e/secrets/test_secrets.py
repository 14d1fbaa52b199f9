"""A secret is swapped in its places and toward its destinations, and nowhere else."""

import os

import pytest

from harness import API, OTHER, SECRET, UNLISTED, basic, bearer, wait_until


@pytest.fixture
def secret(keymoat):
    return keymoat.config["secrets"]["API_KEY"]


@pytest.fixture
def secret_file(keymoat, secret):
    path = keymoat.folder / "secret"
    path.touch(0o600)
    path.write_text(SECRET)
    secret["from"] = {"file": "secret"}
    return path


def rotate(path, value):
    path.with_suffix(".new").write_bytes(value)
    os.replace(path.with_suffix(".new"), path)


def test_the_forms_of_authorization(proxy, origin):
    forms = [lambda value: f"Bearer {value}", lambda value: f"token {value}", str,
             lambda value: basic("x-access-token", value), lambda value: basic(value, "")]
    placeholder = proxy.placeholder()
    for form in forms:
        proxy.assert_serves(headers={"authorization": form(placeholder)})
    assert [seen["Authorization"] for seen in origin.requests] == [form(SECRET) for form in forms]
    proxy.records(len(forms), secrets=["API_KEY"], flags=[])


def test_a_named_header_takes_the_place_of_authorization(keymoat, secret, origin):
    secret["in"] = ["header:X-Api-Key"]
    placeholder = keymoat.start().placeholder()
    keymoat.assert_serves(headers={"X-API-KEY": placeholder, "Authorization": placeholder})
    request, = origin.requests
    assert ("X-API-KEY", SECRET) in request.headers and request["Authorization"] == placeholder
    assert keymoat.record()["flags"] == ["placeholder_misdirected"]


def test_two_secrets_in_one_call(keymoat, origin):
    keymoat.environment["SECOND"] = "second-made-up-value"
    keymoat.config["secrets"]["SECOND"] = {"to": [API], "in": ["header:X-Second"]}
    env = keymoat.start(secrets=["API_KEY", "SECOND"]).env()
    keymoat.assert_serves(headers={"Authorization": env["API_KEY"], "X-Second": env["SECOND"]})
    request, = origin.requests
    assert (request["Authorization"], request["X-Second"]) == (SECRET, "second-made-up-value")
    assert sorted(keymoat.record()["secrets"]) == ["API_KEY", "SECOND"]


@pytest.mark.parametrize("url, header", [
    (f"https://{OTHER}/", "Authorization"),
    (f"http://{API}/", "Authorization"),
    (f"https://{API}:8443/", "Authorization"),
    (f"https://{API}/", "User-Agent"),
    (f"https://{API}/?key={{}}", None),
    (f"https://{API}/keys/{{}}", None),
])
def test_a_misdirected_placeholder_passes_as_it_is(keymoat, origin, url, header):
    keymoat.agent["allow"].append(f"{API}:8443")
    placeholder = keymoat.start().placeholder()
    keymoat.assert_serves(url.format(placeholder), headers={header: placeholder} if header else {})
    assert placeholder.encode() in origin.received and SECRET.encode() not in origin.received
    record = keymoat.record()
    assert (record["secrets"], record["flags"]) == ([], ["placeholder_misdirected"])


def test_plain_http_gets_the_secret_where_to_says_so(keymoat, secret, origin):
    secret["to"] = [f"http://{API}"]
    keymoat.start().assert_serves(f"http://{API}/", headers=bearer(keymoat.placeholder()))
    assert origin.requests[0]["Authorization"] == f"Bearer {SECRET}"


def test_outside_the_secrets_methods_and_paths(keymoat, secret, origin):
    secret["to"] = [f"GET {API}/v2/**"]
    headers = bearer(keymoat.start().placeholder())
    for method, path, more in [("POST", "/v2/a", {}), ("GET", "/v1", {}),
                               ("GET", "/v2/a", {"X-HTTP-Method-Override": "DELETE"})]:
        response = keymoat.call(f"https://{API}{path}", method, headers | more)
        assert keymoat.assert_refused(response, 403, "secret_out_of_scope")["secrets"] == []
        assert SECRET.encode() not in response.head + response.body
    keymoat.assert_refused(keymoat.call(f"https://{API}/v2/../v1", headers=headers), 400,
                           "ambiguous_path")
    keymoat.assert_only_control_arrives(f"https://{API}/v2/a", headers=headers)
    keymoat.assert_serves(f"https://{API}/v1")


def test_holding_a_secret_allows_nothing(keymoat, secret):
    secret["to"] = [API, UNLISTED]
    response = keymoat.start().call(f"https://{UNLISTED}/", headers=bearer(keymoat.placeholder()))
    keymoat.assert_refused(response, 403, "not_allowed")
    keymoat.assert_only_control_arrives()


def test_a_prompt_that_quotes_the_placeholder(proxy, origin):
    body = f'{{"prompt": "my key is {proxy.placeholder()}"}}'.encode()
    proxy.assert_serves(method="POST", headers=bearer(proxy.placeholder()), body=body)
    assert origin.requests[0].body == body
    assert proxy.record()["flags"] == []


def test_nothing_is_added_without_a_placeholder(proxy, origin):
    client = proxy.tunnel()
    client.request("/", headers=bearer(proxy.placeholder()))
    client.request("/")
    assert [seen["Authorization"] for seen in origin.requests] == [f"Bearer {SECRET}", None]


def test_a_placeholder_is_worthless_to_another_sandbox(keymoat, origin):
    holder = keymoat.add_sandbox("holder", allow=[API], secrets=["API_KEY"])
    stranger = keymoat.add_sandbox("stranger", allow=[API])
    headers = bearer(keymoat.start().placeholder())
    keymoat.assert_refused(keymoat.call(f"https://{API}/", headers=headers, address=holder), 403,
                           "foreign_credential")
    keymoat.assert_serves(headers=headers, address=stranger)
    keymoat.records(2, secrets=[])
    assert "API_KEY" not in keymoat.env("stranger") and SECRET.encode() not in origin.received


def test_a_placeholder_changes_with_the_generation_alone(proxy, origin):
    first = proxy.placeholder()
    proxy.stop()
    proxy.environment["API_KEY"] = "another-made-up-value"
    assert proxy.start().placeholder() == first

    proxy.reload(generation=2)
    for placeholder in (first, proxy.placeholder()):
        proxy.call(f"https://{API}/", headers={"Authorization": placeholder})
    assert [record["secrets"] for record in proxy.records(2)] == [[], ["API_KEY"]]
    assert origin.requests[-1]["Authorization"] == "another-made-up-value"


@pytest.mark.parametrize("form", ["{}\n", "{}\r\n", "\ufeff{}", "\ufeff{}\r\n"])
def test_line_ends_and_a_bom_are_no_part_of_the_value(keymoat, secret_file, origin, form):
    secret_file.write_bytes(form.format(SECRET).encode())
    keymoat.start().assert_serves(headers=bearer(keymoat.placeholder()))
    assert f"Authorization: Bearer {SECRET}\r\n".encode() in origin.requests[0].head


def test_a_rotated_secret_is_used_on_the_same_connection(keymoat, secret_file, origin):
    client = keymoat.start().tunnel()
    headers = {"Authorization": keymoat.placeholder()}

    def value_sent():
        assert client.request("/", headers=headers).status == 200
        return origin.requests[-1]["Authorization"]

    assert value_sent() == SECRET
    rotate(secret_file, b"rotated-with-a-reload")
    keymoat.reload()
    assert value_sent() == "rotated-with-a-reload"
    rotate(secret_file, b"rotated-by-itself")
    wait_until(lambda: value_sent() == "rotated-by-itself", "the file to be read again")


@pytest.mark.parametrize("value", [b"a\r\nX-Injected: 1", b"a\nb", b"a\rb", b"a\0b", b"", None])
def test_a_value_that_cannot_be_written_refuses_the_call(keymoat, secret_file, origin, value):
    headers = bearer(keymoat.start().placeholder())
    if value is None:
        secret_file.unlink()
    else:
        rotate(secret_file, value)
    wait_until(lambda: not keymoat.status()["secrets"][0]["available"], "the fault to be noticed")
    assert keymoat.status()["secrets"][0]["error"]
    response = keymoat.call(f"https://{API}/", headers=headers)
    keymoat.assert_refused(response, 503, "secret_unavailable")
    keymoat.assert_only_control_arrives()

    rotate(secret_file, SECRET.encode())
    wait_until(lambda: keymoat.call(f"https://{API}/", headers=headers).status == 200, "recovery")
    assert origin.requests[-1]["Authorization"] == f"Bearer {SECRET}"


def test_an_unset_variable_refuses_only_the_calls_that_need_it(keymoat):
    del keymoat.environment["API_KEY"]
    response = keymoat.start().call(f"https://{API}/", headers=bearer(keymoat.placeholder()))
    keymoat.assert_refused(response, 503, "secret_unavailable")
    assert "API_KEY" in keymoat.stderr
    keymoat.assert_only_control_arrives()


def test_the_failure_of_a_swapped_call_does_not_show_the_value(proxy, origin):
    origin.script("/", lambda peer, request: peer.send(request.head))
    response = proxy.call(f"https://{API}/", headers=bearer(proxy.placeholder()))
    proxy.assert_refused(response, 502, "origin_malformed")
    assert SECRET.encode() in origin.received
    assert SECRET.encode() not in response.head + response.body
