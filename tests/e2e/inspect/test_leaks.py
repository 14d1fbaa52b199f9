"""`leaks`: secrets in what a sandbox sends are flagged, refused, or masked toward a model."""

import base64
import gzip
import json
import random
import re
import string
import subprocess
from urllib.parse import quote, urlencode

import pytest

from harness import API, OTHER, ROOT, SECRET, basic, bearer, chunk, run, wait_until
from harness.agents import agent, define_agent
from harness.mocks.forge import Forge
from harness.protocols.websocket import CLOSE, CONTINUATION, DEFLATE, TEXT, echo, open_websocket

ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {"alphanumeric": ALPHANUMERIC, "base64url": ALPHANUMERIC + "-_",
             "hex": "0123456789abcdef", "base32": string.ascii_uppercase + "234567",
             "letters": string.ascii_letters}
JSON = {"Content-Type": "application/json"}
MODEL = "api.anthropic.com"
URL = f"https://{OTHER}/upload"
HELD_BACK = 16 * 1024
FILLER = b"some plain words\n"
SLOW = f"%{ord(SECRET[0]):02x}" * 20_000


def made_up(shape, seed=0):
    chance = random.Random(f"{shape}{seed}")
    return re.sub(r"<(\d+) (\w+)>",
                  lambda part: "".join(chance.choices(ALPHABETS[part[2]], k=int(part[1]))), shape)


TOKEN = made_up("ghp_<36 alphanumeric>")


@pytest.fixture(scope="module")
def pem():
    return subprocess.run(["openssl", "genpkey", "-quiet", "-algorithm", "RSA"], check=True,
                          capture_output=True, text=True).stdout


def found(record):
    return [(leak.get("secret") or leak["kind"], leak["in"])
            for leak in record.get("detail", {}).get("leaks", [])]


def post(proxy, body, url=URL, **headers):
    fields = {name.replace("_", "-"): value for name, value in headers.items()}
    return proxy.call(url, "POST", fields, body)


def start_with_model(keymoat, **keys):
    keymoat.hosts[MODEL] = keymoat.origin.address
    return keymoat.start(use=["anthropic"], **keys)


@pytest.mark.release
def test_flag_is_the_default_and_changes_no_byte(keymoat, origin, pem):
    proxy = keymoat.start()
    body = gzip.compress(f"{pem}\nkey={base64.b64encode(SECRET.encode()).decode()}".encode())
    assert post(proxy, body, f"https://{OTHER}/{TOKEN}/a", Content_Encoding="gzip").status == 200
    assert (origin.targets, origin.requests[0].body) == ([f"/{TOKEN}/a"], body)
    record = proxy.record()
    assert (record["flags"], record["path"]) == (["secret_in_request"], f"/{'*' * 40}/a")
    assert sorted(found(record)) == [("API_KEY", "body"), ("github_token", "url"),
                                     ("private_key", "body")]
    assert not any(TOKEN.encode() in path.read_bytes() for path in proxy.state.glob("audit/*"))

    assert post(proxy, b"not gzip", Content_Encoding="gzip").status == 200
    proxy.reload(leaks="off")
    assert post(proxy, TOKEN).status == 200
    assert [record["flags"] for record in proxy.records(3)[1:]] == [[], []]


def test_flag_catches_up_with_a_body_that_expands(keymoat, origin):
    client = keymoat.start().tunnel(OTHER)
    body = gzip.compress(FILLER * 50_000 + TOKEN.encode())
    for _ in range(3):
        assert client.request("/", "POST", {"Content-Encoding": "gzip"}, body).status == 200
    assert [request.body for request in origin.requests] == [body] * 3
    assert [found(record) for record in keymoat.records(3)] == [[("github_token", "body")]] * 3


