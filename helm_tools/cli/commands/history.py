"""Commands that look back over sessions, runs and projects, and check what is recorded of them."""

from dataclasses import replace
from pathlib import Path

import click

from helm_tools.cli.options import (
    COUNT,
    GroupWithExamples,
    WithExamples,
    chosen_project,
    chosen_run,
    dir_option,
    files,
    limit_option,
    project_option,
    run_ids,
    run_option,
    since_option,
)
from helm_tools.cli.output import json_option, notice, show, warn
from helm_tools.run import registry
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person


@click.command(cls=WithExamples)
@project_option
@run_option
@click.option("--tool", type=click.Choice(["claude", "codex"]), help="Only this program's.")
@since_option
@limit_option(30, "sessions")
@json_option
def sessions_command(
    project: str | None, run: str | None, tool: str | None, since: str | None, limit: int, as_json: bool
) -> None:
    """List your Claude Code and Codex sessions, with the command that resumes each.

    Examples:
      helmctl sessions
      helmctl sessions --project shop --tool codex --since 7d
      helmctl sessions --run shop-7f3a
    """
    from helm_tools.history import views
    from helm_tools.history.sessions import list_sessions
    from helm_tools.history.transcripts.model import Tool
    from helm_tools.shared.times import parse_since

    require_person("sessions")
    found = list_sessions(
        project=chosen_project(project),
        run=chosen_run(run),
        tool=Tool(tool) if tool else None,
        since=parse_since(since),
        limit=limit,
        notice=notice,
    )
    show(found, views.session_lines(found), as_json)


