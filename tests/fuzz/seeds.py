"""Usage: seeds.py TARGET FOLDER. Writes the inputs that a fuzz target starts from."""

import base64
import gzip
import json
import re
import struct
import sys
import zlib
from pathlib import Path


def counted(data, width):
    return len(data).to_bytes(width, "big") + data


def client_hello(name):
    extensions = b"\0\x2b\0\3\2\3\4\0\0" + counted(counted(b"\0" + counted(name, 2), 2), 2)
    hello = b"\3\3" + bytes(32) + b"\0\0\2\x13\1\1\0" + counted(extensions, 2)
    return b"\x16\3\1" + counted(b"\1" + counted(hello, 3), 2)


def dns_query(name, kind=1, edns=b""):
    labels = b"".join(counted(label, 1) for label in name.split(b"."))
    header = struct.pack(">6H", 7, 0x100, 1, 0, 0, bool(edns))
    return header + labels + struct.pack(">BHH", 0, kind, 1) + edns


def request(line, fields=b"", body=b""):
    return b"%s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (line, fields, len(body), body)


def post(path, body, kind=b"application/json", fields=b""):
    return request(b"POST " + path, b"Host: a.test\r\nContent-Type: %s\r\n" % kind + fields, body)


def prompt(host, path, body):
    return request(b"POST https://" + host + path, b"Host: %s\r\n" % host, body)


def zipped(data):
    return gzip.compress(data, mtime=0)


def aws_event(kind, payload):
    fields = b"\1a\4\0\0\0\1" + counted(b":event-type", 1) + b"\7" + counted(kind, 2)
    prelude = struct.pack(">III", 16 + len(fields) + len(payload), len(fields), 0)
    return prelude + fields + payload + bytes(4)


def packets(*lines):
    return b"".join(b"%04x" % (len(line) + 4 if line else 0) + line for line in lines)


def message(first, payload, masked=False):
    """A WebSocket frame."""
    return bytes([first, len(payload) | masked << 7]) + bytes(4 * masked) + payload


def frame(kind, flags, stream, payload=b""):
    """An HTTP/2 frame."""
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def headers(stream, flags, text):
    pairs = (field.split(b"=", 1) for field in text.split(b"|"))
    block = b"".join(b"\0" + counted(name, 1) + counted(value, 1) for name, value in pairs)
    return frame(1, flags, stream, block)


def steps(*parts):
    return b"~~".join(parts)


# The markers that secret.h turns into the halves of the key, and the key itself.
HEAD, TAIL, SECRET = b"\xfd.......", b"\xfe.......", b"made-up/Key+0123"
KEY = HEAD + TAIL

CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n3;a=b\r\none\r\n0\r\nX-Sum: 1\r\nCookie: a\r\n\r\n"
UPGRADE = b"Connection: Upgrade\r\nUpgrade: websocket\r\n"

HTTP = [
    b"GET http://a.test:80/x?y HTTP/1.1\r\nHost: a.test\r\nTE: trailers\r\n\r\n" * 2,
    b"POST /x HTTP/1.1\r\nHost: A.test.\r\nX-HTTP-Method-Override: PUT\r\n" + CHUNKS,
    b"PUT https://[::1]:8 HTTP/1.0\r\nContent-Length: 2\r\nConnection: keep-alive, x\r\n"
    b"X: 1\r\nProxy-Authorization: Basic YTpi\r\n\r\nhi",
    b"OPTIONS * HTTP/1.1\r\nHost: a.test:443\r\n"
    b"traceparent: 00-" + b"1a" * 16 + b"-" + b"2b" * 8 + b"-01\r\n\r\n",
    b"CONNECT a.test:443 HTTP/1.1\r\n\r\n",
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nKeep-Alive: timeout=5\r\n" + CHUNKS,
    b"\r\nHTTP/1.2  100 G\0o\n\nHTTP/1.0 200 OK\n X: 1\nA : 1\n\t2\rb\nB\nContent-Length: 2, 2\n"
    b"Transfer-Encoding: identity, chunked\nTransfer-Encoding: chunked\n\n"
    b"2 ;a\nok\n0\nC : 1\n 2\n\n",
    b"HTTP/1.1 304 \r\nContent-Length: 9\r\n\r\nHTTP/1.0 200 OK\r\n\r\nto the end",
    b"HTTP/1.1 101 Go\r\n" + UPGRADE + b"\r\n\x81\0",
    b":method=POST|:scheme=https|:authority=a.test|:path=/x?y|cookie=a|cookie=b|te=trailers|"
    b"content-length=3|host=a.test|",
    b":status=200|content-length=0|x=y|",
]

