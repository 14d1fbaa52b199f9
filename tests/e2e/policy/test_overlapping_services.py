"""Two services, or a sandbox and its parent, that capture one answer or know one secret."""

import json

import pytest

from harness import API, OTHER, SECRET, UNLISTED, bearer, free_address

TOKEN = "made-up-session-93d1c07be4"
SERVICES = {
    "crm": {
        "read": [f"GET {API}"],
        "captures": {"session": {"from": f"{API}/session", "take": "json:/token",
                                 "to": f"{API}/crm/**"}},
        "secrets": {"CORP_TOKEN": {"to": [API], "in": ["header:X-Crm-Key"]}},
    },
    "wiki": {
        "read": [f"GET {API}", f"GET {OTHER}"],
        "captures": {"session": {"from": f"{API}/session", "take": "json:/token",
                                 "to": [OTHER, f"{API}/crm/both", f"{API}/wiki/**"],
                                 "in": ["header:Authorization", "header:X-Session"]}},
        "secrets": {"CORP_TOKEN": {"to": [OTHER], "in": ["query:key"]}},
    },
}
ORDERS = [["crm", "wiki"], ["wiki", "crm"]]


@pytest.fixture
def keymoat(keymoat, origin):
    (keymoat.folder / "own").mkdir()
    for name, service in SERVICES.items():
        (keymoat.folder / f"own/{name}.yaml").write_text(json.dumps(service))
    keymoat.config["services"] = "own"
    keymoat.agent.update(allow=[UNLISTED], secrets=[])
    origin.script("/session", lambda peer, _: peer.respond(json.dumps({"token": TOKEN})))
    return keymoat


def log_in(keymoat, **way):
    token = keymoat.call(f"https://{API}/session", **way).json()["token"]
    assert token.startswith("keymoat_captured1_")
    return token


def is_swapped(keymoat, url, token, header="Authorization", **way):
    keymoat.assert_serves(f"https://{url}", headers={header: token}, **way)
    return {token: False, TOKEN: True}[keymoat.origin.requests[-1][header]]


@pytest.mark.parametrize("use", ORDERS)
def test_a_token_goes_where_either_capture_says(keymoat, use):
    token = log_in(keymoat.start(use=use))
    assert is_swapped(keymoat, f"{API}/crm/a", token)
    assert is_swapped(keymoat, f"{OTHER}/a", token)
    assert is_swapped(keymoat, f"{API}/crm/both", token, "X-Session")
    assert not is_swapped(keymoat, f"{API}/crm/b", token, "X-Session")
    assert not is_swapped(keymoat, f"{UNLISTED}/a", token)
    assert [keymoat.record(host=host, path=path)["secrets"] for host, path in [
        (API, "/crm/a"), (OTHER, "/a"), (API, "/crm/both")]] == [
        ["crm:session"], ["wiki:session"], ["crm:session"]]
    keymoat.assert_refused(keymoat.call(f"https://{API}/neither", headers=bearer(token)),
                           403, "secret_out_of_scope")
    assert "/neither" not in keymoat.origin.targets


def test_a_capture_that_did_not_find_the_token_gives_it_no_destination(keymoat):
    token = log_in(keymoat.start(use=["crm"]))
    keymoat.reload(use=["crm", "wiki"])
    assert is_swapped(keymoat, f"{API}/crm/a", token)
    assert not is_swapped(keymoat, f"{OTHER}/a", token)


def child_of(keymoat, parent, child):
    """Gives the way in of a sandbox made from the keys `child`, below one with `parent`."""
    address = free_address()
    keymoat.config["listen"] = [{"proxy": address}]
    keymoat.config["sandboxes"].update(above=parent, below=child)
    made, = keymoat.start().objects("sandbox", "create", "child", "--from", "below",
                                    "--parent", "above")
    return {"address": address, "login": ("child", made["token"])}


def test_a_parent_s_capture_applies_to_its_child(keymoat):
    way = child_of(keymoat, {"use": ["crm"]}, {"allow": [API]})
    assert is_swapped(keymoat, f"{API}/crm/a", log_in(keymoat, **way), **way)


def test_a_child_s_capture_sends_a_token_no_further_than_its_parent_s(keymoat):
    way = child_of(keymoat, {"use": ["crm"], "allow": [OTHER]}, {"use": ["wiki"]})
    token = log_in(keymoat, **way)
    assert not is_swapped(keymoat, f"{OTHER}/a", token, **way)
    assert not is_swapped(keymoat, f"{API}/crm/both", token, "X-Session", **way)
    for path in ("/wiki/a", "/crm/a"):
        keymoat.assert_refused(keymoat.call(f"https://{API}{path}", headers=bearer(token), **way),
                               403, "secret_out_of_scope")
    assert TOKEN.encode() not in keymoat.origin.received
    assert is_swapped(keymoat, f"{API}/crm/both", token, **way)


@pytest.mark.parametrize("use", ORDERS)
def test_a_secret_has_each_service_s_places_on_that_service_s_hosts(keymoat, origin, use):
    keymoat.environment["CORP_TOKEN"] = SECRET
    keymoat.config["secrets"] = {"CORP_TOKEN": {}}
    own = keymoat.start(use=use, secrets=["CORP_TOKEN"]).placeholder("CORP_TOKEN")
    foreign = "f" * 40
    for url, headers, reason in [
        (f"https://{API}/a", {"X-Crm-Key": foreign}, "foreign_credential"),
        (f"https://{OTHER}/a?key={foreign}", {}, "foreign_credential"),
        (f"https://{API}/a?key={own}", {}, "secret_out_of_scope"),
        (f"https://{OTHER}/a", {"X-Crm-Key": own}, "secret_out_of_scope"),
    ]:
        keymoat.assert_refused(keymoat.call(url, headers=headers), 403, reason)
    assert origin.received == b""
    keymoat.assert_serves(f"https://{API}/a", headers={"X-Crm-Key": own})
    keymoat.assert_serves(f"https://{OTHER}/a?key={own}")
    assert (origin.requests[0]["X-Crm-Key"], origin.targets[1]) == (SECRET, f"/a?key={SECRET}")
