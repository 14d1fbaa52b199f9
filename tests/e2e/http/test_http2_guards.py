"""HTTP/2 carries nothing that HTTP/1 would read in another way, and its floods are capped."""

import contextlib

import pytest
from h2.errors import ErrorCodes
from hpack import Encoder
from hyperframe.frame import (ContinuationFrame, Frame, GoAwayFrame, HeadersFrame, PingFrame,
                              RstStreamFrame, SettingsFrame, WindowUpdateFrame)

from harness import API, OTHER, Closed, wait_until
from harness.protocols.http2 import Http2Client, Http2Origin, negotiate, request_fields
from harness.process import memory_in_use

GET = request_fields()
MOST = (1 << 31) - 1
SMUGGLED = f"GET /smuggled HTTP/1.1\r\nHost: {API}\r\n\r\n"
http2_origin = pytest.mark.parametrize("origin", [Http2Origin], indirect=True)


def changed(name, value):
    return list((dict(GET) | {name: value}).items())


MALFORMED = [
    *(GET[:place] + GET[place + 1:] for place in range(4)),
    *([*GET, field] for field in GET),
    [("x", "1"), *GET],
    *(changed(":method", method) for method in ("GET /smuggled", "GET\r\n", "", "G\0T", "WS")),
    [(":method", "CONNECT"), (":authority", f"{API}:443")],
    [*changed(":method", "CONNECT"), (":protocol", "websocket")],
    *(changed(":path", path) for path in (
        "/ HTTP/1.1", "/\r\nx: 1", "/\n", "/\0", "/\t", "", "a", "*", "/#a", f"https://{OTHER}/")),
    *(changed(":authority", host) for host in (f"{API}\r\nx: 1", f"{OTHER}@{API}", f"{API}/a")),
    *(changed(":scheme", scheme) for scheme in ("ftp", f"https://{OTHER}/?")),
    *([*GET, ("x", value)] for value in ("1\r\ny: 2", "1\ny: 2", "1\r", "1\0")),
    *([*GET, (name, "1")] for name in ("x y", "x:y", "x\r\ny", "x\0", "X", " x", ":x")),
    [*GET, (":status", "200")],
    *([*GET, field] for field in [
        ("transfer-encoding", "chunked"), ("connection", "close"), ("upgrade", "websocket"),
        ("te", "gzip"), ("content-length", "-1"), ("content-length", "5")]),
    [*GET, ("host", API), ("host", API)],
    [*GET, ("content-length", "0"), ("content-length", "0")],
]


def status_of(flow):
    """The status, or the code of the reset that came in its place."""
    try:
        return flow.read_response().status
    except Closed:
        return flow.error


def test_malformed_heads(proxy):
    client = Http2Client(proxy)
    for fields in MALFORMED:
        assert status_of(client.open(fields, end=True)) in (400, ErrorCodes.PROTOCOL_ERROR), fields
    proxy.records(len(MALFORMED), verdict="deny", reason="malformed")
    proxy.assert_only_control_arrives()
    assert client.request().body == b"ok"


def test_every_authority_must_be_the_tunnels(proxy):
    client = Http2Client(proxy)
    for fields in ([*GET, ("host", OTHER)], changed(":authority", OTHER),
                   changed(":scheme", "http"), [*changed(":authority", OTHER), ("host", API)]):
        proxy.assert_refused(client.open(fields, True).read_response(), 421, "authority_mismatch")
    proxy.assert_only_control_arrives()


@pytest.mark.parametrize("length", [0, 4, 1000])
def test_data_is_counted_against_the_declared_length(proxy, origin, length):
    flow = Http2Client(proxy).begin("/", "POST", {"content-length": length})
    wait_until(lambda: origin.requests, "the head")
    with contextlib.suppress(Closed):
        flow.send("body" + SMUGGLED)
        flow.finish()
    if length:
        assert flow.wait_for_reset() == ErrorCodes.PROTOCOL_ERROR
        assert proxy.record()["reason"] == "malformed"
        assert not origin.requests[0].complete
    proxy.assert_serves()
    assert origin.targets == ["/", "/control"]
    # Bytes within the declared length are body, and may have left before the fault showed.
    first = origin.received.partition(b"GET /control ")[0]
    assert len(first.partition(b"\r\n\r\n")[2]) <= length


