"""Reads and writes `refs/notes/helm` on the remote. A note has one envelope a line.

`git notes` works only under `refs/notes/`, which is the person's, so Helm uses git's plumbing on copies.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable

from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import commit_tree
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

REF = "refs/notes/helm"
FETCHED = "refs/helm/notes/origin"
KEPT = "refs/helm/notes/kept"  # where there is no forge to push to
MOST_TRIES = 12


def fetch(repo: Repo) -> str | None:
    """The remote's notes, if it has any."""
    # A partial clone would otherwise fetch each note by itself, as it is read.
    options = ("--quiet", "--no-filter", *remote.FETCH_ONLY)
    with repo.lock():
        (repo.common_dir / f"{FETCHED}.lock").unlink(missing_ok=True)  # of a fetch that was killed
        done = remote.contact(
            repo, "fetch", *options, repo.remote, f"+{REF}:{FETCHED}", timeout=remote.LISTING_SECONDS
        )
        if "couldn't find remote ref" in done.err:
            repo.git("update-ref", "-d", FETCHED)
        elif done.code:
            raise remote.failure(f"fetch {REF} from origin", done)
        return repo.commit(FETCHED)


def read(repo: Repo) -> dict[str, list[str]]:
    """The lines of each commit's note. One that the person has edited here stands in for the remote's."""
    found = _lines(repo, FETCHED)
    if not repo.is_ancestor(REF, FETCHED):
        found |= _lines(repo, REF)
    for commit, lines in _lines(repo, KEPT).items():
        found[commit] += lines
    return dict(found)


def _lines(repo: Repo, ref: str) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    if tip := repo.commit(ref):
        plain = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        for row in repo.attempt("grep", "-z", "--text", *plain, "-e", "", tip, "--").out.split("\n"):
            path, _, line = row.partition("\0")
            if line.strip():  # git spreads many notes over folders: `ab/cdef…` is that of `abcdef…`
                found[path.removeprefix(f"{tip}:").replace("/", "")].append(line)
    return found


def publish(repo: Repo, commit: str, line: str, advance: Callable[[str, str], bool]) -> None:
    """Add a line to the commit's note, once. `advance` pushes, and says no if it was overtaken."""
    for attempt in range(MOST_TRIES):
        added = _with_line(repo, fetch(repo), commit, line)
        if added is None or advance(REF, added):
            return
        time.sleep(random.uniform(0, 0.1 * attempt))
    raise HelmError(f"others moved {REF} on origin {MOST_TRIES} times in a row", code=Stop.BUSY)


def keep(repo: Repo, commit: str, line: str) -> None:
    with repo.lock():
        if added := _with_line(repo, repo.commit(KEPT), commit, line):
            repo.git("update-ref", KEPT, added)


def _with_line(repo: Repo, tip: str | None, commit: str, line: str) -> str | None:
    """A commit of notes on top of `tip`. Git joins a note at the top with one that is in a folder."""
    if tip and repo.attempt("grep", "-qF", "-f", "-", tip, "--", stdin=line).code == 0:
        return None
    listed = repo.names("ls-tree", "-z", "--full-tree", tip) if tip else []
    before = repo.attempt("cat-file", "blob", f"{tip}:{commit}").out.rstrip("\n") if tip else ""
    blob = repo.git("hash-object", "-w", "--stdin", stdin=f"{before}\n{line}\n".lstrip("\n"))
    entries = [each for each in listed if not each.endswith(f"\t{commit}")]
    entries.append(f"100644 blob {blob}\t{commit}")
    tree = repo.git("mktree", "-z", stdin="".join(f"{each}\0" for each in entries))
    return commit_tree(repo, tree, [tip] if tip else [], f"Add the signed proof of {commit}")
