"""A real Vault: both KV stores, and database logins that it leases from a real PostgreSQL."""

import json
import urllib.request

import pytest

from harness import PATIENCE, run, wait_until
from harness.programs.servers import USER, postgres, vault
from harness.sources import caller, fault_of, hold, values_seen, written_down
from harness.programs.tools import shown_to_all

pytestmark = pytest.mark.slow

TOKEN = "made-up-root-token-6c2e"


class Vault:
    def __init__(self, address):
        self.url = f"http://{address}"

    def write(self, path, **fields):
        request = urllib.request.Request(f"{self.url}/v1/{path}", json.dumps(fields).encode(),
                                         {"X-Vault-Token": TOKEN})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(request, timeout=PATIENCE).close()

    def source(self, path, **keys):
        return {"vault": {"url": self.url, "path": path}, **keys}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shown_to_all("vault") as programs:
        with vault(tmp_path_factory.mktemp("vault"), programs, TOKEN) as address:
            yield Vault(address)


@pytest.fixture(scope="module")
def logins(server, tmp_path_factory):
    """Gives a function that lists the database's logins."""
    folder = tmp_path_factory.mktemp("postgres")
    with postgres(folder) as (address, psql):
        url = f"postgresql://{USER}@{address}/postgres?sslmode=disable"
        server.write("sys/mounts/db", type="database")
        server.write("db/config/main", plugin_name="postgresql-database-plugin", allowed_roles="*",
                     connection_url=url)
        for role, ttl, most in ("brief", "6s", "13s"), ("long", "1h", "2h"):
            server.write(f"db/roles/{role}", db_name="main", default_ttl=ttl, max_ttl=most,
                         creation_statements="""CREATE ROLE "{{name}}" PASSWORD '{{password}}'""")
        host, port = address.split(":")
        query = [*psql, "-h", host, "-p", port, "-c", "SELECT rolname FROM pg_roles"]
        yield lambda: run(query, folder).stdout.split()


@pytest.fixture
def keymoat(keymoat):
    keymoat.environment["VAULT_TOKEN"] = TOKEN
    return keymoat


def test_both_kv_stores(keymoat, server):
    server.write("sys/mounts/old", type="kv", options={"version": "1"})
    server.write("old/app", only="value-of-v1")
    server.write("secret/data/app", data={"user": "name", "token": "first-of-v2"})
    hold(keymoat, "OLD", server.source("old/app"))
    hold(keymoat, "NEW", server.source("secret/data/app", json="/token", refresh="1s"))
    assert caller(keymoat.start(), "OLD")() == "value-of-v1"
    call = caller(keymoat, "NEW")
    assert call() == "first-of-v2"
    server.write("secret/data/app", data={"token": "second-of-v2"})
    wait_until(lambda: call() == "second-of-v2", "the next version")
    assert written_down(keymoat, [TOKEN, "value-of-v1", "first-of-v2", "second-of-v2"]) == set()


def test_mistakes_are_explained(keymoat, server):
    server.write("secret/data/pair", data={"a": "1", "b": "2"})
    hold(keymoat, "MISPLACED", server.source("secret/pair"))
    hold(keymoat, "UNPICKED", server.source("secret/data/pair"))
    hold(keymoat, "BARRED", {"vault": {"url": server.url, "path": "secret/data/pair",
                                       "token": {"env": "API_KEY"}}})
    assert "data/ follows the mount" in fault_of(keymoat.start(), "MISPLACED")
    assert "choose a field" in fault_of(keymoat, "UNPICKED")
    assert "the token is not valid" in fault_of(keymoat, "BARRED")


def test_a_lease_is_shared_kept_over_a_reload_and_revoked(keymoat, server, logins):
    before = set(logins())
    hold(keymoat, "NAME", server.source("db/creds/long", json="/username"))
    hold(keymoat, "PASSWORD", server.source("db/creds/long", json="/password"))
    name, password = caller(keymoat.start(), "NAME")(), caller(keymoat, "PASSWORD")()
    keymoat.reload()
    assert (caller(keymoat, "NAME")(), caller(keymoat, "PASSWORD")()) == (name, password)
    assert set(logins()) - before == {name}
    assert written_down(keymoat, [name, password]) == set()
    keymoat.stop()
    wait_until(lambda: name not in logins(), "the lease to be revoked")


def test_a_lease_is_renewed_and_then_replaced_in_time(keymoat, server, logins):
    hold(keymoat, "NAME", server.source("db/creds/brief", json="/username"))
    call = caller(keymoat.start(), "NAME")

    def live_name():
        name = call()
        assert name in logins()
        return name

    # Each name ends in the second at which Vault made it.
    first, second = (int(name.rpartition("-")[2]) for name in values_seen(live_name, 2))
    assert second - first > 6
