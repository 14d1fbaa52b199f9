"""Whatever a real server reads as the credential, keymoat has judged."""

import gzip
import http.client
import json

import pytest

from harness import API, OTHER
from harness.programs.frameworks import FRAMEWORKS, framework
from harness.protocols.versions import each_client, each_origin

MIB = 1 << 20
FOREIGN = "anotherAccountsMadeUpKey0123456789"
FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
PARTS = "multipart/form-data; boundary=b"
NAMES = ["api_key", "[api_key]", "%5Bapi_key%5D", "api_key[0]", "api_key[]", "api_key[x]",
         "[api_key]x", "]api_key", "[[api_key", "api_key]", "api.key", "api+key", "api[key",
         "+api_key", "api_key%00x", "%61pi_key", "a=1;api_key", "a=1&+api_key", "api_key[a=b]",
         "[api_key];", "api_key%00;", "api_key[;]", "[api_key]x=;]"]
HEADS = ['; name="api_key"', "; name=api_key", "; name='api_key'", '; name="api\\_key"',
         '; name="[api_key]"', "; name*=utf-8''api_key", '; name*0="api"; name*1="_key"',
         '; name="a"; name="api_key"', ';\r\n name="api_key"', '; na\r\nme="api_key"',
         "\r\nContent-ID: api_key", "\r\nContent-Type: api_key", '\r\nA: ; name="api_key"',
         '\n\n; name="api_key"', '; name="api_key,x"', "; name=api_key,x", '; name = "api_key"',
         "; name=api_key/x", "; name=api_key?x", "; name=api_key:x", "; name=api_key=x"]


def typed(kind, body, **more):
    return "/", ({"Content-Type": kind} if kind else {}) | more, body


def part(head, value, end="\r\n"):
    return f"--b{end}Content-Disposition: form-data{head}{end}{end}{value}{end}--b--{end}".encode()


def spellings(key):
    """Requests, as a target, headers and a body, that could bring a key to a server."""
    document = json.dumps({"api_key": key})
    for name in NAMES:
        yield f"/?{name}={key}", {}, b""
        for kind in (FORM, f"{FORM},x", None):
            yield typed(kind, f"{name}={key}".encode())
    for head in HEADS:
        yield typed(PARTS, part(head, key))
    yield typed(PARTS, part(HEADS[0], key, "\n"))
    yield typed(PARTS, part(HEADS[0], key).replace(b"--b\r\n", b"--b\r\n\r\n"))
    for kind in ('multipart/mixed; boundary="b"', "multipart/form-data; boundaryx=b; boundary=c",
                 "multipart/form-data; boundary=b,c", "multipart/form-data; boundary=boundary=b",
                 "multipart/form-data; BOUNDARY=boundary-=b"):
        yield typed(kind, part(HEADS[0], key))
    for kind in (JSON, "text/plain", "image/png", "application/grpc", FORM, None):
        for body in (document.encode(), document.encode("utf-16"), document.encode("utf-8-sig"),
                     document.encode("utf-16-be"), document.encode("utf-32-be"),
                     document.replace("_", "\\u005f").encode(),
                     document.replace("{", '{"a": NaN, ').encode(),
                     document.replace("{", "{/**/").encode(), f"/**/{document}".encode()):
            yield typed(kind, body)
    yield typed(f"{JSON}; charset=utf-7", document.replace("_", "+AF8-").encode())
    yield typed(JSON, gzip.compress(document.encode()), **{"Content-Encoding": "gzip"})
    yield typed(FORM, gzip.compress(f"api_key={key}".encode()), **{"Content-Encoding": "gzip"})
    for name in ("X-Api-Key", "X_API_KEY", "x.api.key"):
        yield "/", {name: key}, b""


