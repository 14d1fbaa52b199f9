"""A `quiet` rule refuses and records a call, and nobody hears of it."""

import pytest

from harness import API, UNLISTED


@pytest.mark.parametrize("mode", ["enforce", "ask", "learn"])
def test_refused_and_recorded_but_never_asked_about_or_suggested(keymoat, mode):
    keymoat.add_sandbox("base", quiet=[f"POST {API}/events"])
    keymoat.start(mode=mode, extends=["base"], quiet=[UNLISTED], deny=[f"{API}/admin"])
    keymoat.assert_refused(keymoat.call(f"https://{UNLISTED}/"), 403, "denied")
    keymoat.assert_refused(keymoat.call(f"https://{API}/events", "POST"), 403, "denied")
    keymoat.assert_refused(keymoat.call(f"https://{API}/admin"), 403, "denied")
    assert keymoat.objects("pending") == []
    listed = keymoat.call("http://keymoat.internal/").json()["refusals"]
    assert [refusal["rule"] for refusal in listed] == [f"GET {API}/admin"]
    suggested = keymoat.command("audit", "suggest").stdout
    assert UNLISTED not in suggested and "events" not in suggested
    keymoat.assert_only_control_arrives()


def test_the_summary_of_a_run_leaves_it_out(runner):
    runner.config["sandboxes"]["agent"]["quiet"] = [UNLISTED]
    script = f"curl -s https://{UNLISTED}/; getent hosts {UNLISTED}; curl -s https://other.test/; :"
    summary = runner.shell(script, "--sandbox", "agent").stderr
    assert "refused 1 call\n" in summary and "other.test" in summary and UNLISTED not in summary
    assert UNLISTED in {record.get("host") for record in runner.objects("log")}
