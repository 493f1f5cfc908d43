"""Writes YAML that people can read and edit, and that the reader takes back unchanged."""

import sys
from collections.abc import Mapping

import yaml


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Escapes keep what the reader would otherwise mend, such as curly quotes and no-break spaces.
    needs_escapes = text[:1] in ("\u201c", "\u2018") or any(c in text for c in "\xa0\x85\u2028\u2029")
    style = '"' if needs_escapes else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _number(dumper: _Dumper, number: float) -> yaml.ScalarNode:
    return dumper.represent_int(int(number)) if number.is_integer() else dumper.represent_float(number)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(float, _number)
_Dumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def yaml_text(data: Mapping[str, object], comments: Mapping[str, str] | None = None) -> str:
    """`comments` go above their keys."""
    return "".join(comment((comments or {}).get(key, "")) + _entry(key, value) for key, value in data.items())


def comment(text: str) -> str:
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return "".join(f"# {line}\n" for line in lines)


def _entry(key: str, value: object) -> str:
    text = yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