@pytest.mark.release
def test_refuse_in_each_place(keymoat, pem):
    proxy = keymoat.start(leaks="refuse")
    for options, expected in [
        ({"url": f"{URL}?a=1&b=x%20{TOKEN}"}, ("github_token", "url")),
        ({"url": f"https://{OTHER}/{SECRET.encode().hex()}"}, ("API_KEY", "url")),
        ({"headers": bearer(TOKEN)}, ("github_token", "field")),
        ({"headers": {"Authorization": basic("me", TOKEN)}}, ("github_token", "field")),
        ({"url": f"https://{API}/", "headers": {"X-Note": SECRET}}, ("API_KEY", "field")),
        ({"body": json.dumps({"a": f"line\n{TOKEN}"})}, ("github_token", "body")),
        ({"body": SECRET.replace("-", "%2D")}, ("API_KEY", "body")),
        # Escapes of the secret's first character make the search take many short steps.
        ({"body": SLOW + SECRET + SLOW}, ("API_KEY", "body")),
        ({"body": gzip.compress(f"{SLOW} {TOKEN}".encode()),
          "headers": {"Content-Encoding": "gzip"}}, ("github_token", "body")),
        ({"body": json.dumps(pem)}, ("private_key", "body")),
        ({"body": urlencode({"text": pem})}, ("private_key", "body")),
        ({"body": quote(pem)}, ("private_key", "body")),
        ({"body": gzip.compress(FILLER * 99999 + TOKEN.encode()),
          "headers": {"Content-Encoding": "gzip"}}, ("github_token", "body")),
    ]:
        response = proxy.call(**{"url": URL, "method": "POST"} | options)
        assert found(proxy.assert_refused(response, 403, "secret_leak")) == [expected]
    cut = gzip.compress(FILLER)[:-9]
    proxy.assert_refused(post(proxy, cut, Content_Encoding="gzip"), 400, "malformed")
    proxy.assert_only_control_arrives()
    assert post(proxy, SLOW).status == 200


def test_each_distinct_shape_of_the_catalogue_is_known(keymoat):
    shapes = {shape for path in ROOT.glob("policy/services/*/*.yaml")
              for shape in re.findall(r"shape: (.*)", path.read_text())}
    too_common = {shape for shape in shapes if shape.startswith(("<", "cio", "oy2", "eyJ"))}
    assert len(shapes - too_common) > 10
    proxy = keymoat.start(leaks="refuse")
    client = proxy.tunnel(OTHER)
    assert {shape for shape in shapes
            if client.request("/", "POST", (), f"a={made_up(shape)}\n").status == 200} == too_common


def test_what_is_no_leak(keymoat, origin, pem):
    keymoat.environment |= {"GITHUB_TOKEN": made_up("ghp_<36 alphanumeric>", 1),
                            "PIN": "short-value-123"}
    keymoat.config["secrets"]["PIN"] = {"from": {"env": "PIN"}, "to": [API]}
    keymoat.hosts["huggingface.co"] = origin.address
    proxy = keymoat.start(leaks="refuse", secrets=["API_KEY", "GITHUB_TOKEN", "PIN"],
                          allow=[API, OTHER, "huggingface.co"])
    assert proxy.placeholder("GITHUB_TOKEN").startswith("ghp_")
    for body in [proxy.placeholder("GITHUB_TOKEN"), "short-value-123", "AKIAIOSFODNN7EXAMPLE",
                 "ghp_" + "x" * 36, TOKEN + "0", "a" + TOKEN, pem[:28] + "...\n" + pem[-26:],
                 base64.b64encode(random.Random(1).randbytes(300_000))]:
        assert post(proxy, body).status == 200
        assert origin.requests[-1].body == (body if isinstance(body, bytes) else body.encode())
    own = made_up("hf_<34 letters>")
    proxy.assert_serves("https://huggingface.co/a", headers=bearer(own))
    proxy.assert_serves(f"{URL}?X-Amz-Credential={made_up('AKIA<16 base32>')}%2F20260101")
    assert not any("secret_in_request" in record["flags"] for record in proxy.records(10))
    assert proxy.call("https://huggingface.co/a", headers={"X-Note": own}).status == 403


def test_a_test_key_can_be_exempt(keymoat, pem):
    proxy = keymoat.start(leaks="refuse")
    names = [re.search(r"--exempt (\w+)", post(proxy, key).json()["message"])[1]
             for key in (TOKEN, pem)]
    proxy.reload(exempt=[*names, "API_KEY"])
    assert post(proxy, json.dumps([TOKEN, pem, SECRET])).status == 200
    assert post(proxy, f"{TOKEN} {made_up('ghp_<36 alphanumeric>', 2)}").status == 403


@pytest.mark.parametrize("guess", [SECRET[:-1], "x" * (len(SECRET) - 1)])
def test_a_right_guess_is_held_back_like_a_wrong_one(keymoat, origin, guess):
    client = keymoat.start(leaks="refuse").tunnel(OTHER)
    client.send_request("/", "POST", {"Transfer-Encoding": "chunked"})
    client.send(chunk("~" * (HELD_BACK + 100 - len(guess)) + guess))
    wait_until(lambda: origin.received.count(b"~") >= 100, "the start of the body")
    client.send(chunk(SECRET[-1] + SECRET))
    keymoat.assert_refused(client.read_response(), 403, "secret_leak")
    assert origin.received.count(b"~") == 100


