"""Signing again, with botocore as the sandbox's client and as the origin's judge."""

import json
import os

import pytest

from harness import wait_until
from harness.mocks.aws import (CHUNKS, KEYS, NAMES, Signer, hold_keys, placeholders, sha256,
                               signed_call)
from harness.daemon import OTHER
from harness.process import writable_memory
from harness.sources import written_down

BUCKET = "ours.s3.eu-west-1.amazonaws.com"
SHARED = "s3.eu-west-1.amazonaws.com"
QUEUES = "sqs.eu-west-1.amazonaws.com"
URL = f"https://{BUCKET}/object"
FOREIGN = ["AKIASOMEONEELSE23456", "x" * 40]


@pytest.fixture
def keymoat(keymoat, origin):
    keymoat.hosts |= {host: origin.address for host in (BUCKET, SHARED, QUEUES)}
    hold_keys(keymoat, [f"aws-write@{at}" for at in (BUCKET, f"{SHARED}/ours", QUEUES)], KEYS)
    return keymoat


@pytest.fixture
def signer(proxy):
    return Signer(placeholders(proxy))


def assert_signed(request, keys=KEYS, service="s3"):
    assert f"Credential={keys[0]}/" in request["Authorization"]
    assert request["X-Amz-Security-Token"] == keys[2]
    assert request["Authorization"][-64:] == Signer(keys, service).signature_of(request)


@pytest.mark.parametrize("payload", [None, "UNSIGNED-PAYLOAD",
                                     "STREAMING-UNSIGNED-PAYLOAD-TRAILER"])
def test_an_upload_is_signed_as_it_is_sent(proxy, origin, signer, payload):
    headers = {"Accept-Encoding": "xz, gzip", "Cookie": "a=b", "X-Amz-Meta-Note": "two   words"}
    url = f"https://{BUCKET}/a%20b/%C3%A9%2B?uploadId=x%2Fy&partNumber=1&acl"
    assert signed_call(proxy, signer, "PUT", url, headers, b"data", payload).status == 200
    request, = origin.requests
    assert_signed(request)
    assert request.body == b"data" and "xz" not in request["Accept-Encoding"]
    assert "accept-encoding;host;x-amz-content-sha256" in request["Authorization"]
    assert sorted(proxy.record(method="PUT")["secrets"]) == NAMES


def test_another_service_has_its_body_hashed_and_its_path_encoded_twice(proxy, origin):
    signer = Signer(placeholders(proxy), "sqs")
    url = f"https://{QUEUES}/a%3Ab/"
    assert signed_call(proxy, signer, "POST", url, body=os.urandom(200000)).status == 200
    assert_signed(origin.requests[0], service="sqs")


@pytest.mark.parametrize("trailer", [None, "x-amz-checksum-crc32:AAAAAA=="])
def test_chunks_are_signed_again(proxy, origin, signer, trailer):
    pieces = [os.urandom(size) for size in (65536, 300000, 1)]
    headers = signer.sign("PUT", URL, payload=CHUNKS + ("-TRAILER" if trailer else ""))
    assert proxy.call(URL, "PUT", headers, signer.chunked(headers, pieces, trailer)).status == 200
    request, = origin.requests
    assert_signed(request)
    assert sha256(request.body) == sha256(Signer(KEYS).chunked(request, pieces, trailer))


