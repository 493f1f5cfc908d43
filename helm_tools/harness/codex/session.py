"""Runs one fresh, read-only Codex session to its end."""

import json
import os
import time
from collections import deque
from dataclasses import replace

from helm_tools.harness.claude.plugins import read_prompt
from helm_tools.harness.codex.home import Account
from helm_tools.harness.codex.server import Server, started
from helm_tools.harness.codex.stream import Stream
from helm_tools.harness.codex.tools import Tools
from helm_tools.harness.model import (
    Deny,
    Ending,
    Listener,
    Outcome,
    SessionSpec,
    StageListener,
    ToolCall,
)
from helm_tools.harness.monitor import (
    TICK_SECONDS,
    SessionLog,
    failed,
    if_stalled,
    log_path,
    must_end,
)
from helm_tools.shared.data import Json, items, mapping, parse, text
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import plugin_root
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop
from helm_tools.shared.templates import render
from helm_tools.shared.text import one_line

CORRECTIONS = 2  # how often an answer of the wrong form is sent back, which saves a whole session
_METHOD_NOT_FOUND = -32601


def run(spec: SessionSpec, listener: Listener) -> Outcome:
    if not spec.read_only:
        message = f"the route {spec.route.name} has `harness: codex`, which serves only the reviewer"
        raise HelmError(message, "give this stage another route", code=Stop.NO_ROUTE)
    account = Account(spec.route, spec.environ)
    with started(account, spec.environ, spec.policy) as server:
        return _Session(spec, listener, account, server).run()


