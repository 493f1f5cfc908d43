"""The defaults that the person had Helm remember on this machine, by project."""

import json
import shlex
from collections.abc import Sequence

from helm_tools.documents.fault import quoted, suggestion
from helm_tools.documents.read import Data, read_data
from helm_tools.documents.scalars import word
from helm_tools.documents.schema import Schema, kind_of, load_schema
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import secrets_in
from helm_tools.store import facts
from helm_tools.store.db import transaction

_SCOPE = "defaults"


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
