"""Gitea: its server, its pull requests, and its issues, which have dependencies and no sub-issues."""

import re
from dataclasses import replace

from helm_tools.forge.hosted.api import Api, Reply, login_of, seconds
from helm_tools.forge.hosted.conversation import as_feedback
from helm_tools.forge.hosted.forge import HostedForge, as_pull, newest_statuses
from helm_tools.forge.hosted.issues import HostedIssues, is_label
from helm_tools.forge.hosted.server import Server
from helm_tools.forge.issues import Issue, IssueLink
from helm_tools.forge.model import (
    CI,
    Arrival,
    Check,
    CheckState,
    Feedback,
    FeedbackKind,
    ForgeUnavailable,
    Mergeable,
    MergeOutcome,
    MergeResult,
    PullRequest,
    PullState,
    Rules,
    refused,
)
from helm_tools.forge.text import defuse, defuse_title
from helm_tools.git import remote
from helm_tools.git.merging import merged_tree
from helm_tools.shared.data import Json

_DRAFT = "WIP: "  # a draft is a title that starts so
_CANCELLED = "Has been cancelled"  # all that tells such a job's status from a failure
_DRAFT_PREFIXES = re.compile(r"^(?:(?:WIP:|\[WIP\])\s*)+", re.IGNORECASE)
_METHOD_SETTINGS = {
    "squash": "allow_squash_merge",
    "merge": "allow_merge_commits",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}


class GiteaApi(Api):
    def _page(self, number: int) -> dict[str, int]:
        return {"limit": 50, "page": number}

    def _has_more(self, reply: Reply, page: list[Json]) -> bool:
        """Some routes send no link, some filter after paging, and a server may cap a page lower."""
        return bool(page)


class GiteaServer(Server):
    product = "Gitea"
    client = GiteaApi

    def _seems_to_write(self, login: str) -> bool:
        """Only an administrator may ask. Assignees are the writers, and any team that reads pull requests."""
        if login not in map(login_of, self.main.optional(self.path("assignees")) or ()):
            return False
        reply = self.main.read(self.path("teams"))
        if reply.status == 405:  # it belongs to a person, so it has no teams
            return True
        if not reply.ok:
            return False
        writers = [team for team in reply.data if _writes_code(team)]
        return len(writers) == len(reply.data) or any(
            self.main.optional(f"/teams/{team['id']}/members/{login}") for team in writers
        )


def _writes_code(team: Json) -> bool:
    access = (team.get("permission"), (team.get("units_map") or {}).get("repo.code"))
    return access[0] in ("admin", "owner") or access[1] in ("write", "admin", "owner")


