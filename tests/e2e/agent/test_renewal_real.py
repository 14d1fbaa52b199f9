"""Each vendor's own client renews its login on the host, against a mock of its token endpoint."""

import json
import time

import pytest
import yaml

from harness import ROOT, wait_until
from harness.agents import KEY, MARK, claude_login, define_agent, jwt, real_agents
from harness.runner import OBEY, ask
from harness.system import with_mounts

pytestmark = pytest.mark.slow

HOSTS = ("platform.claude.com api.anthropic.com auth.openai.com chatgpt.com "
         "oauth2.googleapis.com www.googleapis.com cloudcode-pa.googleapis.com")


def write_login(user, name, expires):
    if name == "claude":
        return user.write(".claude/.credentials.json", claude_login(KEY, expires), 0o600)
    if name == "codex":
        return user.write(".codex/auth.json", json.dumps({
            "auth_mode": "chatgpt", "last_refresh": time.strftime("%FT%TZ", time.gmtime()),
            "tokens": {"id_token": jwt(expires), "access_token": jwt(expires),
                       "refresh_token": f"{MARK}-to-refresh", "account_id": "account"}}))
    user.write(".gemini/settings.json",
               '{"security": {"auth": {"selectedType": "oauth-personal"}}}')
    return user.write(".gemini/oauth_creds.json", json.dumps({
        "access_token": KEY, "refresh_token": f"{MARK}-to-refresh", "token_type": "Bearer",
        "expiry_date": int(expires * 1000)}))


@pytest.mark.parametrize("name, address, secret, url", [
    ("claude", "127.16.0.1", "CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com/v1/models"),
    ("codex", "127.16.0.2", "CHATGPT_ACCESS_TOKEN", "chatgpt.com/backend-api/codex/models"),
    ("gemini", "127.16.0.3", "GOOGLE_CLOUD_ACCESS_TOKEN", "www.googleapis.com/oauth2/v2/userinfo"),
], ids=["claude", "codex", "gemini"])
def test_the_client_renews_a_login_before_it_expires(runner, keymoat, origin, new_origin,
                                                     name, address, secret, url):
    renewed = jwt(time.time() + 86400)
    bodies = []

    def answer(peer, request):
        body = peer.read_body(request).body
        if not request.path.endswith("/token"):
            return peer.respond("{}", 404)
        bodies.append(body)
        peer.respond(json.dumps({
            "access_token": renewed, "id_token": renewed, "refresh_token": f"{MARK}-next",
            "expires_in": 86400, "token_type": "Bearer", "scope": "user:inference user:profile",
        }), headers={"Content-Type": "application/json"})

    vendor = new_origin(host=address, port=443)
    vendor.script(None, answer)
    [ca] = runner.config["upstream"]["ca"]
    runner.environment |= {"NODE_EXTRA_CA_CERTS": ca, "SSL_CERT_FILE": ca}
    hosts = runner.write("hosts", f"127.0.0.1 localhost\n{address} {HOSTS}\n")
    runner.wrapper = with_mounts({"/etc/hosts": hosts}) + runner.wrapper
    write_login(runner, name, time.time() + 230)
    # The built-in file, but a shell stands in the sandbox, so that the test can time its calls.
    built_in = yaml.safe_load((ROOT / f"policy/agents/{name}.yaml").read_text())
    define_agent(runner, name, **built_in | {"command": ["sh", "-c"]})
    keymoat.hosts[url.partition("/")[0]] = origin.address
    with real_agents(runner):
        process = runner.start(runner.program, "agent", name, "--", OBEY)
        assert process.stdout.readline() == "up\n", process.stderr.read()
        call = f'curl -s https://{url} -H "Authorization: Bearer ${secret}"'
        wait_until(lambda: ask(process, call) == "ok"
                   and origin.requests[-1]["Authorization"] == f"Bearer {renewed}", "the new token")
    assert len(bodies) == 1 and f"{MARK}-to-refresh".encode() in bodies[0]
