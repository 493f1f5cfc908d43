"""A project's defaults: what the person had Helm remember here, and the target branch's `.helmctl.yaml`."""

import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from helm_tools.documents.fault import Fault, quoted, suggestion
from helm_tools.documents.read import Data, load_schema, read_content, read_data
from helm_tools.documents.values import Schema, kind_of, word
from helm_tools.draft.model import Sourced
from helm_tools.draft.origin import Branches, branches_of, commit_of, usual_target
from helm_tools.git.repo import Repo
from helm_tools.packet.model import Budget, Packet
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import secrets_in
from helm_tools.store import facts
from helm_tools.store.db import transaction

_SCOPE = "defaults"
FILES = (".helmctl.yaml", ".helmctl.yml")
HERE = "remembered on this machine"
IN_REPOSITORY = "the repository's .helmctl.yaml"


def repository_defaults(repo: Repo, commit: str) -> Data:
    """Read from a commit, never from a working tree: a branch must not set its own terms."""
    for name in FILES:
        if (text := repo.read(commit, name)) is not None:
            raw = text.encode(errors="surrogateescape")
            data = read_content(raw, f"{name} at {commit:.7}", load_schema("defaults"), _RULES)
            # Only the person can let runs merge by themselves.
            return {key: value for key, value in data.items() if (key, value) != ("merge", "when_clean")}
    return {}


def _only_protects(data: Data) -> Iterator[Fault]:
    for pattern in data.get("protected_paths", ()):
        if pattern.startswith("!"):
            fact = f"{quoted(pattern)} lifts a protection, and a repository can only add them"
            yield Fault(("protected_paths",), fact, "list the paths to protect more exactly")


def _keeps_to_itself(data: Data) -> Iterator[Fault]:
    for entry in data.get("context", ()):
        if entry.strip().startswith(("/", "~/")):
            fact = f"{quoted(entry)} could name a file on this machine, which a repository may not do"
            yield Fault(("context",), fact, "give a path from the top of the repository, or reword it")


_RULES = (_only_protects, _keeps_to_itself)


def project_target(repo: Repo, branches: Branches) -> Sourced:
    if chosen := remembered(repo).get("pr_target"):
        return Sourced(chosen, HERE)
    usual = usual_target(repo, branches)
    commit = usual.value and commit_of(repo, branches, usual.value)
    named = commit and repository_defaults(repo, commit).get("pr_target")
    return Sourced(named, f"{IN_REPOSITORY} on {usual.value}") if named else usual


def project_defaults(repo: Repo, target: str | None, branches: Branches | None = None) -> dict[str, Sourced]:
    """By packet field. This machine's value wins, except that the repository can narrow authority."""
    return defaults_at(repo, target and commit_of(repo, branches or branches_of(repo), target))


def defaults_at(repo: Repo, commit: str | None) -> dict[str, Sourced]:
    theirs = repository_defaults(repo, commit) if commit else {}
    defaults = {name: Sourced(value, IN_REPOSITORY) for name, value in theirs.items()}
    for name, mine in remembered(repo).items():
        value = _combined(name, mine, theirs[name]) if name in theirs else mine
        if value == mine:
            defaults[name] = Sourced(mine, HERE)
        elif value != theirs[name]:
            defaults[name] = Sourced(value, f"{HERE}, and {IN_REPOSITORY}")
    return defaults


def narrowed_by_repository(packet: Packet, repo: Repo, target_commit: str) -> Packet:
    """The limits in `.helmctl.yaml` hold for every packet, drafted or not."""
    theirs = repository_defaults(repo, target_commit)
    mine = {"usd": packet.budget.usd, "minutes": packet.budget.minutes}
    paths = _combined("protected_paths", packet.protected_paths, theirs.get("protected_paths", ()))
    return replace(
        packet,
        merge=theirs.get("merge", packet.merge),
        approve_plan=packet.approve_plan or theirs.get("approve_plan", False),
        protected_paths=tuple(paths),
        budget=Budget(**_combined("budget", mine, theirs.get("budget", {}))),
    )


def _combined(name: str, mine: Any, theirs: Any) -> Any:
    match name:
        case "merge":
            return theirs
        case "approve_plan":
            return mine or theirs
        case "budget":
            return mine | {unit: min(limit, mine.get(unit) or limit) for unit, limit in theirs.items()}
        case "env":
            return theirs | mine
        case "protected_paths" | "constraints":  # the repository's go last, as a later pattern wins
            return [*(each for each in mine if each not in theirs), *theirs]
    return mine


def remembered(repo: Repo) -> Data:
    return facts.get(_SCOPE, str(repo.project)) or {}


def remember(repo: Repo, key: str, words: Sequence[str]) -> None:
    """`key` is a field, or a part of one, as in `budget.usd`. `words` are as typed on a command line."""
    name, part, schema = _field(key)
    if any(secrets_in(each) for each in words):
        raise BadInput(f"the value for {name} holds a secret", "keep it in an environment variable instead")
    value = _value(words, schema)
    checked = read_data({name: {part: value} if part else value}, "defaults", load_schema("defaults"))
    if name not in checked or (part and not checked[name]):
        raise BadInput(f"the value for {key} is empty", f"to forget it: helmctl defaults unset {key}")
    with transaction():
        known = remembered(repo)
        known[name] = known.get(name, {}) | checked[name] if part else checked[name]
        facts.put(_SCOPE, str(repo.project), known)


def forget(repo: Repo, key: str) -> None:
    name, part, _ = _field(key)
    with transaction():
        known = remembered(repo)
        others = {each: value for each, value in known.pop(name, {}).items() if each != part} if part else {}
        known.pop(name, None)
        facts.put(_SCOPE, str(repo.project), known | ({name: others} if others else {}))


def _field(key: str) -> tuple[str, str, Schema]:
    fields = load_schema("defaults")["properties"]
    name, _, part = key.partition(".")
    if (name := word(name)) not in fields:
        raise BadInput(f"{quoted(key)} is not a project default", suggestion(name, fields))
    if part and kind_of(fields[name]) != "object":
        raise BadInput(f"{name} has no part {quoted(part)}", f"name {name} alone")
    return name, part if name == "env" else word(part), {} if part else fields[name]


def _value(words: Sequence[str], schema: Schema) -> object:
    kind = kind_of(schema)
    if kind in ("array", "object") and len(words) == 1 and words[0].startswith(("[", "{")):
        try:
            return json.loads(words[0])
        except (ValueError, RecursionError):
            return words[0]  # a pattern such as [ab]*.py
    if len(words) == 1:
        return words[0]
    return list(words) if kind == "array" else shlex.join(words)