@pytest.mark.parametrize("trailer", [("x", "1\r\n\r\n" + SMUGGLED), (":path", "/smuggled")])
def test_malformed_trailers_never_complete_a_request(proxy, origin, trailer):
    flow = Http2Client(proxy).begin("/", "POST")
    wait_until(lambda: origin.requests, "the head")
    flow.finish([trailer])
    assert status_of(flow) in (400, ErrorCodes.PROTOCOL_ERROR)
    wait_until(lambda: origin.peers[0].ended, "keymoat to close")
    assert origin.received == origin.requests[0].head


def test_cookies_are_joined(proxy, origin):
    crumbs = [f"c{number}=1" for number in range(300)]
    response = Http2Client(proxy, OTHER).request(headers=[("cookie", crumb) for crumb in crumbs])
    assert (response.status, origin.requests[0]["Cookie"]) == (200, "; ".join(crumbs))


@http2_origin
def test_malformed_answers(proxy, origin):
    ok = (":status", "200")
    for fields in ([ok, ("x", "1\r\nset-cookie: a")], [ok, ("x y", "1")], [ok, ok], [("x", "1")],
                   [(":status", "20")], [(":status", "101")], [ok, ("content-length", "5")],
                   [ok, ("transfer-encoding", "chunked")], [ok, ("x", "a" * (256 << 10))]):
        def answer(flow, _):
            with flow.session.acting() as engine:
                flow.session.send_raw(block(flow.number, engine.encoder.encode(fields, False)))

        origin.script("/", answer)
        proxy.assert_refused(proxy.call(f"https://{API}/"), 502, "origin_malformed")
    proxy.assert_serves()


@pytest.mark.parametrize("excess", [0, 1])
def test_the_limits_on_a_head(proxy, origin, excess):
    client = Http2Client(proxy)
    room = (64 << 10) - sum(len(f"{name}: {value}\r\n") for name, value in [*GET, ("x", "")])
    for headers in ({"x": "a" * (room + excess)}, [("x", "1")] * (199 + excess)):
        response = client.request(headers=headers)
        if excess:
            proxy.assert_refused(response, 431, "too_large")
        else:
            assert response.status == 200
    assert len(origin.requests) == (0 if excess else 2)


def block(number, data, flags=("END_STREAM",)):
    frames = [HeadersFrame(number, data[:1 << 14], flags=flags)]
    frames += [ContinuationFrame(number, data[place:place + (1 << 14)])
               for place in range(1 << 14, len(data), 1 << 14)]
    frames[-1].flags.add("END_HEADERS")
    return b"".join(frame.serialize() for frame in frames)


def head(number, fields=GET, **options):
    return block(number, Encoder().encode(fields), **options)


def greeted(proxy):
    client = negotiate(proxy)
    client.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + SettingsFrame().serialize())
    return client


def next_frame(client, *kinds):
    while True:
        frame, length = Frame.parse_frame_header(memoryview(client.read(9)))
        frame.parse_body(memoryview(client.read(length)))
        if isinstance(frame, kinds):
            return frame


def odd(count):
    return range(1, 2 * count, 2)


FLOODS = {
    "header bytes": lambda: block(1, Encoder().encode([*GET, *[("x", "a" * 4000)] * 100])),
    "continuations": lambda: HeadersFrame(1).serialize() + ContinuationFrame(1).serialize() * 100,
    "pings": lambda: PingFrame().serialize() * 2_000_000,
    "settings": lambda: SettingsFrame().serialize() * 2_000_000,
    "streams": lambda: b"".join(head(number, changed(":path", "/held")) for number in odd(5000)),
    "resets": lambda: b"".join(head(number) + RstStreamFrame(number, 8).serialize()
                               for number in odd(5000)),
    "provoked resets": lambda: b"".join(head(number) + WindowUpdateFrame(number, MOST).serialize()
                                        for number in odd(5000)),
    "malformed heads": lambda: b"".join(head(number, GET[1:]) for number in odd(5000)),
}


@pytest.mark.release
@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_ends_its_own_connection_and_no_other(proxy, origin, flood):
    neighbour = Http2Client(proxy)
    finish = proxy.begin_download()
    assert neighbour.request().body == b"ok"
    worker, = proxy.workers()
    before = memory_in_use(worker)
    client = greeted(proxy)
    with contextlib.suppress(OSError):
        client.send(FLOODS[flood]())
    client.read_rest()
    wait_until(lambda: any(record["kind"] == "tunnel" or "folded" in record["flags"]
                           for record in proxy.log(reason="malformed")), "the record of the cut")
    assert len(origin.requests) <= 2 + 128
    assert memory_in_use(worker, peak=True) - before < (96 if proxy.sanitized else 24) << 20
    finish()
    assert neighbour.request().body == b"ok"


