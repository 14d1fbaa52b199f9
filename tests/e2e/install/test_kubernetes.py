"""contrib/kubernetes/, before a real API server and with the real daemon."""

import json
import os
import re
import shutil
import urllib.request

import pytest
import yaml

from harness import ROOT, SECRET, Keymoat, bearer, free_address, run, wait_until
from harness.machines.kubernetes import api_server, project
from harness.traffic import trusting

FOLDER = ROOT / "contrib/kubernetes"
GITHUB = "api.github.com"
KEYS = ("installation.key", "ca.key", "ca.pem")

# It stands in for Agent Sandbox's own, and checks no field.
TEMPLATES = {
    "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": "sandboxtemplates.extensions.agents.x-k8s.io",
                 "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}},
    "spec": {
        "group": "extensions.agents.x-k8s.io", "scope": "Namespaced",
        "names": {"kind": "SandboxTemplate", "plural": "sandboxtemplates"},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}],
    },
}


def manifest(file, kind):
    found, = (each for each in yaml.safe_load_all((FOLDER / file).read_text())
              if each["kind"] == kind)
    return found


def test_the_policy_leaves_agents_only_the_proxy_port():
    replicas = manifest("keymoat.yaml", "StatefulSet")
    template, service = replicas["spec"]["template"], manifest("keymoat.yaml", "Service")["spec"]
    port, = (each["containerPort"] for each in template["spec"]["containers"][0]["ports"]
             if each["name"] == service["ports"][0]["targetPort"])
    assert service["selector"] == template["metadata"]["labels"]
    assert manifest("agents.yaml", "NetworkPolicy")["spec"] == {
        "podSelector": {}, "policyTypes": ["Ingress", "Egress"],
        "egress": [{"ports": [{"protocol": "TCP", "port": port}], "to": [{
            "podSelector": {"matchLabels": service["selector"]},
            "namespaceSelector": {"matchLabels": {
                "kubernetes.io/metadata.name": replicas["metadata"]["namespace"]}}}]}]}


class Pod:
    """The StatefulSet's pod, with its volumes under one folder and its ports on loopback."""

    def __init__(self, runner, dns):
        self.spec = manifest("keymoat.yaml", "StatefulSet")["spec"]["template"]["spec"]
        self.container, = self.spec["containers"]
        self.runner = runner
        self.paths = {each["name"]: each["mountPath"] for each in self.container["volumeMounts"]}
        self.ports = {each["name"]: free_address() for each in self.container["ports"]}
        self.daemon = Keymoat(runner.folder, runner.keymoat.origin, dns)
        self.daemon.program, self.daemon.address = runner.program, self.ports["proxy"]
        self.daemon.path = self.volume("config") / "keymoat.yaml"
        self.daemon.write_config = lambda: None
        runner.folder.chmod(0o755)
        self.volume("state").mkdir(parents=True)
        os.chown(self.volume("state"), 0, runner.owner)
        self.volume("state").chmod(0o2775)

    def volume(self, name):
        return self.runner.folder / self.paths[name].lstrip("/")

    def moved(self, text):
        for name, path in self.paths.items():
            text = text.replace(path, str(self.volume(name)))
        for each in self.container["ports"]:
            text = text.replace(f"0.0.0.0:{each['containerPort']}", self.ports[each["name"]])
        return text

    def mount(self, name, files):
        volume, = (each for each in self.spec["volumes"] if each["name"] == name)
        mode = volume.get("secret", {}).get("defaultMode", 0o644)
        project(self.volume(name), files, mode, self.runner.owner)

    def start(self):
        command = map(self.moved, self.spec["initContainers"][0]["command"])
        run([*self.runner.wrapper, *command], self.runner.folder)
        self.daemon.start(self.runner.wrapper)

    def probe(self, name):
        asked = self.container[name]["httpGet"]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.ports[asked['port']]}{asked['path']}") as response:
            return response.status


@pytest.fixture
def pod(runner, dns):
    made = Pod(runner, dns)
    yield made
    made.daemon.finish()