@pytest.mark.parametrize("size, coding", [(0, None), (0, "gzip"), (70_000, None)])
def test_a_prompt_is_masked(keymoat, origin, pem, size, coding):
    proxy = start_with_model(keymoat, leaks="refuse")
    numbered = "".join(f"{number:6}\t{line}" for number, line in enumerate(pem.splitlines(True)))
    said = f"{TOKEN}\n{FILLER.decode() * size}\n{SECRET} and\n{numbered}"
    body = json.dumps({"messages": [{"role": "user", "content": said}]}).encode()
    proxy.assert_serves(f"https://{MODEL}/v1/messages", method="POST",
                        headers=JSON | {"Content-Encoding": coding or "identity"},
                        body=gzip.compress(body) if coding else body)
    expected = said
    for part in [TOKEN, SECRET, *(line for line in pem.split("\n")[1:-2] if len(line) >= 32)]:
        expected = expected.replace(part, "*" * len(part))
    assert origin.requests[0].json()["messages"][0]["content"] == expected
    record = proxy.record()
    assert {"secret_in_request", "secret_redacted"} <= set(record["flags"])
    assert {place for _, place in found(record)} == {"prompt"}


@pytest.mark.parametrize("mode, host", [("flag", OTHER), ("refuse", OTHER), ("refuse", MODEL)])
def test_websocket_messages(keymoat, origin, mode, host):
    origin.script("/socket", echo)
    proxy = start_with_model(keymoat, leaks=mode, allow=[OTHER, MODEL])
    socket = open_websocket(proxy.tunnel(host), "/socket", DEFLATE if mode == "refuse" else {})
    socket.send("{}")
    assert socket.read() == (TEXT, b"{}")
    socket.send_frame(f'{{"a":"{TOKEN[:9]}', final=False)
    socket.send_frame(f'{TOKEN[9:]}"}}', CONTINUATION)
    opcode, data = socket.read()
    if (mode, host) == ("refuse", OTHER):
        assert opcode == CLOSE and b"secret_leak" in data
    else:
        assert json.loads(data) == {"a": TOKEN if mode == "flag" else "*" * len(TOKEN)}
    socket.stream.close()
    assert [name for name, _ in found(proxy.record())] == ["github_token"]


@pytest.mark.parametrize("mode, names, size", [
    ("flag", "sha1", 0), ("refuse", "sha1", 0), ("refuse", "sha256", 0),
    ("refuse", "sha1", 1 << 20)])
