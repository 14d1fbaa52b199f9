"""docs/keymoat.schema.json, held against the loader."""

import copy
import json
import re

import jsonschema
import pytest
import yaml

from harness import ROOT

SCHEMA = json.loads((ROOT / "docs/keymoat.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)

EVERY_KEY = yaml.safe_load("""
version: 1
state: state
include: []
workers: 2
timeouts: {head: 30s, origin: 15min, idle: 1h, ask: 250ms}
on_ask: [./notify]
decider: {command: [./decide], timeout: 5s}
audit: {max_size: 10GiB, keep: 90d, when_full: drop_oldest}
listen:
  - {proxy: "[::1]:1", transparent: ["127.0.0.1:2"], dns: "unix:dns", metrics: "127.0.0.1:3"}
upstream:
  resolvers: ["127.0.0.1:5353"]
  hosts: {a.example: 127.0.0.1}
  private: {"*.corp.example": [10.1.0.0/16]}
  ca: []
  proxy: http://proxy.example:8080
  proxy_auth: {from: {env: LOGIN}}
services: own
secrets:
  DOTENV: {from: {dotenv: .env}, to: [dotenv.example]}
  FILE:
    from: {file: $CREDENTIALS_DIRECTORY/a, json: /a~1b}
    to: [a.example]
    in: [header:X-Key, path, "json:/key"]
    inject: "Authorization: Bearer {}"
    foreign: allow
  COMMAND:
    from: {command: [login, 1], expiry: /expiry, refresh: 1m, timeout: 5s}
    to: a.example
  VAULT:
    from:
      vault: {url: "https://v.example", path: a/b, token: {file: token, json: /a}, namespace: n}
      json: /data
    to: a.example
  OAUTH:
    from:
      oauth: {url: "https://o.example", client_id: a, client_secret: {env: A}, client_auth: body,
              refresh_token: {env: B}, scopes: [a], parameters: {audience: a}}
    to: a.example
  APP:
    from:
      github_app: {url: "https://g.example", app: 1, installation: 2, key: {env: A},
                   repositories: [app], permissions: {contents: read}}
    to: a.example
  GOOGLE:
    from: {google: {key: {env: A}, scopes: a, subject: a@a.example}}
    to: a.example
tools:
  jira: {command: [jira-mcp], sandbox: empty, project: ro, timeout: 1m}
sandboxes:
  empty:
  full:
    listen: {proxy: "127.0.0.1:4"}
    source: 10.0.0.2
    generation: 0
    use: [pypi]
    allow: [GET a.example/**]
    ask: DELETE a.example
    deny: [b.example]
    quiet: [telemetry.example]
    git: [{repo: g.example/a/b, push: ["agent/**"], ask: main, delete: [old], options: [ci.skip]}]
    graphql: [{endpoint: g.example/graphql, mutations: [a], ask: [b]}, h.example/graphql]
    packages: {min_age: 3d, except: ["npm:@a/*"], deny: ["pypi:a@1"]}
    mcp: {endpoint: m.example/mcp, tools: [a], ask: [b], arguments: {"*": {/to: [c]}}}
    require: [{call: POST s.example/send, values: {"json:/to": [a, 1]}, else: ask}]
    models: ["small-*"]
    tools: [{name: jira, allow: [a], ask: b}]
    secrets: [FILE]
    extends: empty
    mode: learn
    ro: [notes]
    rw: /srv/cache
    hide: [private]
    dotenv: [auto, config/keys]
    reveal: DATABASE_URL
    leaks: refuse
    exempt: [3f9a1c0e5b7d2468]
    env: [A, B=1]
    repo: true
    publish: [5173, "8080:80"]
    forward: "5432:15432"
    limits: {connections: "9", requests: 600/min, sent: 50MiB/h, received: 2 GB / 12h,
             model_tokens: 2M/day, wildcard_names: 4KiB/h, memory: 4GiB, processes: 512, cpus: 0.5,
             time: 2h, tmp: none}
""")

GONE = object()


def changed(path, value):
    """EVERY_KEY with another value at that path."""
    document = copy.deepcopy(EVERY_KEY)
    parent = document
    for step in path[:-1]:
        parent = parent[step]
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return document


def values(value, schema=SCHEMA, path=()):
    """Yields each path in a valid document, with the part of the schema that describes it."""
    if "$ref" in schema:
        yield from values(value, SCHEMA["definitions"][schema["$ref"].rpartition("/")[2]], path)
    elif "type" not in schema and "enum" not in schema:
        forms = schema.get("allOf") or schema["anyOf"]
        yield from values(value, next(form for form in forms
                                      if VALIDATOR.evolve(schema=form).is_valid(value)), path)
    else:
        yield path, schema
        for key, item in value.items() if isinstance(value, dict) else ():
            inner = schema.get("properties", {}).get(key, schema["additionalProperties"])
            yield from values(item, inner, (*path, key))
        for index, item in enumerate(value) if isinstance(value, list) else ():
            yield from values(item, schema["items"], (*path, index))


@pytest.fixture
def load(keymoat):
    """Gives the loader's error, or None."""
    (keymoat.folder / "own").mkdir()

    def check(document):
        keymoat.path.write_text(document if isinstance(document, str) else json.dumps(document))
        result = keymoat.run("check", "-c", keymoat.path, status=None)
        assert result.returncode in (0, 2), result
        return result.stderr if result.returncode else None

    return check


def test_the_schema_has_the_keys_of_the_loader(load):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    VALIDATOR.validate(EVERY_KEY)
    assert load(EVERY_KEY) is None

    sections = {frozenset(schema["properties"]): path for path, schema in values(EVERY_KEY)
                if "properties" in schema}
    for keys, path in sections.items():
        document = changed((*path, "q" * 20), 1)
        assert not VALIDATOR.is_valid(document), path
        known = re.search("the keys here are (.*)", load(document))[1]
        assert set(known.split(", ")) == keys, path


@pytest.mark.slow
def test_both_refuse_bad_values(load):
    for path, value in [
        ("version", 2), ("sandboxes", GONE), ("state", "~/state"), ("workers", 65), ("workers", 0),
        ("timeouts/head", 30), ("timeouts/head", "0s"), ("audit/max_size", "1 lot"),
        ("audit/when_full", "drop"), ("listen", "127.0.0.1:1"), ("listen", {"proxy": "host:1"}),
        ("upstream/proxy", "http://a:b@proxy.example"), ("upstream/proxy", GONE),
        ("secrets/1ST", {"to": "a.example"}), ("secrets/FILE/in", "cookie:a"),
        ("secrets/FILE/from/env", "SECOND"), ("secrets/FILE/from/file", "$HOME/a"),
        ("secrets/FILE/from/refresh", "1m"), ("secrets/FILE/from/expiry", "/a"),
        ("secrets/FILE/from/json", "a"), ("secrets/FILE/inject", "Bearer {}"),
        ("secrets/COMMAND/from/command", "login"), ("secrets/VAULT/from/vault/token", "s.plain"),
        ("secrets/VAULT/from/vault/path", GONE), ("sandboxes/-first", None),
        ("sandboxes/full/mode", "audit"), ("sandboxes/full/limits/sent", "5MiB"),
        ("sandboxes/full/limits/memory", "4G"), ("sandboxes/full/limits/cpus", "half"),
        ("sandboxes/full/limits/requests", "1KiB/h"), ("sandboxes/full/git", {"push": "main"}),
        ("sandboxes/full/graphql", {"endpoint": "g.example/graphql", "write": "a"}),
    ]:
        document = changed(path.split("/"), value)
        assert load(document) and not VALIDATOR.is_valid(document), (path, value)


@pytest.mark.slow
@pytest.mark.parametrize("value", [None, "", [], [[]], {}], ids=json.dumps)
def test_they_agree_on_each_kind_of_value_in_each_place(load, value):
    disputes = []
    for path, _ in list(values(EVERY_KEY))[1:]:
        document = changed(path, value)
        error = load(document)
        # A schema cannot follow names, nor tell what the catalogue knows.
        if not re.search('unknown (secret|sandbox|tool)|needs "to"', error or ""):
            disputes += [(path, error)] * (VALIDATOR.is_valid(document) != (error is None))
    assert not disputes, "\n".join(map(str, disputes))


def test_both_accept_the_examples(keymoat, load):
    first = keymoat.folder / "first.yaml"
    keymoat.run("init", "-c", first)
    examples = [first.read_text(), (ROOT / "contrib/compose/keymoat.yaml").read_text()]
    for page in ROOT / "README.md", *ROOT.glob("docs/**/*.md"):
        if page.name != "service-files.md":
            examples += re.findall(r"^```yaml\n([#\w].*?)^```", page.read_text(), re.M | re.S)

    documents = [(text, yaml.safe_load(text)) for text in examples]
    ours = [(text, document) for text, document in documents
            if document.keys() <= SCHEMA["properties"].keys()]
    assert len(ours) >= 10
    for text, document in ours:
        assert VALIDATOR.is_valid({"sandboxes": None} | document), text
        error = load(text if "sandboxes" in document else f"{text}sandboxes:\n")
        assert error is None, (error, text)
