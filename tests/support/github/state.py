"""What the stand-in holds. Branches live in a bare repository, and all else in these records."""

import itertools
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.github.actions import Actions
from tests.support.repos import git

next_id = itertools.count(1000).__next__
_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)", re.IGNORECASE)


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class Refusal(Exception):
    def __init__(self, status, message, *causes):
        self.status = status
        errors = {"errors": [{"code": "custom", "message": cause} for cause in causes]} if causes else {}
        self.body = {"message": message, "documentation_url": ""} | errors


@dataclass
class Protection:
    checks: tuple = ()
    up_to_date: bool = False
    approvals: int = 0
    merge_queue: bool = False
    methods: tuple = ("merge", "squash", "rebase")
    conversations: bool = False  # must be resolved
    signatures: bool = False
    ruleset: bool = False  # or else classic protection


@dataclass
class Issue:
    number: int
    author: str
    title: str
    body: str
    state: str = "open"
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    events: list = field(default_factory=list)
    children: list = field(default_factory=list)
    blocked_by: list = field(default_factory=list)
    updated_at: str = field(default_factory=now)
    edited_at: str | None = None

    def happened(self, event, login, **details):
        self.updated_at = now()
        self.events.append(
            {"id": next_id(), "event": event, "actor": user(login), "created_at": now()} | details
        )


@dataclass
class Pull(Issue):
    source: "Repository" = None
    branch: str = ""
    target: str = ""
    head: str = ""
    draft: bool = False
    merged_commit: str | None = None
    queued: str | None = None  # the commit that is in the merge queue
    reviews: list = field(default_factory=list)
    line_comments: list = field(default_factory=list)
    resolved: set = field(default_factory=set)