@click.command(cls=WithExamples)
@click.argument("phrases", metavar="TEXT...", nargs=-1, required=True)
@project_option
@click.option("--in", "source", type=click.Choice(["claude", "codex", "runs"]), help="Look only there.")
@since_option
@click.option("--literal", is_flag=True, help="Match characters, not words. It reads every transcript.")
@limit_option(20, "matches")
@json_option
def search_command(
    phrases: tuple[str, ...],
    project: str | None,
    source: str | None,
    since: str | None,
    literal: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Find text in your sessions and in runs.

    Each TEXT is a phrase, and a message must have them all. Case and punctuation do not count.

    Examples:
      helmctl search "connection refused"
      helmctl search webhook "retr*" --project shop --since 4w
      helmctl search --literal "?.length"
    """
    from helm_tools.history import views
    from helm_tools.history.search import Query, search
    from helm_tools.shared.times import parse_since

    require_person("search")
    query = Query(phrases, chosen_project(project), source, parse_since(since), limit, literal)
    results = search(query, notice)
    show(results, views.search_lines(results), as_json)


@click.command(cls=WithExamples)
@click.argument("session")
@click.option("--from", "start", type=int, metavar="N", help="Start at this message; -5 is the fifth last.")
@click.option("--around", type=COUNT, metavar="N", help="Put this message in the middle.")
@limit_option(20, "messages")
@click.option("--full", is_flag=True, help="Do not shorten long messages.")
@json_option
def transcript_command(
    session: str, start: int | None, around: int | None, limit: int, full: bool, as_json: bool
) -> None:
    """Read a window of one session.

    SESSION is an id, a unique prefix, SESSION/AGENT for a subagent, or a transcript's path.

    Examples:
      helmctl transcript 3094c19f
      helmctl transcript 3094c19f --around 120 -n 10
      helmctl transcript 3094c19f --from -5 --full
    """
    from helm_tools.history import views
    from helm_tools.history.sessions import read_window

    require_person("transcript")
    if around and start is not None:
        raise click.UsageError("give --from or --around, not both")
    first = max(1, around - limit // 2) if around else start or 1
    window = read_window(session, start=first, limit=limit, notice=notice)
    show(window, views.window_lines(window, full=full), as_json)


@click.command(cls=WithExamples)
@click.argument("target", metavar="FILE:LINE|COMMIT|RUN")
@click.option("--rev", metavar="REF", help="Read the file at this commit, not in the checkout.")
@click.option(
    "--signers", metavar="FILE", help="The keys to check a signed proof with.", shell_complete=files
)
@dir_option
@json_option
def why_command(
    target: str, rev: str | None, signers: str | None, folder: Path | None, as_json: bool
) -> None:
    """Go from a line or a commit to its run: task, plan, proof, verdict and cost.

    If this machine lacks the run, it reads the signed proof. It exits 1 if no run made it.

    Examples:
      helmctl why shop/signup.py:12
      helmctl why shop/signup.py:12 --rev origin/main
      helmctl why 3f9c2ab --signers allowed_signers
      helmctl why shop
    """
    from helm_tools.history import views
    from helm_tools.history.why import Noted, why
    from helm_tools.signing.keys import Signers

    report = why(target, folder or Path.cwd(), rev, Signers.read(signers) if signers else None)
    show(report, views.noted_lines(report) if isinstance(report, Noted) else views.why_lines(report), as_json)


MOST_ROWS = 8


@click.command(cls=WithExamples)
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(["project", "run", "stage", "model", "account", "day"]),
    help="Only this table, in full.",
)
@project_option
@run_option
@since_option
@json_option
def usage_command(
    by: tuple[str, ...], project: str | None, run: str | None, since: str | None, as_json: bool
) -> None:
    """Show what runs spent, and the cost per merged pull request.

    Examples:
      helmctl usage
      helmctl usage --by day --since 4w
      helmctl usage --by stage --by model --run shop-7f3a
    """
    from helm_tools.history import views
    from helm_tools.history.usage import GROUPINGS, usage
    from helm_tools.shared.times import parse_since

    chosen = chosen_project(project, transcripts=False)
    report = usage(by or GROUPINGS, project=chosen, run=chosen_run(run), since=parse_since(since))
    show(report, views.usage_lines(report, None if by else MOST_ROWS), as_json)


@click.group(cls=GroupWithExamples, invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="List archived projects too.")
@json_option
@click.pass_context
def projects_command(context: click.Context, everything: bool, as_json: bool) -> None:
    """List the projects of your runs and sessions; archive or restore one.

    Examples:
      helmctl projects
      helmctl projects archive shop
      helmctl projects restore ~/shop
    """
    if context.invoked_subcommand:
        context.obj = as_json
        return
    from helm_tools.history import views
    from helm_tools.history.projects import list_projects

    require_person("projects")
    found = list_projects(notice)
    shown = [project for project in found.projects if everything or not project.archived]
    lines = views.project_lines(shown, len(found.projects) - len(shown), found.skipped)
    show(replace(found, projects=shown), lines, as_json)


@projects_command.command(epilog="Example: helmctl projects archive shop")
@click.argument("project")
@json_option
def archive(project: str, as_json: bool) -> None:
    """Pause a project's schedules and intake. Nothing is removed."""
    _set_archived(project, True, as_json)


@projects_command.command(epilog="Example: helmctl projects restore shop")
@click.argument("project")
@json_option
def restore(project: str, as_json: bool) -> None:
    """Let an archived project's schedules and intake go on."""
    _set_archived(project, False, as_json)


def _set_archived(name: str, archived: bool, as_json: bool) -> None:
    from helm_tools.history.projects import set_archived

    require_person(f"projects {'archive' if archived else 'restore'}")
    done = set_archived(name, archived)
    if not done.changed:
        lines = [f"{done.project} is {'already' if archived else 'not'} archived."]
    elif archived:
        lines = [f"Archived {done.project}: its schedules and intake pause, and nothing was removed."]
        lines += [f"  {run} is still open; `helmctl cancel {run}` ends it" for run in done.open_runs]
    else:
        lines = [f"Restored {done.project}: its schedules and intake go on."]
    show(done, lines, as_json or click.get_current_context().obj)


@click.group(cls=GroupWithExamples)
def audit_command() -> None:
    """Check the event log, or a commit's signed proof.

    Examples:
      helmctl audit verify
      helmctl audit verify --run shop-7f3a
      helmctl audit verify --head 412:9f2c41d07be3
      helmctl audit verify --commit HEAD --signers allowed_signers
      helmctl audit verify --commit v1.2..main --signers allowed_signers
    """


@audit_command.command(epilog=audit_command.epilog)
@click.option("--head", "heads", multiple=True, metavar="ID:HASH", help="A head that the log must hold.")
@click.option(
    "--run",
    "runs",
    multiple=True,
    metavar="RUN",
    help="Take one from this run's pull request.",
    shell_complete=run_ids,
)
@click.option("--commit", metavar="REF", help="Check the signed proof of this commit, or of each in A..B.")
@click.option(
    "--signers", metavar="FILE", help="The keys to trust, as OpenSSH's allowed signers.", shell_complete=files
)
@dir_option
@json_option
def verify(
    heads: tuple[str, ...],
    runs: tuple[str, ...],
    commit: str | None,
    signers: str | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Check the event log, or with --commit a signed proof. Exit 1 if it does not hold.

    The first names the first entry that was changed, removed or reordered. That is local evidence, not a
    signature. The second works in any clone, and fetches the proofs from origin.
    """
    if commit is None and signers is None and folder is None:
        raise SystemExit(0 if _log_is_intact(heads, runs, as_json) else 1)
    if heads or runs:
        raise BadInput("--head and --run check the log, and --commit a signed proof", "run them one by one")
    if not (commit and signers):
        missing = "--signers FILE" if commit else "--commit REF"
        raise BadInput(f"{missing} is missing", "a signed proof is checked with --commit REF --signers FILE")
    raise SystemExit(0 if _is_proved(commit, signers, folder or Path.cwd(), as_json) else 1)


def _log_is_intact(heads: tuple[str, ...], runs: tuple[str, ...], as_json: bool) -> bool:
    from helm_tools.history import audit, views

    given = [audit.parse_head(head) for head in heads]
    if runs:
        require_person("audit verify --run")  # it uses the person's login to the forge
    report = audit.verify(given + [audit.head_on_pull_request(registry.find(run)) for run in runs])
    show(report, views.audit_lines(report), as_json)
    return report.intact


def _is_proved(commit: str, signers: str, folder: Path, as_json: bool) -> bool:
    from helm_tools.git.repo import Repo
    from helm_tools.history import views
    from helm_tools.signing.keys import Signers
    from helm_tools.signing.verify import verify

    report = verify(Repo.containing(folder), commit, Signers.read(signers))
    warn(report.warnings)
    show(report, views.verification_lines(report), as_json)
    return report.verified
