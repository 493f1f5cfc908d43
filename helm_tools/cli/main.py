"""The entry point: finds the command, and turns every error into a message and an exit code."""

import atexit
import gc
import sys
from importlib import import_module

import click

from helm_tools import __version__
from helm_tools.cli import fleet
from helm_tools.cli.output import print_json, say
from helm_tools.run import fleet_copies
from helm_tools.shared.errors import BadInput, BadInputs, HelmError

# A command is `NAME_command` in `commands/NAME.py`, unless it is in one of these modules there.
_MODULES = {
    "chat": ["chat", "claim"],
    "checking": ["prove", "review"],
    "control": ["approve", "pause", "resume", "cancel", "revise", "revert", "attach", "clean"],
    "doctor": ["doctor", "hooks", "accounts"],
    "fleet": ["worker", "shift", "workers"],
    "history": ["sessions", "search", "transcript", "why", "usage", "projects", "audit"],
    "integrations": ["statusline", "skills"],
    "internal": ["supervise", "suite", "hook", "permit"],
    "issues": ["issue", "watch", "epic"],
    "memory": ["memory", "packs"],
    "packets": ["packet", "run"],
    "runs": ["status", "wait", "logs", "diff", "open", "receipts", "news"],
}
# The sections of `--help`, and the commands that it leaves out.
GROUPS = {
    "Everyday": "approve demo diff logs open packet run status wait",
    "Steering": "attach cancel chat claim notify pause resume revert revise statusline",
    "Checking": "prove receipts review",
    "Intake": "epic issue schedule serve watch",
    "History": "audit memory projects search sessions transcript usage why",
    "Fleet": "worker workers",
    "Upkeep": "accounts clean defaults doctor hooks news packs skills",
}
_HIDDEN = "hook permit shift suite supervise"
# What people type from habit, where spelling would suggest nothing or the wrong thing.
_MEANT = {
    "draft": "packet draft",
    "help": "--help",
    "kill": "cancel",
    "list": "status",
    "ls": "status",
    "merge": "approve",
    "start": "run",
    "stop": "pause",
}
EXAMPLES = """\b
Examples:
  helmctl demo
  helmctl packet draft "Reject emails without a domain" --dir ~/shop > packet.yaml
  helmctl run packet.yaml --detach
  helmctl status
"""


def _load(name: str) -> click.Command:
    module = next((module for module, names in _MODULES.items() if name in names), name)
    command: click.Command = getattr(import_module(f"helm_tools.cli.commands.{module}"), f"{name}_command")
    return command


class Commands(click.Group):
    """Loads only the command that is asked for, which keeps `status` quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(" ".join([*GROUPS.values(), _HIDDEN]).split())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name in names:
            return _load(cmd_name)
        if ctx.resilient_parsing:
            return None
        import difflib

        near = _MEANT.get(cmd_name) or next(iter(difflib.get_close_matches(cmd_name, names, 1)), None)
        hint = f" Did you mean {near!r}?" if near else ""
        raise click.UsageError(f"No such command {cmd_name!r}.{hint}", ctx)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            path = (error.ctx or ctx).command_path
            _as_json([BadInput(error.format_message(), f"see `{path} --help`", code="usage")])
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for group, names in GROUPS.items():
            with formatter.section(group):
                formatter.write_dl([(f"{n:10}", _load(n).get_short_help_str(90)) for n in names.split()])


@click.group(cls=Commands, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="helmctl %(version)s")
def helmctl() -> None:
    """Take a task to a merged pull request through Claude Code, with proof."""


def _report(error: HelmError) -> int:
    errors: list[HelmError] = list(error.errors) if isinstance(error, BadInputs) else [error]
    for each in errors:
        say(f"error: {each.message}" + (f"\n  {each.next_step}" if each.next_step else ""), err=True)
    _as_json(errors)
    return error.exit_code


def _as_json(errors: list[HelmError]) -> None:
    if "--json" in sys.argv[1:]:
        print_json(
            {"errors": [{"code": e.code, "message": e.message, "next_step": e.next_step} for e in errors]}
        )


def main() -> None:
    # Imports make many objects and no garbage. Looking through them, above all at exit, is wasted time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    fleet_copies.connect = fleet.connect
    try:
        helmctl(prog_name="helmctl")
    except HelmError as error:
        sys.exit(_report(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        next_step = "check that the path can be used and that its disk has space, then try again"
        sys.exit(_report(HelmError(f"{where}{error.strerror or error}", next_step, code="system")))
