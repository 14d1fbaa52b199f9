"""`packages`: young and denied versions leave the metadata, and their files are refused."""

import gzip
import json
import re
import threading
from pathlib import Path

import pytest

from harness import API, PATIENCE, SECRET, wait_until
from harness.mocks.depots import NPM_MIRROR, Site
from harness.mocks.packages import (NPM_SHORT, PYPI_JSON, PYPI_MIRROR, ago, npm_file, pypi_file,
                                    serve_npm_package, serve_pypi_package)
from harness.protocols.versions import each_origin

TINY = "@acme/tiny"
METADATA = f"https://{NPM_MIRROR}/@acme%2ftiny"
INDEX = f"https://{PYPI_MIRROR}/simple/tiny-lib/"
USES = [f"npm@{NPM_MIRROR}", f"pypi@{PYPI_MIRROR}"]


@pytest.fixture
def site(keymoat, tmp_path):
    site = Site(keymoat, tmp_path, None)
    serve_npm_package(site, TINY, {"1.9.0": 20, "1.10.0": 30, "1.11.0-rc.1": 10, "3.0.0": 9,
                                   "3.1.0": 0, "2.0.0": 1}, next="3.1.0", old="1.9.0")
    serve_pypi_package(site, "tiny-lib", {"1.0": 30, "1.1.0": 10, "2.0": 1})
    site.put(f"{API}/control", "ok")
    return site


def start(keymoat, **packages):
    return keymoat.start(use=USES, packages=packages or {"min_age": "3d"})


def refusal(proxy, url, **options):
    response = proxy.call(url, **options)
    proxy.assert_refused(response, 403, "package_not_allowed")
    return response.json()["message"]


def files_seen(site):
    return [call for call, _ in site.seen if re.search("tgz|whl", call, re.I)]


@each_origin
def test_npm_metadata_loses_young_versions(keymoat, site):
    proxy = start(keymoat)
    stale = {"If-None-Match": '"1"', "If-Modified-Since": "Sat, 01 Jan 2000 00:00:00 GMT"}
    for accept in NPM_SHORT, "application/json":
        response = proxy.call(METADATA, headers={"Accept": accept} | stale)
        assert list(response.json()["versions"]) == ["1.9.0", "1.10.0", "1.11.0-rc.1", "3.0.0"]
        assert response.json()["dist-tags"] == {"latest": "1.10.0", "old": "1.9.0"}
        assert (response["Cache-Control"], response["ETag"], response["Last-Modified"]) \
            == ("no-store", None, None)
    assert set(response.json()["time"]) == {"created", "modified", *response.json()["versions"]}
    name = {"name": f"npm:{TINY}"}
    assert [record["detail"] for record in proxy.records(3)] \
        == [{"lookup": name}] + 2 * [{"metadata": name | {"removed": 2}}]
    assert "2.0.0" in proxy.call(f"{METADATA}?write=true").json()["versions"]
    assert proxy.call(f"https://{NPM_MIRROR}/missing").status == 404


def test_pypi_metadata_loses_young_files(keymoat, site):
    proxy = start(keymoat)
    page = proxy.call(INDEX, headers={"Accept": "text/html"}).body.decode()
    assert re.findall(r">tiny_lib-(.*?)-", page) == ["1.0", "1.1.0"]
    assert "2.0" not in page and page.endswith("</body></html>")
    document = proxy.call(INDEX, headers={"Accept": PYPI_JSON}).json()
    assert document["versions"] == ["1.0", "1.1.0"]
    assert [file["url"] for file in document["files"]] \
        == [pypi_file("tiny-lib", version) for version in document["versions"]]


def test_a_new_file_of_an_old_version_is_young(keymoat, site):
    old, new = "py-3to2-1.0.tar.gz", "py_3to2-1.0+cpu-py3-none-any.whl"
    site.put(f"{PYPI_MIRROR}/simple/py-3to2/",
             f"<A HREF='../{old}' data-upload-time={ago(9)}>old</A>"
             f'<a data-upload-time="{ago(0)}" href="{new.replace("+", "%2B")}">new</a>',
             "text/html")
    site.put(f"{PYPI_MIRROR}/{old}", "old")
    proxy = start(keymoat)
    assert proxy.call(f"https://{PYPI_MIRROR}/simple/py-3to2/").body.endswith(b">old</A>")
    assert proxy.call(f"https://{PYPI_MIRROR}/{old}").body == b"old"
    assert "was published at" in refusal(proxy, f"https://{PYPI_MIRROR}/{new}")


