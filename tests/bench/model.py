"""A model's API as an origin, the prompts that an agent sends to it, and the proxies between."""

import contextlib
import functools
import gzip
import itertools
import json
import multiprocessing
import os
import socket
import ssl
import threading
import time

from harness import API, ROOT, SECRET, Client, bearer, chunk, free_address, wait_until
from harness.wire import Message, Stream, format_message
from rivals import NGINX_FOR_PROMPTS, nginx
from sides import command, serve, variables
from stage import Side

HOST = "api.anthropic.com"
MESSAGES = "/v1/messages"
MIB = 1 << 20
INPUT_TOKENS = 54321
EVENT_GAP = 0.0002  # seconds; long enough for a proxy to see each event alone
# What a provider would fetch. A prompt that ends in this is refused only if all of it is read.
FETCH = b',"mcp_servers":[{"type":"url","url":"https://elsewhere.example.org/"}]}'


# Prompts

def exchanges():
    """Yields an agent's calls of a tool and their results, which are this project's sources."""
    for number, path in enumerate(sorted(ROOT.glob("daemon/**/*.c"))):
        name = f"toolu_{number:024}"
        yield json.dumps([
            {"role": "assistant", "content": [
                {"type": "text", "text": f"I’ll read {path.name} next — it may have the cause."},
                {"type": "tool_use", "id": name, "name": "Read",
                 "input": {"file_path": str(path.relative_to(ROOT))}}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": name, "content": path.read_text()}]},
        ], ensure_ascii=False, separators=(",", ":"))[1:-1].encode() + b","


@functools.lru_cache(maxsize=3)
def prompt(size):
    """Has exactly `size` bytes."""
    body = bytearray(b'{"model":"made-up","max_tokens":1000,"stream":true,"messages":[')
    last = b'{"role":"user","content":"Go on.%s"}]}'
    for exchange in itertools.cycle(exchanges()):
        if len(body) + len(exchange) + len(last) > size:
            break
        body += exchange
    body += last % (b"." * (size - len(body) - len(last % b"")))
    return memoryview(body)


# The origin

def event(kind, **fields):
    return chunk(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n")


def stream_answer(peer, count, text):
    delta = event("content_block_delta", index=0, delta={"type": "text_delta", "text": text})
    headers = [("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked")]
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    peer.send(format_message("HTTP/1.1 200 OK", headers, None)
              + event("message_start", message={"model": "made-up", "usage": usage}))
    for _ in range(count):
        time.sleep(EVENT_GAP)
        peer.send(delta)
    peer.send(event("message_delta", usage={"output_tokens": count + 1}) + event("message_stop")
              + chunk(b""))


@functools.cache
def compressed_answer():
    return gzip.compress(b"0," * (32 * MIB) + SECRET.encode())


def answer(peer, scratch):
    """Answers only a whole request that has the real secret."""
    request = Message(peer.read_through(b"\r\n\r\n"))
    left = int(request["Content-Length"] or 0) - len(peer.read(len(peer.unread)))
    while left:
        if not (count := peer.socket.recv_into(scratch, min(left, len(scratch)))):
            raise ConnectionError("the body is cut short")
        left -= count
    if request["Authorization"] != f"Bearer {SECRET}":
        peer.send(format_message("HTTP/1.1 401 Unauthorized", [], b""))
    elif request["Bench-Answer"] == "compressed":
        peer.send(format_message("HTTP/1.1 200 OK", [("Content-Encoding", "gzip")],
                                 compressed_answer()))
    else:
        stream_answer(peer, int(request["Bench-Events"] or 0),
                      SECRET if request["Bench-Answer"] == "secret" else " and then the")


def origin(stage):
    """Runs in a process of its own on the load's core, and keeps no body."""
    address, context = free_address(), stage.authority.server_context(HOST)
    listener = socket.create_server(("127.0.0.1", int(address.split(":")[1])))
    compressed_answer()

    def converse(connection):
        peer, scratch = Stream(connection), bytearray(1 << 16)
        with contextlib.suppress(OSError), context.wrap_socket(connection, True) as peer.socket:
            peer.socket.settimeout(None)
            while True:
                answer(peer, scratch)

    def accept():
        os.sched_setaffinity(0, {stage.load_core})
        while True:
            threading.Thread(target=converse, args=listener.accept()[:1], daemon=True).start()

    with listener:
        process = multiprocessing.get_context("fork").Process(target=accept, daemon=True)
        process.start()
    stage.stack.callback(process.join)
    stage.stack.callback(process.terminate)
    return address


# The sides

class ModelSide(Side):
    """A proxy in front of `origin`, which is called from this process."""
    name = HOST  # in the certificate that the client sees

    def open(self):
        return Client(self.address, self.trust)

    @functools.cached_property
    def trust(self):
        return ssl.create_default_context(cafile=self.ca)

    def connect(self):
        client = self.open()
        if self.way == "connect":
            assert client.connect(f"{HOST}:443").status == 200
        client.start_tls(self.name)
        return client

    def head(self, body, path=MESSAGES, headers=()):
        fields = {"Host": HOST, "Content-Type": "application/json", "Content-Length": len(body)}
        return format_message(f"POST {path} HTTP/1.1",
                              (fields | bearer(self.token) | dict(headers)).items(), None)

    def send(self, client, body, **options):
        client.send(self.head(body, **options))
        client.send(body)

    def records(self):
        return [record for record in map(json.loads, command(self, "log", "--json").splitlines())
                if record["kind"] == "http"]

    def metered(self):
        return sum(record.get("detail", {}).get("input_tokens") == INPUT_TOKENS
                   and "usage_estimated" not in record["flags"] for record in self.records())

    @contextlib.contextmanager
    def checked(self, calls, size):
        """Checks that keymoat meters the block's calls, scrubs, and inspects prompts of `size`."""
        if self.way != "connect":
            yield
            return
        before = self.metered()
        yield
        wait_until(lambda: self.metered() == before + calls, f"{calls} calls to be metered")
        with contextlib.closing(self.connect()) as client:
            self.send(client, prompt(1000), headers={"Bench-Answer": "secret", "Bench-Events": 1})
            assert SECRET.encode() not in read_answer(client).body, "the answer is not scrubbed"
            self.send(client, b"".join([prompt(size - len(FETCH))[:-1], FETCH]))
            assert client.read_response()["Keymoat-Reason"] == "provider_fetch"
        wait_until(lambda: self.metered() == before + calls + 1, "the last call to be metered")


def read_answer(client):
    response = client.read_response()
    assert response.status == 200 and response.body.endswith(b'"message_stop"}\n\n'), response
    return response


def no_proxy(stage):
    return ModelSide(None, "direct", stage.origin, stage.authority.path, SECRET)


def nginx_relay(stage):
    relay = nginx(stage, NGINX_FOR_PROMPTS, HOST)
    side = ModelSide(**vars(relay))
    side.name = API
    return side


def configuration(stage, **sandboxes):
    return {"upstream": {"hosts": {HOST: stage.origin}, "ca": [str(stage.authority.path)]},
            "secrets": {"ANTHROPIC_API_KEY": {"to": [HOST]}}, "sandboxes": sandboxes}


def side_of(server, sandbox, address):
    side = ModelSide(server.pid, "connect", address, server.ca, None)
    side.token = variables(side, sandbox)["ANTHROPIC_API_KEY"]
    return side


def agent(address, **keys):
    return {"listen": [{"proxy": address}], "use": ["anthropic"],
            "secrets": ["ANTHROPIC_API_KEY"]} | keys


def keymoat(stage, **keys):
    address = free_address()
    server = serve(stage, address, configuration(stage, agent=agent(address, **keys)),
                   {"ANTHROPIC_API_KEY": SECRET})
    return side_of(server, "agent", address)
