"""A client of the control API that knows only curl and docs/openapi.yaml."""

import json
from urllib.parse import urlencode

import jsonschema
import yaml

from .system import ROOT, run

DOCUMENT = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())


def resolve(node):
    """The node with its references followed, as JSON Schema in which every field must be listed."""
    if isinstance(node, list):
        return [resolve(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return resolve(DOCUMENT["components"][kind][name])
    resolved = {key: resolve(value) for key, value in node.items()}
    if "properties" in node:
        resolved.setdefault("additionalProperties", False)
    if node.get("nullable"):
        resolved["type"] = [node["type"], "null"]
    return resolved


OPERATIONS = {
    operation["operationId"]: {"method": method.upper(), "path": path, **operation}
    for path, item in resolve(DOCUMENT["paths"]).items()
    for method, operation in item.items() if method != "parameters"}


def content_of(part):
    return part["content"]["application/json"]


def validate(value, part):
    jsonschema.Draft4Validator(content_of(part)["schema"]).validate(value)


class Orchestrator:
    """Validates each request and response. `seen` has each operation and status."""

    def __init__(self, keymoat):
        self.state = keymoat.state
        self.seen = set()

    def ask(self, name, body=None, status=200, /, **parameters):
        operation = OPERATIONS[name]
        query = {each["name"]: parameters[each["name"]] for each in operation.get("parameters", [])
                 if each["name"] in parameters}
        url = DOCUMENT["servers"][0]["url"] + operation["path"].format(**parameters)
        if body is not None and status != 400:
            validate(body, operation["requestBody"])
        output = run(
            ["curl", "--silent", "--show-error", "--unix-socket", "control.sock",
             "--write-out", "\n%{http_code} %{content_type}", "--request", operation["method"],
             *([] if body is None else ["--data", json.dumps(body)]),
             f"{url}?{urlencode(query)}" if query else url], self.state).stdout
        text, outcome = output.rsplit("\n", 1)
        assert outcome == f"{status} application/json", output

        answer, responses = json.loads(text), operation["responses"]
        described = responses.get(str(status), responses["default"])
        validate(answer, described)
        assert status == 200 or f"`{answer['error']}`" in described["description"]
        self.seen.add((name, str(status)))
        return answer
