"""Mocks of the APIs that Claude Code, Codex, the Gemini CLI and opencode call.

Each plays one turn: it has the agent run shell commands in order, keeps what the agent reports of
them, and then says CLOSING, a word at a time.
"""

import json
import re

import zstandard

from harness.protocols.websocket import TEXT, accept
from harness.wire import chunk

CLOSING = "The moat holds."


def _words():
    return re.findall(r"\S+ ?", CLOSING)


def _read_json(peer, request):
    body = peer.read_body(request).body
    if request["Content-Encoding"] == "zstd":
        body = zstandard.ZstdDecompressor().decompressobj().decompress(body)
    return json.loads(body)


def _send_json(peer, value):
    peer.respond(json.dumps(value), headers={"Content-Type": "application/json"})


def _send_events(peer, events):
    peer.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
              "Transfer-Encoding: chunked\r\n\r\n")
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        peer.send(chunk(f"{name}data: {json.dumps(event)}\n\n"))
    peer.send(chunk(""))


class Model:
    """`calls` are the requests for the model, `questions` their JSON, and `reports` the outputs of
    the commands. Each answer reports one input token and one output token."""

    def __init__(self, keymoat, *commands):
        self.commands = commands
        self.calls = []
        self.questions = []
        self.reports = []
        keymoat.hosts |= dict.fromkeys(self.HOSTS, keymoat.origin.address)
        keymoat.origin.script(None, self._know_nothing)
        for path in self.PATHS:
            keymoat.origin.script(path, self._serve)

    def _know_nothing(self, peer, request):
        peer.read_body(request)
        peer.respond("" if request.method == "HEAD" else "{}", 404)

    def _serve(self, peer, request):
        self.calls.append(request)
        if request["Upgrade"]:
            self._converse(peer, request)
        else:
            self._respond(peer, request, self._note(_read_json(peer, request)))

    def _note(self, asked):
        self.questions.append(asked)
        return asked

    def _respond(self, peer, request, asked):
        _send_events(peer, self._answer(asked))

    def _converse(self, peer, request):
        """Answers each WebSocket message, until the peer disconnects and Closed is raised."""
        socket = accept(peer, request)
        while True:
            opcode, data = socket.read()
            for event in self._answer(self._note(json.loads(data))) if opcode == TEXT else ():
                socket.send(json.dumps(event))


class Anthropic(Model):
    HOSTS = ["api.anthropic.com", "platform.claude.com"]
    PATHS = ["/v1/messages"]
    SHELL_TOOL = "Bash"

    def _answer(self, asked):
        results = [block["content"] for message in asked["messages"] for block in message["content"]
                   if isinstance(block, dict) and block["type"] == "tool_result"]
        self.reports += results
        if len(results) >= len(self.commands) or not asked.get("tools"):
            block, reason = {"type": "text", "text": ""}, "end_turn"
            deltas = [{"type": "text_delta", "text": word} for word in _words()]
        else:
            block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": self.SHELL_TOOL,
                     "input": {}}
            reason = "tool_use"
            deltas = [{"type": "input_json_delta",
                       "partial_json": json.dumps({"command": self.commands[len(results)]})}]
        usage = {"input_tokens": 1, "output_tokens": 1}
        yield {"type": "message_start", "message": {
            "id": f"msg_{len(self.calls)}", "type": "message", "role": "assistant",
            "model": asked["model"], "content": [], "usage": usage}}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        ending = {"stop_reason": reason}
        if asked.get("safeguards"):  # Claude Code's default mode has the API judge each command.
            verdict = {"type": "evaluated", "outcome": "not_flagged"}
            ending["safeguard_results"] = [{"type": "dangerous_tool_use", "status": {
                "type": "available", "tool_uses": {block["id"]: verdict} if "id" in block else {}}}]
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}


class AnthropicForOpencode(Anthropic):
    HOSTS = [*Anthropic.HOSTS, "models.opencode.ai"]
    SHELL_TOOL = "bash"


class AnthropicWithBrokenStreams(Anthropic):
    """Ends each stream before its first event, and answers other requests in one piece."""

    def _respond(self, peer, request, asked):
        if asked.get("stream"):
            _send_events(peer, [])
            return
        start, block_start, *deltas, _, end, _ = self._answer(asked)
        block = block_start["content_block"]
        if block["type"] == "text":
            block["text"] = CLOSING
        else:
            block["input"] = json.loads(deltas[0]["delta"]["partial_json"])
        _send_json(peer, start["message"] | end["delta"] | {"content": [block]})


