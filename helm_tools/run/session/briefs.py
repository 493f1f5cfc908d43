"""What Helm tells a stage when it starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from helm_tools.chat import delivery
from helm_tools.memory import packs, selection
from helm_tools.memory.scope import Scope
from helm_tools.packet.model import Packet
from helm_tools.proof.report import square_markdown
from helm_tools.review.diffs import for_reading
from helm_tools.run import artifacts, context
from helm_tools.run.record import Caveat, Run
from helm_tools.run.work import Work
from helm_tools.shared import runtime
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import ARTIFACTS, WRITING_STAGES, Stage
from helm_tools.shared.templates import render

MAX_BYTES = 50_000
_ALLOWANCES = (24_000, 12_000, 6_000, 3_000, 1_500)  # for each long part, tried in turn
LONGEST_REPORT = 8_000  # in bytes, to be given in the brief. A longer one is read from its file
LONGEST_DIFF = 20_000
# The reports that each stage starts from, besides its own earlier one.
_NEEDS = {
    Stage.PLANNING: (Stage.DISCOVERY,),
    Stage.IMPLEMENTATION: (Stage.DISCOVERY, Stage.PLANNING),
    Stage.TESTING: (Stage.PLANNING, Stage.IMPLEMENTATION),
    Stage.PR: (Stage.PLANNING, Stage.IMPLEMENTATION, Stage.TESTING),
}
_TEMPLATES = tuple(
    f"{folder}pull_request_template{suffix}"
    for folder in (".github/", ".gitea/", "docs/", "")
    for suffix in (".md", ".txt", "")
)


@dataclass(frozen=True)
class Brief:
    stage: Stage
    run_id: str
    packet: Packet
    worktree: Path
    base_commit: str
    artifacts: Mapping[Stage, Path] = field(default_factory=dict)
    reports: Mapping[Stage, str] = field(default_factory=dict)  # the text of those that this stage needs
    attempt: int = 1
    attempts: int = 1
    failure: str = ""  # why the stage was sent back, with the evidence
    repair: str = ""  # findings, a check's log or a comment: other people's words
    follow_up: bool = False  # the latest instruction asks for more on a finished change
    conflict_with: str = ""  # the commit to merge
    instructions: tuple[str, ...] = ()  # the person's instructions and answers, oldest first; never cut
    caveats: tuple[Caveat, ...] = ()
    failing_before: tuple[str, ...] = ()
    handoff: str = ""
    interrupted: bool = False
    sandboxed: bool = False  # then the agent's commands cannot reach the store
    memory: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    context_files: tuple[Path, ...] = ()
    has_submodules: bool = False
    has_pins: bool = False
    guide: Path | None = None  # on how to stop for a person
    diff: str = ""
    diff_path: Path | None = None
    commit_log: str = ""
    proof_summary: str = ""
    pr_template: str = ""
    recent_titles: tuple[str, ...] = ()
    copies: Path | None = None  # the folder with task.md and packet.json, if it is not `.helm/`


def render_brief(brief: Brief) -> str:
    """Long parts are cut until it fits. The task and the packet are whole in `.helm/`, and it says so."""
    for allowance in _ALLOWANCES:
        text = _render(brief, allowance)
        if len(text.encode(errors="replace")) <= MAX_BYTES:
            break
    return text


def _render(brief: Brief, allowance: int) -> str:
    copies = brief.copies or brief.worktree / ".helm"

    def cut(text: str, whole: str = "") -> str:
        return _cut(text.strip("\n"), allowance, copies / whole if whole else None)

    def listed(items: tuple[object, ...], whole: str = "", numbered: bool = False) -> str:
        marks = (f"{number}." if numbered else "-" for number in range(1, len(items) + 1))
        return cut("\n".join(f"{mark} {item}" for mark, item in zip(marks, items, strict=True)), whole)

    def quoted(text: str) -> str:
        """Every line is marked, so that nothing inside can pass for a part of the brief."""
        return cut("\n".join(f"> {line}" for line in text.strip("\n").splitlines()))

    def fits(text: str, longest: int) -> bool:
        """A report or a diff is given whole or not at all."""
        return len(text.encode(errors="replace")) + 2 * (text.count("\n") + 1) <= min(longest, allowance)

    return render(
        "brief.md.j2",
        brief=brief,
        packet=brief.packet,
        writes=brief.stage in WRITING_STAGES,
        given={stage: text for stage, text in brief.reports.items() if text and fits(text, LONGEST_REPORT)},
        shows_diff=bool(brief.diff) and fits(brief.diff, LONGEST_DIFF),
        cut=cut,
        listed=listed,
        quoted=quoted,
    )


def _cut(text: str, allowance: int, whole: Path | None) -> str:
    """Keeps both ends: a task opens with its point, and a log closes with it."""
    raw = text.encode(errors="replace")
    if len(raw) <= allowance:
        return raw.decode()
    head, tail = (part.decode(errors="ignore") for part in (raw[: allowance // 2], raw[-allowance // 2 :]))
    note = f"Read all of it in {whole} before you start." if whole else "The rest follows."
    return f"{head}\n[Helm cut {len(raw) - allowance:,} bytes here. {note}] {tail}"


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
        reports={stage: artifacts.read(run.id, ARTIFACTS[stage]) for stage in _needed(run)},
        has_pins=any(not pin.lifted for pin in run.pins),
        guide=runtime.lasting_copy() / "_plugin/skills/escalation/SKILL.md",
        attempt=run.attempt,
        attempts=run.limits.attempts,
        failure=run.progress.failure,
        instructions=heard(run),
        caveats=tuple(each for each in run.caveats if each.stage is not Stage.REVIEW),
        failing_before=run.baseline.failing if run.baseline else (),
        memory=selection.select(Scope(work.repo), _topic(run), stage=run.stage, run=run.id).lines,
        guidance=packs.guidance(Scope(work.repo), run.stage),
        handoff="" if compacted else run.progress.handoff,
        interrupted=run.progress.in_stage and not compacted,
        sandboxed=work.policy.sandbox,
        copies=artifacts.path_for_agents(run.id, "task.md").parent,
    )
    if run.stage is Stage.PR:
        return render_brief(_for_pr(work, brief))
    if repair := run.round.repair:
        text = "" if repair.asked else repair.text
        brief = replace(brief, repair=text, follow_up=repair.asked, conflict_with=repair.merge or "")
    return render_brief(brief)


def _needed(run: Run) -> tuple[Stage, ...]:
    """A repair starts from what is wrong, and from what was said of the change, not from the first plan."""
    outdated = (Stage.DISCOVERY, Stage.PLANNING) if run.round.repair else ()
    return (*(stage for stage in _NEEDS.get(run.stage, ()) if stage not in outdated), run.stage)


def _topic(run: Run) -> str:
    """What memory is searched for. A failing test's name finds what is known of it."""
    failing = (
        *(run.last_proof.failing if run.last_proof else ()),
        *(run.baseline.failing if run.baseline else ()),
    )
    return "\n".join([*failing[:5], *run.packet.success_criteria, *run.instructions[-1:], run.packet.task])


def _for_pr(work: Work, brief: Brief) -> Brief:
    run, repo = work.run, work.repo
    whole = repo.diff(run.base, run.head)
    diff = for_reading(repo, run.base, run.head, work.folders.artifacts / "whole.diff", whole)
    artifacts.save(run.id, "change.diff", diff)
    if diff != whole:
        artifacts.save(run.id, "whole.diff", whole)
    names = {name.lower(): name for name in repo.files(run.base) if "pull_request_template" in name.lower()}
    template = next((repo.read(run.base, names[name]) for name in _TEMPLATES if name in names), None)
    return replace(
        brief,
        diff=artifacts.read(run.id, "change.diff"),
        diff_path=artifacts.path_for_agents(run.id, "change.diff"),
        commit_log=repo.git("log", "--reverse", "--format=%h %s%n%b", f"{run.base}..{run.head}"),
        proof_summary=square_markdown(run.candidate.proof) if run.candidate.proof else "",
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
