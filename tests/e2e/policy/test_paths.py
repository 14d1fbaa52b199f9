"""No spelling of a path or a method gets round a rule."""

import pytest

from harness import API, OTHER

AMBIGUOUS = [
    "/public/../admin", "/public/%2e/x", "/public/..", "/public/%2e%2e/admin", "/public/.%2E/admin",
    "/public/..;/admin", "/public/..;x=1/admin", "/public\\..\\admin", "/./admin", "//admin",
    "//public/admin",
]


@pytest.mark.parametrize("rules", [
    {"allow": [f"{API}/public/**"]}, {"allow": [API], "deny": [f"{API}/admin"]}])
def test_ambiguous_paths_on_a_host_with_a_path_rule(keymoat, rules):
    keymoat.start(**rules)
    for path in AMBIGUOUS:
        keymoat.assert_refused(keymoat.call(f"https://{API}{path}"), 400, "ambiguous_path")
    keymoat.assert_only_control_arrives(f"https://{API}/public/a..b/.c?x=/../")


def test_a_path_passes_as_sent_if_every_reading_gets_the_same(keymoat, origin):
    keymoat.config["secrets"]["API_KEY"]["to"] = [f"{API}/pool/**"]
    keymoat.start(allow=[f"GET {API}/pool/**"], deny=[f"{API}/pool/private/**"])
    paths = ["/pool//a.rpm", "/pool/./a.deb"]
    login = {"Authorization": f"Bearer {keymoat.placeholder()}"}
    for path in paths:
        assert keymoat.call(f"https://{API}{path}", headers=login).status == 200
        assert keymoat.record(path=path)["secrets"] == ["API_KEY"]
    for path in ["/pool/./private/a", "/pool//private/a", "/pool//a/../b"]:
        keymoat.assert_refused(keymoat.call(f"https://{API}{path}"), 400, "ambiguous_path")
    assert origin.targets == paths


def test_other_hosts_get_such_paths_as_sent(keymoat, origin):
    client = keymoat.start(allow=[f"{API}/public/**", OTHER]).tunnel(OTHER)
    assert {client.request(path).status for path in AMBIGUOUS} == {200}
    assert origin.targets == AMBIGUOUS


def test_an_encoded_slash_is_data_for_allow(keymoat):
    keymoat.start(allow=[f"{API}/*", f"{API}/a/b/c"])
    keymoat.assert_refused(keymoat.call(f"https://{API}/a%2Fb/c"), 403, "not_allowed")
    keymoat.assert_only_control_arrives(f"https://{API}/@scope%2fname")


def test_deny_matches_what_an_origin_might_read(keymoat):
    keymoat.start(deny=[f"{API}/admin/users"])
    for path in ["/admin/users", "/admin/users/", "/ADMIN/Users", "/%61dmin/users",
                 "/admin%2Fusers", "/admin;x=1/users", "/admin/users;x", "/admin/users?x"]:
        keymoat.assert_refused(keymoat.call(f"https://{API}{path}"), 403, "denied")
    keymoat.assert_only_control_arrives(f"https://{API}/admin/users2")


@pytest.mark.parametrize("header", ["X-HTTP-Method-Override", "x-http-method", "X-Method-Override"])
def test_a_method_override_is_judged_as_the_method(keymoat, header):
    keymoat.start(allow=[f"GET POST {API}/**", OTHER], deny=[f"DELETE {OTHER}/**"])
    for host, method, reason in [(API, "DELETE", "not_allowed"), (OTHER, "delete", "denied"),
                                 (OTHER, "TRACE", "denied")]:
        response = keymoat.call(f"https://{host}/", "POST", {header: method})
        keymoat.assert_refused(response, 403, reason)
    keymoat.assert_refused(keymoat.call(f"https://{API}/", "PUT", {header: "GET"}), 403,
                           "not_allowed")
    keymoat.assert_only_control_arrives(method="POST", headers={header: "GET"})


def test_a_second_override_does_not_hide_the_first(keymoat):
    keymoat.start(allow=[f"GET POST {API}/**"])
    for first, second in [("GET", "DELETE"), ("DELETE", "GET")]:
        headers = [("X-HTTP-Method-Override", first), ("X-HTTP-Method", second)]
        assert keymoat.call(f"https://{API}/", "POST", headers).status in (400, 403)
    keymoat.records(2, verdict="deny")
    keymoat.assert_only_control_arrives()
