"""From `helmctl run` to discovery's first request, in a large repository."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.overhead import scene
from benchmarks.overhead.measure import Cost, Row, call, compared, end_descendants, interleaved, so_far, timed
from tests.support import repos, runs

FILES = 100_000
ROUNDS = 3  # each one writes, and later removes, hundreds of thousands of files


def large_project(folder: Path) -> Path:
    """The person's checkout stays empty, which spares one slow checkout that neither side would use."""
    files = runs.FILES | {f"data/{n // 100}/{n}.txt": f"File {n}\n" * 20 for n in range(FILES)}
    entries = (f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
    commit = "commit refs/heads/main\ncommitter Test <test@example.org> 0 +0000\ndata 5\nStart\n"
    checkout = folder / "shop"
    repos.git(folder, "init", "-qb", "main", checkout)
    call(["git", "fast-import", "--quiet"], commit + "".join(entries), cwd=checkout)
    repos.git(checkout, "read-tree", "HEAD")
    repos.with_origin(checkout, folder / "origin.git")
    return checkout


def rows(folder: Path) -> Iterator[Row]:
    checkout = large_project(folder)
    with scene.held_in("discovery", runs.project(folder / "small")):  # makes the store and copies Helm
        end_descendants()

    def helm() -> Cost:
        os.sync()
        before = so_far()
        with scene.held_in("discovery", checkout, branch_name=os.urandom(4).hex()):
            cost = so_far() - before
            end_descendants()
        return cost

    def git() -> Cost:
        os.sync()
        return timed(lambda: repos.git(checkout, "worktree", "add", "-q", tempfile.mkdtemp(dir=folder)))

    costs = interleaved({"helm": helm, "git": git}, ROUNDS)
    measure = f"Preparing a run among {FILES:,} files, up to discovery, against `git worktree add`"
    yield compared(measure, 1.5, *costs.values())
