"""Renders the templates in `status/`."""

from functools import cache

import jinja2

from helm_tools.shared.paths import plugin_root


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(plugin_root() / "status"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: object) -> str:
    return _templates().get_template(template).render(values)
