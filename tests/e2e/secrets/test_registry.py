"""A real Docker registry with token authentication, and real skopeo."""

import pytest

from harness import SECRET
from harness.mocks.registry import ISSUER, TokenServer, write_image
from harness.programs.servers import registry
from harness.sources import written_down

pytestmark = pytest.mark.slow

REGISTRY = "registry-1.docker.io"


def test_skopeo_pushes_and_pulls_with_placeholders_only(keymoat, origin, authority, tmp_path):
    tokens = TokenServer("me", SECRET)
    origin.script("/token", tokens)
    layer = write_image(keymoat.folder / "image")
    keymoat.environment["DOCKERHUB_TOKEN"] = SECRET
    keymoat.config["secrets"] = {"DOCKERHUB_TOKEN": {}}
    shown = []

    def copy(source, destination, *options, status=0):
        result = keymoat.run_client("skopeo", "--debug", "--insecure-policy", "copy", *options,
                                    source, destination, status=status,
                                    env={"XDG_RUNTIME_DIR": str(keymoat.folder)})
        shown.append(result.stdout + result.stderr)
        return result.stderr

    with registry(tmp_path, authority, REGISTRY, "https://auth.docker.io/token", ISSUER,
                  tokens.pem) as address:
        keymoat.hosts.update({REGISTRY: address, "auth.docker.io": origin.address})
        keymoat.start(use=["dockerhub-write"], secrets=["DOCKERHUB_TOKEN"], allow=[])
        login = "me:" + keymoat.placeholder("DOCKERHUB_TOKEN")
        private, public = (f"docker://docker.io/{name}/app:1" for name in ("me", "public"))
        for image in (private, public):
            copy("dir:image", image, "--dest-creds", login)

        keymoat.reload(use=["dockerhub"])
        copy(private, "dir:private", "--src-creds", login)
        copy(public, "dir:public")
        for pulled in ("private", "public"):
            assert (keymoat.folder / pulled / layer.name).read_bytes() == layer.read_bytes()
        assert "denied" in copy(private, "dir:none", status=1)
        copy("dir:image", "docker://docker.io/me/other:1", "--dest-creds", login, status=1)
        assert keymoat.log(method="POST", reason="not_allowed")

        copy_of_answer = keymoat.call("https://auth.docker.io/token?service=" + REGISTRY)
        shown.append(copy_of_answer.body.decode())

    assert keymoat.log(method="PUT", status=201, secrets=["dockerhub:token"])
    assert len(tokens.issued) > 5
    real = [SECRET, *(token.rpartition(".")[2] for token in tokens.issued)]
    assert not written_down(keymoat, real)
    assert not [value for value in real if value in "".join(shown)]
