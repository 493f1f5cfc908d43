"""A run's pull request: its text, what Helm says on it, and what the gate needs to know of it."""

import hashlib
import re
from dataclasses import replace

from helm_tools.chat.delivery import has_undelivered_from_person
from helm_tools.forge.model import Arrival, Forge, PullRequest, PullState
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.policy.model import THE_OWNER, Policy
from helm_tools.proof.report import square_markdown
from helm_tools.review import rules
from helm_tools.review.report import criteria_table, safe_line, verdict_markdown
from helm_tools.review.rules import objections, who_wrote_and_reviewed
from helm_tools.run import artifacts, change, ci, registry, remedies, stacks
from helm_tools.run import events as e
from helm_tools.run.change import target_commit
from helm_tools.run.folders import Folders
from helm_tools.run.gate_facts import MergeFacts
from helm_tools.run.record import Reply, Run
from helm_tools.run.reports import caveats_of, pr_title_and_body
from helm_tools.run.state import State
from helm_tools.run.status import title
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage
from helm_tools.shared.templates import render
from helm_tools.shared.text import clipped
from helm_tools.store import events

# Not "helm:", which marks a comment as Helm's own, and is defused in any other text.
START, END = "<!-- helm-proof -->", "<!-- /helm-proof -->"
MOST_MERGES = 200  # the latest, among which a target's new commits are looked for
LONGEST_PROSE = 40_000  # a forge takes 65,536 characters, and the proof must never be the part that is cut
LONGEST_CAVEATS = LONGEST_UPDATE = 6_000


def written(run: Run) -> tuple[str, str]:
    """Agents often give absolute paths, which mean nothing to a reader and name the person's folders."""
    text = artifacts.read(run.id, "pr.md").replace(f"{Folders.of(run.id).worktree}/", "")
    heading, prose = pr_title_and_body(text, title(run))
    return heading, prose.replace(START, "").replace(END, "")[:LONGEST_PROSE]


def digest(text: str) -> str:
    """Of its words alone, as a forge changes line ends, and mentions are defused on the way there."""
    return hashlib.sha256(re.sub(r"\W", "", text).encode()).hexdigest()[:16]


def reworded(run: Run, pull: PullRequest) -> tuple[str, str, tuple[str, str]]:
    """The title and the body with the pr stage's latest words, and `Publication.wording` for them.

    A title or a text that a person wrote or edited stays.
    """
    before, start, rest = pull.body.partition(START)
    # Release 0.1.0 kept no digests, and replaced both after a follow-up.
    asked = not any(run.published.wording) and bool(run.round.repair and run.round.repair.asked)

    def chosen(live: str, new: str, ours: str) -> tuple[str, str]:
        is_ours = digest(live) in (ours, digest(new)) or (asked and not run.local_branch)
        return (new, digest(new)) if is_ours else (live, ours)

    (heading, of_heading), (prose, of_prose) = map(
        chosen, (pull.title, before), written(run), run.published.wording
    )
    return heading, f"{prose}{start}{rest}", (of_heading, of_prose)


def claims(work: Work) -> str:
    """For the reviewer: the pull request's text as it stands, without Helm's section, and the caveats."""
    run, forge = work.run, work.forge
    heading, prose = written(run)
    if forge and run.published.pull:
        pull = forge.pull(run.published.pull.number)
        heading, before = pull.title, pull.body.partition(START)[0]
        prose = "\n\n".join(filter(None, [before.strip(), _update(run, before)]))
    admitted = "".join(f"\n- {each.stage}: {each.text}" for each in run.caveats if each.stage != Stage.REVIEW)
    return f"The pull request's text:\n# {heading}\n\n{prose}" + (
        f"\n\nThe caveats in the stages' reports:{admitted}" if admitted else ""
    )


def _update(run: Run, live: str) -> str:
    """The pr stage's newer text, where a person's edit keeps it from replacing the old."""
    prose, ours = written(run)[1], run.published.wording[1]
    is_news = digest(prose) not in (ours, digest(live)) and (ours or not run.local_branch)
    return clipped(prose, LONGEST_UPDATE) if is_news else ""


def _caveats(run: Run) -> str:
    """The pr stage's own are in its text."""
    lines = (
        f"- **{each.stage}:** {safe_line(each.text)}" for each in caveats_of(run) if each.stage != Stage.PR
    )
    text = "\n".join(lines)
    if len(text) <= LONGEST_CAVEATS:
        return text
    return text[:LONGEST_CAVEATS].rpartition("\n")[0] + f"\n- `helmctl status {run.id}` has the rest."


def _people(run: Run, policy: Policy) -> str:
    """Who answered and who approved. Where the owner works alone, that goes without saying."""
    deeds = {
        "Answered": run.answered_by,
        "Plan approved": [run.plan_approved_by] if run.plan_approved_by else [],
        "Approved": [run.approved_by] if run.approved_by else [],
    }
    if not policy.members and all(name == THE_OWNER for names in deeds.values() for name in names):
        return ""
    return " ".join(f"{deed} by {', '.join(map(_name, names))}." for deed, names in deeds.items() if names)