@each_origin
def test_files_are_judged_without_their_metadata(keymoat, site):
    keymoat.config["secrets"]["NPM_TOKEN"] = {"from": {"env": "API_KEY"}}
    keymoat.agent["secrets"] = ["NPM_TOKEN"]
    proxy = start(keymoat)
    login = {"Authorization": f"Bearer {proxy.placeholder('NPM_TOKEN')}"}
    assert re.search(f"npm:{TINY}@2.0.0 was published at 2.*min_age is 3d",
                     refusal(proxy, npm_file(TINY, "2.0.0"), headers=login))
    assert SECRET in site.seen[0][1]
    assert "pypi:tiny-lib@2.0 was" in refusal(proxy, pypi_file("tiny-lib", "2.0"))
    assert files_seen(site) == []
    assert proxy.call(npm_file(TINY, "1.9.0")).status == 200
    assert proxy.call(pypi_file("tiny-lib", "1.0")).status == 200
    assert len(site.seen) == 4

    proxy.records(6)
    found, = proxy.objects("log", "--package", "pypi:Tiny_Lib@1.0.0")
    assert found["detail"]["package"].pop("published")[:10] == ago(30)[:10]
    assert found["detail"] == {"package": {"name": "pypi:tiny-lib", "version": "1.0"}}
    assert [record["verdict"] for record in proxy.objects("log", "--package", "npm:@acme/*")] \
        == ["deny", "allow"]
    assert "npm:NAME" in proxy.command("log", "--package", "tiny", status=2).stderr


def test_no_spelling_of_a_young_file_passes(keymoat, site):
    keymoat.agent["allow"] += [NPM_MIRROR, f"http://{NPM_MIRROR}"]
    proxy = start(keymoat)
    for path in ["@acme%2ftiny/-/tiny-2.0.0.tgz", "@acme/tiny/-/@acme/tiny-2.0.0.tgz",
                 "%40acme/tiny/-/tiny-2.0.0.tg%7a", "@acme/tiny/-/tiny-2.0.0.tgz/",
                 "@acme/tiny/-/tiny-2.0.0.tgz;tiny-1.9.0.tgz", "@acme/tiny/-/tiny-2.0.0.TGZ",
                 "@acme/tiny/tiny-2.0.0.tgz", "download/@acme/tiny/2.0.0/0abc"]:
        refusal(proxy, f"https://{NPM_MIRROR}/{path}")
    refusal(proxy, npm_file(TINY, "2.0.0").replace("https", "http"))
    refusal(proxy, npm_file(TINY, "2.0.0"), method="POST")
    for end in "/", "/download", ";a.metadata":
        refusal(proxy, pypi_file("tiny-lib", "2.0") + end)
    assert files_seen(site) == []


def test_an_unknown_age_is_refused(keymoat, site):
    serve_npm_package(site, "undated", {"1.0.0": None})
    serve_npm_package(site, "fresh", {"1.0.0": 1})
    site.put(f"{NPM_MIRROR}/down", "", status=503)
    site.put(f"{NPM_MIRROR}/broken", f'{{"time": {{"1.0.0": "{ago(9)}"}}')
    keymoat.agent["deny"] = [f"{NPM_MIRROR}/barred"]
    proxy = start(keymoat)
    for name, why in [("undated", "gives no time"), ("down", "answered 503"),
                      ("broken", "origin_malformed"), ("barred", "ended with denied")]:
        assert re.search(f"unknown age.*{why}", refusal(proxy, npm_file(name, "1.0.0")))
    assert "unknown age" in refusal(proxy, f"https://{NPM_MIRROR}/undated")
    wait_until(lambda: "metadata.cause=no_upload_time" in keymoat.command("log").stdout, "a cause")
    assert "unknown age" in refusal(proxy, f"https://{NPM_MIRROR}/broken")
    assert "no version of fresh is old enough" in refusal(proxy, f"https://{NPM_MIRROR}/fresh")
    assert files_seen(site) == []


def test_except_and_deny(keymoat, site):
    proxy = start(keymoat, min_age="3d", deny=[f"npm:{TINY}@2.*", "pypi:Tiny.Lib@1.1", "npm:bad"],
                  **{"except": ["npm:@acme/*"]})
    document = proxy.call(METADATA).json()
    assert "3.1.0" in document["versions"] and "2.0.0" not in document["versions"]
    assert document["dist-tags"]["latest"] == "1.10.0"
    assert proxy.call(INDEX, headers={"Accept": PYPI_JSON}).json()["versions"] == ["1.0"]
    for url in (npm_file(TINY, "2.0.0"), pypi_file("tiny-lib", "1.1.0"),
                f"https://{NPM_MIRROR}/bad"):
        assert "packages.deny" in refusal(proxy, url)
    assert proxy.call(npm_file(TINY, "3.1.0")).status == 200


