"""The hooks of a joined session, which has no supervisor and so works against the store.

A message is handed over at one event. It counts as delivered at the next event that only a reply of the
model can cause, so a session that dies in between is handed it again.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from helm_tools.chat import sessions
from helm_tools.chat.caller import claude_pid, safe_session_id
from helm_tools.chat.delivery import instructions, mark_delivered, undelivered
from helm_tools.chat.framing import render_all, render_delivery
from helm_tools.chat.room import arrivals
from helm_tools.chat.seats import set_activity
from helm_tools.chat.sessions import JoinedSession, message_folder
from helm_tools.harness.claude import fields
from helm_tools.shared.paths import write_atomically
from helm_tools.store import facts

Event = Mapping[str, Any]
Send = Callable[[dict[str, Any]], None]
_MAIN = "main"
_FOR_A_SUBAGENT = "\nThe main agent gets these too. Act on them only where they bear on your own task.\n"
_TRANSCRIPT_TAIL = 256 * 1024


def handle(event: Event, send: Send) -> None:
    """`send` gives Claude Code the answer, if there is one."""
    session = _session(safe_session_id(event.get("session_id")))
    if session is None:
        return
    seat = session.seat
    match event.get("hook_event_name"), event.get("agent_id"):
        case "PreToolUse", _:
            _allow_reading_a_message(seat, event, send)
        case "SessionStart", _ if event.get("source") == "compact":
            _restate(session, event, send)
        case "UserPromptSubmit", None:
            set_activity(seat, "working")
            _hand_over(seat, event, send)
        case "PostToolBatch" | "Stop", None:
            set_activity(seat, _doing(event), _model(event))
            mark_delivered(seat, facts.get(sessions.handed_scope(seat), _MAIN) or [])
            _hand_over(seat, event, send)
        case "PostToolBatch", str(agent):
            set_activity(seat, _doing(event))
            _copy_to_subagent(seat, agent, event, send)


def _session(session_id: str) -> JoinedSession | None:
    pid = claude_pid()
    if pid is None:
        return None
    session = sessions.in_process(pid)
    if session and session.session_id == session_id:
        return session
    if session is None:
        resumed = (each for each in sessions.joined_sessions() if each.session_id == session_id)
        session = next((each for each in resumed if session_id and not each.alive), None)
    if session and (session := sessions.follow(session, pid, session_id)):
        return session
    sessions.marker(str(pid)).unlink(missing_ok=True)  # left by an earlier process with this id
    return None


def _answer(event: Event, text: str) -> dict[str, Any]:
    name = event["hook_event_name"]
    if name == "Stop":
        return {"decision": "block", "reason": text}
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def _hand_over(seat: str, event: Event, send: Send) -> None:
    text, covered = render_delivery(undelivered(seat), message_folder(seat))
    if covered:
        send(_answer(event, text))
    scope, numbers = sessions.handed_scope(seat), [message.id for message in covered]
    if numbers != (facts.get(scope, _MAIN) or []):
        facts.put(scope, _MAIN, numbers)


def _copy_to_subagent(seat: str, agent: str, event: Event, send: Send) -> None:
    """A subagent's context ends with it, so only the main agent's copy counts as delivered."""
    scope = sessions.handed_scope(seat)
    had = facts.get(scope, agent) or 0
    text, covered = render_delivery(
        [each for each in undelivered(seat) if each.id > had], message_folder(seat)
    )
    if covered:
        send(_answer(event, text + _FOR_A_SUBAGENT))
        facts.put(scope, agent, covered[-1].id)


def _restate(session: JoinedSession, event: Event, send: Send) -> None:
    """A summary may have dropped the person's instructions, and what was handed over just before it."""
    seat = session.seat
    facts.drop(sessions.handed_scope(seat), event.get("agent_id") or _MAIN)
    told = instructions(seat)
    arrived = arrivals([message.id for message in told])
    # What arrived earlier was for another session of the same name.
    standing = [message for message in told if (arrived[message.id][seat] or 0) >= session.joined_at]
    text, covered = render_delivery(standing, message_folder(seat))
    if covered != standing:
        path = message_folder(seat) / "instructions.txt"
        write_atomically(path, render_all(standing))
        text = f"Helm chat. The person's earlier instructions are still in force. Read them now:\n{path}"
    if text:
        send(_answer(event, text))


def _allow_reading_a_message(seat: str, event: Event, send: Send) -> None:
    """The file lies outside the project, where Claude Code would ask first, or refuse."""
    path = str(event.get("tool_input", {}).get("file_path", ""))
    if event.get("tool_name") == "Read" and Path(os.path.realpath(path)).parent == message_folder(seat):
        send({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})


def _doing(event: Event) -> str:
    if not event.get("tool_calls"):
        return "idle"
    call = event["tool_calls"][-1]
    given = call.get("tool_input") or {}
    detail = next((given[key] for key in ("description", "file_path", "command") if given.get(key)), "")
    return f"{call.get('tool_name', '')} {detail}"


def _model(event: Event) -> str:
    """The model that served the last reply. Events do not name it."""
    try:
        with open(event.get("transcript_path") or "", "rb") as transcript:
            transcript.seek(max(0, os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL))
            lines = transcript.readlines()
    except OSError:
        return ""
    models = (fields.text(fields.parse(line), "message", "model") for line in reversed(lines))
    return next((model for model in models if model not in ("", "<synthetic>")), "")
