"""Keeps changes that no agent made out of the commits, and leaves the files as they are.

A set-up command rewrites a lock file, or a plugin appends to a tracked note. A clean filter then gives git
the committed content for as long as the file holds exactly what they left, however often they write it
again. Any other content passes through, so an agent's own edit is seen at once.
"""

import shlex
from collections.abc import Iterable
from pathlib import Path

from helm_tools.git.repo import Repo

_FILTER = "helm-incidental"
_CLEAN = (
    'given=$(mktemp) && cat >"$given" && kept={folder}/$(git hash-object --no-filters "$given") && '
    'if [ -f "$kept" ]; then cat "$kept"; else cat "$given"; fi && rm "$given"'
)


def keep_line_endings(clone: Repo) -> None:
    """A file that was committed with CRLF against its attributes looks changed as soon as it is written."""
    converted = (":(attr:text)", ":(attr:eol=lf)", ":(attr:eol=crlf)", ":(exclude,attr:text=auto)")
    entries = clone.names("ls-files", "-z", "--eol", "--", *converted)
    if names := [each.partition("\t")[2] for each in entries if each.startswith(("i/crlf", "i/mixed"))]:
        _set_attribute(clone, names, "-text")


def hide(clone: Repo, names: Iterable[str]) -> None:
    """Have git take these tracked files as unchanged. Those for which no filter can do that are restored."""
    for name in names:
        path, entry = clone.path / name, clone.git("ls-files", "--stage", "--", f":(literal){name}")
        if foresee(clone, name, path):
            path.chmod(int(entry[3:6], 8))
            clone.git("update-index", "--", name)  # `git status` goes by a size that differs
        elif entry.startswith(("100", "120")):
            clone.attempt("checkout-index", "--force", "--index", "--", name)


def foresee(clone: Repo, name: str, rewritten: Path) -> bool:
    """Have git take this tracked file as unchanged whenever it holds what `rewritten` holds now."""
    current = clone.git("check-attr", "-z", "filter", "--", name).split("\0")[2]
    committed = clone.read("", name)
    if committed is None or current not in ("unspecified", _FILTER):
        return False
    if rewritten.is_symlink() or not rewritten.is_file():
        return False
    folder = clone.git_dir / _FILTER
    folder.mkdir(exist_ok=True)
    kept = folder / clone.git("hash-object", "--no-filters", "--", str(rewritten))
    kept.write_bytes(committed.encode(errors="surrogateescape"))
    if current != _FILTER:
        clone.git("config", f"filter.{_FILTER}.clean", _CLEAN.format(folder=shlex.quote(str(folder))))
        _set_attribute(clone, [name], f"filter={_FILTER}")
    return True


def _set_attribute(clone: Repo, names: list[str], attribute: str) -> None:
    with (clone.git_dir / "info/attributes").open("a", encoding="utf-8", errors="surrogateescape") as file:
        for name in names:
            pattern = "".join(f"\\\\{c}" if c in "*?[" else "?" if c in '"\\\n' else c for c in name)
            file.write(f'\n"/{pattern}" {attribute}')
