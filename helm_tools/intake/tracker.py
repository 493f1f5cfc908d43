"""A project on this machine together with its issues, and how to find one from an issue's address."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from helm_tools.documents.fault import quoted
from helm_tools.forge.address import Address, Site, parse_issue
from helm_tools.forge.find import issues_for, locate
from helm_tools.forge.issues import Issue, IssueLink, Issues
from helm_tools.git.repo import Repo
from helm_tools.intake import markup
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Policy, Watch
from helm_tools.shared.errors import BadInput
from helm_tools.store import facts

_COMMENTS = "issue comments"


@dataclass(frozen=True)
class Tracker:
    repo: Repo  # the main checkout
    issues: Issues
    watch: Watch | None  # its entry in the policy

    def link(self, number: int) -> IssueLink:
        return IssueLink(self.issues.repository, number)

    def issue(self, number: int) -> Issue:
        if found := self.issues.issue(number):
            return found
        message = f"{self.issues.repository} has no issue #{number}"
        raise BadInput(message, "check the number; `helmctl revise` takes a pull request", code="no_issue")

    def parent(self, issue: Issue) -> Issue | None:
        named = [link.number for link in markup.parents(issue, self.issues.repository) if self.owns(link)]
        number = issue.parent or next(iter(named), None)
        return self.issues.issue(number) if number else None

    def blockers(self, issue: Issue) -> list[IssueLink]:
        """The forge's own dependencies, and those of its `Blocked by:` lines."""
        named = [*self.issues.blocked_by(issue.number), *markup.blockers(issue, self.issues.repository)]
        return list(dict.fromkeys(named))

    def children(self, parent: Issue, known: Collection[int] = ()) -> list[IssueLink]:
        """Its sub-issues, or else the issues with a `Parent:` line for it, or else its checklist of issues.

        The search reads open issues only, so those that are `known` to have been children are read by number.
        """
        if native := self.issues.children(parent.number):
            return list(native)
        found = {issue.number: issue for issue in self.issues.containing("parent")}
        closed = filter(None, (self.issues.issue(number) for number in known if number not in found))
        claiming = [
            self.link(issue.number)
            for issue in sorted([*found.values(), *closed], key=lambda issue: issue.number)
            if self.link(parent.number) in markup.parents(issue, self.issues.repository)
        ]
        return claiming or markup.task_list(parent, self.issues.repository)

    def owns(self, link: IssueLink) -> bool:
        return link.repository.lower() == self.issues.repository.lower()


def tracker_of(folder: Path | str, policy: Policy) -> Tracker:
    repo = _checkout(folder)
    issues = issues_for(repo, policy)
    if issues is None:
        raise BadInput(
            f"the origin of {repo.path} is on no forge whose issues Helm can read",
            "name its host under `forges` in the policy; with no forge, give `helmctl epic` a plan file",
            code="no_issues",
        )
    watch = next((entry for entry, theirs in _watched(policy) if theirs.path == repo.path), None)
    return Tracker(repo, issues, watch)


def find_issue(reference: str, folder: Path | None) -> tuple[Tracker, Issue]:
    """`reference` is an issue's address, or "#12"."""
    parsed = parse_issue(reference)
    if parsed is None:
        next_step = "give its address, or its number (in a shell, put '#12' in quotes)"
        raise BadInput(f"{quoted(reference)} names no issue", next_step, code="no_issue")
    (address, number), policy = parsed, load_policy()
    repo = _project(address, folder, policy)
    tracker = tracker_of(repo.path, policy)
    return tracker, tracker.issue(number)


def _project(address: Address | None, folder: Path | None, policy: Policy) -> Repo:
    watched = list({repo.path: repo for _, repo in _watched(policy)}.values())
    here = [_checkout(folder)] if folder else []
    if not folder:
        with contextlib.suppress(BadInput):
            here = [_checkout(Path.cwd())]
    if address is None:
        if here or len(watched) == 1:
            return (here or watched)[0]
        raise BadInput("a number alone names no project here", "add --dir, or give the issue's address")
    for repo in here if folder else watched + here:
        if _is_clone_of(repo, address, policy):
            return repo
    looked = f"{here[0].path} is not" if folder else "neither this folder nor a project under `watch` is"
    raise BadInput(
        f"{looked} a clone of {address.authority}/{address.repository} on a forge that Helm knows",
        "clone it and add --dir; a host other than github.com must be under `forges` in the policy",
        code="no_project",
    )


def _checkout(folder: Path | str) -> Repo:
    return Repo(Repo.containing(Path(os.path.expanduser(folder))).project)


def _watched(policy: Policy) -> Iterator[tuple[Watch, Repo]]:
    """An entry whose folder is gone is the poller's to report."""
    for entry in policy.watch:
        with contextlib.suppress(BadInput):
            yield entry, _checkout(entry.project_dir)


def _is_clone_of(repo: Repo, address: Address, policy: Policy) -> bool:
    site = locate(repo, policy)
    if not isinstance(site, Site) or site.address.repository.lower() != address.repository.lower():
        return False
    hosts = (site.host, site.address.authority, urlsplit(site.api_url).netloc)
    return address.authority.removeprefix("www.") in hosts


def put_comment(issues: Issues, url: str, number: int, text: str) -> None:
    """Helm's one comment on an issue. Strangers may read it, so it holds no path, cost or output.

    It costs no request if the text is as Helm last wrote it.
    """
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    if facts.get(_COMMENTS, url) != digest:
        issues.comment(number, "status", text)
        facts.put(_COMMENTS, url, digest)
