import sys
import time
from typing import TYPE_CHECKING

import click

from helm_tools.cli.intake import warn_of
from helm_tools.cli.options import GroupWithExamples, files
from helm_tools.cli.output import json_option, say, show
from helm_tools.shared.inside import require_person

if TYPE_CHECKING:
    from helm_tools.intake.schedules.storage import Schedule
    from helm_tools.intake.schedules.view import ScheduleView


@click.group(invoke_without_command=True, cls=GroupWithExamples)
@json_option
@click.pass_context
def schedule_command(ctx: click.Context, as_json: bool) -> None:
    """Run a packet at set times, or once later. `helmctl serve` fires them.

    Examples:
      helmctl schedule add deps.yaml --cron '0 3 * * mon' --tz Europe/Berlin
      helmctl schedule add flaky.yaml --every 6h --max 4 --name flaky
      helmctl schedule add remove-flag.yaml --in 2w
      helmctl schedule pause flaky
    """
    if ctx.invoked_subcommand:
        ctx.default_map = {ctx.invoked_subcommand: {"as_json": as_json}}
    else:
        ctx.invoke(list_all, as_json=as_json)


@schedule_command.command("list")
@json_option
def list_all(as_json: bool) -> None:
    """Show each schedule, and when it fires next."""
    from helm_tools.intake.schedules.view import all_schedules

    found = all_schedules()
    text = "\n".join(map(_described, found)) or "No schedules yet. `helmctl schedule add --help` shows how."
    show(found, text, as_json)


@schedule_command.command("add", epilog=schedule_command.epilog)
@click.argument("file", shell_complete=files)
@click.option("--cron", metavar="LINE", help="Minute, hour, day, month and weekday.")
@click.option("--every", metavar="SPAN", help="An interval, such as 90m, 6h or 1w.")
@click.option(
    "--at", metavar="TIME", help="Once, at 09:30 or '2031-01-31 09:30'. With --every, the first time."
)
@click.option("--in", "delay", metavar="SPAN", help="Once, after this long. With --every, the first time.")
@click.option("--tz", "zone", metavar="ZONE", help="Such as Europe/Berlin. By default, this machine's.")
@click.option("--max", "max_count", type=click.IntRange(1), metavar="N", help="Finish after this many runs.")
@click.option("--name", help="By default, the packet's branch_name.")
@json_option
def add(file: str, max_count: int | None, name: str | None, as_json: bool, **when: str | None) -> None:
    """Schedule a packet. FILE is read now; - is standard input."""
    from helm_tools.intake.schedules import control
    from helm_tools.intake.schedules.timing import read_timing
    from helm_tools.intake.serve import is_serving
    from helm_tools.packet.load import load_packet

    timing, first_at = read_timing(time.time(), **when)
    schedule = control.add(load_packet(file), timing, first_at, name=name, max_count=max_count)
    _show(schedule, as_json)
    say(f"Paid for by {schedule.environment.payer}.", err=as_json)
    warn_of([schedule.packet])
    if not is_serving():
        say("Note: it fires only while `helmctl serve` runs, or on `helmctl schedule tick`.", err=True)


@schedule_command.command("pause")
@click.argument("name")
@json_option
def pause(name: str, as_json: bool) -> None:
    """Fire no more until it is resumed. A run that it has started goes on."""
    from helm_tools.intake.schedules import control

    _show(control.pause(name), as_json)


@schedule_command.command("resume")
@click.argument("name")
@json_option
def resume(name: str, as_json: bool) -> None:
    """Fire again, from its next time on."""
    from helm_tools.intake.schedules import control

    _show(control.resume(name), as_json)


@schedule_command.command("remove")
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Forget it. A run that it has started goes on."""
    from helm_tools.intake.schedules import control

    control.remove(name)
    show({"removed": name}, f"Removed the schedule {name}.", as_json)


@schedule_command.command("tick")
@json_option
def tick(as_json: bool) -> None:
    """Fire those that are due, and exit: for the system's own cron, in place of `serve`."""
    from helm_tools.intake.schedules.control import fire_due

    require_person("schedule tick")
    fired = list(fire_due())
    show(fired, map(str, fired), as_json)  # nothing if none was due: cron mails whatever is printed
    sys.exit(any(each.trouble for each in fired))


def _show(schedule: "Schedule", as_json: bool) -> None:
    from helm_tools.intake.schedules.view import view_of

    view = view_of(schedule)
    show(view, _described(view), as_json)


def _described(view: "ScheduleView") -> str:
    count = f"{view.count} of {view.max_count}" if view.max_count else view.count
    facts = [
        view.when,
        f"next {view.next_at}" if view.next_at else "",
        f"runs: {count}" + (f", the last {view.runs[0]}" if view.runs else ""),
        view.note,
    ]
    return f"{view.id}  {view.state}  {view.task}\n    {'; '.join(filter(None, facts))}"
