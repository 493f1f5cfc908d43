"""Finds and reads the user's policy."""

import os
from pathlib import Path

from helm_tools.policy.model import Policy
from helm_tools.shared.paths import policy_file


def named_but_missing() -> str | None:
    """What to warn of, as a slip in that path would silently lift the policy's limits."""
    if os.environ.get("HELMCTL_POLICY") and not policy_file().exists():
        return f"HELMCTL_POLICY names {policy_file()}, which does not exist, so the defaults apply"
    return None


def policy_in_use() -> Path | None:
    named = policy_file()
    spellings = [named] if os.environ.get("HELMCTL_POLICY") else [named, named.with_suffix(".yml")]
    return next((path for path in spellings if os.path.lexists(path)), None)


def load_policy() -> Policy:
    """With no file, the defaults. That is the usual case, and it loads no parser."""
    if (path := policy_in_use()) is None:
        return Policy()
    from helm_tools.documents.read import read_bytes

    return policy_of(read_bytes(str(path)), path)


def policy_of(content: bytes, path: Path) -> Policy:
    import msgspec

    from helm_tools.documents.read import load_schema, read_content
    from helm_tools.policy.rules import RULES

    return msgspec.convert(read_content(content, str(path), load_schema("policy"), RULES), Policy)
