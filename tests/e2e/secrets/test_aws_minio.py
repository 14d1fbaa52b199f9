"""A real MinIO, and the real AWS CLI holding only placeholders."""

import base64
import os
import zlib

import pytest

from harness import run
from harness.mocks.aws import CHUNKS, KEYS, Signer, hold_keys, placeholders, sha256, signed_call
from harness.process import writable_memory
from harness.programs.servers import minio
from harness.sources import written_down
from harness.programs.tools import shown_to_all

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def programs():
    with shown_to_all("aws") as folder:
        yield folder


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory, programs):
    with minio(tmp_path_factory.mktemp("minio"), programs, *KEYS[:2]) as address:
        yield address


@pytest.fixture
def bucket(keymoat, endpoint):
    """The URL of a new bucket, which is all of MinIO that the sandbox may use."""
    url = f"http://store.example.com/bucket-{os.urandom(4).hex()}"
    keymoat.hosts["store.example.com"] = endpoint
    hold_keys(keymoat, [f"aws-write@{url}"], KEYS[:2])
    assert signed_call(keymoat, signer_of(keymoat.start()), "PUT", url).status == 200
    return url


def signer_of(keymoat):
    return Signer(placeholders(keymoat), region="us-east-1")


def test_the_cli_uploads_in_parts_and_downloads(keymoat, bucket, programs):
    endpoint, name = bucket.rsplit("/", 1)
    variables = keymoat.env() | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "us-east-1",
                                 "AWS_ENDPOINT_URL": endpoint}
    data, place = os.urandom(17 << 20), f"s3://{name}/a b+c/\u00e9=1"
    (keymoat.folder / "sent").write_bytes(data)
    assert not set(KEYS) & set(variables.values())
    for source, target in ("sent", place), (place, "fetched"):
        run([programs / "python", programs / "aws", "s3", "cp", "--no-progress", source, target],
            keymoat.folder, variables)
    assert sha256((keymoat.folder / "fetched").read_bytes()) == sha256(data)
    assert len(keymoat.log(method="POST")) == 2

    worker, = keymoat.workers()
    found = {key for memory in writable_memory(worker) for key in KEYS if key.encode() in memory}
    assert found == {KEYS[0]}
    assert written_down(keymoat, KEYS) == set()


@pytest.mark.parametrize("has_trailer", [False, True])
def test_signed_chunks_are_accepted(keymoat, bucket, has_trailer):
    signer, url = signer_of(keymoat), f"{bucket}/streamed"
    pieces = [os.urandom(size) for size in (65536, 65536, 100)]
    data = b"".join(pieces)
    headers = {"Content-Encoding": "aws-chunked", "X-Amz-Decoded-Content-Length": str(len(data))}
    trailer = None
    if has_trailer:
        name = headers["X-Amz-Trailer"] = "x-amz-checksum-crc32"
        trailer = f"{name}:{base64.b64encode(zlib.crc32(data).to_bytes(4, 'big')).decode()}"
    headers = signer.sign("PUT", url, headers, payload=CHUNKS + "-TRAILER" * has_trailer)
    response = keymoat.call(url, "PUT", headers, signer.chunked(headers, pieces, trailer))
    assert response.status == 200, response.body
    assert sha256(signed_call(keymoat, signer, "GET", url).body) == sha256(data)