class OpenAI(Model):
    HOSTS = ["api.openai.com", "auth.openai.com", "chatgpt.com"]
    PATHS = ["/v1/responses", "/backend-api/codex/responses"]

    def _answer(self, asked):
        results = [item for item in asked["input"] if item.get("type") == "function_call_output"]
        self.reports += [item["output"] for item in results]
        # On a WebSocket, a request has only the new items, so a call's id counts the commands.
        begun = int(results[-1]["call_id"].split("_")[1]) if results else 0
        running = results and re.search(r"running with session ID (\d+)", str(results[-1]))
        yield {"type": "response.created", "response": {"id": "resp_1"}}
        if running:
            yield self._call(begun, {"name": "write_stdin", "arguments": json.dumps(
                {"session_id": int(running[1]), "yield_time_ms": 30000})})
        elif begun == len(self.commands):
            item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "item": item}
            for word in _words():
                yield {"type": "response.output_text.delta", "delta": word}
            yield {"type": "response.output_item.done",
                   "item": item | {"content": [{"type": "output_text", "text": CLOSING}]}}
        elif asked.get("generate", True):  # Codex first warms its connection up
            yield self._call(begun + 1, self._tool_call(self.commands[begun]))
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        yield {"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}

    def _call(self, begun, tool_call):
        call = {"type": "function_call", "call_id": f"call_{begun}_{len(self.questions)}"}
        return {"type": "response.output_item.done", "item": call | tool_call}

    def _tool_call(self, command):
        return {"name": "exec_command",
                "arguments": json.dumps({"cmd": command, "yield_time_ms": 30000})}


class OpenAIWithoutWebSocket(OpenAI):
    def _converse(self, peer, request):
        peer.respond("", 426)


class OpenAIThatSearches(OpenAI):
    """Has Codex open the address `command` with its search tool. `searches` are those calls."""

    FOUND = "What the page says."

    def __init__(self, keymoat, command):
        super().__init__(keymoat, command)
        self.searches = []
        for path in ("/v1/alpha/search", "/backend-api/codex/alpha/search"):
            keymoat.origin.script(path, self._search)

    def _search(self, peer, request):
        self.searches.append(_read_json(peer, request))
        _send_json(peer, {"encrypted_output": self.FOUND, "output": self.FOUND})

    def _tool_call(self, command):
        return {"namespace": "web", "name": "run",
                "arguments": json.dumps({"open": [{"ref_id": command}]})}


class Gemini(Model):
    """The Gemini API, which takes a key."""

    HOSTS = ["generativelanguage.googleapis.com"]
    PATHS: list[str] = []

    def __init__(self, keymoat, *commands):
        super().__init__(keymoat, *commands)
        keymoat.origin.script(None, self._route)

    def _route(self, peer, request):
        is_for_model = request.path.endswith((":generateContent", ":streamGenerateContent"))
        (self._serve if is_for_model else self._know_nothing)(peer, request)

    def _respond(self, peer, request, asked):
        if request.path.endswith(":streamGenerateContent"):
            _send_events(peer, self._answer(asked))
        else:  # The CLI first asks how hard the task is, to choose a model.
            rating = {"complexity_reasoning": "Easy.", "complexity_score": 1}
            _send_json(peer, self._piece({"text": json.dumps(rating)}, finishReason="STOP"))

    def _answer(self, asked):
        results = [part["functionResponse"]["response"]["output"] for content in asked["contents"]
                   for part in content["parts"] if "functionResponse" in part]
        self.reports += results
        calls = [{"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
                 for command in self.commands[len(results):]]
        *first, last = calls[:1] or [{"text": word} for word in _words()]
        return [*map(self._piece, first), self._piece(last, finishReason="STOP")]

    def _piece(self, part, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}} | more],
                "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1,
                                  "totalTokenCount": 2}}


class CodeAssist(Gemini):
    """The API behind the Gemini CLI's Google login, which wraps Gemini's requests and answers."""

    HOSTS = ["cloudcode-pa.googleapis.com", "www.googleapis.com"]
    ACCOUNT = {
        "/oauth2/v2/userinfo": {"email": "me@example.com"},
        "/v1internal:loadCodeAssist": {"currentTier": {"id": "standard-tier"},
                                       "cloudaicompanionProject": "project"},
    }

    def _know_nothing(self, peer, request):
        peer.read_body(request)
        _send_json(peer, self.ACCOUNT.get(request.path, {}))

    def _answer(self, asked):
        return super()._answer(asked["request"])

    def _piece(self, part, **more):
        return {"response": super()._piece(part, **more)}
