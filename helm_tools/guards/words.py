"""Works out the value of a shell word, as far as that can be known without running anything."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from helm_tools.languages.common.syntax import Node

UNKNOWN = "\ufffc"  # stands in a word for a part that only the shell can know
_VARIABLES = ("simple_expansion", "expansion")
_MEANT_IN_A_MESSAGE = re.compile(r"\$\(\s*(<|(cat|printf|echo|date|git (rev-parse|describe|log))\b)")
_LIVE = re.compile(r"\\.|(`[^`]*`?|\$\([^)]*\)?|\$\{?\w+\}?)", re.DOTALL)


@dataclass(frozen=True)
class Word:
    text: str
    accident: str | None = None  # a part that reads as prose, but that the shell would run or expand


def read_word(node: Node, variables: Mapping[str, str]) -> Word:
    return Word(value(node, variables), _accident(node, variables))


def read_heredoc(redirect: Node, variables: Mapping[str, str]) -> Word:
    parts = {child.kind(): child.text() for child in redirect.children()}
    body = parts.get("heredoc_body", "")
    if re.search(r"""['"\\]""", parts.get("heredoc_start", "")):
        return Word(body)
    live = (part for part in _LIVE.findall(body) if part)
    return Word(body, next((part for part in live if not _is_meant(part, variables)), None))


def value(node: Node, variables: Mapping[str, str]) -> str:
    text = node.text()
    match node.kind():
        case "word" | "number":
            return re.sub(r"\\(.)", r"\1", re.sub(r"^~(?=/|$)", lambda _: variables.get("HOME", "~"), text))
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        case "string":
            return _quoted_value(node, variables)
        case "concatenation" | "command_name":
            return "".join(value(child, variables) for child in node.children())
        case "simple_expansion" | "expansion":
            return variables.get(text.strip("${}").partition(":-")[0], UNKNOWN)
        case "command_substitution":
            return _output(text.strip("$()` "), variables)
        case _:
            return UNKNOWN if node.is_named() else text


def _quoted_value(node: Node, variables: Mapping[str, str]) -> str:
    """Taken from the source between the expansions, because the parser's own pieces drop line breaks."""
    raw, pieces, at = node.text(), [], 1
    origin = node.range().start.index
    for child in node.named_children():
        if child.kind() != "string_content":
            start = child.range().start.index - origin + max(child.text().find("$"), 0)
            pieces += [_unescaped(raw[at:start]), value(child, variables)]
            at = child.range().end.index - origin
    return "".join([*pieces, _unescaped(raw[at:-1])])


def _unescaped(raw: str) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", raw)


def _output(command: str, variables: Mapping[str, str]) -> str:
    """What the commands print that are commonly used to name a folder."""
    if command in ("pwd", "git rev-parse --show-toplevel"):
        return variables.get("PWD", UNKNOWN)
    if command.startswith("mktemp"):
        return f"{variables.get('TMPDIR', '/tmp')}/{UNKNOWN}"
    return UNKNOWN


def _accident(word: Node, variables: Mapping[str, str]) -> str | None:
    pending = [word]
    while pending:
        node = pending.pop()
        if node.kind() == "heredoc_redirect":
            if found := read_heredoc(node, variables).accident:
                return found
            continue
        if node.kind() in (*_VARIABLES, "command_substitution"):
            text = node.text().strip()
            is_all = text == word.text().strip('"') and not text.startswith("`")
            if not is_all and not _is_meant(text, variables):
                return text
        pending += reversed(node.children())
    return None


def _is_meant(part: str, variables: Mapping[str, str]) -> bool:
    """A variable that the command line itself has set, or a command whose job is to supply text."""
    name = part.strip("${}")
    is_set_here = name in variables and name not in ("HOME", "PWD", "TMPDIR")
    return is_set_here or bool(_MEANT_IN_A_MESSAGE.match(part))
