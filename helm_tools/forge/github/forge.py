"""Pull requests and issues on GitHub."""

import re
from dataclasses import replace

from helm_tools.forge.github import checks, protection
from helm_tools.forge.github.server import COPILOT, GitHubServer, succeeded
from helm_tools.forge.hosted.api import Reply, cache_key, login_of, recall, remember, seconds
from helm_tools.forge.hosted.conversation import as_feedback
from helm_tools.forge.hosted.forge import HostedForge, as_pull
from helm_tools.forge.hosted.issues import HostedIssues, is_label
from helm_tools.forge.issues import Issue, IssueLink
from helm_tools.forge.model import (
    CI,
    Arrival,
    Check,
    Feedback,
    FeedbackKind,
    ForgeUnavailable,
    Mergeable,
    MergeOutcome,
    MergeResult,
    PullRequest,
    PullState,
    Rules,
    WorkflowRun,
    refused,
)
from helm_tools.forge.text import defuse, defuse_title, failing_part
from helm_tools.shared.data import Json
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Stop

_MERGEABLE = {
    "clean": Mergeable.CLEAN,
    "unstable": Mergeable.CLEAN,
    "has_hooks": Mergeable.CLEAN,
    "draft": Mergeable.CLEAN,
    "behind": Mergeable.BEHIND,
    "blocked": Mergeable.BLOCKED,
}
_METHOD_SETTINGS = {
    "squash": "allow_squash_merge",
    "merge": "allow_merge_commit",
    "rebase": "allow_rebase_merge",
}
_READY = (
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
)
_THREADS = (
    "reviewThreads(first: 100, after: $after) "
    "{ pageInfo { hasNextPage endCursor } "
    "nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } } }"
)


class GitHubForge(HostedForge[GitHubServer]):
    workflow_folders = (".github/workflows",)
    other_ci_files = re.compile(r"\.circleci/config\.yml")
    approval_event = "APPROVE"

    def preflight(self) -> None:
        super().preflight()
        checks.require_access(self._server)

    def workflow_blocker(self) -> Blocker | None:
        """Only a classic or an OAuth token lists its scopes. An ssh key needs none."""
        api = self._server.worker
        scopes = api.send("GET", self._server.path()).headers.get("x-oauth-scopes")
        if scopes is None or "workflow" in re.split(r"[,\s]+", scopes) or not self._pusher().settings:
            return None
        message = f"the token from {api.source} lacks the `workflow` scope, so it cannot push a workflow file"
        refresh = f"run `gh auth refresh --hostname {self._server.site.host} --scopes workflow`"
        return Blocker(Stop.FORGE_ACCESS, message, refresh if api.source == "gh" else "give it that scope")

    def pull(self, number: int) -> PullRequest:
        item = self._server.main.get(self._server.path("pulls", number))
        pull = as_pull(item)
        if pull.state is not PullState.OPEN:
            return pull
        # For some seconds after a push, the pull request still describes the commit before.
        if self._is_ours(item) and (head := self._server.branch_head(pull.branch)) and head != pull.head:
            return replace(pull, head=head)
        return replace(pull, mergeable=_mergeable(item), in_queue=protection.in_queue(self._server, pull))

    def _candidates(self, state: str, branch: str, target: str) -> list[Json]:
        head = f"{self._server.full_name.partition('/')[0]}:{branch}"
        return self._server.main.pages(self._server.path("pulls"), state=state, head=head, base=target)

    def _create(self, fields: Json, draft: bool) -> Reply:
        api, path = self._server.worker, self._server.path("pulls")
        if draft and self._server.has_graphql:  # nothing else can mark a draft ready
            reply = api.send("POST", path, fields | {"draft": True})
            if reply.status != 422 or "draft pull requests" not in reply.message.lower():
                return reply
        return api.send("POST", path, fields)

    def update_pull(self, number: int, title: str, body: str) -> None:
        path = self._server.path("pulls", number)
        self._server.worker.write("PATCH", path, title=defuse_title(title), body=defuse(body))

    def mark_ready(self, number: int) -> None:
        server = self._server
        item = server.main.get(server.path("pulls", number))
        if item.get("draft") and item["state"] == "open":
            reply = server.graphql(server.worker, _READY, id=item["node_id"])
            if not succeeded(reply):
                raise server.worker.refusal(f"to mark {item['html_url']} ready for review", reply)

    def rules(self, target: str) -> Rules:
        return protection.rules(self._server, target)

    def checks(self, commit: str) -> tuple[Check, ...]:
        return checks.checks(self._server, commit)

    def _is_of_a_workflow(self, check: Check) -> bool:
        return check.run is not None

    def ci(self, pull: PullRequest, target: str, arrival: Arrival) -> CI:
        reported, forecast = self.checks(pull.head), self._forecast(pull, target, arrival)
        found = forecast.ci(reported)
        if found.awaited and (disabled := checks.disabled(self._server, found.awaited)):
            found = replace(forecast, disabled=disabled).ci(reported)
        if reported or found.awaited or found.missed:
            return found
        return replace(found, expected=self._has_other_ci(forecast))

    def rerun(self, run: WorkflowRun) -> bool:
        return checks.rerun(self._server, run)

    def check_log(self, check: Check) -> str:
        return failing_part((check.job and checks.job_log(self._server, check.job)) or check.summary)

    def _threads(self, number: int, reviews: list[Json]) -> list[Feedback]:
        unsent = {review["id"] for review in reviews if review["state"] == "PENDING"}
        listed = self._server.main.pages(self._server.path("pulls", number, "comments"))
        resolved = self._resolved(number) if listed else set()
        return [
            replace(
                as_feedback("thread", FeedbackKind.THREAD, item),
                author=COPILOT if (login := login_of(item.get("user"))) == "Copilot" else login,
                line=item.get("line") or item.get("original_line"),
                thread=str(first := item.get("in_reply_to_id") or item["id"]),
                resolved=first in resolved,
            )
            for item in listed
            if item.get("pull_request_review_id") not in unsent
        ]

    def _resolved(self, number: int) -> set[int]:
        """The first comment of each resolved thread. Without GraphQL, none counts as resolved."""
        found: set[int] = set()
        after = None
        while page := (self._server.ask("pullRequest", number, _THREADS, after) or {}).get("reviewThreads"):
            resolved = (thread for thread in page["nodes"] if thread["isResolved"])
            firsts = (first for thread in resolved for first in thread["comments"]["nodes"])
            found |= {int(first.get("fullDatabaseId") or 0) for first in firsts}
            if not page["pageInfo"]["hasNextPage"]:
                break
            after = page["pageInfo"]["endCursor"]
        return found

    def _answer_in_thread(self, number: int, feedback: Feedback, body: str) -> None:
        path = self._server.path("pulls", number, "comments", feedback.thread, "replies")
        self._server.worker.write("POST", path, body=body)

    def leave_queue(self, number: int) -> bool:
        if (pull := self.pull(number)).in_queue:
            protection.dequeue(self._server, pull)
        return pull.in_queue

    def _ask_to_merge(self, pull: PullRequest, title: str, rules: Rules) -> MergeResult | None:
        server = self._server
        if rules.merge_queue:
            return protection.enqueue(server, pull)
        settings = server.repository()
        method = self._method(
            [it for it in rules.methods or protection.METHODS if settings.get(_METHOD_SETTINGS[it], True)]
        )
        if isinstance(method, MergeResult):
            return method
        request = {"sha": pull.head, "merge_method": method, "commit_title": title}
        reply = server.main.send("PUT", server.path("pulls", pull.number, "merge"), request)
        if reply.ok:
            return None
        if reply.status == 409:
            return MergeResult(MergeOutcome.HEAD_MOVED, reason=reply.message)
        if "merge queue" in reply.message.lower():  # REST does not show a queue of classic protection
            return protection.enqueue(server, pull)
        if re.search("base branch was modified|already in progress", reply.message, re.IGNORECASE):
            raise ForgeUnavailable(reply.message, 2)
        return refused(reply.message)

    def recent_titles(self) -> tuple[str, ...]:
        path = self._server.path("pulls")
        closed = self._server.main.get(path, state="closed", sort="updated", direction="desc", per_page=30)
        return tuple(item["title"] for item in closed if item.get("merged_at"))


