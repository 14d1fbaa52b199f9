"""Git LFS as gitlab.com and github.com serve it: each transfer needs a header from the batch."""

import hashlib
import json

from harness.client import basic
from harness.mocks.forge import LFS_TYPE, Forge

GITHUB_STORE = "github-cloud.s3.amazonaws.com"
GITHUB_DOWNLOADS = "github-cloud.githubusercontent.com"
# A signed link is long enough to take a batch of 100 objects well over 64 KiB.
SIGNATURE = "?signature=" + "5" * 900


def _action(url, authorization=None, **headers):
    if authorization:
        headers["Authorization"] = authorization
    return {"href": f"https://{url}", "header": headers}


def _gitlab_actions(repo, oid, size):
    """One token serves the whole batch."""
    url = f"gitlab.com{repo}/gitlab-lfs/objects/{oid}"
    token = basic("me", "made-up-lfs-token-" + "7c" * 300)
    headers = {"Content-Type": "application/octet-stream", "Transfer-Encoding": "chunked"}
    return {"upload": _action(f"{url}/{size}", token, **headers), "download": _action(url, token)}


def _github_actions(repo, oid, size):
    """Each object has two tokens of its own for an upload, and a signed link for a download."""
    digest = hashlib.sha256(oid.encode()).hexdigest()
    signed = ("AWS4-HMAC-SHA256 Credential=MADEUP/20260101/us-east-1/s3/aws4_request,"
              f"SignedHeaders=host;x-amz-content-sha256;x-amz-date,Signature={digest}")
    return {
        "upload": _action(f"{GITHUB_STORE}/alambic/media/1/{oid}{SIGNATURE}", signed,
                          **{"x-amz-content-sha256": oid, "x-amz-date": "20260101T000000Z"}),
        "verify": _action(f"lfs.github.com{repo.removesuffix('.git')}/objects/{oid}/verify",
                          f"RemoteAuth {digest[::-1]}==", Accept=LFS_TYPE["Content-Type"]),
        "download": _action(f"{GITHUB_DOWNLOADS}/alambic/media/1/{oid}{SIGNATURE}"),
    }


class HostedForge(Forge):
    """`tokens` has each Authorization value that it gave out, and `batches` each answer's size."""

    HOSTS = ("gitlab.com", "github.com", "lfs.github.com", GITHUB_STORE, GITHUB_DOWNLOADS)

    def __init__(self, origin, folder, login):
        super().__init__(origin, folder, login)
        self.tokens = set()
        self.batches = []
        self.verified = set()
        self._transfers = {}

    def _serve(self, peer, request):
        transfer = self._transfers.get(f"https://{request['Host']}{request.target}")
        if not transfer:
            return super()._serve(peer, request)
        peer.read_body(request)
        name, oid, authorization = transfer
        if request["Authorization"] != authorization:
            return peer.respond("", 403)
        if name == "upload":
            self.objects[oid] = request.body
        elif name == "verify":
            self.verified.add(oid)
        peer.respond(self.objects[oid] if name == "download" else "")

    def _serve_lfs(self, peer, request, repo, route):
        if route != "objects/batch":
            return super()._serve_lfs(peer, request, repo, route)
        batch = request.json()
        actions_of = _gitlab_actions if request["Host"] == "gitlab.com" else _github_actions
        is_download = batch["operation"] == "download"
        for item in batch["objects"]:
            if not is_download and item["oid"] in self.objects:
                continue
            actions = actions_of(repo, item["oid"], item["size"])
            item["authenticated"] = True
            item["actions"] = {name: action for name, action in actions.items()
                               if (name == "download") == is_download}
            for name, action in item["actions"].items():
                token = action["header"].get("Authorization")
                self._transfers[action["href"]] = (name, item["oid"], token)
                self.tokens |= {token} - {None}
        answer = json.dumps({"objects": batch["objects"]})
        self.batches.append(len(answer))
        peer.respond(answer, 200, LFS_TYPE)