class _Session:
    def __init__(self, spec: SessionSpec, listener: Listener, account: Account, server: Server) -> None:
        self.spec, self.listener, self.server = spec, listener, server
        self.stream = Stream(spec, listener, account.login_step)
        self.tools = Tools(spec, account.key_variables)
        self.log = SessionLog(log_path(spec, os.urandom(4).hex()))
        self.calls: deque[Json] = deque()  # of tools, which wait for their result
        self.denied: set[str] = set()
        self.thread = self.model = ""
        self.corrections = 0
        self.looked_at = 0.0
        self.end: Outcome | None = None

    def run(self) -> Outcome:
        try:
            while not (end := self._look(0 if self.calls else TICK_SECONDS) or self._stall()):
                if self.calls:
                    self._serve(self.calls.popleft())
        finally:
            self.stream.guess_the_rest()
        return replace(
            end,
            served_models=tuple(self.stream.served),
            denied_tools=tuple(sorted(self.denied)),
            stderr=self.server.stderr(),
            windows=tuple(self.stream.windows.values()),
            log=self.log.path,
        )

    def _look(self, seconds: float) -> Outcome | None:
        """Take in what Codex has said. The outcome, once the session must not go on."""
        self.looked_at = time.monotonic()
        for message in [] if self.end else self.server.receive(seconds):
            if "delta" not in mapping(message, "params"):
                self.log.write(json.dumps(message).encode())
            self._take(message)
        self.end = self.end or self._cut_short()
        return self.end

    def _cut_short(self) -> Outcome | None:
        stream, reason = self.stream, self.listener.stop_reason()
        if ended := must_end(self.spec, stream.fault, reason, stream.usd, stream.windows.values()):
            return ended
        return Outcome(Ending.CRASHED, self.server.why_it_exited()) if self.server.ended else None

    def _stall(self) -> Outcome | None:
        return if_stalled(self.spec, self.stream.watchdog, self.stream.retrying)

    def _take(self, message: Json) -> None:
        method, params = text(message, "method"), mapping(message, "params")
        if not method:
            self._answered(text(message, "id"), message)
        elif method == "item/tool/call":
            self.calls.append(message)
        elif "id" in message:
            error = {"code": _METHOD_NOT_FOUND, "message": "nobody is here to ask"}
            self.server.send({"id": message["id"], "error": error})
        elif method == "turn/completed":
            self.end = self._turn_ended(mapping(params, "turn"))
        else:
            self.stream.take(method, params)

    def _answered(self, asked: str, message: Json) -> None:
        """Each of Helm's requests leads to the next."""
        result = mapping(message, "result")
        if "error" in message:
            said = one_line(redact(text(message, "error", "message")), 300)
            self.end = Outcome(Ending.CRASHED, f"Codex refused {asked}: {said}")
        elif asked == "initialize":
            self.server.ask("thread/start", self._thread())
        elif asked == "thread/start":
            self.thread, self.model = text(result, "thread", "id"), text(result, "model")
            if mapping(result, "thread").get("environments") != [] or items(result, "instructionSources"):
                fact = "Codex did not shut itself off from this machine's files, as Helm asked it to"
                raise HelmError(fact, "update Helm, or review with Claude Code", code=Stop.NO_CODEX)
            self._tell(self.spec.prompt)
        elif asked == "thread/inject_items":
            schema = self.spec.json_schema and strict(self.spec.json_schema)
            self.stream.begin_turn(self.model)
            turn: Json = {"threadId": self.thread, "input": [], "outputSchema": schema}
            self.server.ask("turn/start", turn | {"effort": self.spec.effort})

    def _thread(self) -> Json:
        _, prompt = read_prompt(plugin_root() / "agents" / f"{self.spec.agent}.md")
        return {
            "model": self.spec.route.model,
            "ephemeral": True,
            "environments": [],  # so no tool of Codex's own can read, write or run anything
            "sandbox": "read-only",
            "approvalPolicy": "never",
            # In place of Codex's own, which are for an author, and tell it to obey a project's AGENTS.md.
            "baseInstructions": render("in_codex.md.j2", prompt=prompt),
            "dynamicTools": [self.tools.offer()],
            "experimentalRawEvents": True,
        }

    def _tell(self, words: str) -> None:
        """Not as the turn's input: there, a `$name` in the diff would load the skill of that name."""
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": words}]}
        self.server.ask("thread/inject_items", {"threadId": self.thread, "items": [item]})

    def _turn_ended(self, turn: Json) -> Outcome | None:
        if text(turn, "status") != "completed":
            return failed(self.stream.fault or self.stream.fault_in(mapping(turn, "error")))
        answer = parse(self.stream.answer.encode()) or None
        problem = _misfit(answer, self.spec.json_schema or {})
        if not problem or self.corrections == CORRECTIONS:
            return Outcome(Ending.FINISHED, structured_output=answer)
        self.corrections += 1
        self._tell(f"Helm cannot use that answer: {problem}. Give the whole answer again, as JSON alone.")
        return None

    def _serve(self, request: Json) -> None:
        params = mapping(request, "params")
        given = mapping(params, "arguments")
        call = ToolCall(text(params, "callId"), text(params, "tool"), given, command=text(given, "command"))
        subject = redact(self.tools.subject(call)[:4000]).replace(f"{self.spec.cwd}/", "")
        self.listener.activity(one_line(f"{call.tool} {subject}", 120))
        result = self.tools.use(call, self.listener.stage or StageListener(), self._must_stop)
        if isinstance(result, Deny):
            self.denied.add(call.tool)
        self.stream.watchdog.progress()
        if not self._look(0):  # the result would set off another request, so the cost so far comes first
            content = [{"type": "inputText", "text": result.reason if isinstance(result, Deny) else result}]
            reply = {"contentItems": content, "success": not isinstance(result, Deny)}
            self.server.send({"id": request["id"], "result": reply})

    def _must_stop(self) -> bool:
        return bool(self._look(0) if time.monotonic() - self.looked_at >= TICK_SECONDS else self.end)


def strict(schema: Json) -> Json:
    """As OpenAI's strict mode demands: an object has all its fields and no other.

    So an optional field must be one that can be empty or null.
    """
    closed = dict(schema)
    if fields := schema.get("properties"):
        closed["properties"] = {name: strict(each) for name, each in fields.items()}
        closed |= {"required": list(fields), "additionalProperties": False}
    if "items" in schema:
        closed["items"] = strict(schema["items"])
    return closed


def _misfit(answer: Json | None, schema: Json) -> str:
    """Codex sends the schema, and does not check what comes back."""
    import jsonschema

    if answer is None:
        return "it is not a JSON object"
    error = next(jsonschema.Draft202012Validator(schema).iter_errors(answer), None)
    return f"at {error.json_path}, {one_line(error.message, 2000)}" if error else ""