class GiteaForge(HostedForge[GiteaServer]):
    workflow_folders = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")
    other_ci_files = re.compile(r"\.woodpecker(?:/[^/]+)?\.ya?ml|\.drone\.ya?ml")
    approval_event = "APPROVED"

    def pull(self, number: int) -> PullRequest:
        item = self._server.main.get(self._server.path("pulls", number))
        pull = replace(as_pull(item), title=_DRAFT_PREFIXES.sub("", item["title"]))
        if pull.state is PullState.OPEN:
            return replace(pull, mergeable=self._mergeable(pull, item))
        # It reports the branch's present commit, even for a pull request that ended long before.
        refs = self._server.main.optional(self._server.path("git/refs/pull", number, "head"))
        return replace(pull, head=refs[0]["object"]["sha"]) if refs else pull

    def _mergeable(self, pull: PullRequest, item: Json) -> Mergeable:
        """Gitea's "false" is a conflict, a draft, or "still checking". Git can tell which."""
        base = item["base"]["sha"]
        behind = item["merge_base"] != base  # Gitea works this out some time after a push
        if behind and self._fetched({pull.target: base, pull.branch: pull.head}):
            behind = not self._repo.is_ancestor(base, pull.head)
            if behind and merged_tree(self._repo, base, pull.head) is None:
                return Mergeable.CONFLICT
        rules = self.rules(pull.target)
        if behind and rules.up_to_date:
            return Mergeable.BEHIND
        if not (item["mergeable"] or pull.draft):
            return Mergeable.UNKNOWN
        return Mergeable.BLOCKED if self._lacks_approvals(pull, rules) else Mergeable.CLEAN

    def _fetched(self, commits: dict[str, str]) -> bool:
        """Whether each branch's commit is here now. One from a fork is not."""
        try:
            return all(
                self._repo.commit(commit) or remote.fetch(self._repo, branch) == commit
                for branch, commit in commits.items()
            )
        except remote.RemoteUnreachable as error:
            raise ForgeUnavailable(error.message) from None

    def _lacks_approvals(self, pull: PullRequest, rules: Rules) -> bool:
        if not rules.approvals:
            return False
        reviews = self._server.main.pages(self._server.path("pulls", pull.number, "reviews"))
        given = [it for it in reviews if it["state"] == "APPROVED" and it["official"] and not it["dismissed"]]
        return len(given) < rules.approvals

    def _candidates(self, state: str, branch: str, target: str) -> list[Json]:
        """Gitea cannot filter by branch, so of the closed ones only the latest are read."""
        api, path = self._server.main, self._server.path("pulls")
        if state == "open":
            return api.pages(path, state=state, base_branch=target)
        return list(api.get(path, state=state, base_branch=target, sort="recentupdate", limit=20))

    def _create(self, fields: Json, draft: bool) -> Reply:
        titled = fields | {"title": _titled(fields["title"], draft)}
        reply = self._server.worker.send("POST", self._server.path("pulls"), titled)
        if reply.ok and draft and not reply.data.get("draft"):  # this server marks its drafts otherwise
            self._edit(reply.data["number"], title=_titled(fields["title"], False))
        return reply

    def _edit(self, number: int, **fields: str) -> None:
        self._server.worker.write("PATCH", self._server.path("pulls", number), **fields)

    def update_pull(self, number: int, title: str, body: str) -> None:
        draft = self._server.main.get(self._server.path("pulls", number)).get("draft")
        self._edit(number, title=_titled(defuse_title(title), draft), body=defuse(body))

    def mark_ready(self, number: int) -> None:
        item = self._server.main.get(self._server.path("pulls", number))
        if item.get("draft"):
            self._edit(number, title=_titled(item["title"], False))

    def rules(self, target: str) -> Rules:
        api = self._server.main
        branch = api.optional(self._server.path("branches", target)) or {}
        if not branch.get("protected"):
            return Rules()
        name = branch.get("effective_branch_protection_name")  # shown to administrators only
        protection = api.optional(self._server.path("branch_protections", name)) if name else None
        required = (branch["status_check_contexts"] or ["*"]) if branch["enable_status_check"] else []
        return Rules(
            required_checks=tuple(required),
            up_to_date=bool(protection and protection["block_on_outdated_branch"]),
            approvals=branch["required_approvals"],
            patterns=True,
        )

    def checks(self, commit: str) -> tuple[Check, ...]:
        """Not the combined status, which Gitea works out one page at a time."""
        path = self._server.path("commits", commit, "statuses")
        return tuple(
            replace(check, state=CheckState.CANCELLED)
            if self._is_of_a_workflow(check) and check.summary == _CANCELLED
            else check
            for check in newest_statuses(self._server.main.pages(path, sort="leastindex"))
        )

    def _is_of_a_workflow(self, check: Check) -> bool:
        return "/actions/runs/" in check.url

    def ci(self, pull: PullRequest, target: str, arrival: Arrival) -> CI:
        """A status does not name its workflow's file, so Helm asks only whether any workflow starts."""
        if checks := self.checks(pull.head):
            return CI(checks)
        forecast = self._forecast(pull, target, replace(arrival, draft=False))
        starts = bool(forecast.owed()) and self._server.repository().get("has_actions", True)
        return CI(expected=starts or self._has_other_ci(forecast))

    def _threads(self, number: int, reviews: list[Json]) -> list[Feedback]:
        """A thread is the comments on one line. Its id is "LINE:PATH", with the old side's lines negative."""
        sent = (review for review in reviews if review["comments_count"] and review["state"] != "PENDING")
        paths = (self._server.path("pulls", number, "reviews", review["id"], "comments") for review in sent)
        listed = [item for path in paths for item in self._server.main.get(path)]
        resolved = {_conversation(item) for item in listed if item.get("resolver")}
        return [
            replace(
                as_feedback("thread", FeedbackKind.THREAD, item),
                line=item["position"] or item["original_position"],
                thread=_thread(item),
                resolved=_conversation(item) in resolved,
            )
            for item in listed
        ]

    def _answer_in_thread(self, number: int, feedback: Feedback, body: str) -> None:
        line = int(str(feedback.thread).partition(":")[0])
        side = "new_position" if line > 0 else "old_position"
        comment = {"path": feedback.path, side: abs(line), "body": body}
        path = self._server.path("pulls", number, "reviews")
        self._server.worker.write("POST", path, event="COMMENT", comments=[comment])

    def _ask_to_merge(self, pull: PullRequest, title: str, rules: Rules) -> MergeResult | None:
        settings = self._server.repository()
        method = self._method([name for name, setting in _METHOD_SETTINGS.items() if settings.get(setting)])
        if isinstance(method, MergeResult):
            return method
        request = {"Do": method, "head_commit_id": pull.head, "MergeTitleField": title}
        reply = self._server.main.send("POST", self._server.path("pulls", pull.number, "merge"), request)
        if reply.ok:
            return None
        if re.search("try again later|out of date", reply.message, re.IGNORECASE):
            raise ForgeUnavailable(f"Gitea cannot merge yet: {reply.message}", 2)
        if "behind the base" in reply.message:
            return MergeResult(MergeOutcome.BEHIND, reason=reply.message)
        return refused(reply.message)

    def recent_titles(self) -> tuple[str, ...]:
        closed = self._server.main.get(
            self._server.path("pulls"), state="closed", sort="recentupdate", limit=20
        )
        return tuple(item["title"] for item in closed if item["merged"])


