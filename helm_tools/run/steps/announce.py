"""Tells the pull request of the verdict, and answers the comments that were acted on."""

from helm_tools.forge.model import Forge, PullRequest
from helm_tools.review import rules
from helm_tools.review.report import verdict_markdown
from helm_tools.run.core import events as e
from helm_tools.run.core.record import Reply
from helm_tools.run.steps import pull_text
from helm_tools.run.work import Work


def announce(work: Work, forge: Forge, pull: PullRequest) -> bool:
    """Whether anything was written, so that the caller must look again."""
    run = work.run
    approved_draft = pull.draft and run.approved_commit == pull.head
    if run.announced == run.reviews and not run.replies and not approved_draft:
        return False
    if run.announced != run.reviews:
        _verdict(work, forge, pull)
    if run.replies:
        comments = {each.id: each for each in forge.feedback(pull.number)}
        for reply in (each for each in run.replies if each.feedback in comments):
            forge.reply(pull.number, comments[reply.feedback], _answer(work, reply))
    if approved_draft:
        forge.mark_ready(pull.number)
    work.apply(e.Announced())
    return True


def _verdict(work: Work, forge: Forge, pull: PullRequest) -> None:
    run, verdict = work.run, work.run.verdict
    if verdict is None:
        return
    who = rules.who_wrote_and_reviewed(run.authors, verdict.models, work.policy)
    text = verdict_markdown(verdict, run.packet, run.proof, who)
    forge.comment(pull.number, f"verdict-{run.id}-{run.reviews}", text)
    forge.update_pull(pull.number, pull.title, pull_text.with_facts(pull.body, run, work.policy, forge))
    objections = rules.objections(verdict, run.packet, run.proof)
    if (
        objections
        or rules.family_blocker(run.authors, verdict.models, work.policy)
        or pull.head != verdict.commit
    ):
        return
    if pull.draft:
        forge.mark_ready(pull.number)
    if work.policy.review.require != "person":
        forge.approve(pull.number, verdict.commit, f"Helm's review approves {verdict.commit:.7}.")


def _answer(work: Work, reply: Reply) -> str:
    if reply.text:
        return f"From the person who runs Helm: {reply.text}"
    if reply.head == work.run.head:
        return "Helm looked at this and changed nothing."
    return f"Acted on in {work.run.head:.7}, which has been reviewed again."
