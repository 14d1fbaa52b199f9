"""The programs that contrib/install-tools keeps outside the system."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "keymoat-tools"


def node_script(folder, source):
    """The command that runs an ES module which may import the official SDKs and graphql-js.

    Node heeds HTTPS_PROXY, and trusts NODE_EXTRA_CA_CERTS. Arguments start at process.argv[2].
    """
    assert (TOOLS / "sdks/keymoat-packages").exists(), "no sdks: run contrib/install-tools"
    place = Path(tempfile.mkdtemp(prefix="script-", dir=folder))
    (place / "node_modules").symlink_to(TOOLS / "sdks/lib/node_modules")
    (place / "main.mjs").write_text(source)
    return [str(TOOLS / "node/bin/node"), "--use-env-proxy", "--no-warnings",
            str(place / "main.mjs")]


@contextlib.contextmanager
def shown_to_all(name):
    """Yields one set's bin folder, mounted where a user who cannot enter our home can run it."""
    assert (TOOLS / name / "keymoat-packages").exists(), f"no {name}: run contrib/install-tools"
    place = Path(tempfile.mkdtemp(prefix="keymoat-tools-", dir="/tmp"))
    subprocess.run(["mount", "--bind", TOOLS / name, place], check=True)
    try:
        yield place / "bin"
    finally:
        subprocess.run(["umount", "--lazy", place], check=True)
        place.rmdir()
