"""A stand-in for OpenAI on loopback: the Responses API, and the renewal of a ChatGPT login.

It plays the same scripts as the scripted model. A call of `StructuredOutput` becomes the final message.
"""

import base64
import json
import os
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from unittest import mock

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import HttpError, Reply, Request

try:
    from compression import zstd
except ImportError:
    from backports import zstd

EMAIL = "dev@example.org"


@contextmanager
def scripted_openai(*visits, **options):
    """It is also the proxy for all that is not loopback, and refuses that, which fails the test."""
    with (
        ScriptedOpenAI({"review": visits}, **options) as model,
        mock.patch.dict(
            os.environ,
            HTTPS_PROXY=model.url,
            NO_PROXY="127.0.0.1",
            CODEX_REFRESH_TOKEN_URL_OVERRIDE=f"{model.url}/oauth/token",
        ),
    ):
        yield model
    assert not model.outside


class ScriptedOpenAI(ScriptedModel):
    """A request's `body["sent"]` is what Codex sent."""

    def __init__(self, script, **options):
        super().__init__(script, **options)
        self._server.RequestHandlerClass = _Handler
        self.outside = []
        self.refresh_token = "first"  # each works once


def raw(**item):
    """A step that gives this item of the Responses API as it is."""
    return Reply(({"type": "raw", "item": item}, {"type": "tool_use", "name": ""}))


def log_in(model, *, seconds_left=3600, settings=""):
    """What `codex login` leaves in ~/.codex, with a config.toml that leads to `model`."""
    folder = Path.home() / ".codex"
    folder.mkdir(exist_ok=True)
    tokens = _tokens("first", seconds_left) | {"account_id": "an-account"}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    (folder / "auth.json").write_text(
        json.dumps({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now})
    )
    endpoints = f'openai_base_url = "{model.url}/codex"\nchatgpt_base_url = "{model.url}/backend-api"\n'
    (folder / "config.toml").write_text(endpoints + settings)
    return folder


def _tokens(refresh_token, seconds_left=3600):
    def jwt(claims):
        return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"

    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "an-account", "chatgpt_user_id": "a-user"}
    return {
        "id_token": jwt({"email": EMAIL, "https://api.openai.com/auth": account}),
        "access_token": jwt({"exp": int(time.time() + seconds_left), "jti": refresh_token}),
        "refresh_token": refresh_token,
    }


def _as_messages(sent):
    """In the form that scripts read."""
    messages, system, offered = [], [sent.get("instructions", "")], list(sent.get("tools") or [])
    for item in sent["input"]:
        if item["type"] == "additional_tools":
            offered += item["tools"]
        elif item.get("role") == "developer":
            system.append(item["content"])
        else:
            role = item.get("role") or ("user" if "output" in item else "assistant")
            messages.append({"role": role, "content": item.get("content") or item.get("output")})
    tools = [tool for each in offered if each.get("name") == "helm" for tool in each["tools"]]
    tools.append({"name": "StructuredOutput", "input_schema": sent["text"]["format"]["schema"]})
    return {"model": sent["model"], "system": system, "messages": messages, "tools": tools, "sent": sent}


def _is_strict(schema):
    fields = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(fields)
    parts = [*fields.values(), *filter(None, [schema.get("items")])]
    return ("object" not in schema["type"] or closed) and all(map(_is_strict, parts))


def _item(block):
    if block["type"] == "raw":
        return block["item"]
    if block["type"] == "text" or block["name"] == "StructuredOutput":
        words = block["text"] if "text" in block else json.dumps(block["input"])
        content = [{"type": "output_text", "text": words}]
        return {
            "type": "message",
            "id": f"msg_{os.urandom(8).hex()}",
            "role": "assistant",
            "content": content,
        }
    call = {"name": block["name"], "call_id": block["id"], "arguments": json.dumps(block["input"])}
    return {"type": "function_call", "namespace": "helm", **call}


def _events(message):
    for block in message["content"]:
        if block.get("name") != "":
            yield {"type": "response.output_item.done", "item": _item(block)}
    given, written, read = message["usage"].values()
    usage = {
        "input_tokens": given + read,
        "input_tokens_details": {"cached_tokens": read},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": given + read + written,
    }
    if written >= 0:  # else the stream breaks off
        yield {"type": "response.completed", "response": {"id": message["id"], "usage": usage}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_CONNECT(self):
        self.server.model.outside.append(self.path)
        self._refuse(403, "forbidden", "only loopback")

    def do_GET(self):
        """With 426, Codex gives up its WebSocket at once."""
        self._refuse(426 if self.headers.get("upgrade") else 404, "not_found", "not served")

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        sent = json.loads(zstd.decompress(data) if self.headers.get("content-encoding") == "zstd" else data)
        if self.path == "/oauth/token":
            return self._renew(sent["refresh_token"])
        if not self.path.endswith("/responses"):
            return self.do_GET()
        if not _is_strict(sent["text"]["format"]["schema"]):
            return self._refuse(400, "invalid_json_schema", "the schema is not strict")
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers["x-claude-code-session-id"] = sent["prompt_cache_key"]  # by which a script keeps its place
        result = self.server.model.respond(Request(headers, _as_messages(sent)))
        if isinstance(result, HttpError):
            return self._refuse(result.status, result.kind, result.message, result.headers)
        stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in _events(result))
        usual = {"content-type": "text/event-stream", "openai-model": result["model"]}
        return self._send(200, stream, usual | self.server.model.headers)

    def _renew(self, token):
        model = self.server.model
        if token != model.refresh_token:
            return self._refuse(401, "refresh_token_reused", "that token is spent")
        model.refresh_token = os.urandom(8).hex()
        return self._send(200, json.dumps(_tokens(model.refresh_token)), {})

    def _refuse(self, status, kind, message, headers=None):
        self._send(
            status, json.dumps({"error": {"type": kind, "code": kind, "message": message}}), headers or {}
        )

    def _send(self, status, text, headers):
        self.send_response(status)
        for name, value in {
            "content-length": len(text),
            "content-type": "application/json",
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
