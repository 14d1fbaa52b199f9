"""More mocks for a Site, as in depots.py: build logs, toolchains, NuGet and conda."""

import json

from harness.mocks.depots import GREETING, sha256, tarball, zipped

CONDA_MIRROR = "conda.mirror.example"
RUN = "api.github.com/repos/acme/app/actions/runs/1"
JOB_LOG = "api.github.com/repos/acme/app/actions/jobs/2/logs"
ARTIFACT = "api.github.com/repos/acme/app/actions/artifacts/4/zip"
RUN_LOGS = "results-receiver.actions.githubusercontent.com/rest/runs/1/logs"
RESULTS = "productionresultssa19.blob.core.windows.net/actions-results/1"
WORKFLOW = "api.github.com/repos/acme/app/actions/workflows/3"
DISTRIBUTION = "github.com/gradle/gradle-distributions/releases/download/v1.0/gradle-1.0-bin.zip"
PLUGIN = "example/tiny/example.tiny.gradle.plugin/1/example.tiny.gradle.plugin-1"
NODE = "nodejs.org/dist/v99.0.0"
NODE_HEADERS = "nodejs.org/dist/v99.0.0/node-v99.0.0-headers.tar.gz"
NUGET = "api.nuget.org/v3-flatcontainer/tiny"


def serve_failed_build(site):
    """The run's log, the job's log and an artifact each have a part of the greeting."""
    first, second, rest = GREETING.split(" ", 2)
    failed = {"status": "completed", "conclusion": "failure"}
    site.put(RUN, failed | {"id": 1, "workflow_id": 3, "jobs_url": f"https://{RUN}/jobs"})
    site.put(WORKFLOW, {"id": 3, "name": "CI"})
    site.put(f"{RUN}/jobs", {"jobs": [failed | {
        "id": 2, "name": "build", "steps": [failed | {"name": "test", "number": 1}]}]})
    site.redirect(f"{RUN}/logs", f"{RUN_LOGS}?signature=1")
    site.put(RUN_LOGS, zipped({"build/1_test.txt": first + "\n"}))
    site.redirect(JOB_LOG, f"{RESULTS}/job-logs.txt?sig=1")
    site.put(f"{RESULTS}/job-logs.txt", second + "\n", "text/plain")
    site.put(f"{RUN}/artifacts", {"artifacts": [
        {"name": "report", "archive_download_url": f"https://{ARTIFACT}"}]})
    site.redirect(ARTIFACT, f"{RESULTS}/report.zip?sig=1")
    site.put(f"{RESULTS}/report.zip", zipped({"report.txt": rest}))


def serve_gradle(site):
    """A distribution for the wrapper, whose launcher is the installed Gradle's, and a plugin."""
    launcher = zipped({"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n"
                       "Class-Path: file:///usr/share/java/gradle-launcher.jar\n"})
    site.redirect("services.gradle.org/distributions/gradle-1.0-bin.zip", DISTRIBUTION)
    site.redirect(DISTRIBUTION, "release-assets.githubusercontent.com/1")
    site.put("release-assets.githubusercontent.com/1",
             zipped({"gradle-1.0/lib/": "", "gradle-1.0/lib/gradle-launcher-1.0.jar": launcher,
                     "gradle-1.0/bin/": "", "gradle-1.0/bin/gradle": ""}))
    site.redirect(f"plugins.gradle.org/m2/{PLUGIN}.pom", "plugins-artifacts.gradle.org/1.pom")
    site.put("plugins-artifacts.gradle.org/1.pom",
             "<project><modelVersion>4.0.0</modelVersion><groupId>example.tiny</groupId>"
             "<artifactId>example.tiny.gradle.plugin</artifactId><version>1</version>"
             f"<packaging>pom</packaging><description>{GREETING}</description></project>")


def serve_node(site):
    first, rest = GREETING.split(" ", 1)
    site.put("nodejs.org/dist/index.json", [
        {"version": "v99.0.0", "lts": False, "date": "2000-01-01", "files": ["linux-x64"]}])
    site.put(f"{NODE}/node-v99.0.0-linux-x64.tar.xz",
             tarball({"node-v99.0.0-linux-x64/greeting": first + "\n"}, "xz"))
    headers = tarball({"node-v99.0.0/include/node/greeting.h": rest})
    site.put(NODE_HEADERS, headers)
    site.put(f"{NODE}/SHASUMS256.txt", f"{sha256(headers)}  node-v99.0.0-headers.tar.gz\n")


def serve_nuget(site):
    site.put("api.nuget.org/v3/index.json", {"version": "3.0.0", "resources": [
        {"@id": "https://api.nuget.org/v3-flatcontainer/", "@type": "PackageBaseAddress/3.0.0"},
        {"@id": "https://www.nuget.org/api/v2/package", "@type": "PackagePublish/2.0.0"}]})
    site.put(f"{NUGET}/index.json", {"versions": ["1.0.0"]})
    site.put(f"{NUGET}/1.0.0/tiny.1.0.0.nupkg", zipped({
        "tiny.nuspec": "<package><metadata><id>tiny</id><version>1.0.0</version><authors>Test"
                       "</authors><description>a greeting</description></metadata></package>",
        "greeting.txt": GREETING}))
    site.put("www.nuget.org/api/v2/package/", "", status=201)


def serve_conda(site):
    index = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "depends": [],
             "subdir": "noarch", "noarch": "generic"}
    paths = {"paths_version": 1, "paths": [{"_path": "greeting", "path_type": "hardlink",
                                            "sha256": sha256(GREETING),
                                            "size_in_bytes": len(GREETING)}]}
    package = tarball({"info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths),
                       "info/files": "greeting\n", "greeting": GREETING}, "bz2")
    entry = index | {"sha256": sha256(package), "size": len(package)}
    site.put(f"{CONDA_MIRROR}/ours/noarch/tiny-1-0.tar.bz2", package)
    site.put(f"{CONDA_MIRROR}/ours/noarch/repodata.json",
             {"info": {"subdir": "noarch"}, "packages": {"tiny-1-0.tar.bz2": entry}})