def _name(name: str) -> str:
    """As code, where it is neither markup nor a mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    space = " " * (len(fence) > 1)
    return name if name == THE_OWNER else f"{fence}{space}{name}{space}{fence}"


def with_facts(body: str, run: Run, policy: Policy, forge: Forge) -> str:
    """Put Helm's section in, or bring it up to date. What a person wrote around it stays."""
    verdict = run.candidate.verdict
    before, _, rest = body.partition(START)
    facts = render(
        "pull_request.md.j2",
        run=run,
        square=square_markdown(run.candidate.proof) if run.candidate.proof else "",
        required=forge.rules(run.packet.pr_target).required_checks
        if run.packet.full_suite == "checks"
        else (),
        verdict=verdict,
        criteria=criteria_table(verdict, run.packet) if verdict else "",
        is_open=bool(verdict and objections(verdict, run.packet, run.candidate.proof)),
        who=who_wrote_and_reviewed(run.authors, verdict.models, policy) if verdict else "",
        below=[registry.status_of(each)["pr_url"] or each for each in run.stack.trees],
        update=_update(run, before),
        caveats=_caveats(run),
        people=_people(run, policy),
        chain=events.chain_head(),
    )
    facts = facts.replace("<!--", "<!\u200b--")  # a test's name, say, must not end the section or hide it
    return f"{before.rstrip()}\n\n{START}\n{facts.strip()}\n{END}{rest.partition(END)[2]}".strip()


def announce(work: Work, forge: Forge, pull: PullRequest) -> bool:
    """Whether anything was written, so that the caller must look again."""
    run = work.run
    approved_draft = pull.draft and run.candidate.approved and run.head == pull.head
    people, told = _people(run, work.policy), run.published
    if told.announced == told.reviews and told.credited == people and not (told.replies or approved_draft):
        return False
    if pull.draft and not run.candidate.arrival:  # 0.1.0 did not record it
        work.apply(e.Arrived(run.head, Arrival(draft=True)))
    if run.published.announced != run.published.reviews:
        _verdict(work, forge, pull)
    elif told.credited != people:
        forge.update_pull(pull.number, pull.title, with_facts(pull.body, run, work.policy, forge))
    if run.published.replies:
        comments = {each.id: each for each in forge.feedback(pull.number)}
        for reply in (each for each in run.published.replies if each.feedback in comments):
            forge.reply(pull.number, comments[reply.feedback], _answer(work, reply))
    if approved_draft:
        forge.mark_ready(pull.number)
    work.apply(e.Announced(people))
    return True


def _verdict(work: Work, forge: Forge, pull: PullRequest) -> None:
    run, verdict = work.run, work.run.last_verdict
    if verdict is None:
        return
    who = rules.who_wrote_and_reviewed(run.authors, verdict.models, work.policy)
    text = verdict_markdown(verdict, run.packet, run.last_proof, who)
    if not run.candidate.carried_from:
        forge.comment(pull.number, f"verdict-{run.id}-{run.published.reviews}", text)
    forge.update_pull(pull.number, pull.title, with_facts(pull.body, run, work.policy, forge))
    objections = rules.objections(verdict, run.packet, run.last_proof)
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
        return f"From {_name(reply.by) if reply.by else 'the person who runs Helm'}: {reply.text}"
    if reply.head == work.run.head:
        return "Helm looked at this and changed nothing."
    return f"Acted on in {work.run.head:.7}, which has been reviewed again."


def ended_on_forge(work: Work, pull: PullRequest) -> bool:
    """Record the true state of a pull request that was merged or closed, by whomever."""
    if pull.state is not PullState.OPEN and (event := remedies.of_pull(work.run, pull)):
        work.apply(event)
    return pull.state is not PullState.OPEN


def live_head(work: Work, pull: PullRequest) -> str:
    """The forge's word lags behind a push, so where it differs from the record, git decides."""
    if pull.head == work.run.head:
        return pull.head
    return remote.fetch(work.repo, work.run.packet.branch_name) or work.run.head


def merge_facts(work: Work, pull: PullRequest | None) -> MergeFacts:
    run, repo, forge = work.run, work.repo, work.forge
    below = stacks.below(run, repo)
    stack_moved = stacks.has_moved(run, below, repo)
    on_stack = stack_moved or bool(run.stack.trees)  # then the target is no concern of its own yet
    target = run.base if on_stack else target_commit(repo, run.packet.pr_target, on_forge=forge is not None)
    holds_target = on_stack or repo.is_ancestor(target, run.head)
    facts = MergeFacts(
        run=run,
        target=target,
        holds_target=holds_target,
        base_on_target=target == run.base or repo.is_ancestor(run.base, target),
        meets_own_merge=not holds_target and _meets_own_merge(run, repo, target),
        below=below,
        stack_moved=stack_moved,
        pull=pull,
        policy=work.policy,
        protected_changes=tuple(change.protected_changes(run, repo, run.base, run.head)),
        unread_message=has_undelivered_from_person(run.id),
    )
    return _with_forge(work, forge, pull, facts) if forge and pull else facts


def own_merges() -> set[str]:
    return {status["merged_commit"] for status in registry.statuses([State.MERGED], MOST_MERGES)}


def _meets_own_merge(run: Run, repo: Repo, target: str) -> bool:
    since = repo.git("rev-list", "--first-parent", f"{run.base}..{target}", "--").split()
    files = set(repo.changed_files(run.base, run.head))
    return any(files.intersection(repo.changed_files(f"{each}^", each)) for each in own_merges() & set(since))


def _with_forge(work: Work, forge: Forge, pull: PullRequest, facts: MergeFacts) -> MergeFacts:
    facts = replace(facts, rules=forge.rules(facts.run.pull_target), feedback=forge.feedback(pull.number))
    return ci.with_checks(work, forge, pull, facts)
