"""A diff for a model to read: the long patch of a lock file or a generated file gives way to a summary."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.proof.files import is_generated, name_of
from helm_tools.shared.text import count, one_line, some

LONGEST_PATCH = 1500  # in characters. A shorter one says more than its summary would
MOST_PACKAGES = 60
_LOCK = re.compile(
    r".*\.lock|.*[-.]lock\.(?:json|yaml)|npm-shrinkwrap\.json|pylock.*\.toml|go\.sum|.*\.lockfile"
)
# Where a package's entry begins, with its name and version, in the lock files that are neither JSON nor TOML.
_ENTRIES = {
    "yarn.lock": r'^"?(@?[^@\s"]+)@.*:\n +version:? "?([^"\s]+)',
    "pnpm-lock.yaml": r"^  '?/?(@?[^@\s']+)@([^:('\s]+).*:",
    "bun.lock": r'^ +"[^"]+": \["(@?[^@"]+)@([^"]+)"',
    "Gemfile.lock": r"^    (\S+) \((.+)\)$",
    "go.sum": r"^(\S+) ([^/\s]+)",
    "mix.lock": r'^ +"(\w+)": \{:\w+, [^,]+, "([^"]+)"',
    "gradle.lockfile": r"^([^:#\s]+:[^:]+):([^=]+)=",
}
# A name that git quotes, or a file that moved, does not match, and is shown whole.
_HEADER = re.compile(r"diff --git a/(.+) b/\1\n")
_HOST = re.compile(r"\b[a-z][a-z+]{1,12}://(?:[^/@\s\"']{1,200}@)?([\w.-]+)")

Packages = dict[str, dict[str, str]]  # by name and version, all that the file says of it


def for_reading(repo: Repo, base: str, head: str, whole: Path, diff: str) -> str:
    """`diff` goes from `base` to `head`. If the result differs, the caller must put `diff` in `whole`."""
    patches = re.split(r"(?m)^(?=diff --git )", diff)
    names = {
        patch: found[1] for patch in patches if len(patch) > LONGEST_PATCH and (found := _HEADER.match(patch))
    }
    declared = _declared_generated(repo, base, list(names.values()))

    def shown(patch: str) -> str:
        name = names.get(patch)
        if not (name and (summary := _summary(repo, base, head, name, name in declared))):
            return patch
        header, _, hunks = patch.partition("\n@@")
        added, removed = hunks.count("\n+"), hunks.count("\n-")
        size = f"{count(added, 'line')} added and {removed} removed, which are in {whole}"
        return f"{header}\n[Helm left out {size}. {summary}]\n"

    return "".join(map(shown, patches))


def _declared_generated(repo: Repo, base: str, names: list[str]) -> set[str]:
    """By the attributes from before the change. A git older than 2.40 cannot say, and names none."""
    if not names:
        return set()
    words = repo.attempt("check-attr", "-z", f"--source={base}", "linguist-generated", "--", *names[:500]).out
    fields = words.split("\0")
    return {name for name, value in zip(fields[::3], fields[2::3], strict=False) if value in ("set", "true")}


def _summary(repo: Repo, base: str, head: str, name: str, declared: bool) -> str:
    """An author cannot hide an edit by calling its file generated: the old version decides."""
    old = repo.read(base, name)
    if _LOCK.fullmatch(name_of(name)):
        return _of_lock(name_of(name), old or "", repo.read(head, name) or "")
    if declared or (old is not None and is_generated(name, old)):
        return "It is a generated file: check that its source changed to match."
    if old is None and is_generated(name, repo.read(head, name) or ""):
        return "It is new, and only its own name or first lines call it generated: open it, and check that."
    return ""


def _of_lock(name: str, old: str, new: str) -> str:
    """Empty if no package explains the change, so that it is shown whole."""
    before, after = _packages(name, old), _packages(name, new)
    changes = [
        one_line(f"{package} {_change(before.get(package, {}), after.get(package, {}))}", 150)
        for package in sorted(before | after)
        if before.get(package) != after.get(package)
    ]
    hosts = sorted(set(_HOST.findall(new)) - set(_HOST.findall(old)))
    sources = f" Hosts that it did not name before: {some(hosts, 20)}." if hosts else ""
    return f"It is a lock file. Packages: {some(changes, MOST_PACKAGES)}.{sources}" if changes else ""


def _change(old: dict[str, str], new: dict[str, str]) -> str:
    was, now = " and ".join(old), " and ".join(new)
    if old.keys() == new.keys():
        return f"{now} (same version, but its hash, source or dependencies differ)"
    return f"{was} -> {now}" if old and new else f"{now} (added)" if new else f"{was} (removed)"


def _packages(name: str, text: str) -> Packages:
    found: Packages = {}
    for package, version, entry in _entries(name, text):
        versions = found.setdefault(package, {})
        versions[version] = versions.get(version, "") + entry
    return found


def _entries(name: str, text: str) -> Iterator[tuple[str, str, str]]:
    if name in _ENTRIES:
        parts = re.split(_ENTRIES[name], text, flags=re.MULTILINE)[1:]
        for package, version, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            yield package, version, rest.partition("\n\n")[0].strip()
        return
    with suppress(ValueError, RecursionError):
        yield from _versioned(json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text), "")


def _versioned(value: object, key: str) -> Iterator[tuple[str, str, str]]:
    """Each table that has a version. Its name is in it, or is its key."""
    if isinstance(value, list):
        for each in value:
            yield from _versioned(each, key)
    elif isinstance(value, dict):
        version = value.get("version", value.get("resolved"))
        if key and isinstance(version, str):
            package = str(value.get("name", key.rpartition("node_modules/")[2]))
            yield package, version.removeprefix("=="), json.dumps(value, sort_keys=True, default=str)
        else:
            for name, each in value.items():
                yield from _versioned(each, name)
