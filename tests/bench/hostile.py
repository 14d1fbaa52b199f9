"""What a body that is costly to inspect does to another sandbox, and costs once a budget is spent.

Each body ends in something that is forbidden, so the reason for its refusal shows that keymoat read
all of it. It is small once compressed, unless it has a secret's place and so may not be compressed.
"""

import contextlib
import functools
import gzip
import os
import subprocess
import time
from dataclasses import dataclass
from functools import partial

import model
from harness import API, SECRET, bearer, free_address, wait_until
from harness.protocols.http2 import Http2Client
from model import FETCH, HOST, MESSAGES, MIB
from sides import serve, variables
from stage import text_like_a_secret

SIZE = 16 * MIB - 1000  # just under the limit for a body that is held
STREAMS = 14
SECONDS_LEAST = 0.3
REFUSALS = 100
JSON = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
FOREIGN = b"another-accounts-made-up-key-0123456789"
ENTRIES = {"graphql": f"{HOST}/graphql", "mcp": [{"endpoint": f"{HOST}/mcp", "tools": ["read"]}],
           "git": [{"repo": f"{HOST}/acme/app", "push": ["agent/*"]}]}


def zeros():
    return b"[" + b"0," * (SIZE // 2) + b"0]"


def keys():
    """Objects with nearly as many keys as one may have."""
    one = b"{" + b",".join(b'"%07d":0' % number for number in range(260000)) + b"}"
    return b"[" + b",".join([one] * (SIZE // len(one))) + b"]"


def escapes():
    return b'"' + b"\\u00e9" * (SIZE // 6) + b'"'


def long_document():
    return b'{"query":"query A{' + b"a " * (SIZE // 2) + b'} mutation B{erase}"}'


def many_refs():
    refs = [b"agent/%0160d" % number for number in range(60000)] + [b"main"]
    lines = (b"%s %s refs/heads/%s\n" % (b"0" * 40, b"1" * 40, ref) for ref in refs)
    return b"".join(b"%04x%s" % (len(line) + 4, line) for line in lines) + b"0000"


@dataclass(frozen=True)
class Body:
    path: str
    reason: str
    form: bytes
    filling: object  # a function that gives what stands for %s in `form`
    content_type: str = "application/json"
    place: str = None

    @functools.cached_property
    def sent(self):
        text = self.form % self.filling()
        return text if self.place else gzip.compress(text, 6)

    def send(self, side, streams=1):
        """Some of many streams may be refused early, because of the cap on held bodies."""
        headers = {"Content-Type": self.content_type} | bearer(side.token)
        headers = headers if self.place else JSON | headers
        if streams == 1:
            with contextlib.closing(side.connect()) as client:
                answers = [client.request(self.path, "POST", headers, self.sent)]
        else:
            with contextlib.closing(Http2Client(side, HOST)) as client:
                flows = [client.send_request(self.path, "POST", headers, self.sent)
                         for _ in range(streams)]
                answers = [flow.read_response() for flow in flows]
        reasons = {answer["Keymoat-Reason"] for answer in answers}
        assert reasons - {"over_budget"} == {self.reason}, answers


def fetch_compressed_answer(side):
    """The answer ends in the secret, so it is cut off once keymoat has scanned all of it."""
    with contextlib.closing(side.connect()) as client:
        client.send_request("/v1/models", headers=bearer(side.token)
                            | {"Bench-Answer": "compressed", "Accept-Encoding": "gzip"})
        assert model.compressed_answer() not in client.read_rest(), "the answer is not scrubbed"


PROMPT = partial(Body, MESSAGES, "provider_fetch", b'{"messages":%s' + FETCH)
GRAPHQL = partial(Body, "/graphql", "graphql_operation")
MCP = partial(Body, "/mcp", "mcp_tool", b'{"jsonrpc":"2.0","id":1,"method":"tools/call",'
              b'"params":{"arguments":%s,"name":"erase"}}')
ZEROS = {
    "prompt": PROMPT(zeros),
    "GraphQL": GRAPHQL(b'{"variables":{"a":%s},"query":"mutation{erase}"}', zeros),
    "MCP": MCP(zeros),
    "LFS": Body("/acme/app.git/info/lfs/objects/batch", "git_ref",
                b'{"objects":%s,"operation":"upload","ref":{"name":"refs/heads/main"}}', zeros,
                "application/vnd.git-lfs+json"),
}
OTHERS = {
    "prompt of keys": PROMPT(keys),
    "prompt of escapes": PROMPT(escapes),
    "GraphQL document": GRAPHQL(b"%s", long_document),
    "push of many refs": Body("/acme/app.git/git-receive-pack", "git_ref", b"%s", many_refs,
                              "application/x-git-receive-pack-request"),
    "form with a secret's place": Body(
        "/held", "foreign_credential", b"%skey=" + FOREIGN, lambda: b"a&" * (SIZE // 2),
        "application/x-www-form-urlencoded", "form:key"),
    "JSON with a secret's place": Body(
        "/held", "foreign_credential", b'{"a":%s,"key":"' + FOREIGN + b'"}', zeros,
        place="json:/key"),
}


def neighbours(stage, body=None, work=None):
    """Returns the quiet side, whose `loud` is the other sandbox on its worker."""
    quiet, loud = free_address(), free_address()
    config = model.configuration(
        stage, loud=model.agent(loud, **ENTRIES),
        quiet={"listen": [{"proxy": quiet}], "allow": [API], "secrets": ["API_KEY"]})
    config["upstream"]["hosts"] = {API: stage.origin, HOST: model.origin(stage)}
    config["secrets"]["API_KEY"] = {"to": [API]}
    if body and body.place:
        config["secrets"]["ANTHROPIC_API_KEY"]["in"] = ["header:Authorization", body.place]
        config["sandboxes"]["loud"]["allow"] = [HOST + body.path]
    side = serve(stage, quiet, config, {"API_KEY": SECRET, "ANTHROPIC_API_KEY": SECRET})
    side.token = variables(side, "quiet")["API_KEY"]
    side.loud, side.work = model.side_of(side, "loud", loud), work
    # Compressing takes a while, and must not fall into the measured time.
    assert not body or body.sent
    return side


def latency(stage, side, _):
    """Covers whole bodies, from before their first byte until their refusal."""
    probe = stage.on_load_core(os.environ["LOAD"], *side.client_arguments, "/small", 1, 0, 0)
    with subprocess.Popen(probe, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=stage.environment | {"PATH": os.defpath}) as quiet, stage.as_load():
        assert quiet.stdout.readline() == b"open\n"
        end = time.monotonic() + SECONDS_LEAST
        while time.monotonic() < end:
            side.work(side.loud)
        output, _ = quiet.communicate()
    assert quiet.returncode == 0, "a call of the quiet sandbox failed"
    return float(output)


def beside(body, streams=1):
    return partial(neighbours, body=body, work=partial(body.send, streams=streams))


BODIES = ({name: beside(body) for name, body in (ZEROS | OTHERS).items()}
          | {f"{name}, {STREAMS} streams": beside(body, STREAMS) for name, body in ZEROS.items()}
          | {"compressed answer": partial(neighbours, work=fetch_compressed_answer)})
NEIGHBOURS = {"alone": partial(neighbours, work=lambda _: time.sleep(SECONDS_LEAST))} | BODIES


# Once a budget is spent

BUDGETS = {"requests": "1/day", "sent": "2KiB/day", "model_tokens": "1000/day"}


def spent(stage, budget, body):
    side = model.keymoat(stage, limits={budget: BUDGETS[budget]})
    with contextlib.closing(side.connect()) as client:
        side.send(client, model.prompt(1500))
        model.read_answer(client)
    wait_until(side.metered, "the call to be metered")
    side.body = body.sent
    return side


def cpu_per_refusal(stage, side, slowness):
    """Each call has a new connection, since keymoat need not keep one after such a refusal."""
    def work():
        for _ in range(count):
            with contextlib.closing(side.connect()) as client:
                answer = client.request(MESSAGES, "POST", JSON | bearer(side.token), side.body)
            assert (answer.status, answer["Keymoat-Reason"]) == (429, "over_budget"), answer

    count = REFUSALS // slowness
    with stage.as_load():
        return side.cpu_of_each(count, work)


# Random text does not shrink, so this body is too long for what is left of `sent`.
SMALL = PROMPT(lambda: b'"%s"' % text_like_a_secret(1000))
SPENT = {budget + label: partial(spent, budget=budget, body=body)
         for budget in BUDGETS for label, body in ((", small body", SMALL), ("", ZEROS["prompt"]))}
