"""Mocks of public services. Each `serve_` function adds one to a Site, with tiny contents."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness.system import clean_environment, free_address, run
from harness.protocols.websocket import echo
from harness.wire import chunk, to_bytes

GREETING = "hello from the origin"
NPM_MIRROR = "npm.mirror.example"
DEBIAN_MIRROR = "debian.mirror.example"
GEMINI = "generativelanguage.googleapis.com"
GEMINI_SERVICE = "google.ai.generativelanguage.v1beta.GenerativeService"


class Site:
    """Many hosts on one origin. `seen` has each call's "METHOD host/path" and its headers."""

    def __init__(self, keymoat, folder, cleanups, origin=None):
        self.keymoat = keymoat
        self.origin = origin or keymoat.origin
        self.folder = folder
        self.cleanups = cleanups
        self.seen = []
        self._pages = {}
        self.origin.script(None, self._serve)

    def script(self, url, function):
        """`url` has no scheme and no query. Calls `function(peer, request)`, with the body read."""
        self.keymoat.hosts[url.partition("/")[0]] = self.origin.address
        self._pages[url] = function

    def put(self, url, body, media="application/octet-stream", status=200, **headers):
        if isinstance(body, (dict, list)):
            body, media = json.dumps(body), "application/json"
        self.script(url, lambda peer, request: peer.respond(
            "" if request.method == "HEAD" else body, status, {"Content-Type": media, **headers}))

    def redirect(self, url, to):
        self.put(url, "", status=302, Location=f"https://{to}")

    def _serve(self, peer, request):
        peer.read_body(request)
        url = (request["Host"] or request[":authority"]) + request.path
        self.seen.append((f"{request.method} {url}", request.head.decode()))
        if page := self._pages.get(url):
            page(peer, request)
        else:
            peer.respond("", 404)


