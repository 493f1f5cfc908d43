"""Commands with which the seats of a room talk, and claim what they use."""

import contextlib
import json
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from helm_tools.cli.options import GroupWithExamples, dir_option, run_ids, subcommands
from helm_tools.cli.output import json_option, print_json, say, show
from helm_tools.run import fleet_copies
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import current_run

if TYPE_CHECKING:
    from helm_tools.chat.model import Claim


@click.group(cls=GroupWithExamples)
def chat_command() -> None:
    """Talk to runs and joined sessions while they work.

    Examples:
      helmctl chat post --to shop-7f3a 'Keep the old API working'
      helmctl chat post '@all main is frozen until noon'
      helmctl chat post --to validate-email - < notes.md
      helmctl chat read -f
      helmctl chat seats
      helmctl chat join --as designer
    """


chat_verb = subcommands(chat_command, dir_option, json_option)


@chat_verb("post")
@click.argument("text")
@click.option(
    "--to",
    multiple=True,
    metavar="SEAT",
    help="A seat's name, prefix or branch, or `all`.",
    shell_complete=run_ids,
)
def post(text: str, to: tuple[str, ...], folder: Path | None, as_json: bool) -> None:
    """Send TEXT, or standard input for `-`.

    It goes to the seats in --to, or else to those that it starts with, as in `@shop-7f3a` or `@all`.
    With neither, a person's message goes to everyone in the room, and an agent's to the person.
    """
    from helm_tools.chat import caller, room, views

    if text == "-":
        text = sys.stdin.buffer.read(room.LONGEST_BYTES + 1).decode(errors="surrogateescape")
    fleet_copies.sync_if_possible()
    sender = caller.caller()
    message, seats = room.post(sender, text, to, caller.room_of(sender, folder))
    _pass_to_fleet([seat.name for seat in seats if seat.kind == "run"])
    arrivals = room.arrivals([message.id])[message.id]
    show(views.message_json(message, arrivals), views.posted_text(message, seats), as_json)


def _pass_to_fleet(run_ids: list[str]) -> None:

    try:
        fleet_copies.sync(run_ids)
    except HelmError as error:
        next_step = "the message is kept, and goes out with the next command that reaches the fleet"
        raise HelmError(error.message, next_step, code=error.code) from None


@chat_verb("read")
@click.option("-f", "--follow", is_flag=True, help="Keep printing. With --json, one object on each line.")
@click.option("-n", "--last", type=click.IntRange(0, 10**9), help="Only the last N messages.", metavar="N")
@click.option("--after", type=click.IntRange(0, 10**15), default=0, help="Only those after ID.", metavar="ID")
def read(follow: bool, last: int | None, after: int, folder: Path | None, as_json: bool) -> None:
    """Show the room's messages, and whether each arrived. Outside a checkout, every room's."""
    from helm_tools.chat import caller, delivery, views

    fleet_copies.sync_if_possible()
    reader = caller.caller()
    project = caller.room_of(reader, folder)
    entries = delivery.entries(reader, project, after=after, last=last, follow=follow)
    if as_json and not follow:
        print_json([views.message_json(entry.message, entry.arrivals) for entry in entries])
        return
    shown = False
    with contextlib.suppress(KeyboardInterrupt):
        for entry in entries:
            shown = True
            if as_json:
                click.echo(json.dumps(views.message_json(entry.message, entry.arrivals)))
            else:
                say(views.entry_text(entry, with_project=project is None))
    if not shown and not follow:
        say("No messages.")


@chat_verb("seats")
def seats(folder: Path | None, as_json: bool) -> None:
    """Show who is in the room, doing what, on which model. Outside a checkout, every room's seats."""
    from helm_tools.chat import caller, views
    from helm_tools.chat.seats import seats as seats_of

    fleet_copies.sync_if_possible()
    me = caller.caller()
    rows = [views.seat_json(seat, me) for seat in seats_of(caller.room_of(me, folder))]
    show(rows, views.seats_text(rows), as_json)


@chat_verb("join")
@click.option("--as", "name", metavar="NAME", help="The seat's name. By default, session-<id>.")
def join(name: str | None, folder: Path | None, as_json: bool) -> None:
    """Give the Claude Code session that runs this a seat. What it posts is then an agent's advice."""
    from helm_tools.chat import caller, sessions, views
    from helm_tools.chat.model import THE_PERSON
    from helm_tools.chat.seats import of_session

    if run := current_run():
        raise BadInput(f"this session belongs to the run {run}, which has a seat", "use `helmctl chat post`")
    pid = caller.claude_pid()
    if pid is None:
        raise BadInput(
            "only a Claude Code session can join, and CLAUDE_PID names none",
            "ask Claude to run `helmctl chat join`; a terminal has the person's seat already",
        )
    project = caller.required(caller.room_of(THE_PERSON, folder))
    session_id = caller.safe_session_id(os.environ.get("CLAUDE_CODE_SESSION_ID"))
    seat = of_session(sessions.join(project, pid, session_id, name))
    seated = f"This session is {seat.name} in the room of {project}. Messages arrive with tool results."
    advice = "Until `helmctl chat leave`, what it posts is an agent's advice, not the person's instruction."
    show(views.seat_json(seat, seat), [seated, advice], as_json)