OPENINGS = [
    client_hello(b"a.test"),
    client_hello(b"::ffff:1.2.3.4"),
    b"\5\1\0\5\1\0\3\6a.test\1\xbb",
    b"\5\2\0\2\1\1a\1b\5\1\0\1\1\2\3\4\0\x50",
    b"\5\1\0\5\1\0\4" + bytes(15) + b"\1\0\x50",
    dns_query(b"A.test"),
    dns_query(b"x" * 63 + b".a.test", 28, b"\0\0\x29\4\xd0\0\0\0\0\0\0"),
]

RULES = [
    b"a.test\n*.a.test\nGET HEAD b.a.test/v1/**~~GET https://b.a.test/v1/x",
    b"POST a.test/*/x/*.json\na.test/a%20b/pre*\n**.test:8443~~POST https://a.test/A%2fb;c/x/.json",
    b"tcp://10.0.0.1:22\ntls://a.test\n*~~X tls://a.test:443",
    b"http://[::1]:80/a/\nhttp://b\xc3\xbccher.test/**/z~~PUT http://[::1]/a/%252e./b",
]

LOADER = [
    b"""version: 1
workers: 2
timeouts: {head: 1s, origin: 5m, idle: 1h}
audit: {max_size: 1GiB, keep: 30d}
listen: [{proxy: "127.0.0.1:1"}, {dns: "[::1]:53"}, {transparent: "0.0.0.0:2"}]
upstream: {resolvers: [127.0.0.1], ca: [a.pem]}
sandboxes:
  a: &a {source: [10.0.0.0/24], allow: [a.test/v1/*], deny: ["*.b.test"], mode: ask}
  b: {extends: a, use: [github-write@git.test, npm]}
""",
]

MOVE = b"0" * 40 + b" " + b"1a" * 20 + b" refs/heads/ok/a"
PUSH = b"/acme/app.git/git-receive-pack"
LFS = b"application/vnd.git-lfs+json"
GZIP = b"Content-Encoding: gzip\r\n"

GIT = [
    request(b"GET /acme/app.git/info/refs?service=git-receive-pack", b"Host: a.test\r\n"),
    post(PUSH, packets(
        b"shallow " + b"2b" * 20, MOVE + b"\0report-status side-band-64k push-options",
        b"1a" * 20 + b" " + b"0" * 40 + b" refs/tags/b\n", b"", b"ci.skip=1", b"") + b"PACK"),
    post(PUSH, zipped(packets(MOVE + b"\0report-status-v2", b"") + b"PACK"), fields=GZIP),
    post(PUSH, packets(
        b"push-cert\0report-status", b"certificate version 0.1\n", b"push-option a\n", b"\n",
        MOVE + b"\n", b"-----BEGIN PGP SIGNATURE-----\n", b"-----END PGP SIGNATURE-----\n",
        b"push-cert-end\n", b"") + b"PACK"),
    post(b"/acme/app.git/info/lfs/objects/batch",
         b'{"operation":"upload","ref":{"name":"refs/heads/ok/a"}}', LFS),
    post(b"/acme/app/info/lfs/locks/1/unlock", b'{"force":false}', LFS),
]

GRAPHQL = [
    b'query Q($v: [T!] = [{a: -1.5e3}] @d) {a: b(x: "\\u00e9 }", y: $v) {c}} # end',
    b'mutation {ok(x: """ \\""" } """) ...F} fragment F on M @d {... on M {b}} subscription {c}',
    post(b"/graphql", b'[{"query":"mutation {ok}","operationName":null,"variables":{},'
                      b'"extensions":{"clientLibrary":{}}}]'),
    post(b"/graphql", zipped(b"{a}"), b"application/graphql; charset=utf-8", GZIP),
    request(b"GET /graphql?query=%7Ba+b%7D&extensions=%7B%7D", b"Host: a.test\r\n"),
]

