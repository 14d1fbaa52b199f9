"""A secret is scrubbed however the real encoders of Node, Python and PHP escape it."""

import base64
import html
import json
import string
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import pytest

from harness import API, OTHER, run

VALUES = [f"made{string.punctuation} up-fjord", "made-up é€🔑 %41&amp;\\u0041+'*~(key)"]

NODE = """
const value = process.env.VALUE;
console.log([
    new URLSearchParams({a: value}).toString().slice(2),
    encodeURI(value),
    encodeURIComponent(value),
    require("querystring").escape(value),
    JSON.stringify(value).slice(1, -1),
    Object.assign(new URL("http://a.test"), {search: value + "."}).search.slice(1, -1),
].join("\\n"));
"""
PHP = """
$value = getenv("VALUE");
$hex = JSON_HEX_TAG | JSON_HEX_AMP | JSON_HEX_APOS | JSON_HEX_QUOT;
echo implode("\\n", [
    urlencode($value),
    rawurlencode($value),
    htmlspecialchars($value),
    htmlentities($value),
    htmlentities($value, ENT_QUOTES | ENT_HTML5),
    filter_var($value, FILTER_SANITIZE_SPECIAL_CHARS),
    addslashes($value),
    substr(json_encode($value), 1, -1),
    substr(json_encode($value, $hex), 1, -1),
    substr(json_encode(base64_encode($value)), 1, -1),
]);
"""


def spellings(value, folder):
    environment = {"VALUE": value}
    return [
        *run(["node", "-e", NODE], folder, environment).stdout.splitlines(),
        *run(["php", "-r", PHP], folder, environment).stdout.splitlines(),
        quote(value), quote_plus(value), html.escape(value), escape(value), repr(value)[1:-1],
        html.escape(value).encode("ascii", "xmlcharrefreplace").decode(), json.dumps(value)[1:-1],
        quote_plus(base64.b64encode(value.encode())),
    ]


@pytest.mark.release
@pytest.mark.parametrize("value", VALUES, ids=["punctuation", "wide"])
def test_each_encoder(keymoat, origin, value):
    keymoat.environment["API_KEY"] = value
    proxy = keymoat.start()
    texts = [text.encode() for text in spellings(value, keymoat.folder)]
    assert len(texts) == 24
    padding = b"<p>100% other &amp; harmless\\n</p>" * 4
    body = b"\n".join(padding + text for text in texts)
    origin.script("/", lambda peer, _: peer.respond(body, headers={"Location": texts[0].decode()}))

    response = proxy.call(f"https://{API}/")
    assert response.body.split(b"\n") == [padding + b"*" * len(text) for text in texts]
    assert response["Location"] == "*" * len(texts[0])
    assert proxy.record()["flags"] == ["secret_scrubbed"]
    assert proxy.call(f"https://{OTHER}/").body == body
