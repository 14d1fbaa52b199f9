"""A reload drops nothing that is still allowed, and keeps nothing that is not."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import API, OTHER, UNLISTED, Closed, bearer, free_address, is_running, wait_until
from harness.process import open_files
from harness.wire import Cut

pytestmark = pytest.mark.release


def test_a_new_rule_is_in_force_when_reload_returns(keymoat):
    keymoat.config["workers"] = 2
    keymoat.start().assert_refused(keymoat.call(f"https://{UNLISTED}/"), 403, "not_allowed")
    keymoat.reload(allow=[UNLISTED])
    for _ in range(8):
        keymoat.assert_serves(f"https://{UNLISTED}/")
    first, *later = [record["policy"] for record in keymoat.records(9)]
    assert set(later) == {keymoat.status()["policy"]} != {first}


def test_sighup(proxy):
    proxy.agent["allow"] = [UNLISTED]
    proxy.write_config()
    proxy.process.send_signal(signal.SIGHUP)
    wait_until(lambda: proxy.call(f"https://{UNLISTED}/").status == 200, "the new rule")


def test_allowed_transfers_and_tunnels_go_on(proxy, origin):
    finish, idle = proxy.begin_download(), proxy.tunnel()
    upload = proxy.tunnel()
    upload.send_request("/upload", "POST", {"Content-Length": 4})
    proxy.config["sandboxes"] = {"added": {"allow": [OTHER]}, "agent": proxy.agent}
    for number in range(3):
        proxy.reload(allow=[API, f"new{number}.example.com"])
    finish()
    assert upload.exchange("sent").status == idle.request("/").status == 200
    proxy.records(3, sandbox="agent", ended="complete")


def test_no_call_fails_while_reloads_go_on(keymoat):
    keymoat.config["workers"] = 2
    keymoat.start().assert_serves()
    with ThreadPoolExecutor() as pool:
        reloads = pool.submit(
            lambda: [keymoat.reload(deny=[f"no{number}.example.com"]) for number in range(5)])
        while not reloads.done():
            keymoat.assert_serves()
        reloads.result()


@pytest.mark.parametrize("rules, reason", [
    ({"allow": [OTHER]}, "not_allowed"), ({"deny": [f"{API}/held"]}, "denied")])
def test_a_narrower_policy_cuts_what_it_no_longer_allows(proxy, rules, reason):
    cut, kept = proxy.begin_download(), proxy.begin_download(OTHER)
    proxy.reload(**rules)
    with pytest.raises(Closed):
        cut()
    kept()
    record = proxy.record(host=API)
    assert (record["reason"], record["ended"]) == (reason, "aborted")


def test_the_next_request_in_a_tunnel_meets_the_new_policy(proxy, origin):
    client = proxy.tunnel()
    client.request("/first")
    proxy.reload(allow=[f"GET {API}/**"])
    proxy.assert_refused(client.request("/second", "POST"), 403, "not_allowed")
    assert origin.targets == ["/first"]


def test_a_secret_that_is_taken_away_is_no_longer_swapped(proxy, origin):
    client, headers = proxy.tunnel(), bearer(proxy.placeholder())
    proxy.reload(secrets=[])
    client.request("/", headers=headers)
    assert origin.requests[0]["Authorization"] == headers["Authorization"]


def test_pooled_connections_do_not_outlive_their_address(proxy, origin, new_origin):
    proxy.assert_serves()
    moved = new_origin()
    proxy.hosts[API] = moved.address
    proxy.reload()
    proxy.assert_serves()
    assert (len(origin.requests), len(moved.requests)) == (1, 1)


def test_pooled_connections_do_not_outlive_their_trust(proxy):
    proxy.assert_serves()
    proxy.config["upstream"]["ca"] = []
    proxy.reload()
    proxy.assert_refused(proxy.call(f"https://{API}/"), 502, "origin_certificate")


@pytest.mark.parametrize("text", [
    "", "sandboxes: [", "sandboxes: {agent: {alow: ['*']}}",
    "sandboxes: {agent: {allow: [], allow: ['*']}}"])
def test_a_bad_file_changes_nothing(proxy, text):
    finish, good = proxy.begin_download(), proxy.path.read_text()
    before = proxy.status()["policy"]
    proxy.path.write_text(text.replace("sandboxes: {", f"state: {proxy.state}\nsandboxes: {{"))
    assert "keymoat.yaml" in proxy.command("reload", status=2).stderr
    proxy.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "keymoat.yaml" in proxy.stderr, "the daemon to say what is wrong")

    proxy.path.write_text(good)
    finish()
    proxy.assert_serves()
    assert proxy.status()["policy"] == before


def test_a_listener_that_cannot_be_opened_changes_nothing(proxy, origin):
    proxy.agent["allow"].append(UNLISTED)
    proxy.config["listen"] = [{"proxy": origin.address}]
    result = proxy.command("reload", status=None)
    assert result.returncode in (1, 2) and origin.address in result.stderr
    proxy.assert_refused(proxy.call(f"https://{UNLISTED}/"), 403, "not_allowed")
    proxy.assert_only_control_arrives()


def test_listeners_come_and_go(proxy):
    tcp, path = free_address(), proxy.folder / "added.sock"
    proxy.reload(listen=[{"proxy": tcp}, {"proxy": f"unix:{path}"}])
    proxy.assert_serves(address=tcp)
    proxy.assert_serves(address=f"unix:{path}")
    with pytest.raises(ConnectionRefusedError):
        proxy.open()
    proxy.reload(listen=[{"proxy": proxy.address}])
    proxy.assert_serves()
    assert not path.exists()


def test_a_sandbox_that_is_removed_loses_its_connections(proxy):
    cut, idle = proxy.begin_download(), proxy.tunnel()
    proxy.config["sandboxes"] = {"heir": {"listen": proxy.agent["listen"], "allow": [API]}}
    proxy.reload()
    with pytest.raises(Closed):
        cut()
    assert idle.read_rest() == b""
    proxy.assert_serves()
    assert proxy.record(path="/control")["sandbox"] == "heir"


def test_the_number_of_workers_changes(proxy):
    proxy.config["workers"] = 3
    proxy.reload()
    workers = proxy.workers()
    assert len(workers) == 3
    downloads = [proxy.begin_download() for _ in range(9)]

    proxy.config["workers"] = 1
    proxy.reload()
    for finish in downloads:
        finish()
    wait_until(lambda: sum(map(is_running, workers)) == 1, "two workers to leave")
    assert len(proxy.workers()) == 1
    proxy.assert_serves()


@pytest.mark.parametrize("cause", ["reload", "dead worker"])
def test_an_answer_without_a_length_that_is_cut_ends_in_a_reset(proxy, origin, cause):
    origin.answer("/", "HTTP/1.1 200 OK\r\n\r\nfirst", origin.gate())
    client = proxy.open()
    client.send_request(f"http://{OTHER}/")
    assert (client.read_head()["Transfer-Encoding"], client.read(5)) == (None, b"first")
    if cause == "reload":
        proxy.reload(allow=[API])
    else:
        proxy.kill_worker(*proxy.workers())
    with pytest.raises(Cut):
        client.read_rest(may_be_cut=False)


def test_a_handshake_does_not_outlive_its_trust(keymoat, new_origin, authority):
    begun, gate, context = threading.Event(), keymoat.origin.gate(), authority.server_context(API)

    def dawdle(*_):
        begun.set()
        gate.wait()

    context.sni_callback = dawdle
    slow = new_origin(context=context)
    keymoat.hosts[API] = slow.address
    client = keymoat.start().tunnel()
    client.send_request("/", headers=bearer(keymoat.placeholder()))
    wait_until(begun.is_set, "the handshake")
    del keymoat.config["upstream"]["ca"]
    keymoat.reload()
    gate.set()
    record = keymoat.assert_refused(client.read_response(), 502, "origin_certificate")
    assert (record["secrets"], slow.received) == ([], b"")


def test_a_worker_out_of_descriptors_takes_a_reload(keymoat):
    worker, = keymoat.start(wrapper=["prlimit", "--nofile=128:128"]).workers()
    first = keymoat.tunnel()
    for _ in range(200):
        keymoat.open()
    wait_until(lambda: len(open_files(worker)) >= 110, "the descriptors to run out")
    keymoat.add_sandbox("second", allow=[API])
    keymoat.reload(deny=[f"{API}/new"])
    keymoat.assert_refused(first.request("/new"), 403, "denied")
    assert keymoat.workers() == [worker]
