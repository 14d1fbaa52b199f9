"""Token endpoints that check a request as their specifications say, and an API that accepts only
their unexpired tokens."""

import base64
import json
import secrets
import time
from datetime import datetime, timezone
from urllib.parse import parse_qsl, unquote_plus

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

ISSUER = "login.example.com"


class Refusal(Exception):
    """A status and an error code."""


def require(condition, status, code):
    if not condition:
        raise Refusal(status, code)


def new_key():
    return rsa.generate_private_key(65537, 2048)


def pem_of(key, form=PrivateFormat.PKCS8):
    return key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()


def verified(token, key, status, code):
    """The header and claims of an RS256 token that is in force (RFC 7515, RFC 7519)."""
    require(not set(token) & set("+/="), status, code)
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in token.split("."))
    try:
        key.public_key().verify(signature, token.rpartition(".")[0].encode(), padding.PKCS1v15(),
                                SHA256())
    except InvalidSignature:
        raise Refusal(status, code) from None
    header, claims = json.loads(header), json.loads(claims)
    require(header["alg"] == "RS256" and claims["iat"] <= time.time() < claims["exp"], status, code)
    return header, claims


class Issuer:
    """Serves `path` at ISSUER, and /check at the keymoat's origin. `tokens` maps to expiries."""

    path = "/token"

    def __init__(self, keymoat, server):
        self.server = server
        self.url = f"https://{ISSUER}{self.path}"
        self.life = 3600
        self.down = False
        self.tokens = {}
        self.refusals = []
        keymoat.hosts[ISSUER] = server.address
        server.script(self.path, self._serve)
        keymoat.origin.script("/check", self._check)

    def mint(self):
        token = "minted-" + secrets.token_hex(12)
        self.tokens[token] = time.time() + self.life
        return token

    def _check(self, peer, request):
        expiry = self.tokens.get(request["Authorization"].removeprefix("Bearer "), 0)
        peer.respond("ok", 200 if time.time() < expiry else 401)

    def _serve(self, peer, request):
        peer.read_body(request)
        try:
            require(not self.down, 503, "temporarily_unavailable")
            require(request.method == "POST", 405, "invalid_request")
            status, answer = self.grant(request)
        except Refusal as refusal:
            status, code = refusal.args
            self.refusals.append(code)
            # A careless endpoint repeats what it was sent.
            answer = {"error": code, "error_description": (request.head + request.body).decode()}
        peer.respond(json.dumps(answer), status, {"Content-Type": "application/json"})

    def form_of(self, request):
        require(request["Content-Type"] == "application/x-www-form-urlencoded", 400,
                "invalid_request")
        self.form = dict(parse_qsl(request.body.decode(), strict_parsing=True))
        return self.form

    def bearer_answer(self):
        return {"access_token": self.mint(), "token_type": "Bearer", "expires_in": self.life}


class OAuth(Issuer):
    """RFC 6749. A refresh token works once; `unspent` has those that still do."""

    client, secret, seed = "client:1", "client secret+/&5d1c07be", "refresh-seed-93be41d0"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.unspent = {self.seed}
        self.refresh_tokens = [self.seed]
        self.delay = 0

    def grant(self, request):
        form = self.form_of(request)
        login = form.get("client_id"), form.get("client_secret")
        if request["Authorization"]:
            require(login == (None, None), 400, "invalid_request")
            pair = base64.b64decode(request["Authorization"].removeprefix("Basic ")).decode()
            login = tuple(map(unquote_plus, pair.split(":", 1)))
        require(login == (self.client, self.secret), 401, "invalid_client")
        if form["grant_type"] == "client_credentials":
            return 200, self.bearer_answer()
        require(form["grant_type"] == "refresh_token", 400, "unsupported_grant_type")
        require(form["refresh_token"] in self.unspent, 400, "invalid_grant")
        self.unspent.remove(form["refresh_token"])
        time.sleep(self.delay)
        self.refresh_tokens.append("refresh-" + secrets.token_hex(12))
        self.unspent.add(self.refresh_tokens[-1])
        return 200, self.bearer_answer() | {"refresh_token": self.refresh_tokens[-1]}


class GitHub(Issuer):
    """Installation 42 of app 7, with two repositories. `narrowing` is the last scope requested."""

    path = "/api/v3/app/installations/42/access_tokens"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.key = new_key()

    def grant(self, request):
        require(request["User-Agent"], 403, "no user agent")
        scheme, token = request["Authorization"].split(" ")
        _, claims = verified(token, self.key, 401, "bad token")
        require(scheme == "Bearer" and claims["iss"] in (7, "Iv1.client"), 401, "bad issuer")
        require(claims["exp"] <= time.time() + 600, 401, "expires too late")
        self.narrowing = request.json()
        require(set(self.narrowing.get("repositories", [])) <= {"app", "docs"}, 422, "repository")
        token = self.mint()
        expiry = datetime.fromtimestamp(self.tokens[token], timezone.utc)
        return 201, {"token": token, "expires_at": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}


class Google(Issuer):
    """RFC 7523, for one service account. `claims` are those of the last assertion."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.key = new_key()
        self.account = {"type": "service_account", "client_email": "agent@project.example",
                        "private_key_id": "k1", "private_key": pem_of(self.key),
                        "token_uri": self.url}

    def grant(self, request):
        form = self.form_of(request)
        require(form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer", 400,
                "unsupported_grant_type")
        header, self.claims = verified(form["assertion"], self.key, 400, "invalid_grant")
        require((header["kid"], self.claims["iss"], self.claims["aud"])
                == ("k1", self.account["client_email"], self.url), 400, "invalid_grant")
        require(self.claims["exp"] - self.claims["iat"] <= 3600, 400, "invalid_grant")
        require(self.claims["scope"], 400, "invalid_scope")
        return 200, self.bearer_answer()
