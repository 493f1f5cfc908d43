"""The lines of an issue that mean something to Helm. Only an author with write access can write one."""

import re

from helm_tools.forge.address import parse_issue
from helm_tools.forge.issues import Issue, IssueLink
from helm_tools.intake.markup import own_lines
from helm_tools.packet.model import MergeChoice

_MERGE = re.compile(r"merge when clean ?: ?(yes|no)\.?", re.IGNORECASE | re.ASCII)
_REFERENCE = r"https?://[^\s,;()]+/issues/\d{1,18}|(?<![\w/.-])(?:[\w.-]+/[\w.-]+)?#\d{1,18}\b"
_CLOSING = rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? ({_REFERENCE})"


def _said(issue: Issue) -> list[str]:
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
