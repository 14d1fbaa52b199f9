"""Checks that an input of ten times the usual size costs about ten times as much."""

import base64
import json
import ssl
from functools import partial

from harness import API, Client, Origin
from harness.process import memory_in_use, process_tree
from on_demand import control_of, start

JSON = {"Content-Type": "application/json"}
# Ten times as many are still within the limits.
ITEMS = 20000
FRAGMENTS = 1500


def reconfigure(side, change):
    """Writes the file, and returns a function that reloads it."""
    path = side.ca.parents[1] / "keymoat.yaml"
    config = json.loads(path.read_text())
    change(config)
    path.write_text(json.dumps(config, indent=1))
    return lambda: control_of(side).ask("POST", "/v1/reload")


def set_keys(side, **keys):
    reconfigure(side, lambda config: config["sandboxes"]["agent"].update(keys))()


def calls(side, count, path="/", headers=(), body=None):
    client = Client(side.address, ssl.create_default_context(cafile=side.ca), login=side.login)
    assert client.connect(f"{API}:443").status == 200
    client.start_tls(API)
    assert client.request("/first").status == 200

    def work():
        for _ in range(count):
            response = client.request(path, "POST" if body else "GET", headers, body)
            assert response.status == 200, response

    return work


def fields(count, size):
    return {f"X-Field-{number}": "v" * size for number in range(count)}


def request_head(side, times):
    return calls(side, 300, headers=fields(19 * times, 300))


def response_head(side, times):
    side.origin.script("/", lambda peer, _: peer.respond(headers=fields(150 * times, 140)))
    return calls(side, 100)


def held_body(side, times):
    """The only placeholder comes last, after items that are nested 12 or 120 levels deep."""
    reconfigure(side, lambda config: config["secrets"]["API_KEY"].update({"in": "json:/key"}))()
    deep = "[" * 12 * times + "]" * 12 * times
    items = ",".join(f'{{"role":"user","text":"{number:040}"}}' for number in range(ITEMS * times))
    body = f'{{"deep":{deep},"items":[{items}],"key":"{side.placeholder}"}}'
    return calls(side, 3, "/", JSON, body)


def graphql_body(side, times):
    set_keys(side, graphql=f"{API}/graphql")
    numbers = range(FRAGMENTS * times)
    query = "".join(f"a{number:06}: user(id: 1) {{ ...f{number:06} }} " for number in numbers)
    fragments = "".join(f"fragment f{number:06} on User {{ name }} " for number in numbers)
    return calls(side, 10, "/graphql", JSON, json.dumps({"query": f"{{ {query} }} {fragments}"}))


def configuration(side, times):
    return reconfigure(side, lambda config: config["sandboxes"].update({
        f"other{number}": {"extends": "agent", "deny": [f"no{number}.example.org"],
                           "allow": [f"GET h{number}.example.org/v{path}/**" for path in range(5)]}
        for number in range(1000 * times)}))


def side_for(stage, prepare, times):
    origin = Origin(stage.authority)
    stage.stack.callback(origin.stop)
    stage.stack.callback(setattr, stage, "origin", stage.origin)
    stage.origin = origin.address
    side = start(stage, workers=1)
    side.origin = origin
    side.placeholder, login = side.token.split("@")
    side.login = base64.b64decode(login).decode().split(":")
    set_keys(side, allow=API)
    side.work = prepare(side, times)
    return side


def sides(*inputs):
    return {f"{prepare.__name__.replace('_', ' ')}{label}":
            partial(side_for, prepare=prepare, times=times)
            for prepare in inputs for times, label in ((1, ""), (10, " × 10"))}


def cpu(stage, side, _):
    before = side.cpu_nanoseconds()
    side.work()
    return (side.cpu_nanoseconds() - before) / 1e6


def added_memory(stage, side, _):
    def peaks():
        return sum(memory_in_use(pid, peak=True) for pid in process_tree(side.pid))

    before = peaks()
    side.work()
    return (peaks() - before) / (1 << 20)


# Heads are held in too little memory to measure.
FOR_MEMORY = sides(held_body, graphql_body, configuration)
FOR_CPU = sides(request_head, response_head) | FOR_MEMORY
