"""Bodies in gzip, deflate, zstd and brotli are inspected, metered and scrubbed."""

import gzip
import json
import random
import zlib

import brotli
import pytest
import zstandard

from harness import API, OTHER, SECRET, Closed
from harness.protocols.http2 import Http2Client
from harness.protocols.versions import Http1Client, script

pytestmark = pytest.mark.release

URL = f"https://{API}/graphql"
JSON = {"Content-Type": "application/json"}
GOOD = json.dumps({"query": "{ viewer }"}).encode()
BAD = json.dumps({"query": "mutation { merge }"}).encode()
SKIPPABLE = b"\x50\x2a\x4d\x18\x04\0\0\0note"
MIB = 1 << 20


def zipped(text):
    return gzip.compress(text, mtime=0)


def in_two(compress, between=b""):
    return lambda text: compress(text[:9]) + between + compress(text[9:])


ENCODERS = {
    "gzip": ("gzip", zipped),
    "gzip members": ("gzip", in_two(zipped)),
    "zlib": ("deflate", zlib.compress),
    "raw deflate": ("deflate", lambda text: zlib.compress(text)[2:-4]),
    "zstd": ("zstd", zstandard.compress),
    "zstd frames": ("zstd", in_two(zstandard.compress, SKIPPABLE)),
    "brotli": ("br", lambda text: brotli.compress(text, quality=5)),
}


def flusher(coding):
    """A function that gives the next piece of a live stream."""
    if coding == "br":
        packer = brotli.Compressor()
        return lambda text: packer.process(text.encode()) + packer.flush()
    packer = zstandard.ZstdCompressor().compressobj()
    return lambda text: (packer.compress(text.encode())
                         + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))


def post(proxy, coding, body, headers=JSON, url=URL):
    return proxy.call(url, "POST", headers | {"Content-Encoding": coding}, body)


@pytest.fixture
def graphql(keymoat):
    return keymoat.start(graphql=[{"endpoint": f"{API}/graphql"}])


def test_a_request_is_judged_by_what_it_decodes_to(graphql, origin):
    file = graphql.folder / "body"
    for name, (coding, compress) in ENCODERS.items():
        assert post(graphql, coding, compress(GOOD)).status == 200, name
        for body, reason in [(compress(BAD), "graphql_operation"),
                             (compress(GOOD)[:-1], "malformed"),
                             (compress(GOOD) + b"more", "malformed"),
                             (compress(GOOD + b" " * 16 * MIB), "too_large")]:
            assert post(graphql, coding, body)["Keymoat-Reason"] == reason, name
        file.write_bytes(compress(BAD))
        answer, = graphql.objects("explain", "agent", URL, "--body", file, status=1)
        assert answer["reason"] == "graphql_operation", name
    assert [seen.body for seen in origin.requests] == [
        compress(GOOD) for _, compress in ENCODERS.values()]
    assert len(graphql.records(len(ENCODERS), reason="graphql_operation")) == len(ENCODERS)


def test_a_refusal_names_its_cause(graphql):
    wide = zstandard.ZstdCompressor(
        compression_params=zstandard.ZstdCompressionParameters(window_log=24)).compressobj()
    for coding, body, cause in [("zstd", wide.compress(GOOD) + wide.flush(), "window over 8 MiB"),
                                ("zstd", GOOD, "not valid zstd"),
                                ("gzip", zlib.compress(GOOD), "not valid gzip"),
                                ("gzip, br", GOOD, "at most one coding")]:
        response = post(graphql, coding, body)
        assert response["Keymoat-Reason"] == "malformed" and cause in response.body.decode()
    graphql.assert_only_control_arrives()


def test_a_body_that_is_also_plain_text_is_refused(graphql):
    """A server that ignores Content-Encoding would read the mutation in brotli's metadata."""
    hidden = b"\nmutation { merge }\n#".ljust(0x47)
    # A metadata block of 0x47 bytes, whose header reads as ",#". Then a stored block, and the end.
    body = b",#" + hidden + b"\x10\x00\x08{a}\x03"
    assert brotli.decompress(body) == b"{a}"
    response = post(graphql, "br", body, {"Content-Type": "application/graphql"})
    graphql.assert_refused(response, 400, "malformed")
    assert b"also be read as an uncompressed one" in response.body
    graphql.assert_only_control_arrives()


