"""Mocks of Bedrock, Vertex AI, Azure OpenAI and Copilot. Each reports 60 and 40 tokens a call."""

import base64
import json
import struct
import zlib

from harness.mocks.models import CLOSING, Anthropic
from harness.wire import chunk

BEDROCK = "bedrock-runtime.eu-west-1.amazonaws.com"
BEDROCK_CONTROL = "bedrock.eu-west-1.amazonaws.com"
VERTEX = "europe-west1-aiplatform.googleapis.com"
AZURE = "ours.openai.azure.com"
COPILOT, GITHUB = "api.individual.githubcopilot.com", "api.github.com"
SESSION_TOKEN = "tid=made-up-key;exp=4102444800;sku=free:0123456789abcdef"
JSON = {"Content-Type": "application/json"}
CHAT_USAGE = {"prompt_tokens": 60, "completion_tokens": 40, "total_tokens": 100}


def aws_event(kind, document):
    """One message of AWS's event stream encoding."""
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value))
                       + value.encode() for name, value in fields.items())
    payload = json.dumps(document | {"p": "abcdefg"}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def aws_chunk(document):
    return aws_event("chunk", {"bytes": base64.b64encode(json.dumps(document).encode()).decode()})


def server_event(document):
    name = f"event: {document['type']}\n" if "type" in document else ""
    return f"{name}data: {json.dumps(document)}\n\n"


def stream(peer, content_type, pieces):
    peer.send(f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n"
              "Transfer-Encoding: chunked\r\n\r\n")
    for piece in [*pieces, ""]:
        peer.send(chunk(piece))


class Cloud:
    """Answers on every path of the four clouds' hosts, by how the path ends. `calls` are the
    requests for a model. Claude has the agent run `command` once, and `reports` has its output."""

    def __init__(self, keymoat, command="true"):
        self.claude = Anthropic(keymoat, command)
        self.calls, self.reports = [], self.claude.reports
        hosts = [BEDROCK, BEDROCK_CONTROL, VERTEX, AZURE, COPILOT, GITHUB, "api.githubcopilot.com",
                 "aiplatform.googleapis.com"]
        keymoat.hosts |= dict.fromkeys(hosts, keymoat.origin.address)
        keymoat.origin.script(None, self._serve)

    def _serve(self, peer, request):
        peer.read_body(request)
        models = {
            "/invoke": self._invoke, "/invoke-with-response-stream": self._invoke_stream,
            "/converse": self._converse, "/converse-stream": self._converse_stream,
            ":streamRawPredict": self._messages, "/anthropic/v1/messages": self._messages,
            ":generateContent": self._gemini, ":streamGenerateContent": self._gemini,
            "/chat/completions": self._chat,
        }
        for ending, answer in models.items():
            if request.path.endswith(ending):
                self.calls.append(request)
                return answer(peer, request)
        document = self._documents().get(request.path)
        return peer.respond(json.dumps(document or {}), 200 if document else 404, headers=JSON)

    def _documents(self):
        endpoints = {"api": f"https://{COPILOT}"}
        return {
            "/inference-profiles": {"inferenceProfileSummaries": []},
            "/copilot_internal/v2/token": {
                "token": SESSION_TOKEN, "expires_at": 4102444800, "endpoints": endpoints},
            "/copilot_internal/user": {
                "login": "me", "copilot_plan": "individual", "chat_enabled": True,
                "endpoints": endpoints},
            "/user": {"login": "me", "id": 1},
            "/models/session": {
                "session_token": f"{SESSION_TOKEN}-auto", "selected_model": "gpt-4.1",
                "available_models": ["gpt-4.1"], "expires_at": 4102444800},
            "/models": {"data": [{
                "id": "gpt-4.1", "name": "GPT-4.1", "model_picker_enabled": True,
                "policy": {"state": "enabled"}, "supported_endpoints": ["/chat/completions"],
                "capabilities": {
                    "type": "chat", "family": "gpt-4.1",
                    "supports": {"streaming": True, "tool_calls": True},
                    "limits": {"max_prompt_tokens": 128000, "max_output_tokens": 16000,
                               "max_context_window_tokens": 144000}}}]},
        }

    def _claude_events(self, request):
        asked = request.json() | {"model": "claude"}
        for event in self.claude._answer(asked):
            if event["type"] == "message_start":
                event["message"]["usage"] = {"input_tokens": 60, "output_tokens": 1}
            elif event["type"] == "message_delta":
                event["usage"] = {"output_tokens": 40}
            yield event

    def _messages(self, peer, request):
        stream(peer, "text/event-stream", map(server_event, self._claude_events(request)))

    def _invoke(self, peer, request):
        peer.respond(json.dumps({"generation": CLOSING}), headers=JSON | {
            "X-Amzn-Bedrock-Input-Token-Count": "50", "X-Amzn-Bedrock-Output-Token-Count": "40",
            "X-Amzn-Bedrock-Cache-Read-Input-Token-Count": "10"})

    def _invoke_stream(self, peer, request):
        events = (list(self._claude_events(request)) if "messages" in request.json()
                  else [{"generation": CLOSING}, {"generation": ""}])
        events[-1]["amazon-bedrock-invocationMetrics"] = {
            "inputTokenCount": 60, "outputTokenCount": 40}
        stream(peer, "application/vnd.amazon.eventstream", map(aws_chunk, events))

    CONVERSE_USAGE = {"inputTokens": 45, "cacheReadInputTokens": 10, "cacheWriteInputTokens": 5,
                      "outputTokens": 40, "totalTokens": 100}

    def _converse(self, peer, request):
        message = {"role": "assistant", "content": [{"text": CLOSING}]}
        peer.respond(json.dumps({"output": {"message": message}, "stopReason": "end_turn",
                                 "usage": self.CONVERSE_USAGE}), headers=JSON)

    def _converse_stream(self, peer, request):
        stream(peer, "application/vnd.amazon.eventstream", [
            aws_event("messageStart", {"role": "assistant"}),
            aws_event("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": CLOSING}}),
            aws_event("messageStop", {"stopReason": "end_turn"}),
            aws_event("metadata", {"usage": self.CONVERSE_USAGE})])

    def _gemini(self, peer, request):
        answer = {
            "candidates": [{"content": {"role": "model", "parts": [{"text": CLOSING}]},
                            "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 60, "candidatesTokenCount": 40,
                              "totalTokenCount": 100}}
        if request.path.endswith(":generateContent"):
            peer.respond(json.dumps(answer), headers=JSON)
        else:
            stream(peer, "text/event-stream", [server_event(answer)])

    def _chat(self, peer, request):
        is_stream = request.json().get("stream")
        choice = {"index": 0, "finish_reason": "stop",
                  "delta" if is_stream else "message": {"role": "assistant", "content": CLOSING}}
        answer = {"id": "c", "created": 1, "model": "gpt-4.1", "choices": [choice],
                  "object": "chat.completion" + (".chunk" if is_stream else ""),
                  "usage": CHAT_USAGE}
        if is_stream:
            stream(peer, "text/event-stream", [server_event(answer), "data: [DONE]\n\n"])
        else:
            peer.respond(json.dumps(answer), headers=JSON)