def test_what_is_not_signed_again(proxy, origin, signer):
    own = placeholders(proxy)
    good = signer.sign("GET", URL)

    def changed(old, new):
        return {name: value.replace(old, new) for name, value in good.items()}

    def copy(url, source):
        return url, signer.sign("GET", url, {"X-Amz-Copy-Source": source})

    refusals = {
        (403, "secret_out_of_scope"): [
            (f"https://{OTHER}/", good), (URL, changed("eu-west-1", "us-east-1")),
            (URL, changed("/s3/", "/sts/")), (f"{URL}?X-Amz-Credential={own[0]}%2F1", {}),
            copy(URL, "theirs/a"), copy(f"https://{SHARED}/ours/a", "/theirs/a"),
            copy(f"https://{SHARED}/ours/a", "ours/%2E%2E/theirs/a"),
            (f"{URL}?x-amz-copy-source=theirs/a", good)],
        (403, "foreign_credential"): [
            (URL, Signer(FOREIGN).sign("GET", URL)), (URL, changed(own[2], "theirs")),
            (f"{URL}?X-Amz-Credential={FOREIGN[0]}%2F1", good),
            (f"{URL}?AWSAccessKeyId={FOREIGN[0]}", {})],
        (400, "malformed"): [
            (URL, changed("HMAC", "ECDSA-P256")),
            (URL, changed(good["X-Amz-Date"][:8], "20200101")),
            (URL, changed(sha256(b""), "STREAMING-AWS4-HMAC-SHA256-EVENTS"))],
    }
    for (status, reason), calls in refusals.items():
        for url, headers in calls:
            response = proxy.call(url, "GET", headers)
            assert (response.status, response["Keymoat-Reason"]) == (status, reason), (url, headers)
    for unsigned in {}, {"Authorization": "token"}, {"Authorization": own[1]}:
        headers = {"Content-Type": "multipart/form-data; boundary=a", **unsigned}
        assert proxy.call(URL, "POST", headers, b"--a--")["Keymoat-Reason"] == "foreign_credential"
    assert "SigV4a" in proxy.call(URL, "GET", changed("HMAC", "ECDSA-P256")).json()["message"]
    assert origin.requests == []
    for url, headers in (copy(URL, "ours/a"),
                         copy(f"https://{SHARED}/ours/a", "/ours/b?versionId=1")):
        assert proxy.call(url, "GET", headers).status == 200


def test_an_error_that_quotes_the_keys_is_scrubbed(proxy, origin, signer):
    quotes = [KEYS[0], KEYS[2], KEYS[2].encode().hex(" ")]
    origin.script("/object", lambda peer, _: peer.respond(f"<E>{'|'.join(quotes)}</E>", 403))
    response = signed_call(proxy, signer, "GET", URL)
    assert response.status == 403 and response.body.startswith(b"<E>")
    assert [quote for quote in quotes if quote.encode() in response.body] == []


@pytest.mark.parametrize("changes", [[1], [0, 1, 2]])
def test_keys_rotate_together_and_no_worker_sees_the_secret_one(keymoat, origin, changes):
    later = [key[::-1] if i in changes else key for i, key in enumerate(KEYS)]
    path = keymoat.folder / "keys.json"
    path.write_text(json.dumps(KEYS))
    for i, name in enumerate(NAMES):
        keymoat.config["secrets"][name] = {"from": {"file": str(path), "json": f"/{i}"}}
    signer = Signer(placeholders(keymoat.start()))

    def signed_with():
        assert signed_call(keymoat, signer, "GET", URL).status == 200
        request = origin.requests[-1]
        is_old = request["Authorization"][-64:] == Signer(KEYS).signature_of(request)
        assert_signed(request, KEYS if is_old else later)
        return KEYS if is_old else later

    def found_in(pid):
        return {key for memory in writable_memory(pid) for key in KEYS + later
                if key.encode() in memory}

    assert signed_with() == KEYS
    path.with_suffix(".new").write_text(json.dumps(later))
    path.with_suffix(".new").rename(path)
    wait_until(lambda: signed_with() == later, "the new keys")
    worker, = keymoat.workers()
    assert found_in(worker) == {KEYS[0], KEYS[2], later[0], later[2]}
    assert later[1] in found_in(keymoat.process.pid)
    assert written_down(keymoat, KEYS + later) == set()


@pytest.mark.parametrize("use, advice", [
    ("aws", "aws@BUCKET.s3.REGION"), (f"aws@{SHARED}", "everyone's buckets"),
    ("aws-write@sts.eu-west-1.amazonaws.com", "hands out credentials"),
    ("aws@iam.amazonaws.com", "hands out credentials")])
def test_check_says_how_to_narrow(keymoat, use, advice):
    keymoat.agent["use"] = [use]
    result = keymoat.command("check", status=2)
    assert advice in result.stdout + result.stderr
