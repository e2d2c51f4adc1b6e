"""A streaming stand-in for the model behind a coding CLI: Anthropic Messages and OpenAI Responses, on loopback.

It runs in threads, because agents block. Scripted answers are used first, then `respond`.
"""

import contextlib
import json
import re
import threading
import uuid
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict = field(default_factory=dict)
    namespace: str | None = None


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str


HANG = object()


@dataclass(frozen=True)
class Received:
    """One request, as the model got it."""

    body: dict

    @property
    def text(self):
        return "\n".join(_strings(self.body))

    @property
    def listed(self):
        """The names of the skills that were offered, however this CLI spells its list."""
        names = set()
        for text in _strings({key: value for key, value in self.body.items() if key != "tools"}):
            if "<available_skills>" in text:
                names = set(re.findall(r"<name>(.*?)</name>", text))
            elif "### Available skills" in text:
                names = set(re.findall(r"^- (.+?): (?:.* )?\(file: ", text.split("### Available skills")[-1], re.M))
            elif "No host skills are currently available" in text:
                names = set()
            elif "following skills are available" in text:
                lines = text.split("following skills are available")[1].split("\n\n")[1]
                names |= set(re.findall(r"^- (.+?)(?: \([^()]+\))?(?:: |$)", lines, re.M))
        return names


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _messages(answer, model):
    key = uuid.uuid4().hex
    usage = {"input_tokens": 10, "output_tokens": 1}
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": answer.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": model, "content": []}
    stop = "tool_use" if isinstance(answer, Call) else "end_turn"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(answer, _model):
    key = uuid.uuid4().hex
    if isinstance(answer, Call):
        item = {"type": "function_call", "call_id": key, "name": answer.tool, "arguments": json.dumps(answer.arguments)}
        item["namespace"] = answer.namespace
    else:
        content = [{"type": "output_text", "text": answer}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{key}", "content": content}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{key}"}},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        raw = self.rfile.read(int(self.headers["content-length"]))
        events = {"/v1/messages": _messages, "/v1/responses": _responses}.get(self.path.split("?")[0])
        if events is None:
            return self._send(404, "application/json", "{}")
        request = Received(json.loads(raw))
        answer = model.answer(request)
        if answer is HANG:
            return model.closed.wait()
        if isinstance(answer, Refusal):
            error = {"type": "error", "error": {"type": "api_error", "message": answer.message}}
            return self._send(answer.status, "application/json", json.dumps(error))
        stream = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events(answer, request.body["model"]))
        return self._send(200, "text/event-stream", "".join(stream))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # the CLI has been stopped
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class CodingModel:
    def __init__(self):
        self.requests = []
        self.respond = lambda request: "OK"
        self.closed = threading.Event()
        self._script = deque()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *answers):
        """One for each request: text, a `Call`, a `Refusal`, `HANG`, or a function of the request that gives one."""
        self._script.extend(answers)

    def answer(self, request):
        self.requests.append(request)
        answer = self._script.popleft() if self._script else self.respond
        return answer(request) if callable(answer) else answer

    @property
    def last(self):
        return self.requests[-1]

    @property
    def text(self):
        """All that the model has received."""
        return "\n".join(request.text for request in self.requests)
