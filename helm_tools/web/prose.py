"""Markdown as a tree of `[tag, attributes, children]`. The page builds nodes from it, and parses no HTML."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Node = str | list[Any]
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PLAIN = frozenset({"p", "ul", "li", "em", "strong", "s", "blockquote", "hr", "br"})
_TABLE = frozenset({"table", "thead", "tbody", "tr", "th", "td"})


def tree(markdown: str) -> list[Node]:
    try:
        return _children(SyntaxTreeNode(_MARKDOWN.parse(markdown)))
    except RecursionError:
        return [["pre", {}, [markdown]]]


def _children(node: SyntaxTreeNode) -> list[Node]:
    return [made for child in node.children for made in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    if node.type in ("text", "softbreak"):
        return [node.content or ("\n" if node.type == "softbreak" else "")]
    if node.type in ("fence", "code_block", "code_inline"):
        return [["code" if node.type == "code_inline" else "pre", {}, [node.content]]]
    if node.type in ("link", "image"):
        return _link(node)
    if node.type == "heading":  # the page's own headings take the first two levels
        return [["h3" if node.tag in ("h1", "h2") else "h4", {}, _children(node)]]
    if node.type == "ordered_list":
        return [["ol", {"start": node.attrs.get("start", 1)}, _children(node)]]
    if node.tag in _PLAIN | _TABLE and not node.hidden:
        return [[node.tag, {}, _children(node)]]
    return _children(node)


def _link(node: SyntaxTreeNode) -> list[Node]:
    """An image becomes a link: to load it would tell its host who reads this, and when."""
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    label = _children(node) or [address]
    return [["a", {"href": address}, label]] if re.match("https?://", address, re.IGNORECASE) else label
