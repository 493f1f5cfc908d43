"""The hooks of a joined session, which has no supervisor and so works against the store.

A message is handed over at one event. It counts as delivered at the next event that only a reply of the
model can cause, so a session that dies in between is handed it again.
"""

import os
from collections.abc import Callable
from pathlib import Path

from helm_tools.chat import sessions
from helm_tools.chat.caller import claude_pid, safe_session_id
from helm_tools.chat.delivery import instructions, mark_delivered, undelivered
from helm_tools.chat.framing import render_all, render_delivery
from helm_tools.chat.room import arrivals
from helm_tools.chat.seats import set_activity
from helm_tools.chat.sessions import JoinedSession, message_folder
from helm_tools.harness.claude.hooks import HookEvent, decide
from helm_tools.shared.data import Json
from helm_tools.shared.paths import write_atomically
from helm_tools.store import facts

Send = Callable[[Json], None]
_MAIN = "main"
_FOR_A_SUBAGENT = "\nThe main agent gets these too. Act on them only where they bear on your own task.\n"


def handle(raw: Json, send: Send) -> None:
    """`send` gives Claude Code the answer, if there is one."""
    event = HookEvent(raw)
    session = _session(safe_session_id(event.session_id))
    if session is None:
        return
    seat = session.seat
    match event.moment, event.agent_id:
        # A message's file lies outside the project, where Claude Code would ask first, or refuse.
        case "call", _ if event.call.tool == "Read":
            if Path(os.path.realpath(event.call.path)).parent == message_folder(seat):
                send(decide("allow"))
        case "compacted", _:
            _restate(session, event, send)
        case "prompt", "":
            set_activity(seat, "working")
            _hand_over(seat, event, send)
        case "reply", "":
            set_activity(seat, event.doing(), event.model())
            mark_delivered(seat, facts.get(sessions.handed_scope(seat), _MAIN) or [])
            _hand_over(seat, event, send)
        case "reply", agent:
            set_activity(seat, event.doing())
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


def _hand_over(seat: str, event: HookEvent, send: Send) -> None:
    text, covered = render_delivery(undelivered(seat), message_folder(seat))
    if covered:
        send(event.tell(text))
    scope, numbers = sessions.handed_scope(seat), [message.id for message in covered]
    if numbers != (facts.get(scope, _MAIN) or []):
        facts.put(scope, _MAIN, numbers)


def _copy_to_subagent(seat: str, agent: str, event: HookEvent, send: Send) -> None:
    """A subagent's context ends with it, so only the main agent's copy counts as delivered."""
    scope = sessions.handed_scope(seat)
    had = facts.get(scope, agent) or 0
    text, covered = render_delivery(
        [each for each in undelivered(seat) if each.id > had], message_folder(seat)
    )
    if covered:
        send(event.tell(text + _FOR_A_SUBAGENT))
        facts.put(scope, agent, covered[-1].id)


def _restate(session: JoinedSession, event: HookEvent, send: Send) -> None:
    """A summary may have dropped the person's instructions, and what was handed over just before it."""
    seat = session.seat
    facts.drop(sessions.handed_scope(seat), event.agent_id or _MAIN)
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
        send(event.tell(text))
