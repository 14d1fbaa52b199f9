"""No sandbox gets an address from a cache that another has filled, with any version of c-ares."""

from pathlib import Path

import pytest

from harness.programs.tools import TOOLS

NAME = "app.corp.example"


def assert_each_sandbox_asks_once(keymoat, origin, dns):
    url = f"http://{NAME}:{origin.port}"
    dns.zone[NAME] = ["127.0.0.1"]
    keymoat.config["upstream"]["private"] = {NAME: ["127.0.0.0/8"]}
    second = keymoat.add_sandbox("second", allow=[url])
    keymoat.start(allow=[url])
    for asked, address in enumerate([keymoat.address, second], 1):
        for _ in range(2):
            # A GET with a body ends its connection, so each call needs the address.
            keymoat.assert_serves(url + "/", address=address, body="x")
            assert dns.queries.count((NAME, 1)) == asked
    assert len(origin.peers) == 4


def test_with_the_systems_library(keymoat, origin, dns):
    assert_each_sandbox_asks_once(keymoat, origin, dns)


@pytest.mark.slow
def test_with_a_library_that_has_a_cache_of_its_own(keymoat, origin, dns):
    """Where the system's c-ares is older than 1.23, the program's headers lack the option too."""
    library = TOOLS / "c-ares/lib/libcares.so.2"
    assert library.exists(), "no c-ares: run contrib/install-tools"
    (keymoat.folder / library.name).symlink_to(library)
    keymoat.environment["LD_LIBRARY_PATH"] = str(keymoat.folder)
    assert_each_sandbox_asks_once(keymoat, origin, dns)
    worker, = keymoat.workers()
    assert str(library.resolve()) in Path(f"/proc/{worker}/maps").read_text()