MODEL_PART = b'--b\r\nContent-Disposition: form-data; name="model"\r\n\r\nok\r\n--b--\r\n'

VALUES = [
    post(b"/json?a=1;b", b'{"to":"ok1","a":[{"to":null}]}'),
    post(b"/json", b'[{"to":["ok",["ok"]]}]'),
    post(b"/form", b"a=1;b=2&to=%6fk+1", b"application/x-www-form-urlencoded", b"To: ok\r\n"),
    post(b"/query?to=ok", MODEL_PART, b"multipart/form-data; boundary=b"),
    post(b"/tools", b'[{"method":"tools/call","params":{"arguments":{"to":"ok","a":[{"b":"ok"}]},'
                    b'"name":"ok"}}]'),
    post(b"/q", b'[{"query":"mutation($v:T={b:ok},$w:U){ok(to:[$w,\\"ok\\"],a:$v) ...F}'
                b'fragment F on M{ok(a:{b:$w})}","variables":{"w":["ok",{"b":1}]}}]'),
    post(b"https://api.openai.com/v1/embeddings?model=ok",
         b'{"model":"ok","fallbacks":["ok",{"model":"models/ok"}],"tools":[{"model":null}]}'),
    post(b"https://api.openai.com/v1/audio/transcriptions", MODEL_PART,
         b"multipart/form-data; boundary=b"),
]

TOOLS = b'{"id":1,"result":{"tools":[{"name":"ok1"},{"name":"no"},{"name":"\\u006fk"}]}}'

JSON = [
    b'{"a":[-0.5e+1,{"b":null},true,false],"\\u0041\xc5\xbf":"\\ud83d\\ude00\\n\xe2\x84\xaa"} ',
    TOOLS,
    b"\xef\xbb\xbfid: 1\r\ndata: [\r\nevent: a\r\ndata:" + TOOLS + b"]\r\n\r\n: ping\n\n",
    post(b"/mcp", b'[{"id":1,"method":"tools/call","params":{"name":"ok"}},{"id":"a","result":1}]'),
    post(b"/mcp", b'{"method":"notifications/a"}', fields=b"Mcp-Method: =?base64?YQ==?=\r\n"),
    prompt(b"api.anthropic.com", b"/v1/messages",
           b'{"tools":[{"type":"custom"}],"messages":[{"content":[{"source":{"type":"url"}}]}]}'),
    prompt(b"api.openai.com", b"/v1/responses",
           b'{"tools":[{"type":"web_search","external_web_access":false}],"image_url":"data:,"}'),
    prompt(b"generativelanguage.googleapis.com", b"/v1beta/models/m:generateContent?$alt=json",
           b'{"contents":[{"parts":[{"file_data":{"fileUri":"https://a.test/"}}]}]}'),
]

WEBSOCKET = [
    message(1, b"a" + HEAD) + message(0x89, KEY) + message(0x80, TAIL) + message(0x88, b"\3\xe8"),
    b"\x82\x7e\0\x80" + KEY * 8 + b"\x82\x7f" + (65536).to_bytes(8, "big") + HEAD,
    message(1, b"one", True) + message(0x8A, b"", True) + message(0x80, b"two", True),
]

SIGNED = b";chunk-signature=" + b"0" * 64 + b"\r\n"
COUNTS = b'{"type":"response.completed","response":{"usage":{"input_tokens":3,"output_tokens":4}}}'

# A frame with a window of 1 KiB: a raw block, and a run of 300 bytes.
ZSTD = b"\x28\xb5\x2f\xfd\0\0" + b"\x20\0\0text" + b"\x63\x09\0a"

