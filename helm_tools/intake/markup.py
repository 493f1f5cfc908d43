"""Reads an issue's Markdown as a person sees it on the forge, and the lines in it that speak to Helm."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from helm_tools.forge.address import parse_issue
from helm_tools.forge.issues import Issue, IssueLink
from helm_tools.packet.model import MergeChoice

_CODE = "\ufffc"  # stands for code within a line, so that the line is no longer whole
# Controls, and the characters that take no room on a page but that a model reads.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
_SPAN_OR_COMMENT = re.compile(
    r"(?P<span>(?<!`)(?P<ticks>`{1,9})(?!`)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`))"
    r"|^ {0,3}<!--(?s:.*?)(?:-->|\Z)|<!--(?:(?!\n\n|<!--)(?s:.))*?-->",
    re.MULTILINE,
)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code|q|samp|tt)(?=[\s>])[^<>]*>", re.IGNORECASE)
_CRITERIA = re.compile(
    r"\W*(?:(?:acceptance|success) criteri(?:a|on)|acceptance|definition of done|done when)\W*", re.IGNORECASE
)
_MERGE = re.compile(r"merge when clean ?: ?(yes|no)\.?", re.IGNORECASE | re.ASCII)
_REFERENCE = r"https?://[^\s,;()]+/issues/\d{1,18}|(?<![\w/.-])(?:[\w.-]+/[\w.-]+)?#\d{1,18}\b"
_CLOSING = rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? ({_REFERENCE})"


def visible(text: str) -> str:
    """Without HTML comments: whoever labels an issue has not seen what they say."""
    text = re.sub(r"\r\n?", "\n", _UNSEEN.sub("", text))
    blocks = [
        token.map for token in MarkdownIt().parse(text) if token.type in ("fence", "code_block") and token.map
    ]
    code = {number for start, end in blocks for number in range(start, end)}
    parts = []
    for is_code, lines in groupby(enumerate(text.split("\n")), key=lambda line: line[0] in code):
        part = "\n".join(line for _, line in lines)
        parts.append(part if is_code else _SPAN_OR_COMMENT.sub(lambda found: found["span"] or "", part))
    return "\n".join(parts).strip("\n")


def own_lines(text: str) -> list[str]:
    """The lines that the author says themselves, without emphasis: none from code or from a quotation."""
    pieces, depth = [], 0
    for change, piece in _pieces(MarkdownIt().parse(visible(text))):
        depth = max(depth + change, 0)
        pieces.append(_CODE if depth and piece != "\n" else piece)
    return [" ".join(line.split()) for line in "".join(pieces).split("\n")]


def _pieces(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """Each piece of text, and whether it goes into a quotation (1) or out of one (-1)."""
    for token in tokens:
        if token.type.startswith("blockquote_"):
            yield token.nesting, "\n"
        elif token.type in ("inline", "html_block"):
            yield from _pieces(token.children or []) if token.type == "inline" else _html(token.content)
            yield 0, "\n"
        elif token.type == "html_inline":
            yield from _html(token.content)
        elif token.type in ("softbreak", "hardbreak"):
            yield 0, "\n"
        elif token.type in ("text", "code_inline", "image"):
            yield 0, token.content if token.type == "text" else _CODE


def _html(text: str) -> Iterator[tuple[int, str]]:
    for piece in re.split(r"(<[^<>]*>|\n)", text):
        if tag := _QUOTING_TAG.fullmatch(piece):
            yield -1 if tag[1] else 1, _CODE
        elif re.fullmatch(r"</?(?:br|p)\s*/?>", piece, re.IGNORECASE):
            yield 0, "\n"
        elif piece:
            yield 0, _CODE if piece.startswith("<") else piece


def criteria(text: str) -> list[str]:
    """The items under a heading such as "Acceptance criteria", or else the paragraphs there."""
    items: list[str] = []
    paragraphs: list[str] = []
    for token, before in _section(MarkdownIt().parse(visible(text))):
        if token.type == "list_item_open" and token.level == 1:
            items.append("")
        elif token.type in ("inline", "fence") and token.level > 1 and items:
            said = re.sub(r"^\[[ xX]\]\s*", "", token.content.strip())
            items[-1] = f"{items[-1]}\n{said}".strip()
        elif token.type == "inline" and before.level == 0:
            if items:  # the list is over
                break
            paragraphs.append(token.content)
    # An issue form writes "_No response_" under a field that was left empty.
    return [each for each in items or paragraphs if each and each != "_No response_"]


def _section(tokens: list[Token]) -> Iterator[tuple[Token, Token]]:
    """The tokens after that heading, as far as the next one of its rank, each with the one before it."""
    rank = ""
    for before, token in pairwise(tokens):
        heads = token.type == "inline" and before.level == 0
        if not rank:
            if heads and _CRITERIA.fullmatch(token.content.rpartition("\n")[2].replace("_", "")):
                rank = before.tag if before.type == "heading_open" else "h6"
        elif heads and before.type == "heading_open":
            if before.tag <= rank:
                return
        else:
            yield token, before


def _said(issue: Issue) -> list[str]:
    """Only an author with write access can write a line that means something to Helm."""
    return own_lines(issue.body) if issue.trusted else []


def merge_choice(issue: Issue) -> MergeChoice | None:
    """What its `Merge when clean:` lines say. Lines that contradict each other mean no."""
    answers = {found[1].lower() for line in _said(issue) if (found := _MERGE.fullmatch(line))}
    return "ask" if "no" in answers else "when_clean" if answers else None


def parents(issue: Issue, repository: str) -> list[IssueLink]:
    return _after(r"parent(?: issue)? ?:(.*)", _said(issue), repository)


def blockers(issue: Issue, repository: str) -> list[IssueLink]:
    return _after(rf"(?:blocked[ -]by|depends[ -]on)(?: ?:| (?={_REFERENCE}))(.*)", _said(issue), repository)


def task_list(issue: Issue, repository: str) -> list[IssueLink]:
    """The issues that begin the items of a checklist: `- [ ] #12`."""
    return _after(rf"\[[ x]\] ({_REFERENCE})", _said(issue), repository)


def closed_by(body: str, repository: str) -> list[IssueLink]:
    """The issues that a pull request's text says it closes."""
    return _links(" ".join(re.findall(_CLOSING, "\n".join(own_lines(body)), re.IGNORECASE)), repository)


def _after(pattern: str, said: list[str], repository: str) -> list[IssueLink]:
    found = (re.match(pattern, line, re.IGNORECASE) for line in said)
    return _links(" ".join(each[1] for each in found if each), repository)


def _links(text: str, repository: str) -> list[IssueLink]:
    found = []
    for reference in re.findall(_REFERENCE, text):
        if (parsed := parse_issue(reference)) and parsed[0]:
            name, number = parsed[0].repository, parsed[1]
        elif "#" in reference:
            name, number = reference.partition("#")[0], int(reference.rpartition("#")[2])
        else:
            continue
        found.append(IssueLink(repository if name.lower() in ("", repository.lower()) else name, number))
    return list(dict.fromkeys(found))