def test_a_pod_serves_with_mounted_keys_and_follows_their_rotation(pod, keymoat, origin, tmp_path):
    config = yaml.safe_load(pod.moved((FOLDER / "config/keymoat.yaml").read_text()))
    config["upstream"] = keymoat.config["upstream"] | {"hosts": {GITHUB: origin.address}}
    keymoat.config = config | {"state": str(tmp_path)}
    login, placeholder = keymoat.login("agent"), keymoat.placeholder("GH_TOKEN")

    def hand_out_keys():
        pod.mount("keys", {name: (tmp_path / name).read_bytes() for name in KEYS})
        return keymoat.command("ca").stdout

    def assert_serves(trust):
        pod.daemon.trust = trusting(trust)
        pod.daemon.assert_serves(f"https://{GITHUB}/user", headers=bearer(placeholder), login=login)
        assert origin.requests[-1]["Authorization"] == f"Bearer {SECRET}"

    old = hand_out_keys()
    pod.mount("config", {"keymoat.yaml": json.dumps(config).encode()})
    pod.mount("secrets", {"GH_TOKEN": SECRET.encode()})
    pod.start()
    assert [pod.probe(f"{kind}Probe") for kind in ("startup", "liveness", "readiness")] == [200] * 3
    assert_serves(old)
    refused = run([*pod.runner.wrapper, pod.daemon.program, "ca", "rotate", "-c", pod.daemon.path],
                  pod.runner.folder, status=1)
    assert "ca.key is a link" in refused.stderr

    keymoat.command("ca", "rotate")
    new = hand_out_keys().removeprefix(old)
    pod.daemon.reload()
    assert_serves(old)
    keymoat.command("ca", "rotate", "--switch")
    hand_out_keys()
    pod.daemon.reload()
    assert_serves(new)
    keymoat.command("ca", "rotate", "--finish")
    hand_out_keys()
    pod.daemon.stop()
    pod.start()
    assert_serves(new)


@pytest.mark.slow
def test_an_api_server_takes_it_all_as_the_manual_says(keymoat, authority, tmp_path):
    work = shutil.copytree(FOLDER, tmp_path / "work")
    manual = (ROOT / "docs/guides/fleet.md").read_text().partition("\n## Kubernetes\n")[2]

    with api_server(tmp_path, authority) as env:
        def kubectl(*words, status=0):
            return run(["kubectl", "--warnings-as-errors", *words], work, env, status)

        def create(thing, *flags, status=0):
            (work / "thing.json").write_text(json.dumps(thing))
            return kubectl("create", "--validate=strict", "-f", "thing.json", *flags, status=status)

        def pod_of(template, namespace):
            return {"apiVersion": "v1", "kind": "Pod", "spec": template["spec"],
                    "metadata": {"generateName": "pod-", "namespace": namespace}}

        env["PATH"] = f"{os.path.dirname(keymoat.program)}:{env['PATH']}"
        run(["sh", "-ec", re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1]], work,
            env | {"GH_TOKEN": SECRET}, timeout=300)
        kubectl("apply", "--validate=strict", "-f", "keymoat.yaml", "-f", "agents.yaml",
                "-f", "examples/pod.yaml")

        # Pod Security refuses only pods, which here no controller makes.
        replica = pod_of(manifest("keymoat.yaml", "StatefulSet")["spec"]["template"], "keymoat")
        replica["spec"]["volumes"].append(
            {"name": "state", "persistentVolumeClaim": {"claimName": "state-keymoat-0"}})
        template = manifest("examples/sandbox-template.yaml", "SandboxTemplate")
        for pod in (replica, pod_of(template["spec"]["podTemplate"], "agents")):
            create(pod)
            for change, cause in (({"hostNetwork": True}, 'violates PodSecurity "restricted'),
                                  ({"hostNetwerk": True}, "unknown field")):
                assert cause in create(pod | {"spec": pod["spec"] | change}, status=1).stderr

        stored = json.loads(kubectl("get", "secret", "-n", "keymoat", "-o", "json").stdout)["items"]
        assert {each["metadata"]["name"]: sorted(each["data"]) for each in stored} == {
            "keymoat-keys": sorted(KEYS), "keymoat-secrets": ["GH_TOKEN"]}

        create(TEMPLATES)
        managed = template | {"spec": {"podTemplate": template["spec"]["podTemplate"]}}
        wait_until(lambda: "could bypass keymoat" in create(managed, "--dry-run=server",
                                                            status=None).stderr, "the policy")
        create(template)