@dataclass
class Repository:
    full_name: str
    path: Path
    url: str
    permissions: dict
    parent: "Repository | None" = None
    drafts: bool = True
    methods: tuple = ("merge", "squash", "rebase")
    protections: dict = field(default_factory=dict)
    issues: dict = field(default_factory=dict)  # pull requests too
    check_runs: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    workflows: dict = field(default_factory=dict)  # by check suite
    logs: dict = field(default_factory=dict)  # by job
    null_mergeable: int = 0  # for this many reads, "ask again"
    stale_heads: int = 0  # for this many reads, a pull request does not show a push
    still_blocked: int = 0  # for this many reads, a pull request does not show that its checks have passed
    late_checks: int = 0  # for this many reads, no check run has registered
    _merges: dict = field(default_factory=dict)

    def __post_init__(self):
        self.actions = Actions(self)

    def all_check_runs(self, commit):
        return [it for it in self.check_runs if it["head_sha"] == commit] + self.actions.check_runs(commit)

    def spend(self, switch):
        left = getattr(self, switch)
        setattr(self, switch, max(left - 1, 0))
        return left > 0

    def may_push(self, login):
        return self.permissions.get(login) in ("write", "admin")

    def _git(self, *args):
        return subprocess.run(["git", *args], cwd=self.path, capture_output=True, text=True)

    def tip(self, branch):
        return self._git("rev-parse", "-q", "--verify", f"refs/heads/{branch}").stdout.strip() or None

    def contains(self, newer, older):
        return self._git("merge-base", "--is-ancestor", older, newer).returncode == 0

    def merged_tree(self, base, head):
        if (base, head) not in self._merges:
            done = self._git("merge-tree", "--write-tree", base, head)
            self._merges[base, head] = None if done.returncode else done.stdout.strip()
        return self._merges[base, head]

    def issue(self, number, kind=Issue):
        if not isinstance(found := self.issues.get(int(number)), kind):
            raise Refusal(404, "Not Found")
        return found

    def pull(self, number):
        """Brought up to date with its branch. A push takes it out of the queue."""
        pull = self.issue(number, Pull)
        if pull.state == "open":
            head = pull.source.tip(pull.branch)
            if head is None:
                pull.state = "closed"
            elif head != pull.head and not (pull.head and self.spend("stale_heads")):
                git(self.path, "fetch", "-q", pull.source.path, f"+{head}:refs/pull/{pull.number}/head")
                action = "synchronize" if pull.head else "opened"
                pull.head, pull.queued = head, None
                self.actions.pull_event(pull, action)
        return pull

    def pulls(self):
        return [self.pull(number) for number, item in self.issues.items() if isinstance(item, Pull)]

    def open_pull(self, login, source, branch, target, title, body="", draft=False):
        head = source.tip(branch)
        if not head or not self.tip(target):
            raise Refusal(422, "Validation Failed", "head or base is invalid")
        if any(
            (it.state, it.branch, it.target) == ("open", branch, target) and it.source is source
            for it in self.pulls()
        ):
            raise Refusal(422, "Validation Failed", f"A pull request already exists for {branch}.")
        if self.contains(self.tip(target), head):
            raise Refusal(422, "Validation Failed", f"No commits between {target} and {branch}")
        if draft and not self.drafts:
            raise Refusal(
                422, "Validation Failed", "Draft pull requests are not supported in this repository."
            )
        number = len(self.issues) + 1
        self.issues[number] = Pull(
            number, login, title, body, source=source, branch=branch, target=target, draft=draft
        )
        return self.pull(number)

    def protection(self, branch):
        return self.protections.get(branch, Protection())

    def mergeable_state(self, pull):
        rules, base = self.protection(pull.target), self.tip(pull.target)
        if not self.merged_tree(base, pull.head):
            return "dirty"
        if pull.draft:
            return "draft"
        if rules.up_to_date and not self.contains(pull.head, base):
            return "behind"
        results = {it["context"]: it["state"] for commit, it in self.statuses if commit == pull.head}
        results |= {it["name"]: it["conclusion"] for it in self.all_check_runs(pull.head)}
        green = {name for name, result in results.items() if result in ("success", "neutral", "skipped")}
        decided = (it for it in pull.reviews if it["state"] in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED"))
        latest = [
            *{
                it["user"]["login"]: it["state"] for it in decided if self.may_push(it["user"]["login"])
            }.values()
        ]
        unreviewed = rules.approvals and (
            latest.count("APPROVED") < rules.approvals or "CHANGES_REQUESTED" in latest
        )
        threads = {it["id"] for it in pull.line_comments if "in_reply_to_id" not in it}
        unresolved = rules.conversations and threads - pull.resolved
        if unreviewed or unresolved or rules.signatures or not green.issuperset(rules.checks):
            return "blocked"
        return "clean" if green == set(results) else "unstable"

    def land(self, pull, method="squash", title=None):
        base = self.tip(pull.target)
        parents = ["-p", base, *(["-p", pull.head] if method == "merge" else [])]
        identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@example.org"]
        if method == "rebase":
            commit = self._rebased(pull, base, identity)
        else:
            tree = self.merged_tree(base, pull.head)
            commit = git(self.path, *identity, "commit-tree", tree, *parents, "-m", title or pull.title)
        git(self.path, "update-ref", f"refs/heads/{pull.target}", commit, base)
        pull.state, pull.merged_commit, pull.queued = "closed", commit, None
        for number in _CLOSES.findall(pull.body):
            self.issues.get(int(number), pull).state = "closed"
        return commit

    def _rebased(self, pull, base, identity):
        """Always new commits, with GitHub as their committer."""
        with tempfile.TemporaryDirectory() as scratch:
            git(self.path, "clone", "-q", "--shared", self.path, scratch)
            git(scratch, *identity, "rebase", "-q", "--force-rebase", base, pull.head)
            git(self.path, "fetch", "-q", scratch, "HEAD")
            return git(scratch, "rev-parse", "HEAD")

    def run_queue(self):
        for pull in self.pulls():
            if pull.queued and pull.state == "open" and self.mergeable_state(pull) != "dirty":
                self.land(pull)
            pull.queued = None

    def add_check_run(self, commit, name, conclusion, log="", suite=1, workflow=1):
        """With no conclusion, it is running."""
        job = next_id()
        self.logs[job], self.workflows[suite] = log, workflow
        status = "completed" if conclusion else "in_progress"
        run = {"id": job, "name": name, "head_sha": commit, "status": status, "conclusion": conclusion}
        run["completed_at"] = now() if conclusion else None
        links = {"html_url": f"{self.url}/runs/{job}", "check_suite": {"id": suite}}
        self.check_runs.append(run | links | {"app": {"slug": "github-actions"}})

    def add_status(self, commit, context, state, description=""):
        status = {"id": next_id(), "context": context, "state": state, "description": description}
        self.statuses.append((commit, status))