DECODER = [
    b"0" + zipped(b"one " * 9) + zipped(b"two"),
    b"1" + zlib.compress(COUNTS * 3),
    b"5" + zlib.compress(COUNTS)[2:-4],
    b"2" + ZSTD + b"\x50\x2a\x4d\x18\x02\0\0\0no" + ZSTD,
    b"2" + bytes.fromhex("28b52ffd2048750000406f6e652074776f2001009d54b8"),
    b"3" + bytes.fromhex("1b4700f88d94aec652f9564697206e77f14f38409507"),
    b"3\x0b\x01\x80{a}\x03",
]

FILTERS = [
    b".made&#45;up&sol;K\\u0065y%2b0123 \\ud83d\\udd11 &#x6d;ade\\x2dup\\/Key&plus;012%33",
    b"." + HEAD + KEY + b"made-up%2FKey%2B0123 made-up\\/Key+0123 bWFkZS11cC9LZXkrMDEyMw==" + HEAD,
    b"g\0" + counted(KEY + HEAD, 4) + b"\0" + counted(TAIL, 4),
    b"z" + zipped(b"first made-up/") + zipped(b"Key+0123"),
    b"z" + zlib.compress(b"a" * 300 + SECRET[:-1] + b"." + SECRET),
    b"z\0\x08\0\xf7\xff" + SECRET[:8] + b"\1\x08\0\xf7\xff" + SECRET[8:],
    b"s3" + SIGNED + b"one\r\n0" + SIGNED + b"\r\n",
    b"s0" + SIGNED + b"x-sum:1\r\nx-amz-trailer-signature:" + b"0" * 64 + b"\r\n\r\n",
    steps(b"ma", b'{"model":"m-1","max_tokens":9}',
          b'event: a\ndata: {"type":"message_start","message":{"usage":{"input_tokens":5}}}\r\n\r\n'
          b'data: {"delta":{"text":"h\\u00e9"}}\n\ndata: {"usage":{"output_tokens":7}}\n\n'
          b'data: {"type":"message_stop"}\n\n'),
    steps(b"mgz", b"{}", zipped(b'[{"usageMetadata":{"promptTokenCount":1,"totalTokenCount":3}}]')),
    steps(b"mb", b"{}", aws_event(b"contentBlockDelta", b'{"delta":{"text":"hi"}}')
          + aws_event(b"metadata", b'{"usage":{"inputTokens":1,"outputTokens":2}}')),
    steps(b"mb", b"{}", aws_event(b"chunk", b'{"bytes":"%s","p":"a"}' % base64.b64encode(
        b'{"amazon-bedrock-invocationMetrics":{"inputTokenCount":1,"outputTokenCount":2}}'))),
    steps(b"mo", b'{"background":true}', b'{"usage":{"prompt_tokens":1,"completion_tokens":2}}'),
    steps(b"mow", message(0x81, b'{"type":"response.create"}', True), message(0x81, COUNTS)),
]


def record(kind, name, **fields):
    if kind != "end":
        fields.update(time="2027-01-15T08:00:00.000Z", verdict="allow", kind="http", sandbox="a")
    if kind != "begin":
        fields.update(ended="complete", status=200, sent=1, duration_us=5)
    return json.dumps({"type": kind, "id": name, **fields}, separators=(",", ":")).encode() + b"\n"


AUDIT = [
    b'{"type":"header","version":1,"file":"a","previous":null,"key":"k"}\n',
    record("begin", "1", host="a.test", port=443, scheme="https", method="GET", path="/\u202e",
           secrets=["A"], flags=["learned"], labels={"a": "b"}, detail={"git": {"push": ["x"]}})
    + record("begin", "2")
    + record("whole", "3", reason="denied", count=2, ancestors=["a"], user="u", other=[1.5])
    + record("end", "2", unsent=True)
    + record("end", "1", flags=["secret_scrubbed"], detail={"usage": {"input": 1}}, address="::1"),
]


def names(*texts):
    return b"".join(counted(text, 1) for text in texts)


def approval_request(kind, *texts):
    return b"\5" + struct.pack(">QBBH", 1, kind, 0, 443) + b"".join(counted(t, 2) for t in texts)


