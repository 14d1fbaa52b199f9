"""What is new with HTTP/2: many calls on a connection, its retries, and gRPC."""

import collections
import itertools
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from h2.errors import ErrorCodes

from harness import API, OTHER, SECRET, Closed, bearer, free_address, run, wait_until
from harness.protocols.http2 import Http2Client, Http2Origin
from harness.process import memory_in_use
from harness.programs.servers import nginx
from harness.protocols.versions import each_origin, script

MIB = 1 << 20
http2_origin = pytest.mark.parametrize("origin", [Http2Origin], indirect=True)


def hold(origin, path="/held"):
    """Sends a head and "first", and " last" once the gate that it returns is set."""
    gate = origin.gate()

    def answer(flow, _):
        flow.send_head()
        flow.send("first")
        gate.wait()
        flow.send(" last")
        flow.finish()

    script(origin, path, answer)
    return gate


@pytest.mark.release
@pytest.mark.parametrize("version", ["2.0", "1.1"])
def test_100_streams_on_each_of_50_connections(keymoat, authority, tmp_path, version):
    address = free_address()
    keymoat.agent["listen"].append({"transparent": address})
    with nginx(tmp_path, authority, API, version == "2.0") as keymoat.hosts[API]:
        header = f"authorization: Bearer {keymoat.start().placeholder()}"
        report = run(["h2load", "-n10000", "-c50", "-m100", "-H", header, f"--connect-to={address}",
                      f"https://{API}/"], tmp_path, timeout=240).stdout
    assert "Application protocol: h2" in report
    assert re.search(r"10000 succeeded, 0 failed.*\n.*10000 2xx", report), report
    seen = collections.Counter((tmp_path / "access.log").read_text().splitlines())
    assert seen == {f"HTTP/{version} Bearer {SECRET}": 10000}
    keymoat.records(10000, status=200, ended="complete", secrets=["API_KEY"])