def _mergeable(item: Json) -> Mergeable:
    if item.get("mergeable") is None:
        return Mergeable.UNKNOWN
    if not item["mergeable"]:
        return Mergeable.CONFLICT
    return _MERGEABLE.get(item.get("mergeable_state", ""), Mergeable.UNKNOWN)


class GitHubIssues(HostedIssues[GitHubServer]):
    def _history(self, number: int, label: str) -> tuple[Json | None, float]:
        events = self._server.main.pages(self._server.path("issues", number, "events"))
        applied = [it for it in events if it["event"] == "labeled" and is_label(it.get("label"), label)]
        renamed = (seconds(event["created_at"]) for event in events if event["event"] == "renamed")
        return applied[-1] if applied else None, max(renamed, default=0)

    def _body_edited_at(self, issue: Issue) -> float | None:
        """GraphQL has no 304, so it is asked once for each state of the issue."""
        key, version = cache_key("edited", issue.url), cache_key(issue.updated_at, issue.body)
        known, answer = recall(key)
        if known != version:
            answer = self._server.ask("issue", issue.number, "lastEditedAt")
            remember(key, version, answer)
        return seconds(answer["lastEditedAt"]) if answer and "lastEditedAt" in answer else None

    def children(self, number: int) -> tuple[IssueLink, ...]:
        return self._links(number, "sub_issues")

    def blocked_by(self, number: int) -> tuple[IssueLink, ...]:
        return self._links(number, "dependencies/blocked_by")

    def _links(self, number: int, relation: str) -> tuple[IssueLink, ...]:
        listed = self._server.main.pages(self._server.path("issues", number, relation), optional=True)
        return tuple(IssueLink(it["repository_url"].partition("/repos/")[2], it["number"]) for it in listed)