KEEPER = [
    steps(b"\0" + (1).to_bytes(8, "big"), b"\3" + bytes(49), b"\4grant"),
    steps(b"\1" + names(b"other", b"b.a.test"), b"\1" + names(b"signer", b"[::1]")),
    steps(*(b"\2" + names(sandbox, b"s3.test", b"20270115", b"eu-west-1", b"s3")
            for sandbox in (b"signer", b"other"))),
    steps(approval_request(1, b"other", b"a.test", b"POST", b"PUT", b"/a b", b"{}", b"", b""),
          approval_request(2, b"other", b"", b"", b"", b"", b"", b"a.test", b"why"),
          b"\6" + (1).to_bytes(8, "big") + names(b"other")),
]

PLACEHOLDER = b"stand-in-0123456789"
KEYED = b"Host: keyed.test\r\nAuthorization: Bearer " + PLACEHOLDER + b"\r\n"
TYPED = KEYED + b"Content-Type: application/json\r\n"
ENTER = b"cCONNECT keyed.test:443 HTTP/1.1\r\n\r\n"
OK = b"oHTTP/1.1 200 OK\r\n"
ECHO = OK + b"X: " + KEY + b"\r\nContent-Length: 16\r\n\r\n" + KEY
STREAMED = OK + b"Transfer-Encoding: chunked\r\n\r\n8\r\n" + HEAD + b"\r\n"
REST = b"o8\r\n" + TAIL + b"\r\n0\r\nX: " + KEY + b"\r\n\r\n"
PREFACE = b"cPRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0)
CALL = b":method=POST|:scheme=https|:authority=keyed.test|:path=/|authorization=" + PLACEHOLDER
ANSWER = (frame(4, 0, 0) + headers(1, 4, b":status=200|x=" + KEY) + frame(0, 0, 1, HEAD)
          + frame(0, 0, 1, TAIL) + headers(1, 5, b"y=" + KEY))
OPENING = UPGRADE + b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: " + b"A" * 22 + b"==\r\n"
OPENED = UPGRADE + b"Sec-WebSocket-Accept: ICX+Yqv66kxgM0FcWaLWlFLwTAI=\r\n\r\n"


def get(host, path=b"/"):
    return b"GET http://%s%s HTTP/1.1\r\nHost: %s\r\n\r\n" % (host, path, host)


CONNECTION = [
    steps(b"c" + request(b"GET http://keyed.test/?key=" + PLACEHOLDER, KEYED) * 2, ECHO, STREAMED,
          REST, b"C"),
    steps(b"c" + request(b"GET http://keyed.test/", KEYED), STREAMED, b"r", REST),
    steps(b"c" + request(b"POST http://keyed.test/", TYPED + b"Expect: 100-continue\r\n",
                         b'{"key":"%s"}' % PLACEHOLDER),
          b"oHTTP/1.1 103 " + KEY + b"\r\n\r\n", OK + b"\r\n" + HEAD, b"o" + TAIL, b"O"),
    steps(b"c" + get(b"keyed.test"), OK + GZIP + b"\r\n" + zipped(b"a" * 99), b"O"),
    steps(b"c" + get(b"denied.open.test") + get(b"unlisted.test") + get(b"a.open.test")
          + get(b"keyed.test:81") + get(b"open.test") + get(b"keymoat.internal")),
    steps(b"cPOST http://open.test/open/a HTTP/1.1\r\nHost: open.test\r\nX: " + PLACEHOLDER
          + b"\r\n" + CHUNKS, ECHO, b"c" + get(b"open.test", b"/open/b"), b"O", ECHO),
    steps(b"c" + request(b"POST http://keyed.test/mcp", TYPED, b'{"id":1,"method":"tools/list"}'),
          OK + b"Content-Type: text/event-stream\r\n\r\ndata:" + TOOLS + b"\nid:" + KEY + b"\n\n"),
    steps(b"c" + request(b"POST http://keyed.test/graphql", TYPED, b'{"query":"{a}"}'), ECHO),
    steps(b"cGET http://keyed.test/ HTTP/1.1\r\n" + KEYED + OPENING + b"\r\n",
          b"oHTTP/1.1 101 Go\r\n" + OPENED + message(1, HEAD), b"o" + message(0x80, TAIL),
          b"c" + message(0x81, b'{"key":"%s"}' % PLACEHOLDER, True)),
    steps(b"c\5\1\0", b"c\5\1\0\3\x08raw.test\0\x16", b"cone", b"otwo", b"C", b"O"),
    steps(b"cCONNECT raw.test:443 HTTP/1.1\r\n\r\n", b"c" + client_hello(b"raw.test"), b"oany"),
    steps(b"cCONNECT keyed.test:80 HTTP/1.1\r\n\r\n", b"c" + request(b"HEAD /", KEYED), ECHO),
    steps(ENTER, b"t", b"c" + request(b"PUT /", KEYED, b"body"), STREAMED, REST),
    steps(ENTER, b"t", b"2", b"c" + request(b"GET /", KEYED), b"o" + ANSWER),
    steps(ENTER, b"h", PREFACE + headers(1, 4, CALL) + frame(0, 1, 1, b"a") + headers(3, 5, CALL),
          ECHO, b"p" + ECHO[1:], b"c" + frame(3, 0, 3, bytes(4))),
    steps(ENTER, b"h", b"2", PREFACE + headers(1, 5, CALL), b"o" + ANSWER,
          b"c" + headers(3, 5, CALL), b"o" + frame(7, 0, 0, b"\0\0\0\1\0\0\0\0" + KEY)),
    steps(b"x", b"c" + request(b"GET /", KEYED), ECHO),
    steps(b"x", b"t", b"c" + request(b"GET /", KEYED), ECHO),
    steps(b"d", b"c" + counted(dns_query(b"keyed.test"), 2) + counted(dns_query(b"no.test"), 2)),
]


