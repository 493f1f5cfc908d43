"""Reads the workflows of GitHub Actions or Gitea Actions, to tell which of them an event starts."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from helm_tools.git.repo import Repo
from helm_tools.shared.data import mapping, texts

USUAL_TYPES = ("opened", "synchronize", "reopened")
MOST_FILES = 300  # a path filter sees no more of a diff, so past that it may or may not match
_LOOKS_AT_DRAFT = re.compile(r"pull_request\.draft\b")
_TOKEN = re.compile(r"\\.|\*\*/|\*\*|\[[\w-]+\]|.", re.DOTALL)
_WILD = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


@dataclass(frozen=True)
class Workflow:
    path: str
    readable: bool = False  # if not, nothing is known of when it runs
    events: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # each with its filters
    jobs: tuple[str, ...] = ()
    looks_at_draft: bool = False
    tolerates_failure: bool = False  # a job has `continue-on-error`

    def starts_on_push(self, branch: str, files: Collection[str]) -> bool:
        filters = self.events.get("push")
        if filters is None:
            return False
        named = {name.removesuffix("-ignore") for name in filters}
        only_tags = "tags" in named and "branches" not in named
        return not only_tags and _passes(filters, branch, files)

    def starts_on_pull(self, action: str, target: str, files: Collection[str]) -> bool:
        filters = self.events.get("pull_request")
        if filters is None:
            return False
        return action in filters.get("types", USUAL_TYPES) and _passes(filters, target, files)

    def has_job(self, check: str) -> bool:
        """A matrix adds its values to the name, and a called workflow its own job's."""
        return any(check == job or check.startswith((f"{job} (", f"{job} / ")) for job in self.jobs)


def _passes(filters: dict[str, list[str]], branch: str, files: Collection[str]) -> bool:
    def lets_by(kind: str) -> Callable[[str], bool]:
        wanted, ignored = filters.get(kind, ["**"]), filters.get(f"{kind}-ignore", [])
        return lambda name: matches(wanted, name) and not matches(ignored, name)

    by_path = "paths" in filters or "paths-ignore" in filters
    if by_path and (len(files) > MOST_FILES or not any(map(lets_by("paths"), files))):
        return False
    return lets_by("branches")(branch)


def matches(patterns: Sequence[str], name: str) -> bool:
    """The last pattern that fits decides. These are not globs: `?` and `+` repeat what precedes them."""
    fitting = (each for each in reversed(patterns) if _fits(each.removeprefix("!"), name))
    return not next(fitting, "!").startswith("!")


def _fits(pattern: str, name: str) -> bool:
    def translated(token: str) -> str:
        return _WILD.get(token) or (token if token[0] == "[" and token[1:] else re.escape(token[-1]))

    try:
        return bool(re.fullmatch("".join(map(translated, _TOKEN.findall(pattern))), name, re.DOTALL))
    except re.error:
        return False


_read: dict[str, Workflow] = {}  # by git's entry for the file, as a run that waits asks again and again


def workflows_at(repo: Repo, commit: str, folders: Sequence[str]) -> dict[str, Workflow]:
    """By path. The first folder that has any hides the others."""
    entries = repo.names("ls-tree", "-z", "--full-tree", commit, "--", *(f"{each}/" for each in folders))
    for folder in folders:
        found = {}
        for entry in entries:
            path = entry.partition("\t")[2]
            if path.startswith(f"{folder}/") and path.endswith((".yml", ".yaml")):
                if entry not in _read:
                    _read[entry] = parse(path, repo.read(commit, path) or "")
                found[path] = _read[entry]
        if found:
            return found
    return {}


def parse(path: str, text: str) -> Workflow:
    import yaml

    try:
        whole = yaml.load(text, yaml.BaseLoader)  # all is text: to YAML 1.1, the key `on` means true
        on, jobs = whole["on"], whole.get("jobs") or {}
        events = on if isinstance(on, dict) else dict.fromkeys(texts(on))
        filters = {
            event: {name: texts(value) for name, value in mapping(events, event).items()}
            for event in ("push", "pull_request")
            if event in events
        }
        return Workflow(
            path,
            readable=bool(jobs) or not filters,
            events=filters,
            jobs=tuple(str(job.get("name", key)) for key, job in jobs.items()),
            looks_at_draft=bool(_LOOKS_AT_DRAFT.search(re.sub(r"(?m)^\s*#.*", "", text))),
            tolerates_failure=any(job.get("continue-on-error", "false") != "false" for job in jobs.values()),
        )
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
        return Workflow(path)
