"""A stand-in for the model: Anthropic's Messages API on loopback, answering from a script."""

import contextlib
import json
import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

from helm_tools.demo.script import (
    Hang,
    HttpError,
    Json,
    Reply,
    Request,
    Script,
    Step,
    answer,
    http_error,
    interruption,
    recognise,
)


class ScriptedModel:
    """Serves while its `with` block lasts. An exception in a step is raised when the block ends.

    Replies name `model`, or else the model that was asked for, and carry `headers`.
    """

    def __init__(
        self,
        script: "Script | None" = None,
        *,
        model: str | None = None,
        input_tokens: int = 100,
        output_tokens: int = 20,
        cached_tokens: int = 0,
        headers: Mapping[str, str] | None = None,
        port: int = 0,
    ) -> None:
        self.model = model
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.cached_tokens = cached_tokens
        self.headers = dict(headers or {})
        self._player = Player(script or {})
        self._errors: list[Exception] = []
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def requests(self) -> list[Request]:
        return list(self._player.requests)

    def requests_of(self, stage: str) -> list[Request]:
        return [request for request in self.requests if request.stage == stage]

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    def respond(self, request: Request) -> Json | HttpError:
        """The whole message, or the error."""
        request = self._player.place(request)
        try:
            result = answer(self._player.step(request), request)
            while isinstance(result, Hang):
                result = answer(result.then, request) if self._released(result) else http_error(503)
        except Exception as error:
            self._errors.append(error)
            return http_error(400, f"the script failed: {error!r}")
        return result if isinstance(result, HttpError) else self._message(result, request)

    def _released(self, hang: Hang) -> bool:
        while not self._closed.wait(0.05):
            if hang.until and hang.until.is_set():
                return True
        return False

    def _message(self, reply: Reply, request: Request) -> Json:
        return {
            "id": _new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": reply.model or self.model or request.body.get("model"),
            "content": [b | {"id": _new_id("toolu")} if b["type"] == "tool_use" else b for b in reply.blocks],
            "stop_reason": "end_turn" if reply.ends_turn else "tool_use",
            "stop_sequence": None,
            "usage": {
                "input_tokens": self.input_tokens if reply.input_tokens is None else reply.input_tokens,
                "output_tokens": self.output_tokens if reply.output_tokens is None else reply.output_tokens,
                "cache_read_input_tokens": self.cached_tokens,
            },
        }


def _new_id(kind: str) -> str:
    return f"{kind}_{os.urandom(12).hex()}"


def _events(message: Json) -> Iterator[Json]:
    """As from the real API, only the last events tell why the message ended and how long it was."""
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty = block | {"text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage["output_tokens"]}}
    yield {"type": "message_stop"}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a session may be ended at any moment
            super().handle()

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))))
        except ValueError:
            return self._refuse(http_error(400, "the body is not JSON"))
        path = self.path.partition("?")[0]
        if path.endswith("/v1/messages/count_tokens"):
            return self._send(200, json.dumps({"input_tokens": self.server.model.input_tokens}))
        if not path.endswith("/v1/messages"):
            return self._refuse(http_error(404, f"the scripted model does not serve {path}"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        result = self.server.model.respond(Request(headers, body))
        if isinstance(result, HttpError):
            return self._refuse(result)
        if not body.get("stream"):
            return self._send(200, json.dumps(result), self.server.model.headers)
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in _events(result))
        return self._send(200, text, self.server.model.headers | {"content-type": "text/event-stream"})

    def _refuse(self, error: HttpError) -> None:
        body = {"type": "error", "error": {"type": error.kind, "message": error.message}}
        self._send(error.status, json.dumps(body), error.headers)

    def _send(self, status: int, text: str, headers: Mapping[str, str] | None = None) -> None:
        data = text.encode()
        usual = {"content-type": "application/json", "content-length": str(len(data))}
        self.send_response(status)
        for name, value in {**usual, "request-id": _new_id("req"), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object, **__: object) -> None:
        """`requests` is the log."""


class Player:
    """Keeps each conversation's place in a script."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Request] = []
        self._lock = threading.Lock()
        self._latest: dict[tuple[str, str | None], Request] = {}
        self._visits: Counter[tuple[str, Path | None]] = Counter()

    def place(self, request: Request) -> Request:
        """Record the request, with its stage, visit and turn."""
        conversation = (request.session_id, request.agent_id)
        with self._lock:
            last = self._latest.get(conversation)
            if kind := interruption(request):
                request = self._start(request, kind, last.worktree if last else None)
            elif last:
                request = replace(last, headers=request.headers, body=request.body, turn=last.turn + 1)
            else:
                request = self._start(request, *recognise(request))
            if not kind:
                self._latest[conversation] = request
            self.requests.append(request)
        return request

    def _start(self, request: Request, stage: str, worktree: Path | None) -> Request:
        visit = self._visits[stage, worktree]
        self._visits[stage, worktree] += 1
        return replace(request, stage=stage, worktree=worktree, visit=visit)

    def step(self, request: Request) -> "Step | None":
        """None leaves it to the stage's default."""
        visits = self.script.get(request.stage)
        if callable(visits):
            return visits
        steps = visits[min(request.visit, len(visits) - 1)] if visits else ()
        if request.turn < len(steps):
            return steps[request.turn]
        return steps[-1] if steps and _repeats(steps[-1]) else None


def _repeats(step: Step) -> bool:
    if isinstance(step, Hang):
        return step.until is None
    return isinstance(step, HttpError) or (isinstance(step, Reply) and step.ends_turn)
