"""Renders the templates in `status/`, which people read, and in `agents/briefs/`, which models read."""

from contextlib import suppress
from functools import cache
from typing import Any

import jinja2

from helm_tools.shared.paths import PACKAGE, plugin_root

_LAYOUT: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "keep_trailing_newline": True}


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Kept beside Python's own bytecode, and as optional. Jinja compiles again when the source differs."""

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        """With no path in it, so that it holds in the supervisors' copy of Helm too."""
        return super().get_cache_key(f"{name} {_LAYOUT}")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([plugin_root() / "status", plugin_root() / "agents" / "briefs"]),
        undefined=jinja2.StrictUndefined,
        bytecode_cache=_Compiled(str(PACKAGE / "__pycache__")),
        **_LAYOUT,
    )


def render(template: str, /, **values: object) -> str:
    return _templates().get_template(template).render(values)
