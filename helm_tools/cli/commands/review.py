"""`helmctl review`: a run's review, for any branch or pull request."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from helm_tools.cli.output import json_option, print_json, say
from helm_tools.cli.project import dir_option
from helm_tools.shared.errors import BadInput, HelmError

if TYPE_CHECKING:
    from helm_tools.git.repo import Repo
    from helm_tools.packet.model import Packet
    from helm_tools.policy.model import Policy
    from helm_tools.proof.model import Proof
    from helm_tools.review.model import Verdict
    from helm_tools.review.subject import Subject
    from helm_tools.shared.blocker import Blocker

GROUP = "Checking"
EXAMPLES = """\b
Examples:
  helmctl review
  helmctl review fix-login --base main --test-command "python -m pytest -q"
  helmctl review 42 --task "Reject emails without a domain" --criterion "a@ is refused" --post

Exit codes: 0 a clean approval, 1 anything less, 2 bad input.
"""
NO_TASK = "No task was given. Work out from the change what it sets out to do, and judge it by that."
USUAL_CRITERION = "The change does all of its task correctly, and breaks nothing else."


@dataclass(frozen=True)
class Asked:
    task: str | None
    criteria: tuple[str, ...]
    constraints: tuple[str, ...]
    test_command: str | None
    setup_command: str | None
    authors: tuple[str, ...]
    post: bool


@click.command(epilog=EXAMPLES)
@click.argument("change", required=False)
@click.option("--head", metavar="REF", help="The same as CHANGE.")
@click.option(
    "--base", metavar="REF", help="What it will merge into. By default, its target or the main branch."
)
@click.option("--task", metavar="TEXT", help="What the change is meant to do.")
@click.option("--criterion", "criteria", multiple=True, metavar="TEXT", help="What must be true. Repeatable.")
@click.option("--constraint", "constraints", multiple=True, metavar="TEXT", help="What it must respect.")
@click.option("--test-command", metavar="CMD", help="Prove the change first. This runs its code.")
@click.option("--setup-command", metavar="CMD", help="Installs dependencies for the proof.")
@click.option("--written-by", "authors", multiple=True, metavar="MODEL", help="A model's name, or `person`.")
@click.option("--post", is_flag=True, help="Comment the verdict on the pull request.")
@dir_option
@json_option
def command(
    change: str | None, head: str | None, base: str | None, folder: Path | None, as_json: bool, **fields: Any
) -> None:
    """Have a fresh, read-only session review a branch or a pull request.

    CHANGE is a branch, a commit, or a pull request's number or address; by default, HEAD. The route, the
    family rule and the budget are the policy's.
    """
    from helm_tools.git.repo import Repo
    from helm_tools.policy.load import load_policy
    from helm_tools.review.subject import find_subject
    from helm_tools.shared.inside import require_person

    require_person("review")
    asked = Asked(**fields)
    _check(asked, change, head)
    repo, policy = Repo.containing((folder or Path.cwd()).expanduser()), load_policy()
    subject = find_subject(repo, policy, change or head or "HEAD", base, needs_pull=asked.post)
    if subject.commit == repo.commit("HEAD") and repo.uncommitted():
        _progress("warning: uncommitted changes are not part of the review")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the checkout is removed
    sys.exit(0 if _judge(repo, policy, subject, asked, as_json) else 1)


def _check(asked: Asked, change: str | None, head: str | None) -> None:
    if change and head:
        raise BadInput(f"both {change} and --head {head} were given", "name the change once")
    texts = {"--task": [asked.task], "--criterion": asked.criteria, "--test-command": [asked.test_command]}
    for option, values in texts.items():
        if any(value is not None and not value.strip() for value in values):
            raise BadInput(f"{option} is empty", "give it a text, or leave it out")
    if asked.setup_command and not asked.test_command:
        raise BadInput("--setup-command serves only the proof", "add --test-command, or leave it out")


def _progress(text: str) -> None:
    say(text, err=True)


def _judge(repo: "Repo", policy: "Policy", subject: "Subject", asked: Asked, as_json: bool) -> bool:
    from helm_tools.proof.report import proof_text
    from helm_tools.review import rules
    from helm_tools.review.report import verdict_markdown
    from helm_tools.shared.blocker import Blocker

    packet = _packet(repo, subject, asked)
    proof = _prove(repo, subject, packet)
    if proof and not as_json:
        say(proof_text(proof) + "\n")
    if proof and not proof.passed:  # no verdict could outweigh it, so none is paid for
        failed = Blocker("proof_failed", f"the proof failed: {proof.reason}", "mend that, then review again")
        return _conclude([failed], {"verdict": None, "proof": proof, "cost_usd": 0, "posted": None}, as_json)
    verdict, usd = _review(repo, policy, subject, packet, proof)
    blockers = rules.objections(verdict, packet, proof)
    blockers += filter(None, [rules.family_blocker(asked.authors, verdict.models, policy)])
    who = rules.who_wrote_and_reviewed(asked.authors, verdict.models, policy)
    text = verdict_markdown(verdict, packet, proof, who)
    if not as_json:
        say(f"{text}\nCost: ${usd:.2f}")
    posted = None
    if asked.post and subject.forge and subject.pull:
        try:
            subject.forge.comment(subject.pull.number, f"asked-review-{verdict.commit}", text)
            posted = subject.pull.url
            _progress(f"posted on {posted}")
        except HelmError as error:  # the verdict is paid for, so it is still shown
            blockers.append(Blocker("not_posted", error.message, error.next_step))
    return _conclude(
        blockers, {"verdict": verdict, "proof": proof, "cost_usd": usd, "posted": posted}, as_json
    )


def _conclude(blockers: "list[Blocker]", facts: dict[str, object], as_json: bool) -> bool:
    if as_json:
        print_json({"approved": not blockers, "blockers": blockers, **facts})
    else:
        for blocker in blockers:
            say(f"blocked: {blocker.message}\n  {blocker.next_step}")
    return not blockers


def _packet(repo: "Repo", subject: "Subject", asked: Asked) -> "Packet":
    from helm_tools.packet.model import Packet

    return Packet(
        task=asked.task or NO_TASK,
        project_dir=str(repo.path),
        success_criteria=asked.criteria or (USUAL_CRITERION,),
        constraints=asked.constraints,
        branch_name=subject.name,
        test_command=asked.test_command or "none",
        pr_target=subject.target,
        setup_command=asked.setup_command,
    )


def _prove(repo: "Repo", subject: "Subject", packet: "Packet") -> "Proof | None":
    from helm_tools.proof.model import Suite
    from helm_tools.proof.standalone import prove_branch

    if packet.untested:
        return None
    return prove_branch(repo, Suite.of(packet), subject.base, subject.commit, os.environ, _progress)


def _review(
    repo: "Repo", policy: "Policy", subject: "Subject", packet: "Packet", proof: "Proof | None"
) -> "tuple[Verdict, float]":
    from helm_tools.review.request import ReviewRequest
    from helm_tools.review.standalone import Tally, review_with_retries
    from helm_tools.run.stored.budget import day_blocker
    from helm_tools.shared.paths import state_subdir

    request = ReviewRequest(
        repo=repo,
        base=subject.base,
        commit=subject.commit,
        packet=packet,
        folder=state_subdir("reviews", f"{subject.commit:.12}-{os.urandom(2).hex()}"),
        environ=os.environ,
        max_usd=policy.limits.usd,
        proof=proof,
        account=subject.account,
        policy=policy,
    )
    tally = Tally(policy.limits, _progress, day_blocker)
    return review_with_retries(request, tally), round(tally.usd, 6)
