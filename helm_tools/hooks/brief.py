"""Writes what Helm tells a stage when it starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from helm_tools.packet.model import Packet
from helm_tools.shared.stage import WRITING_STAGES, Stage
from helm_tools.shared.templates import render

MAX_BYTES = 50_000
_ALLOWANCES = (24_000, 12_000, 6_000, 3_000, 1_500)  # for each long part, tried in turn


@dataclass(frozen=True)
class Brief:
    stage: Stage
    run_id: str
    packet: Packet
    worktree: Path
    base_commit: str
    artifacts: Mapping[Stage, Path] = field(default_factory=dict)
    attempt: int = 1
    attempts: int = 1
    failure: str = ""  # why the stage was sent back, with the evidence
    repair: str = ""  # findings, a check's log or a comment: other people's words
    follow_up: bool = False  # the latest instruction asks for more on a finished change
    conflict_with: str = ""  # the commit to merge
    instructions: tuple[str, ...] = ()  # the person's instructions and answers, oldest first; never cut
    failing_before: tuple[str, ...] = ()
    handoff: str = ""
    interrupted: bool = False
    sandboxed: bool = False  # then the agent's commands cannot reach the store
    memory: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    context_files: tuple[Path, ...] = ()
    has_submodules: bool = False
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

    writes = brief.stage in WRITING_STAGES
    return render(
        "brief.md.j2", brief=brief, packet=brief.packet, writes=writes, cut=cut, listed=listed, quoted=quoted
    )


def _cut(text: str, allowance: int, whole: Path | None) -> str:
    """Keeps both ends: a task opens with its point, and a log closes with it."""
    raw = text.encode(errors="replace")
    if len(raw) <= allowance:
        return raw.decode()
    head, tail = (part.decode(errors="ignore") for part in (raw[: allowance // 2], raw[-allowance // 2 :]))
    note = f"Read all of it in {whole} before you start." if whole else "The rest follows."
    return f"{head}\n[Helm cut {len(raw) - allowance:,} bytes here. {note}] {tail}"
