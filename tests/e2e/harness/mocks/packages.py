"""Mock registries for npm and PyPI, whose versions have the ages that a test chooses."""

import base64
import gzip
import hashlib
import json
from datetime import datetime, timedelta, timezone

from .depots import NPM_MIRROR, sha256, tarball, zipped

PYPI_MIRROR = "pypi.mirror.example"
NPM_SHORT = "application/vnd.npm.install-v1+json"
PYPI_JSON = "application/vnd.pypi.simple.v1+json"


def ago(days):
    return (datetime.now(timezone.utc) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def respond_cacheably(peer, request, body, media):
    headers = {"Content-Type": media, "ETag": '"1"', "Cache-Control": "max-age=300",
               "Last-Modified": "Sat, 01 Jan 2000 00:00:00 GMT"}
    if request["If-None-Match"] or request["If-Modified-Since"]:
        peer.respond("", 304, headers)
    elif "gzip" in (request["Accept-Encoding"] or ""):
        peer.respond(gzip.compress(body.encode(), 1), 200, headers | {"Content-Encoding": "gzip"})
    else:
        peer.respond(body, 200, headers)


def npm_file(name, version):
    return f"https://{NPM_MIRROR}/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"


def serve_npm_package(site, name, ages, **tags):
    """`ages` maps each version to its days, or to None for no time. The last one is `latest`."""
    versions = {}
    for version in ages:
        manifest = {"name": name, "version": version}
        package = tarball({"package/package.json": json.dumps(manifest),
                           "package/index.js": f"module.exports = '{version}'"})
        url = npm_file(name, version)
        digest = base64.b64encode(hashlib.sha512(package).digest()).decode()
        versions[version] = manifest | {"dist": {"tarball": url, "integrity": f"sha512-{digest}"}}
        for spelling in name, name.replace("/", "%2f"):
            site.put(url.removeprefix("https://").replace(name, spelling, 1), package)
    short = {"name": name, "dist-tags": {"latest": list(ages)[-1]} | tags, "versions": versions}
    times = {version: ago(days) for version, days in ages.items() if days is not None}

    def metadata(peer, request):
        if NPM_SHORT in (request["Accept"] or ""):
            respond_cacheably(peer, request, json.dumps(short), NPM_SHORT)
        else:
            full = short | {"time": {"created": ago(900), "modified": ago(0)} | times}
            respond_cacheably(peer, request, json.dumps(full, indent=1), "application/json")

    for slash in "%2f", "%2F":
        site.script(f"{NPM_MIRROR}/{name.replace('/', slash)}", metadata)


def pypi_file(name, version, host=PYPI_MIRROR):
    return f"https://{host}/packages/ab/{name.replace('-', '_')}-{version}-py3-none-any.whl"


def serve_pypi_package(site, name, ages, index=PYPI_MIRROR, host=PYPI_MIRROR):
    """As on PyPI, only the JSON form has times."""
    files, module = [], name.replace("-", "_")
    for version, days in ages.items():
        info, url = f"{module}-{version}.dist-info", pypi_file(name, version, host)
        description = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel = zipped({f"{module}.py": f"print('{version}')", f"{info}/METADATA": description,
                        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
                        f"{info}/RECORD": ""})
        site.put(url.removeprefix("https://"), wheel)
        site.put(url.removeprefix("https://") + ".metadata", description)
        files.append({"filename": url.rpartition("/")[2], "url": url, "core-metadata": True,
                      "hashes": {"sha256": sha256(wheel)}, "upload-time": ago(days)})

    def metadata(peer, request):
        if PYPI_JSON in (request["Accept"] or ""):
            document = {"meta": {"api-version": "1.1"}, "name": name, "files": files,
                        "versions": list(ages)}
            respond_cacheably(peer, request, json.dumps(document), PYPI_JSON)
        else:
            links = "".join(f'<a data-requires-python=">=3" href="{file["url"]}#sha256=0">'
                            f'{file["filename"]}</a><br>\n' for file in files)
            respond_cacheably(peer, request, f"<html><body>\n{links}</body></html>", "text/html")

    site.script(f"{index}/simple/{name}/", metadata)