def test_a_section_cannot_lift_an_inherited_one(keymoat, site):
    keymoat.config["sandboxes"]["base"] = {"packages": {"min_age": "3d"}}
    keymoat.agent["extends"] = "base"
    proxy = start(keymoat, min_age="1h", **{"except": ["npm:*"]})
    assert "min_age is 3d" in refusal(proxy, npm_file(TINY, "2.0.0"))
    for packages, error in [({"except": ["npm:a"]}, "needs a min_age"),
                            ({"deny": ["npm:a@^1"]}, "no ranges"), ({"deny": ["a"]}, "npm:NAME")]:
        keymoat.agent["packages"] = packages
        assert error in keymoat.command("check", status=None).stderr


@each_origin
def test_a_call_may_end_or_be_judged_anew_during_its_lookup(keymoat, site):
    gate = threading.Event()
    site.script(f"{NPM_MIRROR}/slow", lambda peer, request: gate.wait(PATIENCE) and peer.respond(
        json.dumps({"time": {"1.0.0": ago(5)}})))
    proxy = start(keymoat)
    leaving, waiting = proxy.tunnel(NPM_MIRROR), proxy.tunnel(NPM_MIRROR)
    for client in leaving, waiting:
        client.send_request("/slow/-/slow-1.0.0.tgz")
    wait_until(lambda: len(site.seen) == 2, "both lookups")
    leaving.close()
    proxy.reload(packages={"min_age": "7d"})
    gate.set()
    assert "min_age is 7d" in waiting.read_body(waiting.read_head()).json()["message"]
    assert files_seen(site) == []


def test_explain_and_replay(keymoat, site):
    proxy = keymoat.start(use=USES)
    assert proxy.call(METADATA)["ETag"]
    assert proxy.call(npm_file(TINY, "3.1.0")).status == 200
    assert proxy.record(path="/@acme/tiny/-/tiny-3.1.0.tgz")["detail"] \
        == {"package": {"name": f"npm:{TINY}", "version": "3.1.0"}}
    proxy.reload(packages={"min_age": "3d"})
    assert proxy.call(npm_file(TINY, "3.0.0")).status == 200
    refusal(proxy, npm_file(TINY, "2.0.0"))
    proxy.records(5)

    def replayed(**packages):
        proxy.agent["packages"] = packages
        return set(re.findall(r"tiny-([\d.]+)\.tgz", proxy.command("audit", "replay").stdout))

    assert not replayed(min_age="3d") & {"3.0.0", "2.0.0"}
    assert "3.0.0" in replayed(min_age="10d")
    assert "2.0.0" in replayed(min_age="1h")
    assert "3.1.0" in replayed(min_age="3d", deny=[f"npm:{TINY}@3.1.0"])
    answer, = proxy.objects("explain", "agent", npm_file(TINY, "3.1.0"), status=1)
    assert (answer["reason"], answer["package"]) == ("package_not_allowed", f"npm:{TINY}@3.1.0")
    answer, = proxy.objects("explain", "agent", npm_file(TINY, "3.0.0"))
    assert (answer["verdict"], answer["min_age"]) == ("allow", "3d")


def peak_memory(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.slow
def test_metadata_of_50_mb_is_not_held(keymoat, site):
    versions = [f"1.{minor}.0" for minor in range(5000)]
    document = json.dumps({
        "dist-tags": {"latest": versions[-1]},
        "versions": {version: {"readme": "word " * 2000} for version in versions},
        "time": {version: ago(9 if index < 4000 else 1) for index, version in enumerate(versions)}})
    assert len(document) > 50_000_000
    site.put(f"{NPM_MIRROR}/large", gzip.compress(document.encode(), 1), "application/json",
             **{"Content-Encoding": "gzip"})
    proxy = start(keymoat)
    proxy.call(METADATA)
    worker, = proxy.workers()
    before = peak_memory(worker)
    client = proxy.tunnel(NPM_MIRROR)
    client.send_request("/large")
    filtered = client.read_body(client.read_head()).json()
    assert list(filtered["versions"]) == versions[:4000]
    assert filtered["dist-tags"] == {"latest": versions[3999]}
    assert peak_memory(worker) - before < (35 if proxy.sanitized else 8) * 1024 * 1024
