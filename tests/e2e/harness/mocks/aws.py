"""AWS keys for a sandbox, and signatures made by botocore."""

import hashlib
from urllib.parse import urlsplit

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

NAMES = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
KEYS = ["AKIAMADEUPKEYID23456", "made/up+secret/key/0123456789abcdefghijk", "made-up/token+7f3a=="]
CHUNKS = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"


def hold_keys(keymoat, use, keys):
    keymoat.environment |= dict(zip(NAMES, keys))
    keymoat.config["secrets"] |= {name: {} for name in NAMES[:len(keys)]}
    keymoat.agent["secrets"] += NAMES[:len(keys)]
    keymoat.agent["use"] = use


def placeholders(keymoat):
    variables = keymoat.env()
    return [variables[name] for name in NAMES if name in variables]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Signer:
    def __init__(self, keys, service="s3", region="eu-west-1"):
        self.is_s3 = service == "s3"
        self.auth = (S3SigV4Auth if self.is_s3 else SigV4Auth)(Credentials(*keys), service, region)

    def sign(self, method, url, headers=None, body=b"", payload=None):
        """Returns the headers of a signed request."""
        request = AWSRequest(method, url, headers or {}, body)
        self.auth.payload = lambda _: payload or sha256(body)
        self.auth.add_auth(request)
        return dict(request.headers)

    def signature_of(self, received):
        """What the signature of a request that an origin has received should be."""
        names = received["Authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
        request = AWSRequest(received.method, f"https://{received['Host']}{received.target}",
                             {name: received[name] for name in names}, received.body)
        request.context["timestamp"] = received["X-Amz-Date"]
        text = self.auth.string_to_sign(request, self.auth.canonical_request(request))
        return self.auth.signature(text, request)

    def chunked(self, headers, pieces, trailer=None):
        """The aws-chunked body that follows a head with these headers."""
        request = AWSRequest()
        time = request.context["timestamp"] = headers["X-Amz-Date"]
        previous, body = headers["Authorization"][-64:], b""

        def sign(kind, *hashes):
            lines = [f"AWS4-HMAC-SHA256-{kind}", time, self.auth.credential_scope(request)]
            return self.auth.signature("\n".join([*lines, previous, *hashes]), request)

        for piece in [*pieces, b""]:
            previous = sign("PAYLOAD", sha256(b""), sha256(piece))
            body += f"{len(piece):x};chunk-signature={previous}\r\n".encode()
            body += piece + b"\r\n" if piece else b""
        if trailer:
            signature = sign("TRAILER", sha256(f"{trailer}\n".encode()))
            body += f"{trailer}\r\nx-amz-trailer-signature:{signature}\r\n".encode()
        return body + b"\r\n"


def signed_call(keymoat, signer, method, url, headers=None, body=b"", payload=None):
    headers = {"Host": urlsplit(url).netloc} | (headers or {})
    return keymoat.call(url, method, signer.sign(method, url, headers, body, payload), body or None)
