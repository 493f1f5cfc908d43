"""The title and text of a run's pull request: the pr stage's words, and then Helm's facts."""

from helm_tools.forge.model import Forge
from helm_tools.hooks.pull_title import pr_title_and_body
from helm_tools.policy.model import Policy
from helm_tools.proof.report import square_markdown
from helm_tools.review.rules import objections, who_wrote_and_reviewed
from helm_tools.run.core.record import Run
from helm_tools.run.stored import artifacts
from helm_tools.run.stored.folders import Folders
from helm_tools.run.stored.status import title
from helm_tools.shared.templates import render
from helm_tools.store import events

# Not "helm:", which marks a comment as Helm's own, and is defused in any other text.
START, END = "<!-- helm-proof -->", "<!-- /helm-proof -->"
LONGEST_PROSE = 40_000  # a forge takes 65,536 characters, and the proof must never be the part that is cut


def written(run: Run) -> tuple[str, str]:
    """Agents often give absolute paths, which mean nothing to a reader and name the person's folders."""
    text = artifacts.read(run.id, "pr.md").replace(f"{Folders.of(run.id).worktree}/", "")
    heading, prose = pr_title_and_body(text, title(run))
    return heading, prose.replace(START, "").replace(END, "")[:LONGEST_PROSE]


def with_facts(body: str, run: Run, policy: Policy, forge: Forge) -> str:
    """Put Helm's section in, or bring it up to date. What a person wrote around it stays."""
    verdict = run.verdict if run.verdict and run.verdict.commit == run.head else None
    facts = render(
        "pull_request.md.j2",
        run=run,
        square=square_markdown(run.proof) if run.proof else "",
        required=forge.rules(run.packet.pr_target).required_checks
        if run.packet.full_suite == "checks"
        else (),
        verdict=verdict,
        is_open=bool(verdict and objections(verdict, run.packet, run.proof)),
        who=who_wrote_and_reviewed(run.authors, verdict.models, policy) if verdict else "",
        chain=events.chain_head(),
    )
    facts = facts.replace("<!--", "<!\u200b--")  # a test's name, say, must not end the section or hide it
    before, _, rest = body.partition(START)
    return f"{before.rstrip()}\n\n{START}\n{facts.strip()}\n{END}{rest.partition(END)[2]}".strip()
