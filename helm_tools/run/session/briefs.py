"""Gathers what a stage is told when it starts."""

from dataclasses import replace

from helm_tools.chat import delivery
from helm_tools.hooks.brief import Brief, render_brief
from helm_tools.memory import packs, selection
from helm_tools.memory.scope import Scope
from helm_tools.proof.report import square_markdown
from helm_tools.run.core.record import Run
from helm_tools.run.stored import artifacts
from helm_tools.run.work import Work
from helm_tools.run.workplace import context
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import ARTIFACTS, Stage

_TEMPLATES = tuple(
    f"{folder}pull_request_template{suffix}"
    for folder in (".github/", ".gitea/", "docs/", "")
    for suffix in (".md", ".txt", "")
)


def instructions(run: Run, *, leave_out: frozenset[int] = frozenset()) -> tuple[str, ...]:
    """All that the person has said since the packet, in order: where two differ, the later one holds."""
    from_the_start = (0,) * (len(run.instructions) - len(run.messages_before))
    given = zip(from_the_start + run.messages_before, run.instructions, strict=True)
    messages = enumerate(delivery.instructions(run.id))
    said = [(place, message.text) for place, message in messages if message.id not in leave_out]
    return tuple(text for _, text in sorted([*given, *said], key=lambda each: each[0]))


def heard(run: Run) -> tuple[str, ...]:
    """Without the messages that are still on their way, and come as chat."""
    return instructions(run, leave_out=frozenset(message.id for message in delivery.undelivered(run.id)))


def brief_for(work: Work, *, compacted: bool = False) -> str:
    """After a compaction nothing was interrupted, and the summary is newer than any saved handoff."""
    run = work.run
    given = context.kept(run.id, run.packet)
    brief = Brief(
        stage=run.stage,
        run_id=run.id,
        packet=replace(run.packet, branch_name=run.branch, context=given.texts),
        context_files=given.files,
        has_submodules=(work.worktree.path / ".gitmodules").is_file(),
        worktree=work.worktree.path,
        base_commit=run.base,
        artifacts={
            stage: artifacts.path_for_agents(run.id, name)
            for stage, name in ARTIFACTS.items()
            if (work.folders.artifacts / name).exists()
        },
        attempt=run.attempt,
        attempts=run.limits.attempts,
        failure=run.failure,
        instructions=heard(run),
        failing_before=run.baseline.failing if run.baseline else (),
        memory=selection.select(Scope(work.repo), _topic(run), stage=run.stage).lines,
        guidance=packs.guidance(Scope(work.repo), run.stage),
        handoff="" if compacted else run.handoff,
        interrupted=run.in_stage and not compacted,
        sandboxed=work.policy.sandbox,
        copies=artifacts.path_for_agents(run.id, "task.md").parent,
    )
    if run.stage is Stage.PR:
        return render_brief(_for_pr(work, brief))
    if repair := run.repair:
        text = "" if repair.asked else repair.text
        brief = replace(brief, repair=text, follow_up=repair.asked, conflict_with=repair.merge or "")
    return render_brief(brief)


def _topic(run: Run) -> str:
    """What memory is searched for. A failing test's name finds what is known of it."""
    failing = (*(run.proof.failing if run.proof else ()), *(run.baseline.failing if run.baseline else ()))
    return "\n".join([*failing[:5], *run.packet.success_criteria, *run.instructions[-1:], run.packet.task])


def _for_pr(work: Work, brief: Brief) -> Brief:
    run, repo = work.run, work.repo
    artifacts.save(run.id, "change.diff", repo.diff(run.base, run.head))
    names = {name.lower(): name for name in repo.files(run.base) if "pull_request_template" in name.lower()}
    template = next((repo.read(run.base, names[name]) for name in _TEMPLATES if name in names), None)
    return replace(
        brief,
        diff_path=artifacts.path_for_agents(run.id, "change.diff"),
        commit_log=repo.git("log", "--reverse", "--format=%h %s%n%b", f"{run.base}..{run.head}"),
        proof_summary=square_markdown(run.proof) if run.proof else "",
        pr_template=template or "",
        recent_titles=_recent_titles(work),
    )


def _recent_titles(work: Work) -> tuple[str, ...]:
    """Only a hint at the project's style, so the target's commits do when the forge has none to give."""
    try:
        titles = work.forge.recent_titles() if work.forge else ()
    except HelmError:
        titles = ()
    return titles or tuple(
        work.repo.git("log", "-8", "--no-merges", "--format=%s", work.run.base).splitlines()
    )