def test_both_bodies_of_a_model_call_are_metered(keymoat, origin):
    host = "api.anthropic.com"
    keymoat.hosts[host] = origin.address
    keymoat.agent["allow"].append(host)
    keymoat.start()
    usage = json.dumps({"type": "message", "usage": {"input_tokens": 60, "output_tokens": 40}})

    def answer(peer, request):
        peer.read_body(request)
        coding, compress = ENCODERS[request["Encoder"]]
        peer.respond(compress(usage.encode()), headers=JSON | {"Content-Encoding": coding})

    origin.script("/v1/messages", answer)
    for name, (coding, compress) in ENCODERS.items():
        post(keymoat, coding, compress(b'{"model": "asked"}'),
             JSON | {"Encoder": name, "Accept-Encoding": coding}, f"https://{host}/v1/messages")
        assert origin.requests[-1]["Accept-Encoding"] == coding
    assert [record["detail"] for record in keymoat.records(len(ENCODERS), host=host)] == [
        {"model": "asked", "input_tokens": 60, "output_tokens": 40}] * len(ENCODERS)


@pytest.mark.parametrize("name", ["gzip", "zstd", "brotli"])
def test_an_answer_of_many_steps_is_metered_and_scrubbed_to_its_end(keymoat, origin, name):
    """The origin has sent everything long before keymoat has decoded it."""
    host, (coding, compress) = "api.anthropic.com", ENCODERS[name]
    keymoat.hosts[host] = origin.address
    keymoat.agent["allow"].append(host)
    keymoat.config["secrets"]["API_KEY"]["to"].append(host)
    keymoat.start()
    usage = {"input_tokens": 60, "output_tokens": 40}
    clean, leaking = (compress(json.dumps({"pad": "." * MIB, "usage": usage, "end": end}).encode())
                      for end in ("", SECRET))

    def fetch(version, body):
        def answer(peer, request):
            peer.read_body(request)
            peer.respond(body, headers=JSON | {"Content-Encoding": coding})

        origin.script("/v1/messages", answer)
        client = Http2Client(keymoat, host) if version == 2 else keymoat.tunnel(host)
        return client.request("/v1/messages", "POST", JSON, '{"model": "asked"}')

    assert fetch(1, clean).body == fetch(2, clean).body == clean
    assert [record["detail"] for record in keymoat.records(2, host=host, ended="complete")] == [
        {"model": "asked"} | usage] * 2
    with pytest.raises(Closed):
        fetch(1, leaking)
    assert "secret_scrubbed" in keymoat.record(reason="unscannable")["flags"]


def show(origin, coding, body):
    origin.script("/", lambda peer, _: peer.respond(body, headers={"Content-Encoding": coding}))


@pytest.mark.parametrize("name", ["zstd", "zstd frames", "brotli"])
def test_curl_reads_an_answer_without_a_secret(proxy, origin, name):
    coding, compress = ENCODERS[name]
    text = random.Random(1).randbytes(MIB).hex()
    show(origin, coding, compress(text.encode()))
    assert proxy.run_client("curl", "-sS", "--compressed", f"https://{API}/").stdout == text
    assert coding in origin.requests[0]["Accept-Encoding"]
    assert proxy.record(ended="complete")["flags"] == []


@pytest.mark.parametrize("coding", ["zstd", "br"])
def test_a_stream_is_live_and_is_cut_before_a_match(proxy, origin, coding):
    gate = origin.gate()
    first, *rest = map(flusher(coding), ["data: 1\n\n", SECRET[:-1], f"%{ord(SECRET[-1]):x}"])

    def answer(flow, _):
        flow.send_head(200, {"Content-Encoding": coding})
        flow.send(first)
        gate.wait()
        for piece in rest:
            flow.send(piece)

    script(origin, "/", answer)
    flow = Http1Client(proxy).begin(end=True)
    assert (flow.read_head()["Content-Encoding"], flow.read_some()) == (coding, first)
    gate.set()
    with pytest.raises(Closed):
        flow.read_some()
    record = proxy.record()
    assert (record["reason"], record["flags"]) == ("unscannable", ["secret_scrubbed"])


@pytest.mark.parametrize("coding, make_body", [
    ("zstd", lambda: zstandard.compress(b"harmless " * 9)[:-1]),
    ("zstd", lambda: zstandard.compress(bytes(64 * MIB))),
    ("br", lambda: brotli.compress(bytes(64 * MIB), quality=5)),
], ids=["part of a block", "zstd bomb", "brotli bomb"])
def test_what_cannot_be_scanned_is_cut(proxy, origin, coding, make_body):
    body = make_body()
    show(origin, coding, body)
    with pytest.raises(Closed):
        proxy.call(f"https://{API}/")
    assert proxy.record()["reason"] == "unscannable"
    assert proxy.call(f"https://{OTHER}/").body == body
