"""Keeps changes that no agent made out of the commits, and leaves the files as they are.

A set-up command rewrites a lock file, or a plugin appends to a tracked note. A clean filter then gives git
the committed content for as long as the file holds exactly what they left, however often they write it
again. Any other content passes through, so an agent's own edit is seen at once.
"""

import shlex
from collections.abc import Iterable

from helm_tools.git.repo import Repo

_FILTER = "helm-incidental"
_CLEAN = (
    'given=$(mktemp) && cat >"$given" && kept={folder}/$(git hash-object --no-filters "$given") && '
    'if [ -f "$kept" ]; then git cat-file blob "$(cat "$kept")"; else ({theirs}) <"$given"; fi && rm "$given"'
)


def has_attributes(clone: Repo) -> bool:
    """Without any, no file looks changed in a fresh checkout, and a large one need not be searched."""
    own = clone.path / ".git/info/attributes"
    return own.exists() or bool(clone.git("ls-files", "--", ":(glob)**/.gitattributes"))


def keep_line_endings(clone: Repo) -> None:
    """A file that was committed with CRLF against its attributes looks changed as soon as it is written."""
    converted = (":(attr:text)", ":(attr:eol=lf)", ":(attr:eol=crlf)", ":(exclude,attr:text=auto)")
    entries = clone.names("ls-files", "-z", "--eol", "--", *converted) if has_attributes(clone) else []
    if names := [each.partition("\t")[2] for each in entries if each.startswith(("i/crlf", "i/mixed"))]:
        _set_attribute(clone, names, "-text")


def hide(clone: Repo, names: Iterable[str]) -> None:
    """Have git take these tracked files as unchanged. Those for which no filter can do that are restored."""
    for name in names:
        path, entry = clone.path / name, clone.git("ls-files", "--stage", "--", f":(literal){name}")
        is_file = path.is_file() and not path.is_symlink()
        if is_file and foresee(clone, name, clone.git("hash-object", "--no-filters", "--", str(path))):
            path.chmod(int(entry[3:6], 8))
            clone.git("update-index", "--", name)  # `git status` goes by a size that differs
        elif entry.startswith(("100", "120")):
            clone.attempt("checkout-index", "--force", "--index", "--", name)


def foresee(clone: Repo, name: str, blob: str) -> bool:
    """Have git take this tracked file as unchanged whenever its content has this hash."""
    current = clone.git("check-attr", "-z", "filter", "--", name).split("\0")[2]
    committed = clone.attempt("rev-parse", "--verify", "--quiet", f":0:{name}").out
    if not (blob and committed) or _converts_both_ways(clone, current):
        return False
    folder = clone.git_dir / _FILTER
    folder.mkdir(exist_ok=True)
    (folder / blob).write_text(committed)
    if not current.startswith(_FILTER):
        ours, theirs = f"{_FILTER}-{current}", clone.config(f"filter.{current}.clean") or "cat"
        clone.git(
            "config", f"filter.{ours}.clean", _CLEAN.format(folder=shlex.quote(str(folder)), theirs=theirs)
        )
        if clone.attempt("config", "--type=bool", f"filter.{current}.required").out.strip() == "true":
            clone.git("config", f"filter.{ours}.required", "true")
            clone.git("config", f"filter.{ours}.smudge", "cat")
        _set_attribute(clone, [name], f"filter={ours}")
    return True


def _converts_both_ways(clone: Repo, name: str) -> bool:
    """As Git LFS and git-crypt do. Ours can stand in front of one that only cleans, such as a formatter."""
    smudge = clone.config(f"filter.{name}.smudge") or "cat"
    return smudge != "cat" or bool(clone.config(f"filter.{name}.process"))


def _set_attribute(clone: Repo, names: list[str], attribute: str) -> None:
    with (clone.git_dir / "info/attributes").open("a", encoding="utf-8", errors="surrogateescape") as file:
        for name in names:
            pattern = "".join(f"\\\\{c}" if c in "*?[" else "?" if c in '"\\\n' else c for c in name)
            file.write(f'\n"/{pattern}" {attribute}')