def tarball(files, compression="gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def sha256(data):
    return hashlib.sha256(to_bytes(data)).hexdigest()


def serve_github_api(site):
    archive = tarball({"greeting": GREETING})
    site.redirect("api.github.com/repos/acme/app/tarball", "codeload.github.com/acme/app/tar.gz/v1")
    site.put("codeload.github.com/acme/app/tar.gz/v1", archive)
    site.redirect("github.com/acme/app/releases/download/v1/app.tgz",
                  "release-assets.githubusercontent.com/1")
    site.put("release-assets.githubusercontent.com/1", archive)

    first, rest = GREETING.split(" ", 1)
    site.put("api.github.com/repos/acme/app/issues", [{"title": first}],
             Link='<https://api.github.com/repositories/1/issues?page=2>; rel="next"')
    site.put("api.github.com/repositories/1/issues", [{"title": rest}])


def serve_github_page(site):
    site.put("github.com/acme/app", '<link rel="icon" href="data:,"><body><script '
             'src="https://raw.githubusercontent.com/acme/app/main/a.js"></script>', "text/html")
    site.put("raw.githubusercontent.com/acme/app/main/a.js",
             f"document.body.textContent = '{GREETING}'", "text/javascript")


def _private(page):
    def guarded(peer, request):
        if request["Authorization"]:
            page(peer, request)
        else:
            peer.respond("", 401, {"WWW-Authenticate": 'Basic realm="private"'})

    return guarded


def serve_github_repository(site):
    """Serves a private repository with the greeting twice: as `plain`, and in LFS as `large`."""
    digest, size = sha256(GREETING), len(GREETING)
    files = {
        "plain": GREETING,
        "large": f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n",
        ".gitattributes": "large filter=lfs -text\n",
    }
    for name, text in files.items():
        (site.folder / name).write_text(text)
    run(["sh", "-ec", 'git init -q -b main; git add "$@"; '
         "git -c user.name=Test -c user.email=test@example.com commit -qm first", "sh", *files],
        site.folder, {"GIT_CONFIG_NOSYSTEM": "1"})

    def upload_pack(peer, request):
        kind = "advertisement" if request.method == "GET" else "result"
        output = subprocess.run(
            ["git", "upload-pack", "--stateless-rpc",
             *["--advertise-refs"] * (request.method == "GET"), site.folder],
            input=request.body, stdout=subprocess.PIPE, check=True,
            env=clean_environment(site.folder) | {"GIT_PROTOCOL": request["Git-Protocol"]}).stdout
        peer.respond(output, 200, {"Content-Type": f"application/x-git-upload-pack-{kind}"})

    def batch(peer, _):
        download = {"href": "https://github-cloud.githubusercontent.com/object"}
        entry = {"oid": digest, "size": size, "authenticated": True,
                 "actions": {"download": download}}
        peer.respond(json.dumps({"objects": [entry]}), 200,
                     {"Content-Type": "application/vnd.git-lfs+json"})

    site.script("github.com/acme/app.git/info/refs", _private(upload_pack))
    site.script("github.com/acme/app.git/git-upload-pack", _private(upload_pack))
    site.script("github.com/acme/app.git/info/lfs/objects/batch", _private(batch))
    site.put("github-cloud.githubusercontent.com/object", GREETING)


def serve_npm(site):
    manifest = {"name": "@acme/tiny", "version": "1.0.0"}
    package = tarball({"package/package.json": json.dumps(manifest),
                       "package/index.js": f"module.exports = '{GREETING}'"})
    url = f"{NPM_MIRROR}/@acme/tiny/-/tiny-1.0.0.tgz"
    dist = {"tarball": f"https://{url}",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()}
    site.put(url, package)
    site.put(url.replace("@acme/", "@acme%2f"), package)  # as Yarn spells it
    site.put(f"{NPM_MIRROR}/@acme%2ftiny", {
        "name": "@acme/tiny", "dist-tags": {"latest": "1.0.0"},
        "time": {"1.0.0": "2000-01-01T00:00:00Z"},
        "versions": {"1.0.0": manifest | {"dist": dist}}})
    site.put(f"{NPM_MIRROR}/-/npm/v1/security/advisories/bulk", {})


def serve_pypi(site):
    metadata = "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n"
    wheel = zipped({
        "tiny.py": f"print('{GREETING}')",
        "tiny-1.0.dist-info/METADATA": metadata,
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "tiny-1.0.dist-info/RECORD": "",
    })
    url = "files.pythonhosted.org/packages/tiny-1.0-py3-none-any.whl"
    site.put(url, wheel)
    site.put(f"{url}.metadata", metadata)
    site.put("pypi.org/simple/tiny/", f'<!DOCTYPE html><a data-core-metadata="true" '
             f'href="https://{url}#sha256={sha256(wheel)}">tiny-1.0-py3-none-any.whl</a>',
             "text/html")


def serve_crates(site):
    crate = tarball({"tiny-1.0.0/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n',
                     "tiny-1.0.0/src/lib.rs": f"// {GREETING}"})
    site.put("index.crates.io/config.json",
             {"dl": "https://static.crates.io/crates", "api": "https://crates.io"})
    site.put("index.crates.io/ti/ny/tiny", {"name": "tiny", "vers": "1.0.0", "deps": [],
                                            "cksum": sha256(crate), "features": {}})
    site.put("static.crates.io/crates/tiny/1.0.0/download", crate)
    site.put("crates.io/api/v1/crates/tiny/1.0.0/yank", {"ok": True})


def serve_go(site):
    module, base = "module example.com/tiny\n", "proxy.golang.org/example.com/tiny/@v/v1.0.0"
    site.put(f"{base}.info", {"Version": "v1.0.0"})
    site.put(f"{base}.mod", module)
    site.redirect(f"{base}.zip", "storage.googleapis.com/proxy-golang-org-prod/tiny.zip")
    site.put("storage.googleapis.com/proxy-golang-org-prod/tiny.zip",
             zipped({"example.com/tiny@v1.0.0/go.mod": module,
                     "example.com/tiny@v1.0.0/greeting": GREETING}))


def serve_maven(site):
    """A POM, which Maven fetches as a parent with no plugin."""
    pom = ("<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId>"
           "<artifactId>tiny</artifactId><version>1</version><packaging>pom</packaging>"
           f"<description>{GREETING}</description></project>")
    url = "repo.maven.apache.org/maven2/example/tiny/1/tiny-1.pom"
    site.put(url, pom)
    site.put(f"{url}.sha1", hashlib.sha1(pom.encode()).hexdigest())


def serve_debian(site):
    control = ("Package: tiny\nVersion: 1\nArchitecture: all\n"
               "Maintainer: Test <test@example.com>\nDescription: a greeting\n")
    members = {"debian-binary": b"2.0\n", "control.tar.gz": tarball({"./control": control}),
               "data.tar.gz": tarball({"./greeting": GREETING})}
    package = b"!<arch>\n" + b"".join(
        f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n".encode()
        + data + b"\n" * (len(data) % 2) for name, data in members.items())
    index = f"{control}Filename: tiny.deb\nSize: {len(package)}\nSHA256: {sha256(package)}\n"
    site.put(f"{DEBIAN_MIRROR}/debian/tiny.deb", package)
    site.put(f"{DEBIAN_MIRROR}/debian/flat/Packages", index)
    site.put(f"{DEBIAN_MIRROR}/debian/flat/Release", "Date: Sat, 01 Jan 2000 00:00:00 UTC\n"
             f"Suite: flat/\nSHA256:\n {sha256(index)} {len(index)} Packages\n")


def serve_models(site):
    """Each streams the request's `input` back, a word to an event."""
    def stream(peer, request):
        peer.respond(None, 200, {"Content-Type": "text/event-stream",
                                 "Transfer-Encoding": "chunked"})
        for word in request.json()["input"].split():
            peer.send(chunk(f"data: {word}\n\n"))
        peer.send(chunk(""))

    for url in ("api.anthropic.com/v1/messages", "api.openai.com/v1/responses",
                "openrouter.ai/api/v1/chat/completions"):
        site.script(url, stream)


def serve_websocket(site):
    site.script("api.openai.com/v1/responses", echo)


def serve_grpc(site):
    """A server of grpcio's own, which streams the request back a word at a time."""
    def stream(request, context):
        site.seen.append((f"POST {GEMINI}/{GEMINI_SERVICE}/StreamGenerateContent",
                          str(context.invocation_metadata())))
        yield from request.split()

    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(
        GEMINI_SERVICE, {"StreamGenerateContent": grpc.unary_stream_rpc_method_handler(stream)})])
    pem = site.keymoat.origin.authority.issue(GEMINI)
    site.keymoat.hosts[GEMINI] = free_address()
    server.add_secure_port(site.keymoat.hosts[GEMINI], grpc.ssl_server_credentials([(pem, pem)]))
    server.start()
    site.cleanups.callback(lambda: server.stop(None).wait())