def _titled(title: str, draft: bool) -> str:
    return (_DRAFT if draft else "") + _DRAFT_PREFIXES.sub("", title)


def _thread(comment: Json) -> str:
    return f"{comment['position'] or -comment['original_position']}:{comment['path']}"


def _conversation(comment: Json) -> tuple[int, str]:
    """What one "resolve" covers. A later review's comment on the same line is still open."""
    return comment["pull_request_review_id"], _thread(comment)


class GiteaIssues(HostedIssues[GiteaServer]):
    def _history(self, number: int, label: str) -> tuple[Json | None, float]:
        events = self._server.main.pages(self._server.path("issues", number, "timeline"))
        added = (event for event in events if event["type"] == "label" and event["body"] == "1")
        applied = [event for event in added if is_label(event["label"], label)]
        renamed = (seconds(event["created_at"]) for event in events if event["type"] == "change_title")
        return applied[-1] if applied else None, max(renamed, default=0)

    def _body_edited_at(self, issue: Issue) -> float | None:
        """The API has no history of edits. The web page's own list has, but only in a public repository."""
        reply = self._server.main.read(f"{issue.url}/content-history/list", comment_id=0)
        if not (reply.ok and isinstance(reply.data, dict) and "results" in reply.data):
            return None
        versions = [re.search(r'datetime="([^"]+)"', it["name"]) for it in reply.data["results"] or ()]
        times = [seconds(found[1].replace("&#43;", "+")) for found in versions if found]
        if len(times) != len(versions):
            return None
        return max(times) if len(times) > 1 else 0  # the first version is no edit

    def children(self, number: int) -> tuple[IssueLink, ...]:
        return ()

    def blocked_by(self, number: int) -> tuple[IssueLink, ...]:
        listed = self._server.main.pages(self._server.path("issues", number, "dependencies"), optional=True)
        return tuple(IssueLink(item["repository"]["full_name"], item["number"]) for item in listed)
