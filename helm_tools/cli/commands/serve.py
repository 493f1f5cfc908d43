import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from helm_tools.cli.intake import stop_on_signals
from helm_tools.cli.options import Amount, WithExamples, port_option
from helm_tools.cli.output import log, say
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person
from helm_tools.shared.paths import state_dir


@click.command(cls=WithExamples)
@port_option
@click.option(
    "--host",
    metavar="ADDRESS",
    help="Let other machines reach the board, over plain HTTP. Only for a network that you trust.",
)
@click.option(
    "--interval",
    type=Amount("seconds"),
    metavar="S",
    help="Seconds between looks at the forge; 60 if not given.",
)
@click.option(
    "--install",
    type=click.Choice(["systemd", "launchd"]),
    is_flag=False,
    flag_value="launchd" if sys.platform == "darwin" else "systemd",
    help="Write the file with which this system keeps it running, and exit.",
)
@click.option("--no-link", is_flag=True, help="Leave the board's full link out, as the output goes to a log.")
@click.option("--link", is_flag=True, help="Print a full link to the board that is being served, and exit.")
@click.option("--member", metavar="NAME", help="With --link: a lasting link for this member of the policy.")
def serve_command(
    port: int | None,
    host: str | None,
    interval: float | None,
    install: str | None,
    no_link: bool,
    link: bool,
    member: str | None,
) -> None:
    """Show the board, take labelled issues and fire schedules.

    It also moves epics on, and revives interrupted runs. One serves each state folder.
    Stopping it stops no run.

    Examples:
      helmctl serve
      helmctl serve --port 8080
      helmctl serve --install
      helmctl serve --link
      helmctl serve --link --member ana
    """
    from helm_tools.intake.serve import only_server, serve
    from helm_tools.policy.load import load_policy

    require_person("serve")
    load_policy()
    if member is not None and not link:
        raise BadInput("--member needs --link", "helmctl serve --link --member NAME")
    if link:
        _invite(member)
        return
    if install:
        given = {"--port": port, "--host": host, "--interval": interval}
        _install(install, [f"{flag}={value}" for flag, value in given.items() if value is not None])
        return
    stop = stop_on_signals()
    with only_server(), _board(host, port, logged=no_link):
        log(f"serving {state_dir()}")
        serve(stop, log, interval or 60)
    log("stopped; the runs go on")


@contextmanager
def _board(host: str | None, port: int | None, *, logged: bool) -> Iterator[None]:
    from helm_tools import web
    from helm_tools.web.access import forget_address, note_address

    forget_address()  # of an earlier `serve`
    if not web.is_installed():
        log(f"this installation has no board; to get it, {web.HOW_TO_GET}")
        yield
        return
    from helm_tools.web.server import links_text, serving

    with serving(host, port) as access:
        note_address(access)
        say(links_text(access, full=not logged))
        if logged:
            say("`helmctl serve --link` prints the full link.")
        yield


def _invite(member: str | None) -> None:
    from helm_tools.intake.serve import is_serving
    from helm_tools.web.access import GOOD_MINUTES, forget_address, invite

    if not is_serving():
        forget_address()
    if member is not None:
        _link_member(member)
        return
    invited = invite()
    from helm_tools.web.server import links_text

    say(links_text(invited, read_only=False))
    say(f"It signs in one browser, within {GOOD_MINUTES} minutes.")
    say("Whoever has it can steer and start runs, and so run commands on this machine, as you.")


def _link_member(typed: str) -> None:
    from helm_tools.web import members
    from helm_tools.web.access import served

    name, member = members.named(typed)
    access = served()
    from helm_tools.web.server import member_link_text

    token, had_one = members.renew_link(name)
    say(member_link_text(access, member.role, token))
    say(f"It lets {name} {member.role}, until you take that name out of the policy. It is not shown again.")
    if had_one:
        say("Their earlier link has stopped working.")


def _install(kind: str, options: list[str]) -> None:
    from helm_tools.intake.installed import install_service

    service = install_service(kind, options)
    say(f"Wrote {service.path}.")
    if service.secrets:
        say(f"It holds no secret. Put these in {service.secrets_file}, with mode 600, as NAME=value lines:")
        say(f"  {', '.join(service.secrets)}")
    say(f"Turn it on with:\n  {service.start}\nThen `helmctl serve --link` prints the board's link.")
