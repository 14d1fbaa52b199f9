"""A git host on an Origin: git-http-backend, and a minimal LFS server."""

import json
import subprocess
from urllib.parse import unquote

from harness.system import clean_environment, run

LFS_TYPE = {"Content-Type": "application/vnd.git-lfs+json"}
SETTINGS = {
    "http.receivepack": "true",
    "receive.advertisePushOptions": "true",
    "receive.certNonceSeed": "made-up",
    "receive.shallowUpdate": "true",
    "receive.denyDeleteCurrent": "ignore",
}


class Forge:
    """Ignores the case of paths, as GitHub does. With `login`, any other login gets 401."""

    def __init__(self, origin, folder, login=None):
        self.origin = origin
        self.folder = folder
        self.login = login
        self.objects = {}
        folder.mkdir()
        origin.script(None, self._serve)

    def create(self, name, *options):
        place = self.folder / f"{name}.git"
        run(["git", "init", "-q", "--bare", "-b", "main", *options, place], self.folder)
        with open(place / "config", "a") as config:
            for key, value in SETTINGS.items():
                config.write("[{}]\n{} = {}\n".format(*key.split("."), value))

    def refs(self, name):
        return run(["git", "-C", f"{name}.git", "for-each-ref", "--format=%(refname)"],
                   self.folder).stdout.split()

    @property
    def pushes(self):
        """The bodies of the pushes that arrived, without git's empty probes."""
        return [request.body for request in self.origin.requests
                if request.path.endswith("/git-receive-pack") and request.body != b"0000"]

    def _serve(self, peer, request):
        peer.read_body(request)
        path = unquote(request.path).lower().replace("/head", "/HEAD")
        if self.login and request["Authorization"] != self.login:
            peer.respond("", 401, {"WWW-Authenticate": 'Basic realm="forge"'})
        elif "/info/lfs/" in path:
            self._serve_lfs(peer, request, *path.split("/info/lfs/"))
        else:
            self._serve_git(peer, request, path)

    def _serve_git(self, peer, request, path):
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
            "REQUEST_METHOD": request.method, "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": request["Content-Encoding"] or "",
            "GIT_PROTOCOL": request["Git-Protocol"] or "",
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, stdout=subprocess.PIPE,
                                env=clean_environment(self.folder) | variables).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        headers.pop("Content-Length", None)
        peer.respond(body, int(headers.pop("Status", "200")[:3]), headers)

    def _serve_lfs(self, peer, request, repo, route):
        if route == "objects/batch":
            batch = request.json()
            place = f"https://{request['Host']}{repo}/info/lfs/objects/"
            objects = [item | {"actions": {batch["operation"]: {"href": place + item["oid"]}}}
                       for item in batch["objects"]]
            peer.respond(json.dumps({"objects": objects}), 200, LFS_TYPE)
        elif route.startswith("locks"):
            lock = {"id": "1", "path": "large.bin", "locked_at": "2026-01-01T00:00:00Z"}
            peer.respond(json.dumps({"lock": lock, "locks": [lock], "ours": [], "theirs": []}),
                         200, LFS_TYPE)
        elif request.method == "PUT":
            self.objects[route] = request.body
            peer.respond("")
        else:
            peer.respond(self.objects[route])