@chat_verb("leave")
def leave(folder: Path | None, as_json: bool) -> None:
    """Give up this session's seat and its claims."""
    from helm_tools.chat import caller, delivery, sessions
    from helm_tools.chat.model import SeatKind

    me = caller.caller()
    session = caller.calling_session() if me.kind is SeatKind.SESSION else None
    if session is None:
        raise BadInput(f"the seat {me.name} cannot leave: only a joined session can", "nothing was changed")
    caller.room_of(me, folder)
    sessions.leave(session)
    waiting = [message.id for message in delivery.undelivered(me.name)]
    unread = f" Undelivered messages: {len(waiting)}; `helmctl chat read` shows them." if waiting else ""
    show({"left": me.name, "undelivered": waiting}, f"{me.name} left the room.{unread}", as_json)


paths_argument = click.argument("paths", nargs=-1)
name_option = click.option(
    "--name", "names", multiple=True, help="Something that is no file, such as a port."
)


@click.group(cls=GroupWithExamples)
def claim_command() -> None:
    """Tell the other seats that a path or a name is in use.

    Examples:
      helmctl claim take shop/signup.py 'migrations/*.sql' --minutes 30
      helmctl claim take --name staging-database
      helmctl claim list
      helmctl claim release --all
    """


claim_verb = subcommands(claim_command, dir_option, json_option)


@claim_verb("take")
@paths_argument
@name_option
@click.option("--minutes", type=click.IntRange(1, 7 * 24 * 60), default=60, show_default=True)
def take(
    paths: tuple[str, ...], names: tuple[str, ...], minutes: int, folder: Path | None, as_json: bool
) -> None:
    """Take or renew claims on files, folders and patterns: all of them, or none."""
    from helm_tools.chat import caller, claims, views
    from helm_tools.chat.model import Claim

    me = caller.caller()
    project = caller.required(caller.room_of(me, folder))
    until = time.time() + minutes * 60
    targets = claims.targets(project, folder or Path.cwd(), paths, names)
    wanted = [Claim(project, kind, target, me.name, until) for kind, target in targets]
    if held := claims.take(wanted):
        next_step = f"nothing was taken; ask with `helmctl chat post --to {held[0].seat} TEXT`, or wait"
        raise HelmError("; ".join(map(views.claim_text, held)), next_step, code="claimed")
    _show_claims(wanted, as_json)


@claim_verb("release")
@paths_argument
@name_option
@click.option("--all", "everything", is_flag=True, help="Every claim of yours in this project.")
@click.option("--force", is_flag=True, help="Other seats' claims too. Only the person may.")
def release(
    paths: tuple[str, ...],
    names: tuple[str, ...],
    everything: bool,
    force: bool,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Give claims up. A folder releases the claims inside it."""
    from helm_tools.chat import caller, claims, views
    from helm_tools.chat.model import THE_PERSON

    me = caller.caller()
    if force and me != THE_PERSON:
        raise BadInput(f"only the person can use --force, and this is {me.name}", "ask the holder in chat")
    project = caller.required(caller.room_of(me, folder))
    named = claims.claims(project)
    if paths or names or not everything:
        named = claims.within(named, claims.targets(project, folder or Path.cwd(), paths, names))
    released = [claim for claim in named if force or claim.seat == me.name]
    if named and not released and not everything:
        next_step = "only its holder can release it, or the person with --force"
        raise HelmError("; ".join(map(views.claim_text, named)), next_step, code="claimed")
    for claim in released:
        claims.release(claim)
    listed = ", ".join(claim.target for claim in released)
    text = f"Released {listed}." if released else "No such claim is held."
    show([views.claim_json(claim) for claim in released], text, as_json)


@claim_verb("list")
def list_claims(folder: Path | None, as_json: bool) -> None:
    """Show the claims in force."""
    from helm_tools.chat import caller, claims

    _show_claims(claims.claims(caller.required(caller.room_of(caller.caller(), folder))), as_json)


def _show_claims(claims: "list[Claim]", as_json: bool) -> None:
    from helm_tools.chat import views

    text = "\n".join(map(views.claim_text, claims)) or "No claims."
    show([views.claim_json(claim) for claim in claims], text, as_json)
