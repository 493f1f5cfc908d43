import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from helm_tools.cli.options import WithExamples, chosen_repo, dir_option
from helm_tools.cli.output import json_option, print_json, say
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person

if TYPE_CHECKING:
    from helm_tools.review.standalone import Hearing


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
