"""Commands that check a branch outside any run: its proof, and its review."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from helm_tools.cli.options import WithExamples, chosen_repo, dir_option
from helm_tools.cli.output import json_option, print_json, say, show, warn
from helm_tools.shared.environment import without
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import require_person

if TYPE_CHECKING:
    from helm_tools.git.repo import Repo
    from helm_tools.proof.model import Proof
    from helm_tools.review.standalone import Hearing


@click.command(cls=WithExamples)
@click.option(
    "--base",
    metavar="REF",
    help="The branch that the change will merge into. [default: the project's target]",
)
@click.option("--head", default="HEAD", metavar="REF", show_default=True, help="The change.")
@click.option(
    "--test-command",
    "command",
    metavar="CMD",
    help="Runs the suite, from the root. [default: the project's own]",
)
@dir_option
@click.option("--setup-command", metavar="CMD", help="Installs dependencies in the clean checkout.")
@click.option(
    "--lint-command", "lint_commands", multiple=True, metavar="CMD", help="A check to run before the suite."
)
@click.option("--junit-xml", metavar="PATH", help="The report that the suite writes: a file, folder or glob.")
@click.option("--test-path", "test_paths", multiple=True, metavar="GLOB", help="More files that are tests.")
@click.option(
    "--tolerate", "tolerated_failures", multiple=True, metavar="TEST", help="A test that may go on failing."
)
@click.option("--quick-command", metavar="CMD", help="Runs the four cells; the full suite then runs once.")
@click.option(
    "--timeout",
    "timeout_seconds",
    type=float,
    metavar="S",
    help="For one run of the suite. [default: 3600]",
)
@click.option(
    "--probes/--no-probes", default=None, help="Try stubs in place of the changed functions. On by default."
)
@click.option("--fresh", is_flag=True, help="Run each cell, even if this tree has a receipt.")
@click.option("--markdown", is_flag=True, help="Print the table as a pull request shows it.")
@click.option("--github", is_flag=True, help="Write annotations and a job summary for GitHub Actions.")
@json_option
def prove_command(
    base: str | None,
    head: str,
    folder: Path | None,
    fresh: bool,
    markdown: bool,
    github: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Prove a branch's tests, with no model.

    Runs old and new tests on old and new code in a clean checkout, from the point where the branch left
    its base. Says which tests went from red to green, and flags a suite that was weakened. Without
    --test-command, the set-up, test and lint commands are those that `packet draft` would give.

    Examples:
      helmctl prove
      helmctl prove --base main --test-command "python -m pytest -q"
      helmctl prove --base origin/main --head fix-login --setup-command "npm ci" --test-command "npm test"
      helmctl prove --base main --test-command "mvn -q test" --junit-xml target/surefire-reports --json

    Exit codes: 0 passed with no flag, 1 failed or flagged, 2 bad input.
    """
    from helm_tools.proof import actions, report

    forms = {"--markdown": markdown, "--github": github, "--json": as_json}
    if len(chosen := [name for name, is_given in forms.items() if is_given]) > 1:
        raise BadInput(f"{chosen[0]} and {chosen[1]} were both given", "choose one")
    given = {name: value for name, value in fields.items() if value not in (None, ())}
    environ = without(os.environ, actions.COMMAND_FILES if github else ())
    try:
        repo, proof = _prove((folder or Path()).resolve(), base, head, given, environ, fresh)
    except HelmError as error:
        if github:
            say(str(actions.publish_error(error, os.environ)))
        raise
    if github:
        say(report.proof_text(proof), err=True)
        show(proof, map(str, actions.publish(repo, proof, os.environ)), as_json)
    else:
        show(proof, report.square_markdown(proof).rstrip() if markdown else report.proof_text(proof), as_json)
    sys.exit(0 if proof.clean else 1)