@pytest.mark.release
@each_origin
@pytest.mark.parametrize("direction", ["download", "upload"])
def test_a_stalled_stream_delays_no_other(proxy, origin, direction):
    size, gate, sent, readings = 96 * MIB, origin.gate(), [0], []

    def pour(flow):
        while sent[0] < size:
            flow.send(bytes(MIB // 16))
            sent[0] += MIB // 16
        flow.finish()

    def drink(flow):
        gate.wait()
        assert all(flow.read(MIB) == bytes(MIB) for _ in range(size // MIB))

    def serve(flow, request):
        request.peer.recording = False
        if direction == "download":
            flow.send_head(200, {"Content-Length": size})
            pour(flow)
        else:
            drink(flow)
            flow.respond()

    def is_stalled():
        readings.append(sent[0])
        return sent[0] and readings[-12:] == sent * 12

    script(origin, "/", serve)
    client = Http2Client(proxy, OTHER)
    client.request("/first")
    worker, = proxy.workers()
    before = memory_in_use(worker)
    with ThreadPoolExecutor() as pool:
        if direction == "download":
            flow = client.send_request()
            transfer = pool.submit(drink, flow)
        else:
            flow = client.begin("/", "PUT", {"Content-Length": size})
            transfer = pool.submit(pour, flow)
        try:
            wait_until(is_stalled, "back-pressure")
            for _ in range(20):
                assert client.request("/other", "POST", body=bytes(100_000)).body == b"ok"
            assert sent[0] < size / 3
        finally:
            gate.set()
        transfer.result()
    assert flow.read_head().status == 200
    assert proxy.record(path="/")["received" if direction == "download" else "sent"] == size
    assert memory_in_use(worker, peak=True) - before < (64 if proxy.sanitized else 16) * MIB


@http2_origin
def test_calls_share_a_connection_within_a_sandbox_only(keymoat, origin):
    second = keymoat.add_sandbox("second", allow=[API])
    gate, client = hold(origin), Http2Client(keymoat.start())
    flows = [client.send_request("/held") for _ in range(50)]
    wait_until(lambda: len(origin.requests) == 50, "the calls")
    assert len(origin.peers) == 1
    keymoat.assert_serves(address=second)
    assert len(origin.peers) == 2
    gate.set()
    assert {flow.read_response().body for flow in flows} == {b"first last"}


@http2_origin
def test_no_compression_table_keeps_a_secret(proxy, origin):
    proxy.call(f"https://{API}/", headers=bearer(proxy.placeholder()))
    field, = (field for field in origin.requests[0].fields if field[0] == b"authorization")
    assert SECRET.encode() in field[1] and not field.indexable


def refuse(flow):
    flow.reset(ErrorCodes.REFUSED_STREAM)


def go_away(flow):
    flow.session.go_away(flow.number - 2)


@http2_origin
@pytest.mark.parametrize("turn_down", [refuse, go_away])
@pytest.mark.parametrize("size", [0, 64 << 10, (64 << 10) + 1])
def test_a_post_that_was_turned_down_unseen(proxy, origin, turn_down, size):
    attempts, delivered = itertools.count(), []

    def serve(flow, request):
        flow.read_body(request)
        if next(attempts) == 0:
            return turn_down(flow)
        delivered.append((request.body, request["Authorization"]))
        flow.respond()

    origin.script("/", serve)
    gate = hold(origin)
    neighbour = Http2Client(proxy).send_request("/held")
    head = neighbour.read_head()
    response = proxy.call(f"https://{API}/", "POST", bearer(proxy.placeholder()), b"a" * size)
    if size <= 64 << 10:
        assert (response.status, delivered) == (200, [(b"a" * size, f"Bearer {SECRET}")])
        assert proxy.record(path="/")["sent"] == size
    else:
        proxy.assert_refused(response, 502, "connect_failed")
        assert delivered == []
    gate.set()
    assert neighbour.read_body(head).body == b"first last"


@http2_origin
@pytest.mark.parametrize("leave", [
    lambda flow: flow.reset(ErrorCodes.INTERNAL_ERROR),
    lambda flow: flow.session.close(),
    lambda flow: (flow.session.go_away(flow.number), flow.session.close()),
], ids=["reset", "close", "goaway"])
def test_a_post_that_may_have_been_acted_on_is_not_sent_again(proxy, origin, leave):
    origin.script("/charge", lambda flow, request: (flow.read_body(request), leave(flow)))
    client = Http2Client(proxy)
    client.request("/first")
    proxy.assert_refused(client.request("/charge", "POST", body="once"), 502, "connect_failed")
    assert client.request("/last").body == b"ok"
    assert origin.targets == ["/first", "/charge", "/last"]


@http2_origin
def test_retries_come_to_an_end(proxy, origin):
    origin.script("/", lambda flow, _: refuse(flow))
    proxy.assert_refused(proxy.call(f"https://{API}/"), 502, "connect_failed")
    assert len(origin.requests) == 5


def fall_quiet():
    """For as long as it takes to make keymoat doubt a connection."""
    time.sleep(2.2)


@http2_origin
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_connection_that_died_silently_is_given_up(keymoat, origin, method):
    gate, client = hold(origin), Http2Client(keymoat.start(), OTHER)
    held = client.send_request("/held")
    held.read_head()
    assert held.read(5) == b"first"
    with origin.requests[0].flow.session.acting():  # which keeps it from reading or writing
        fall_quiet()
        response = client.request("/next", method)
        if method == "GET":
            assert response.body == b"ok"
        else:
            keymoat.assert_refused(response, 502, "connect_failed")
        assert held.wait_for_reset() == ErrorCodes.INTERNAL_ERROR
        assert client.request("/last", "POST").body == b"ok"
    gate.set()


@http2_origin
def test_a_quiet_connection_that_lives_is_pinged_once_and_kept(proxy, origin):
    gate, client = origin.gate(), Http2Client(proxy)
    origin.script("/slow", lambda flow, _: (gate.wait(), flow.respond()))
    flows = [client.send_request("/slow", "POST")]
    for pause in (1, 3):
        wait_until(lambda: len(origin.requests) == len(flows), "the call")
        for _ in range(pause):
            fall_quiet()
        flows.append(client.send_request("/slow", "POST"))
    wait_until(lambda: len(origin.requests) == 3, "the calls")
    gate.set()
    assert [flow.read_response().body for flow in flows] == [b"ok"] * 3
    first, second, third = (seen.peer for seen in origin.requests)
    assert first is second and third is not first


@http2_origin
def test_what_came_before_a_protocol_error_is_passed_on(proxy, origin):
    sent, readings = [0], []

    def pour(flow, _):
        flow.send_head()
        while True:
            flow.send(bytes(1 << 14))
            sent[0] += 1 << 14

    origin.script("/", pour)
    flow = Http2Client(proxy, OTHER).send_request()
    flow.read(2 * MIB)  # so that the window grows
    wait_until(lambda: readings.append(sent[0]) or readings[-12:] == sent * 12, "back-pressure")
    session = origin.requests[0].flow.session
    session.send_raw(bytes(9))  # DATA on stream 0
    session.wait(lambda: session.engine.goaway)
    flow.read(sent[0] - 2 * MIB - MIB // 8)
    with pytest.raises(Closed):
        flow.read(MIB)


def test_an_origin_that_takes_two_streams_at_a_time(keymoat, new_origin):
    narrow, all_there = new_origin(kind=Http2Origin, most_streams=2), threading.Barrier(12)

    def serve(flow, request):
        flow.read_body(request)
        all_there.wait(30)
        flow.respond(request.body)

    narrow.script("/", serve)
    keymoat.hosts[API] = narrow.address
    client, bodies = Http2Client(keymoat.start()), [bytes([n]) * 200_000 for n in range(12)]
    with ThreadPoolExecutor(len(bodies)) as pool:
        assert list(pool.map(lambda body: client.request("/", "PUT", body=body).body,
                             bodies)) == bodies
    assert len(narrow.peers) == 6
    assert sorted(seen.body for seen in narrow.requests) == sorted(bodies)


def in_each_state(client, origin, folder=""):
    """Calls that await the rest of their body, a head, and the rest of an answer."""
    gate = hold(origin, f"/{folder}held")
    script(origin, f"/{folder}silent", lambda flow, _: (gate.wait(), flow.respond("first last")))
    script(origin, f"/{folder}upload", lambda flow, seen: flow.respond(flow.read_body(seen).body))
    count = len(origin.requests) + 3
    upload = client.begin(f"/{folder}upload", "POST")
    upload.send("first")
    flows = [upload]
    flows += [client.send_request(f"/{folder}{end}", "POST") for end in ("silent", "held")]
    client.wait(lambda: flows[-1].unread)
    wait_until(lambda: len(origin.requests) == count, "the calls")

    def finish():
        gate.set()
        upload.send(" last")
        upload.finish()
        assert [flow.read_response().body for flow in flows] == [b"first last"] * 3

    return flows, finish


@each_origin
def test_a_reload_ends_only_the_streams_that_it_forbids(proxy, origin):
    client = Http2Client(proxy)
    _, finish = in_each_state(client, origin)
    (upload, silent, held), _ = in_each_state(client, origin, "cut/")
    proxy.reload(deny=[f"{API}/cut/**"])
    for flow in (upload, silent):
        proxy.assert_refused(flow.read_response(), 403, "denied")
    assert held.wait_for_reset() == ErrorCodes.INTERNAL_ERROR
    finish()
    assert client.request("/after").body == b"ok"
    assert origin.requests[-1].peer not in [seen.peer for seen in origin.requests[:-1]]


@each_origin
def test_a_reload_that_removes_the_host_closes_the_connection(proxy, origin):
    client = Http2Client(proxy)
    in_each_state(client, origin)
    proxy.reload(allow=[OTHER])
    client.wait(lambda: client.ended)
    proxy.records(3, reason="not_allowed")


@each_origin
def test_a_stop_lets_open_streams_finish(proxy, origin):
    client, idle = Http2Client(proxy), Http2Client(proxy)
    flows, finish = in_each_state(client, origin)
    proxy.process.terminate()
    idle.wait(lambda: idle.ended)
    client.wait(lambda: client.engine.goaway)
    assert client.engine.goaway.last_stream_id == flows[-1].number
    finish()
    proxy.wait_for_exit()
    proxy.records(3, ended="complete")


@each_origin
@pytest.mark.parametrize("leave", ["streams", "connection"])
def test_a_client_leaves_in_each_state(proxy, origin, leave):
    client = Http2Client(proxy)
    flows, _ = in_each_state(client, origin)
    if leave == "streams":
        for flow in flows:
            flow.reset()
    else:
        client.close()
    proxy.records(3, ended="aborted")
    if isinstance(origin, Http2Origin):
        assert [seen.flow.wait_for_reset() for seen in origin.requests] == [ErrorCodes.CANCEL] * 3
    proxy.assert_serves()


@each_origin
def test_an_origin_leaves_in_each_state(proxy, origin):
    client = Http2Client(proxy)
    (upload, silent, held), _ = in_each_state(client, origin)
    for peer in origin.peers:
        socket.socket.shutdown(peer.socket, socket.SHUT_RDWR)
    for flow in (upload, silent):
        proxy.assert_refused(flow.read_response(), 502, "connect_failed")
    with pytest.raises(Closed):
        held.read_response()
    assert client.request("/after").body == b"ok"


@http2_origin
def test_the_call_that_a_connection_is_opened_for_leaves(keymoat, origin, dns):
    del keymoat.hosts[API]
    dns.zone[API] = ["127.0.0.1"]
    keymoat.config["upstream"]["private"] = {API: ["127.0.0.1/32"]}
    client = Http2Client(keymoat.start(allow=[f"{API}:{origin.port}"]), port=origin.port)
    with dns.holding():
        first, second, third = (client.send_request(path) for path in ("/1", "/2", "/3"))
        wait_until(lambda: dns.queries, "the lookup")
        first.reset()
        third.reset()
        wait_until(lambda: len(keymoat.log(ended="aborted")) == 2, "the resets")
    assert (second.read_response().body, origin.targets) == (b"ok", ["/2"])


@pytest.mark.release
def test_grpc(keymoat, authority):
    def unary(request, context):
        context.set_trailing_metadata([("x-cost", "1")])
        if request == b"fail":
            context.abort(grpc.StatusCode.NOT_FOUND, "no such thing")
        seen.append(dict(context.invocation_metadata())["authorization"])
        return request[::-1]

    def two_way(requests, context):
        seen.append(dict(context.invocation_metadata())["authorization"])
        yield from (request.replace(b"key", SECRET.encode()) for request in requests)

    def in_turn():
        # An answer that ends as the secret begins must not be held back.
        for word in (b"a", SECRET[:3].encode(), b"", b"<key>"):
            yield word
            assert answered.acquire(timeout=30)

    seen, answered, leaf = [], threading.Semaphore(0), authority.issue(API)
    server = grpc.server(ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("Test", {
        "Unary": grpc.unary_unary_rpc_method_handler(unary),
        "TwoWay": grpc.stream_stream_rpc_method_handler(two_way)})])
    keymoat.hosts[API] = free_address()
    server.add_secure_port(keymoat.hosts[API], grpc.ssl_server_credentials([(leaf, leaf)]))
    server.start()
    roots = grpc.ssl_channel_credentials(keymoat.start().command("ca").stdout.encode())
    options = {"metadata": [("authorization", f"Bearer {keymoat.placeholder()}")], "timeout": 30}
    through = [("grpc.http_proxy", f"http://{keymoat.address}")]
    try:
        with grpc.secure_channel(f"{API}:443", roots, through) as channel:
            call = channel.unary_unary("/Test/Unary")
            answer, outcome = call.with_call(b"ab" * MIB, **options)
            assert answer == b"ba" * MIB and ("x-cost", "1") in outcome.trailing_metadata()
            with pytest.raises(grpc.RpcError, match="NOT_FOUND(?s:.*)no such thing"):
                call(b"fail", **options)
            answers = channel.stream_stream("/Test/TwoWay")(in_turn(), **options)
            assert [answered.release() or word for word in answers] == [
                b"a", SECRET[:3].encode(), b"", b"<" + b"*" * len(SECRET) + b">"]
    finally:
        server.stop(0).wait()
    assert seen == [f"Bearer {SECRET}"] * 2
    keymoat.records(3, status=200, secrets=["API_KEY"], ended="complete")
