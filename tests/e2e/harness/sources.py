"""Helpers to configure the sources of secrets, and to observe their values."""

from .client import bearer
from .daemon import API
from .system import wait_until


def hold(keymoat, name, source, **keys):
    """Gives the agent a secret for API."""
    keymoat.config["secrets"][name] = {"from": source, "to": [API], **keys}
    if name not in keymoat.agent["secrets"]:
        keymoat.agent["secrets"].append(name)


def state_of(keymoat, name):
    return next(entry for entry in keymoat.status()["secrets"] if entry["name"] == name)


def fault_of(keymoat, name):
    """Waits until reading the secret has failed."""
    def fault():
        error = state_of(keymoat, name)["error"]
        return error and "not answered yet" not in error and error

    return wait_until(fault, f"the source of {name} to fail")


def caller(keymoat, name, path="/"):
    """Returns a function that calls on one connection, and returns the value sent or the status."""
    client, headers = keymoat.tunnel(), bearer(keymoat.placeholder(name))

    def call():
        nonlocal client
        status = client.request(path, headers=headers).status
        if status == 200:
            return keymoat.origin.requests[-1]["Authorization"].removeprefix("Bearer ")
        client.close()
        client = keymoat.tunnel()
        return status

    return call


def values_seen(call, count):
    """Calls until `count` values have been sent. No call may fail."""
    seen = []

    def enough():
        value = call()
        assert isinstance(value, str), f"a call gave {value} after {seen}"
        if value not in seen:
            seen.append(value)
        return len(seen) >= count

    wait_until(enough, f"{count} values")
    return seen


def written_down(keymoat, needles):
    """Finds which needles are in standard error, the log, the status or the state, and where."""
    texts = {"stderr": keymoat.stderr, "log": keymoat.command("log", "--json").stdout,
             "status": keymoat.command("status", "--json").stdout}
    for path in keymoat.state.rglob("*"):
        if path.is_file():
            texts[path.parent.name] = texts.get(path.parent.name, "") + path.read_text("latin-1")
    return {(needle, place) for needle in needles for place, text in texts.items()
            if needle in text}