def read_directly(address, target, headers, body):
    connection = http.client.HTTPConnection(address)
    connection.request("POST", target, body, headers)
    response = connection.getresponse()
    read = json.loads(response.read()) if response.status == 200 else {}
    connection.close()
    return read


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_key_that_a_server_would_read_is_refused(keymoat, tmp_path, name):
    places = {"query:api_key": "params", "form:api_key": "params", "json:/api_key": "json",
              "header:X-Api-Key": "header"}
    secret = keymoat.config["secrets"]["API_KEY"]
    secret["to"] = [f"http://{API}"]

    def send(target, headers, body):
        return keymoat.call(f"http://{API}{target}", "POST", headers, body)

    with framework(name, tmp_path) as address:
        keymoat.hosts[API] = address
        reads = [(call, read_directly(address, *call)) for call in spellings(FOREIGN)]
        own = keymoat.start().placeholder()
        for place, source in places.items():
            secret["in"] = [place]
            keymoat.reload()
            dangerous = [call for call, read in reads if FOREIGN in str(read.get(source))]
            assert dangerous, place
            assert [call for call in dangerous if send(*call)["Keymoat-Reason"] not in (
                "foreign_credential", "malformed")] == [], place
            for call in [(f"/?api_key={own}&api_keys=1", {}, b""),
                         typed(FORM, f"api_key={own}&a[b]=1"),
                         typed(None, json.dumps({"api_key": own})), typed(None, b"\0\1\2"),
                         typed(PARTS, part('; name="a"; filename="api_key"', FOREIGN)),
                         typed(JSON, json.dumps({"a": {"api_key": FOREIGN}}))]:
                assert send(*call).status == 200


@pytest.fixture
def guarded(keymoat):
    keymoat.config["secrets"]["API_KEY"]["in"] = ["header:X-Api-Key", "json:/api_key"]
    return keymoat.start()


@pytest.mark.parametrize("kind, body, status, reason", [
    (JSON, '{"ap\u0130_key": "%s"}', 403, "foreign_credential"),
    (JSON, '{"ap\\u0131_key": "%s"}', 403, "foreign_credential"),
    (JSON, '{"apiKey": "%s"}', 403, "foreign_credential"),
    (None, '{"api_key": "%s"}', 403, "foreign_credential"),
    (f"{JSON}; charset=utf-7", '{"api+AF8-key": "%s"}', 400, "malformed"),
])
def test_no_byte_of_a_short_body_leaves(guarded, kind, body, status, reason):
    _, headers, body = typed(kind, (body % FOREIGN).encode())
    guarded.assert_refused(guarded.call(f"https://{API}/", "POST", headers, body), status, reason)
    guarded.assert_only_control_arrives(f"https://{OTHER}/control")


@pytest.mark.parametrize("place, kind", [("form:api_key", JSON), ("json:/api_key", "text/plain")])
def test_json_in_gzip_is_judged_as_it_decodes(keymoat, origin, place, kind):
    keymoat.config["secrets"]["API_KEY"]["in"] = [place]
    proxy = keymoat.start()

    def send(body, kind=kind, coding="gzip"):
        headers = {"Content-Type": kind, "Content-Encoding": coding}
        return proxy.call(f"https://{API}/", "POST", headers, body)

    start, harmless = gzip.compress(b'{"a": "' + b"x" * MIB), gzip.compress(b'{"lodash": ["4"]}')
    with_key = gzip.compress(f'", "api_key": "{FOREIGN}"}}'.encode())
    proxy.assert_refused(send(start + with_key), 403, "foreign_credential")
    proxy.assert_refused(send(start + gzip.compress(b"x" * 15 * MIB)), 413, "too_large")
    proxy.assert_refused(send(json.dumps({"api_key": FOREIGN}).encode()), 400, "malformed")
    proxy.assert_refused(send(harmless, coding="gzip, gzip"), 400, "malformed")
    proxy.assert_refused(send(harmless, kind=FORM), 400, "malformed")
    assert send(harmless).status == 200
    assert [seen.body for seen in origin.requests] == [harmless]


@each_client
@each_origin
@pytest.mark.parametrize("has_length", [True, False])
def test_a_long_body_streams_and_is_never_completed_with_a_key(guarded, origin, connect,
                                                               has_length):
    def send(body):
        headers = {"Content-Length": len(body)} if has_length else {}
        flow = connect(guarded).begin("/", "POST", headers)
        flow.send(body)
        flow.finish()
        return flow.read_response()

    filler = "a=" + "x" * 17 * MIB
    assert send(filler).status == 200
    guarded.assert_refused(send(f"{filler}&api_key={FOREIGN}"), 403, "foreign_credential")
    assert [len(seen.body) for seen in origin.requests if seen.complete] == [len(filler)]


@each_client
@each_origin
def test_a_trailer(guarded, origin, connect):
    def send(trailers):
        flow = connect(guarded).begin("/", "POST", {"Content-Type": "application/grpc"})
        flow.send(b"data")
        flow.finish(trailers)
        return flow.read_response()

    for name in ("x-api-key", "x_api_key"):
        guarded.assert_refused(send({name: FOREIGN}), 403, "foreign_credential")
    assert send({"x-checksum": FOREIGN}).status == 200
    assert sum(seen.complete for seen in origin.requests) == 1
