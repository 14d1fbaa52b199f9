"""What a real registry needs around it: a token server, and an image to hold."""

import base64
import datetime
import gzip
import hashlib
import io
import json
import secrets
import tarfile
import time
from urllib.parse import parse_qs, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from harness.client import basic

ISSUER = "made-up-issuer"


def _encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


class TokenServer:
    """A script for an origin. The user may do anything, and others may pull from public/."""

    def __init__(self, user, password):
        self._login = basic(user, password)
        self._key = rsa.generate_private_key(65537, 2048)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, ISSUER)])
        now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
        self._certificate = x509.CertificateBuilder(
            name, name, self._key.public_key(), 1, now - day, now + day,
        ).add_extension(x509.BasicConstraints(True, None), True).sign(self._key, hashes.SHA256())
        self.pem = self._certificate.public_bytes(serialization.Encoding.PEM)
        self.issued = []

    def _sign(self, claims):
        chain = [base64.b64encode(self._certificate.public_bytes(serialization.Encoding.DER))]
        header = {"typ": "JWT", "alg": "RS256", "x5c": [der.decode() for der in chain]}
        text = b".".join(_encode(json.dumps(part).encode()) for part in (header, claims))
        signature = self._key.sign(text, padding.PKCS1v15(), hashes.SHA256())
        return (text + b"." + _encode(signature)).decode()

    def __call__(self, peer, request):
        query = parse_qs(urlsplit(request.target).query)
        if request["Authorization"] not in (None, self._login):
            return peer.respond('{"details": "wrong password"}', 401)
        access = [{"type": kind, "name": name,
                   "actions": actions.split(",") if request["Authorization"] else ["pull"]}
                  for kind, name, actions in (scope.split(":") for scope in query.get("scope", []))
                  if request["Authorization"] or name.startswith("public/")]
        now = int(time.time())
        token = self._sign({"iss": ISSUER, "sub": "", "aud": query["service"][0], "access": access,
                            "iat": now, "nbf": now - 60, "exp": now + 300,
                            "jti": secrets.token_hex(8)})
        self.issued.append(token)
        peer.respond(json.dumps({"token": token, "access_token": token, "expires_in": 300}))


def write_image(folder):
    """Writes an image as skopeo's dir: transport has it, and returns its layer's file."""
    def blob(kind, data):
        digest = hashlib.sha256(data).hexdigest()
        (folder / digest).write_bytes(data)
        return {"mediaType": f"application/vnd.docker.{kind}", "size": len(data),
                "digest": f"sha256:{digest}"}

    folder.mkdir()
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        member = tarfile.TarInfo("noise")
        member.size = 1 << 20
        archive.addfile(member, io.BytesIO(secrets.token_bytes(member.size)))
    unpacked = hashlib.sha256(tar.getvalue()).hexdigest()
    layers = {"type": "layers", "diff_ids": [f"sha256:{unpacked}"]}
    config = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": layers}).encode()
    layer = blob("image.rootfs.diff.tar.gzip", gzip.compress(tar.getvalue()))
    (folder / "manifest.json").write_text(json.dumps({
        "schemaVersion": 2, "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
        "config": blob("container.image.v1+json", config), "layers": [layer]}))
    (folder / "version").write_text("Directory Transport Version: 1.1\n")
    return folder / layer["digest"].removeprefix("sha256:")
