"""keymoat as a side of a benchmark, with its policy, swap, scrubbing and record all on."""

import base64
import hashlib
import json
import os
from urllib.parse import urlsplit

from harness import API, SECRET, free_address, run, wait_until
from stage import Side, Stage

__all__ = ["Side", "Stage", "keymoat"]

CALLERS = 32
# It makes the origin a model API, whose answers are metered.
SERVICE = {"version": 1, "summary": "The benchmark's origin", "read": [API],
           "meter": {"anthropic": [f"POST {API}/v1/messages"]}}


def rules_for(count):
    """Only the last rule matches. The others are exact names, wildcards, and paths on the host."""
    forms = ["host{}.example.org", "*.zone{}.example.org", f"GET {API}/v{{}}/items/**"]
    return [forms[number % 3].format(number) for number in range(count - 1)] + [f"GET {API}/*"]


def secrets_for(count, hosts):
    """The last is for the host that is called, and the others for `hosts`, given their number."""
    others = {f"KEY_{number}": {"to": [hosts.format(number)]} for number in range(1, count)}
    return others | {"API_KEY": {"to": [API]}} if count else {}


def made_up_value(name):
    return "made-up-" + hashlib.sha256(name.encode()).hexdigest()[:32]


def token_of(env, with_login):
    """Formats a token for load.c. Without a placeholder, the client sends the secret itself."""
    token = env.get("API_KEY", SECRET)
    proxy = urlsplit(env["HTTPS_PROXY"])
    login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
    return f"{token}@{login}" if with_login else token


def start(stage, address, values):
    """Serves the file in the folder of `address`. `values` are those of the secrets."""
    folder = stage.folder_for(address)
    pid = stage.start([os.environ["KEYMOAT"], "-c", folder / "keymoat.yaml", "serve"],
                      stage.proxy_core, address, values)
    # keymoat listens before its worker and its syncer have started.
    wait_until(lambda: "ready" in (folder / "output").read_text(), "keymoat to be ready")
    return pid


def serve(stage, address, config, values):
    """Starts keymoat with one worker. The side that it returns has no token yet."""
    folder = stage.folder_for(address)
    (folder / "keymoat.yaml").write_text(json.dumps({"state": "state", "workers": 1} | config))
    return Side(start(stage, address, values), "connect", address, folder / "state/ca.pem", None)


def command(side, *arguments):
    """Returns what a command prints about this side's keymoat."""
    folder = side.ca.parents[1]
    return run([os.environ["KEYMOAT"], "-c", folder / "keymoat.yaml", *arguments], folder).stdout


def variables(side, sandbox):
    return json.loads(command(side, "env", "--format", "json", sandbox))


def keymoat(stage, rules=10, secrets=1, secret_hosts="host{}.example.org", sandboxes=0, workers=1,
            kind="proxy", top=(), **agent):
    """`sandboxes` is how many share the listener, by token. `top` and `agent` set keys."""
    address = free_address()
    folder = stage.folder_for(address)
    held = secrets_for(secrets, secret_hosts)
    agent = {"allow": rules_for(rules), "secrets": list(held)} | agent
    names = [f"agent{number or ''}" for number in range(sandboxes or 1)]
    listen = {"listen": [{kind: address}]}
    (folder / "services").mkdir(exist_ok=True)
    (folder / "services/origin.yaml").write_text(json.dumps(SERVICE))
    (folder / "keymoat.yaml").write_text(json.dumps({
        "state": "state",
        "services": "services",
        "workers": workers,
        "upstream": {"hosts": {API: stage.origin}, "ca": [str(stage.authority.path)]},
        "secrets": held,
        "sandboxes": {name: agent | ({} if sandboxes else listen) for name in names},
    } | dict(top) | (listen if sandboxes else {}), indent=1))

    program = [os.environ["KEYMOAT"], "-c", folder / "keymoat.yaml"]
    shown = [*program, "env", "--format", "json", "--proxy", address]
    tokens = [token_of(json.loads(run([*shown, name], folder).stdout), sandboxes)
              for name in names[::max(1, len(names) // CALLERS)][:CALLERS]]
    values = {name: SECRET if name == "API_KEY" else made_up_value(name) for name in held}
    pid = start(stage, address, values)
    way = "connect" if kind == "proxy" else "direct"
    return Side(pid, way, address, folder / "state/ca.pem", ",".join(tokens))


def keymoat_tunnel(stage, scheme):
    side = keymoat(stage, secrets=0, allow=[f"{scheme}://{API}:443"])
    side.ca = stage.authority.path
    return side