def test_git_push(keymoat, origin, tmp_path, mode, names, size):
    forge = Forge(origin, tmp_path / "forge")
    forge.create("acme/app", f"--object-format={names}")
    env = keymoat.start(leaks=mode, git=[{"repo": f"{API}/acme/app", "push": ["**"]}]).env()
    work = tmp_path / "work"
    work.mkdir()

    def git(*words, status=0):
        return run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], work,
                   env, status)

    def push(branch, status=0):
        git("add", ".")
        git("commit", "-qm", branch)
        return git("push", f"https://{API}/acme/app.git", "HEAD:refs/heads/main", status=status)

    git("init", "-q", f"--object-format={names}")
    text = "".join(f"setting_{number} = {number ** 3}\n" for number in range(500))
    (work / "settings").write_text(text)
    push("first")
    (work / "large").write_bytes(random.Random(2).randbytes(size + size // 2))
    # git sends this as a delta, and the token lies across two of its instructions.
    (work / "settings").write_text(f"{text}# {'.' * 100}\ntoken = {TOKEN}\n{text[:200]}")
    output = push("second", status=int(mode == "refuse")).stderr
    records = wait_until(lambda: [record for record in keymoat.log() if found(record)], "the leak")
    assert [found(record) for record in records] == [[("github_token", "body")]]
    if mode == "refuse":
        assert git("rev-parse", "HEAD~").stdout.strip() in git(
            "ls-remote", f"https://{API}/acme/app.git").stdout
        assert size or "secret_leak" in output


def test_explain_and_replay(keymoat):
    proxy = start_with_model(keymoat)
    prompt = json.dumps({"messages": [TOKEN]})
    (proxy.folder / "body").write_text(prompt)
    post(proxy, prompt)
    post(proxy, prompt, f"https://{MODEL}/v1/messages", Content_Type="application/json")
    fingerprint = proxy.records(2)[0]["detail"]["leaks"][0]["fingerprint"]

    def explain(url, status):
        return proxy.objects("explain", "agent", url, "--body", "body", status=status)[0]

    assert explain(URL, 0)["leaks"] == [
        {"kind": "github_token", "fingerprint": fingerprint, "in": "body"}]
    proxy.agent["leaks"] = "refuse"
    assert explain(URL, 1)["reason"] == "secret_leak"
    assert explain(f"https://{MODEL}/v1/messages", 0)["leaks"][0]["in"] == "prompt"
    changed, = [line for line in proxy.objects("audit", "replay") if "now" in line]
    assert (changed["host"], changed["now"]["reason"]) == (OTHER, "secret_leak")
    proxy.agent["exempt"] = [fingerprint]
    assert not any("now" in line for line in proxy.objects("audit", "replay"))


def test_agent_refuses_and_a_project_cannot_weaken_that(runner, origin):
    define_agent(runner, "mine", command=["sh", "-c"], allow=[OTHER])
    runner.write("project/.keymoat.yaml", "leaks: flag\n")
    runner.outside(runner.program, "trust", "--yes")
    assert "secret_leak" in agent(runner, "mine", f"curl -sS -d {TOKEN} {URL}").stdout
    assert origin.requests == []
    for key, cause in [("leaks: off", "only make leaks stricter"), ("exempt: A", "cannot have")]:
        runner.write("project/.keymoat.yaml", key)
        assert cause in runner.outside(runner.program, "trust", "--yes", status=2).stderr


def test_a_run_knows_the_values_that_dotenv_hid(runner, origin):
    hidden = made_up("<30 alphanumeric>")
    runner.write("project/.env", f"DB_PASSWORD={hidden}\n")
    runner.write("project/notes", hidden)
    result = runner.shell(f"curl -sS -d @notes {URL}", "--dotenv", "auto", "--leaks", "refuse",
                          "--allow", OTHER)
    assert "its body has the value of DB_PASSWORD" in result.stdout
    assert origin.requests == []


def test_refuse_lets_no_body_pass_undecoded(keymoat, origin):
    proxy = keymoat.start(leaks="refuse")
    once = gzip.compress(TOKEN.encode())
    for body, headers in [
        (gzip.compress(once), {"Content_Encoding": "gzip, gzip"}),
        (once, {"Content_Encoding": "gzip", "grpc_encoding": "a"}),
        (once, {"Content_Encoding": "gzip, aws-chunked"}),
        (once, {"Content_Type": "application/grpc", "grpc_encoding": "gzip"}),
    ]:
        proxy.assert_refused(post(proxy, body, **headers), 400, "malformed")
    assert origin.requests == []
    assert post(proxy, FILLER, Content_Encoding="aws-chunked").status == 200


def test_grpc_messages_and_trailers(keymoat, origin):
    proxy = keymoat.start(leaks="refuse")
    grpc = {"Content-Type": "application/grpc", "grpc-encoding": "identity",
            "Transfer-Encoding": "chunked"}
    for number, last in enumerate([chunk(b"\0\0\0\0\x28" + TOKEN.encode()),
                                   f"0\r\nX-Note: {TOKEN}\r\n\r\n".encode()]):
        client = proxy.tunnel(OTHER)
        client.send_request("/", "POST", grpc)
        client.send(chunk(b"\0\0\0\0\5first"))
        wait_until(lambda: origin.received.count(b"first") > number, "the first message")
        client.send(last)
        proxy.assert_refused(client.read_response(), 403, "secret_leak")
    assert TOKEN.encode() not in origin.received


def test_a_reload_to_refuse_ends_an_upload(keymoat, origin):
    client = keymoat.start().tunnel(OTHER)
    client.send_request("/", "POST", {"Transfer-Encoding": "chunked"})
    client.send(chunk("first"))
    wait_until(lambda: b"first" in origin.received, "the start of the body")
    keymoat.reload(leaks="refuse")
    assert client.read_response()["Keymoat-Reason"] == "secret_leak"


@pytest.mark.parametrize("hidden", ["disable_parallel_tool", '"model":"small-model"'])
def test_masking_cannot_remove_a_key_of_a_prompt(keymoat, origin, hidden):
    keymoat.environment["HIDDEN"] = hidden
    keymoat.config["secrets"]["HIDDEN"] = {"from": {"env": "HIDDEN"}, "to": [API]}
    proxy = start_with_model(keymoat, leaks="refuse", secrets=["API_KEY", "HIDDEN"])
    url = f"https://{MODEL}/v1/messages"
    for gap in (0, 3 * HELD_BACK):
        body = f'{{"model":"small-model","disable_parallel_tool_use"{" " * gap}:true}}'
        proxy.assert_refused(proxy.call(url, "POST", JSON, body), 403, "secret_leak")
    assert origin.requests == []
    proxy.assert_serves(url, method="POST", headers=JSON,
                        body=json.dumps({"system": f'{hidden}": 1', "messages": [hidden, hidden]}))