def documented_files():
    """The manual's examples, which between them use nearly every key."""
    pages = sorted(Path(__file__).parents[2].glob("docs/**/*.md"))
    blocks = re.findall(rb"```yaml\n(.*?)```", b"".join(map(Path.read_bytes, pages)), re.DOTALL)
    return [block if b"sandboxes:" in block else block + b"sandboxes: {}\n" for block in blocks]


BODIES = [
    b"application/x-www-form-urlencoded~~a=1&%5Bkey%5D=PH;+key[0]=k",
    b"application/json~~" + json.dumps({"a": {"key": "PH", "b": [1.5, None]}, "key": "k"}).encode(),
    b'text/plain; charset=utf-8~~\xef\xbb\xbf{"a":{"k\\u0065y":"k"}}',
    b'~~/* a */{"a":1}',
    b'multipart/form-data; boundary="b"~~--b\r\nContent-Disposition: form-data; name="a"; '
    b'filename="key"\r\nContent-Type: a/b\r\n\r\nk\r\n--b\r\nContent-ID: key\r\n\r\nk\r\n--b--\r\n',
]

STRINGS = [
    json.dumps(text * 8, ensure_ascii=is_escaped)[1:].encode()
    for text in ('\tputs("a\\\\b");\r\n', "\u00e9 \u0800\ud7ff \U0001f600\U0010ffff\b")
    for is_escaped in (False, True)
]

PROJECT_FILES = [
    b"use: npm@m.test\nallow: [a.test]\nenv: [A=1]\nforward: ['1:2']\nlimits: {sent: 1kB/h}\n",
    b"secrets: {K: {}, GH_TOKEN: , P: {from: {dotenv: .env}, to: b.test}}\ngit: g.test/a\n",
]

DOTENV = [
    b"# OLD_KEY=a\r\nexport API_KEY = 'a b' # ours\nPORT: 80\nTLS_KEY=\"a\\n\nb\"\nPASSED_ON\n",
    b"DB=postgres://app:p%40@db/shop?password=a\nJ=\"{\\\"token\\\": \\\"b\\\"}\"\nR=`${DB}`",
    b"HOOK=https://a.example/q7Rk2ZpX9vLm4TnB8cWy3HsD\nC='Server=db;Password=pw'",
    b"//r.example/:_authToken=a ; ours\nregistry=https://a:b@r.example/\n",
    b'[url "https://a:b@g.example/"]\n\textraHeader = "Authorization: c"\n',
]

