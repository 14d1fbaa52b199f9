"""A refusal names keymoat, and tells the agent how to ask where asking can help."""

import re

import pytest

from harness import API, UNLISTED


@pytest.mark.parametrize("mode, reason", [("enforce", "not_allowed"), ("ask", "not_approved")])
def test_doing_what_the_refusal_says_gets_the_rule(keymoat, mode, reason):
    keymoat.config["timeouts"] = {"ask": "50ms"}
    refusal = keymoat.start(mode=mode).call(f"https://{UNLISTED}/page")
    keymoat.assert_refused(refusal, 403, reason)
    assert refusal.json().keys() == {"error", "message", "rule", "id"}
    body, url = re.fullmatch(r"keymoat: .* POST ({.*}) to (\S+), .*",
                             refusal.json()["message"]).groups()
    keymoat.command("approve", keymoat.call(url, "POST", body=body).json()["id"])
    assert keymoat.call(f"https://{UNLISTED}/page").status == 200


def test_asking_is_not_offered_where_it_cannot_help(keymoat):
    keymoat.start(deny=[f"{API}/admin"])
    assert keymoat.call(f"https://{API}/admin").json()["message"] == (
        f"keymoat: Sandbox agent is denied GET {API}/admin.")
    keymoat.reload(deny=["keymoat.internal"])
    assert keymoat.call(f"https://{UNLISTED}/").json()["message"] == (
        f"keymoat: No rule lets sandbox agent call GET {UNLISTED}/.")
