"""Gives a fresh checkout what git does not: submodules, LFS files, and what `.worktreeinclude` names."""

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from helm_tools.git import hooks, lfs, submodules
from helm_tools.git.repo import Repo

INCLUDE = ".worktreeinclude"
_LARGEST_SETTINGS = 1_000_000
_ASSIGNMENT = re.compile(
    r"""^([ \t]*(?:export[ \t]+)?(\w+)[ \t]*=)(?:[ \t]*(?:"(?:\\.|[^"\\])*"|'[^']*'))?[^\r\n]*""",
    re.MULTILINE,
)


def included_files(project: Repo) -> dict[str, Path]:
    """From this checkout, or else the main one. Only what git ignores, so none can end up in a commit."""
    found: dict[str, Path] = {}
    for checkout in dict.fromkeys([Repo(project.project), project]):
        if (checkout.path / INCLUDE).is_file():
            named = checkout.names("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE}")
            found |= {name: checkout.path / name for name in ignored(checkout, named)}
    return {name: path for name, path in found.items() if path.is_file()}


def ignored(checkout: Repo, names: Iterable[str]) -> list[str]:
    asked = "".join(f"{name}\0" for name in names)
    found = checkout.attempt("check-ignore", "-z", "--stdin", stdin=asked).out if asked else ""
    return [name for name in found.split("\0") if name]


def populate_checkout(
    project: Repo,
    checkout: Repo,
    env: Mapping[str, str],
    *,
    sandboxed: bool,
    wipe: bool,
    kept: Sequence[str] = (),
) -> None:
    """`env` is the packet's, filled in. With `wipe`, submodules lose all changes but the `kept` folders."""
    if wipe:
        submodules.restore(checkout, kept, only_known=sandboxed)
    elif not submodules.unsaved(checkout):
        submodules.update(checkout, only_known=sandboxed)
    lfs.fill(checkout)
    if wipe:
        hooks.copy(project, checkout)
    root, files = checkout.path.resolve(), included_files(project)
    inside = [name for name in files if (root / name).resolve() == root / name]
    for name in ignored(checkout, inside):  # the person's own branch may ignore more than this commit does
        _copy(files[name], root / name, env)


def _copy(original: Path, copy: Path, env: Mapping[str, str]) -> None:
    """Again only if the person has edited theirs since, perhaps to fix a failed set-up."""
    if copy.exists() and copy.stat().st_mtime >= original.stat().st_mtime:
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.unlink(missing_ok=True)
    if env and is_dotenv(original.name) and (text := settings_text(original)):
        copy.touch(mode=0o600)
        copy.write_bytes(with_values(text, env).encode(errors="surrogateescape"))
        shutil.copystat(original, copy)
    else:
        shutil.copy2(original, copy)


def is_dotenv(name: str) -> bool:
    return bool(re.search(r"(?:^|/)\.env[^/]*$|\.env$", name))


def settings_text(file: Path) -> str:
    """Empty for a file that is too large, or no text."""
    raw = file.read_bytes() if file.stat().st_size <= _LARGEST_SETTINGS else b""
    return "" if b"\0" in raw else raw.decode("utf-8-sig", errors="surrogateescape")


def with_values(dotenv: str, env: Mapping[str, str]) -> str:
    """Setting the variable is not enough: `source .env` and some loaders let the file win."""
    return _ASSIGNMENT.sub(
        lambda line: line[1] + _quoted(env[line[2]]) if line[2] in env else line[0], dotenv
    )


def _quoted(value: str) -> str:
    """In the way that most readers of such files agree on."""
    if re.fullmatch(r"[\w@%+=:,./-]*", value):
        return value
    return f"'{value}'" if "'" not in value else '"' + re.sub(r'([\\"$`])', r"\\\1", value) + '"'