AGENTS = [
    *map(Path.read_bytes, sorted(Path(__file__).parents[2].glob("policy/agents/*.yaml"))),
    b'{"env": {"KEY": "k", /* a */}, // b\n"args": ["--token", "k", "x://a:k@b/", 1.5, null,]}',
    b'a."b c" = [1, {d = \'k\'}, """\n\\u00e9\\\n"""] # e\n[[f]]\n[f.env]\nTOKEN = "k"\n',
    b"Use ghp_x7Kq2Lm9Zt4Vb8Nc1Rd5 or key=x7Kq2Lm9Zt4Vb8Nc1Rd5.",
]

PACKAGES = [
    b'0{"dist-tags": {"latest": "3.0.0", "a": "1.0.0"}, "versions": {"1.0.0": {"a": [1]}, '
    b'"3.0.0": {}}, "time": {"created": "", "1.0.0": "2000-01-01T00:00:00Z"}}',
    b'1{"files": [{"filename": "a-1.tar.gz", "upload-time": "2000-01-01T00:00:00Z"}, '
    b'{"filename": "a-2-py3-none-any.whl", "hashes": {}}], "versions": ["1", "2"]}',
    b'2<p><a href="/a-1.zip#b" data-upload-time=2000-01-01>a</a><A HREF=\'a-%32.zip\'>b</A>',
    b"/n/@a%2fb/-/b-1.0.0.tgz", b"/p/b/a_b-1-py3-none-any.whl", b"/p/simple/a/", b"npm:@a/*@1",
]

CGROUPS = [
    b"0::/a b/c\n\f30 20 0:26 /a\\040b /cg rw shared:4 - cgroup2 cgroup2 rw\n",
    b"1:cpu,cpuacct:/a\n0::/\n\f31 20 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n",
]

TOKEN = b"ghp_" + b"0123456789abcdefgh" * 2
PRIVATE_KEY = (b"-----BEGIN " + b"PRIVATE KEY-----\\n"
               + (base64.b64encode(bytes(range(48))) + b"\\n") * 30 + b"-----END")
PUSH = (packets(b"a b refs/heads/c\0report-status", b"") + b"PACK" + struct.pack("!II", 2, 3)
        + b"\xb8\x02" + zlib.compress(TOKEN)
        + b"\x61\x01" + zlib.compress(b"\1\1\x90\1\x28" + TOKEN)
        + b"\x71" + bytes(20) + zlib.compress(b"\1\1\1a") + bytes(20))
LEAKS = [b"\0%20" + TOKEN + b" " + PRIVATE_KEY, b"\1" + PUSH,
         b"\2" + gzip.compress(TOKEN, mtime=0), b"\3" + gzip.compress(PUSH, mtime=0),
         b"\4" + message(0x81, TOKEN, masked=True)]

SEEDS = {
    "agents": AGENTS,
    "audit": AUDIT,
    "bodies": BODIES,
    "cgroups": CGROUPS,
    "connection": CONNECTION,
    "decoder": DECODER,
    "dotenv": DOTENV,
    "drafts": [b"1767225600000 12 folder src/a b",
               b"%s refs/heads/a\n%s*refs/heads/b\n%s*HEAD\n" % (b"a" * 40, b"0" * 40, b"f" * 64)],
    "filters": FILTERS,
    "git": GIT,
    "leaks": LEAKS,
    "graphql": GRAPHQL,
    "http": HTTP,
    "json": JSON,
    "keeper": KEEPER,
    "loader": LOADER + PROJECT_FILES + documented_files(),
    "openings": OPENINGS,
    "packages": PACKAGES,
    "rules": RULES,
    "strings": STRINGS,
    "tools": [b'banner\r\n{"id": 1,\r"result": "keymoat_0123456789abcdef"}\n\ndata: [1]'],
    "values": VALUES,
    "websocket": WEBSOCKET,
}


def main(target, folder):
    for number, seed in enumerate(SEEDS[target]):
        Path(folder, f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