@http2_origin
def test_streams_past_128_are_refused(proxy, origin):
    origin.script("/", lambda *_: origin.gate().wait())
    client = greeted(proxy)
    assert next_frame(client, SettingsFrame).settings[SettingsFrame.MAX_CONCURRENT_STREAMS] == 128
    client.send(b"".join(map(head, odd(129))))
    reset = next_frame(client, RstStreamFrame)
    assert (reset.stream_id, reset.error_code) == (257, ErrorCodes.REFUSED_STREAM)
    wait_until(lambda: len(origin.requests) == 128, "the other calls")


@http2_origin
def test_open_calls_are_capped_at_twice_the_connections(keymoat, origin):
    gate = origin.gate()
    origin.script("/held", lambda flow, _: (gate.wait(), flow.respond()))
    neighbour = keymoat.add_sandbox("neighbour", allow=[API])
    keymoat.start(limits={"connections": 70})
    clients = [Http2Client(keymoat) for _ in range(2)]
    flows = [client.send_request("/held") for client in clients for _ in range(70)]
    wait_until(lambda: len(origin.requests) == 140, "the calls")
    keymoat.assert_refused(clients[0].request(), 429, "over_budget")
    keymoat.assert_serves(address=neighbour)
    gate.set()
    assert {flow.read_response().body for flow in flows} == {b"ok"}
    assert clients[0].request().body == b"ok"


@http2_origin
@pytest.mark.parametrize("frames", [
    lambda number: RstStreamFrame(number - 2, 8).serialize() * 5000,
    lambda number: HeadersFrame(number).serialize() + ContinuationFrame(number).serialize() * 100,
    lambda number: block(number, b"\x08\x03103", flags=()) * 5000,
], ids=["resets", "continuations", "interim answers"])
def test_a_flood_from_an_origin(proxy, origin, frames):
    origin.script("/", lambda flow, _: flow.session.send_raw(frames(flow.number)))
    client = proxy.tunnel()
    client.request("/first")
    response = client.request("/")
    while response.status == 103:
        response = client.read_response()
    proxy.assert_refused(response, 502, "origin_malformed")
    proxy.assert_serves()


@http2_origin
def test_an_origin_may_reset_any_number_of_its_calls(proxy, origin):
    gate = origin.gate()
    origin.script("/held", lambda flow, _: (gate.wait(), flow.respond()))
    origin.script("/", lambda flow, _: flow.reset(ErrorCodes.REFUSED_STREAM))
    client = Http2Client(proxy)
    held = client.send_request("/held", "POST")
    for _ in range(6):
        assert set(map(status_of, [client.send_request() for _ in range(100)])) == {502}
    gate.set()
    assert held.read_response().body == b"ok"


@pytest.mark.parametrize("start", [
    HeadersFrame(3).serialize(), head(3)[:-1]], ids=["between frames", "in a frame"])
def test_an_unfinished_head_meets_the_head_deadline(keymoat, start):
    keymoat.config["timeouts"] = {"head": "2s"}
    client = greeted(keymoat.start())
    client.send(head(1))
    next_frame(client, HeadersFrame)
    client.send(start)
    client.read_rest()
    keymoat.record(kind="http")


def test_an_idle_connection_is_told_to_go_away(keymoat):
    keymoat.config["timeouts"] = {"idle": "1s"}
    client = greeted(keymoat.start())
    client.send(head(1))
    goaway = next_frame(client, GoAwayFrame)
    assert (goaway.last_stream_id, goaway.error_code) == (1, 0)
    assert client.read_rest(may_be_cut=False) == b""


def test_pings_do_not_keep_an_idle_connection(keymoat):
    keymoat.config["timeouts"] = {"idle": "1s"}
    client = greeted(keymoat.start())
    client.send(head(1))

    def is_told_to_go():
        client.send(PingFrame(0).serialize())
        return isinstance(next_frame(client, (PingFrame, GoAwayFrame)), GoAwayFrame)

    wait_until(is_told_to_go, "the connection to be closed")