def _prove(
    folder: Path, base: str | None, head: str, given: dict[str, Any], environ: dict[str, str], fresh: bool
) -> "tuple[Repo, Proof]":
    from helm_tools.draft.suite import drafted_base, drafted_suite
    from helm_tools.git.repo import Repo
    from helm_tools.proof.model import Suite
    from helm_tools.proof.standalone import check_suite, commits_to_compare, prove_branch, warnings

    suite = Suite(**{"command": "unknown", **given})
    check_suite(suite)
    repo = Repo.containing(folder)
    if base is None:
        base = drafted_base(repo)
        say(f"base: {base}", err=True)
    old, new = commits_to_compare(repo, base, head)
    if "command" not in given:
        drafted = drafted_suite(repo, folder, base, new, given)
        suite, environ = drafted.suite, environ | drafted.variables
        for line in drafted.lines:
            say(line, err=True)
    warn(warnings(repo, old, new))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the checkout is removed
    return repo, prove_branch(repo, suite, old, new, environ, lambda text: say(text, err=True), fresh)


@click.command(cls=WithExamples)
@click.argument("change", required=False)
@click.option("--head", metavar="REF", help="The same as CHANGE.")
@click.option(
    "--base", metavar="REF", help="What it will merge into. By default, its target or the main branch."
)
@click.option("--task", metavar="TEXT", help="What the change is meant to do.")
@click.option("--criterion", "criteria", multiple=True, metavar="TEXT", help="What must be true. Repeatable.")
@click.option("--constraint", "constraints", multiple=True, metavar="TEXT", help="What it must respect.")
@click.option("--test-command", metavar="CMD", help="Prove it, and run the objections. This runs its code.")
@click.option("--setup-command", metavar="CMD", help="Installs dependencies for the proof.")
@click.option("--written-by", "authors", multiple=True, metavar="MODEL", help="A model's name, or `person`.")
@click.option("--post", is_flag=True, help="Comment the verdict on the pull request.")
@dir_option
@json_option
def review_command(
    change: str | None,
    head: str | None,
    base: str | None,
    folder: Path | None,
    post: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Have a fresh session review a branch or a pull request.

    CHANGE is a branch, a commit, or a pull request's number or address; by default, HEAD. The session
    runs commands only with --test-command, in a scratch copy. The route, the family rule and the
    budget are the policy's.

    Examples:
      helmctl review
      helmctl review fix-login --base main --test-command "python -m pytest -q"
      helmctl review 42 --task "Reject emails without a domain" --criterion "a@ is refused" --post

    Exit codes: 0 a clean approval, 1 anything less, 2 bad input.
    """
    from helm_tools.policy.load import load_policy
    from helm_tools.review.standalone import Asked, Hearing
    from helm_tools.review.subject import find_subject

    require_person("review")
    if change and head:
        raise BadInput(f"both {change} and --head {head} were given", "name the change once")
    asked = Asked(**fields)
    asked.check()
    repo, policy = chosen_repo(folder), load_policy()
    subject = find_subject(repo, policy, change or head or "HEAD", base, needs_pull=post)
    if subject.commit == repo.commit("HEAD") and repo.uncommitted():
        _progress("warning: uncommitted changes are not part of the review")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the checkout is removed
    sys.exit(0 if _hold(Hearing(repo, policy, subject, asked), post, as_json) else 1)


def _progress(text: str) -> None:
    if not text.startswith("StructuredOutput"):  # the verdict itself says this better
        say(text, err=True)


def _hold(hearing: "Hearing", post: bool, as_json: bool) -> bool:
    """Prints each part as soon as it is known."""
    from helm_tools.proof.report import proof_text
    from helm_tools.review.standalone import Tally
    from helm_tools.run.budget import day_blocker

    proof = hearing.prove(_progress)
    if proof and not as_json:
        say(proof_text(proof) + "\n")
    judgment = hearing.judge(proof, Tally(hearing.policy.limits, _progress, day_blocker))
    if judgment.verdict and not as_json:
        remark = " (an estimate)" if judgment.cost_estimated else ""
        say(f"{judgment.text}\nCost: ${judgment.cost_usd:z.2f}{remark}")
    if post and (judgment := hearing.post(judgment)).posted:
        _progress(f"posted on {judgment.posted}")
    if as_json:
        names = ("blockers", "verdict", "cost_usd", "cost_estimated", "posted")
        facts = {name: getattr(judgment, name) for name in names}
        print_json({"approved": not judgment.blockers, "proof": proof, **facts})
    else:
        for blocker in judgment.blockers:
            say(f"blocked: {blocker.message}\n  {blocker.next_step}")
    return not judgment.blockers
