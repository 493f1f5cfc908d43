"""Writes what the reviewer is told. All that the author wrote goes in as fenced data, or in a file."""

import posixpath
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from helm_tools.git.merging import tree_with_conflicts
from helm_tools.git.repo import Repo
from helm_tools.proof.model import Proof
from helm_tools.proof.report import reviewer_notes
from helm_tools.review.diffs import for_reading
from helm_tools.review.request import ReviewRequest
from helm_tools.review.results import final_results, likely, passing
from helm_tools.review.rules import objections, unmet_criteria
from helm_tools.shared.templates import render
from helm_tools.shared.text import fenced, readable

# In characters. All the parts at their longest take about 40,000 tokens, which leaves room to read code.
LONGEST_DIFF = 50_000
LONGEST_PART = 12_000
LONGEST_LIST = 4_000
MOST_PATHS = 500
AT_THE_ROOT = ("REVIEW.md", ".claude/CLAUDE.md")
# Where forges and documentation sites look for it, in any case and markup.
CONTRIBUTING = re.compile(
    r"(?:\.github/|\.gitea/|docs?/(?:source/|dev\w*/)?)?contributing(?:\.(?:md|markdown|rst|txt|adoc))?", re.I
)
IN_ANY_FOLDER = ("CLAUDE.md", "AGENTS.md")
RULES = ".claude/rules/"
MOST_FILES = 40


def write_brief(request: ReviewRequest, start: str, checkout: Path, supplied: Path) -> str:
    """The brief for the change from `start`. Its long parts are left in `supplied`."""
    repo, previous = request.repo, request.previous
    changed = repo.changed_files(start, request.commit)
    rules = guidance(repo, request.base, changed)

    def part(name: str, text: str, longest: int = LONGEST_PART) -> str:
        return _inline_or_file(text, supplied / name, longest)

    def diff(name: str, base: str, longest: int, *paths: str) -> str:
        whole, file = repo.diff(base, request.commit, *paths), supplied / f"whole-{name}"
        if (short := for_reading(repo, base, request.commit, file, whole)) != whole:
            file.write_text(whole, encoding="utf-8", errors="replace")
        return part(name, short, longest)

    since, resolution = None, _resolution(request)
    if previous and resolution is None and repo.commit(previous.commit):
        paths = _own_paths(request, changed)
        since = diff("since.diff", previous.commit, LONGEST_DIFF // 2, *paths)
    text = render(
        "review_brief.md.j2",
        request=request,
        start=start,
        checkout=checkout,
        guidance=part("guidance.md", "\n\n".join(f"==> {n} <==\n{t}" for n, t in rules.items()))
        if rules
        else "",
        context=part("context.txt", "\n\n".join(request.packet.context)) if request.packet.context else "",
        context_files=[shutil.copy(file, supplied) for file in request.context_files],
        notes=part("proof.md", reviewer_notes(repo, request.proof)) if request.proof else "",
        flags=part("flags.txt", _flags(request.proof)) if request.proof else "",
        account=part("account.txt", request.account) if request.account else "",
        passed=_passed(request.proof, changed, supplied / "passed.txt"),
        refused=part("refused.txt", request.refused) if request.refused else "",
        dispute=part("dispute.txt", request.dispute) if request.dispute else "",
        disputes=[
            (pin, part(f"dispute-{number}.txt", pin.dispute), part(f"pinned-{number}.txt", pin.test.content))
            for number, pin in enumerate(request.to_rule_on)
        ],
        unmet=unmet_criteria(previous, request.packet) if previous else [],
        since=since,
        resolution=resolution is not None and part("resolution.diff", resolution, LONGEST_DIFF),
        files=part("files.txt", repo.diff(start, request.commit, options=("--numstat", "--summary"))),
        diff=diff("change.diff", start, LONGEST_DIFF if resolution is None else 0),
    )
    return readable(text)


def _resolution(request: ReviewRequest) -> str | None:
    """All that differs from git's own merge of the approved commit, conflict markers and all."""
    previous = request.previous
    if not (request.resolves and previous) or objections(previous, request.packet, None):
        return None
    tree = tree_with_conflicts(request.repo, previous.commit, request.resolves)
    return tree and request.repo.diff(tree, request.commit)


def _passed(proof: Proof | None, changed: Collection[str], file: Path) -> str:
    """Of a long list, those that a criterion is likely to name. The rest are there to be searched."""
    results = final_results(proof)
    if not (proof and results.named and (tests := passing(results))):
        return ""
    if len(listed := "\n".join(tests)) <= LONGEST_LIST:
        return fenced(listed)
    file.write_text(listed, encoding="utf-8", errors="replace")
    lines = "".join(f"{test}\n" for test in likely(proof, results, changed))
    shown = lines[:LONGEST_LIST].rpartition("\n")[0]
    others = f"All {len(tests):,} are in {file}: search it for any other that you need."
    return f"{fenced(shown)}\n{others}" if shown else others.replace(" other", "")


def _flags(proof: Proof) -> str:
    return "\n\n".join("\n  ".join([flag.id, flag.message, *flag.tests]) for flag in proof.flags)


def _own_paths(request: ReviewRequest, changed: Collection[str]) -> list[str]:
    """Leaves out what came in from the target between two reviews. Empty stands for every path."""
    previous = request.previous
    if not previous or not previous.base:
        return []
    paths = {*changed, *request.repo.changed_files(previous.base, previous.commit)}
    return sorted(paths) if len(paths) <= MOST_PATHS else []


def _inline_or_file(text: str, file: Path, longest: int) -> str:
    if not text.strip():
        return "Nothing."
    if len(text) > longest:
        file.write_text(text, encoding="utf-8", errors="replace")
        lines = text.count("\n") + 1
        return f"It has {lines} lines, so it is in {file}. Read it in parts, with `offset` and `limit`."
    return fenced(text)


def guidance(repo: Repo, base: str, changed: Sequence[str]) -> dict[str, str]:
    """The project's own rules, as they stood before the change.

    By file name: what bears on the changed files, and what that imports with `@path`.
    """
    tracked = set(repo.files(base))
    folders = sorted({folder for name in changed for folder in PurePosixPath(name).parents})
    names = [str(folder / name) for folder in folders for name in IN_ANY_FOLDER]
    names += [*AT_THE_ROOT, *sorted(filter(CONTRIBUTING.fullmatch, tracked), key=len)]
    names += sorted(n for n in tracked if n.startswith(RULES) and n.endswith(".md"))
    found: dict[str, str] = {}
    while names and len(found) < MOST_FILES:
        name = names.pop(0)
        if name in tracked and name not in found:
            found[name] = text = repo.read(base, name) or ""
            # A link's blob is the path that it leads to.
            imports = re.findall(r"(?<!\S)@(\S*\w)", text) or re.findall(r"\A\S+\Z", text)
            names += [posixpath.normpath(posixpath.join(posixpath.dirname(name), each)) for each in imports]
    return found
