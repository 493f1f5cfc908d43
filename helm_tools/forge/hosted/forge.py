"""The life of a pull request on a server. GitHub and Gitea fill in what differs."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from helm_tools.forge.address import Address, parse_remote
from helm_tools.forge.forecast import Forecast
from helm_tools.forge.hosted import conversation
from helm_tools.forge.hosted.api import Reply, login_of
from helm_tools.forge.hosted.server import Server
from helm_tools.forge.model import (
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
    reply_key,
    settled,
    target_moved,
)
from helm_tools.forge.pushing import Pusher, PushingForge, token_settings
from helm_tools.forge.text import defuse, defuse_title, signed
from helm_tools.git.repo import Repo
from helm_tools.shared.data import Json

ItsServer = TypeVar("ItsServer", bound=Server)
_STATUSES = {"success": CheckState.GREEN, "skipped": CheckState.GREEN, "pending": CheckState.RUNNING}


class HostedForge(PushingForge, Generic[ItsServer]):
    workflow_folders: tuple[str, ...]
    other_ci_files: re.Pattern[str]
    approval_event: str

    def __init__(self, repo: Repo, server: ItsServer) -> None:
        self.name = f"{server.product} ({server.site.address.repository})"
        self._repo = repo
        self._server = server

    @abstractmethod
    def _is_of_a_workflow(self, check: Check) -> bool: ...

    @abstractmethod
    def _candidates(self, state: str, branch: str, target: str) -> list[Json]:
        """Open or closed pull requests, which include any recent one of this branch."""

    @abstractmethod
    def _create(self, fields: Json, draft: bool) -> Reply: ...

    @abstractmethod
    def _threads(self, number: int, reviews: list[Json]) -> list[Feedback]: ...

    @abstractmethod
    def _answer_in_thread(self, number: int, feedback: Feedback, body: str) -> None: ...

    @abstractmethod
    def _ask_to_merge(self, pull: PullRequest, title: str, rules: Rules) -> MergeResult | None:
        """None if the forge says that it merged."""

    def preflight(self) -> None:
        self._server.check_accounts()
        super().preflight()

    def _pusher(self) -> Pusher:
        """Over ssh, a person's own key pushes. A worker account has only its token."""
        server = self._server
        address = parse_remote(self._repo.git("remote", "get-url", "--push", self._repo.remote))
        if not isinstance(address, Address):
            return Pusher()
        if address.over_http and address.authority == server.site.address.authority:
            root = f"{address.scheme}://{address.authority}/"
            return Pusher(settings=token_settings(root, server.worker.token))
        if server.worker is server.main:
            return Pusher()
        url = server.repository()["clone_url"]
        as_it_is = (f"url.{url}.pushInsteadOf", url)  # outranks a rule that would turn it back into ssh
        return Pusher(url, (as_it_is, *token_settings(url, server.worker.token)))

    def _of_branch(self, state: str, branch: str, target: str) -> Iterable[PullRequest]:
        for item in self._candidates(state, branch, target):
            if self._is_ours(item) and (branch_of(item), item["base"]["ref"]) == (branch, target):
                yield self.pull(item["number"])

    def _is_ours(self, item: Json) -> bool:
        """A stranger's fork may have a branch of the same name."""
        return bool((item["head"].get("repo") or {}).get("full_name") == self._server.full_name)

    def find_pull(self, branch: str, target: str) -> PullRequest | None:
        return next(
            (it for it in self._of_branch("open", branch, target) if it.state is PullState.OPEN), None
        )

    def open_pull(self, branch: str, target: str, title: str, body: str, draft: bool = False) -> PullRequest:
        with conversation.turn(self._server, branch):
            if found := self.find_pull(branch, target) or self._ended_here(branch, target):
                return found
            fields = {"head": branch, "base": target, "title": defuse_title(title), "body": defuse(body)}
            try:
                reply = self._create(fields, draft and not self._ci_skips_a_draft(branch, target))
            except ForgeUnavailable:
                if found := self.find_pull(branch, target):
                    return found
                raise
            if found := self.pull(reply.data["number"]) if reply.ok else self.find_pull(branch, target):
                return found
            raise self._server.worker.refusal(f'a pull request from "{branch}" to "{target}"', reply)

    def _ended_here(self, branch: str, target: str) -> PullRequest | None:
        """A person may have merged or closed the one whose number a crash lost."""
        ended = self._of_branch("closed", branch, target)
        return next((pull for pull in ended if pull.head == self._server.branch_head(branch)), None)

    def retarget(self, number: int, target: str) -> None:
        self._server.worker.write("PATCH", self._server.path("pulls", number), base=target)

    def feedback(self, number: int) -> tuple[Feedback, ...]:
        reviews = self._server.main.pages(self._server.path("pulls", number, "reviews"))
        said = conversation.comments(self._server, number) + conversation.review_feedback(reviews)
        return conversation.judged(self._server, said + self._threads(number, reviews))

    def comment(self, number: int, key: str, text: str) -> None:
        conversation.put_comment(self._server, number, key, text)

    def reply(self, number: int, feedback: Feedback, text: str) -> None:
        with conversation.turn(self._server, number):
            if not feedback.thread:
                self.comment(number, reply_key(feedback), text)
            elif not any(item.id == feedback.id and item.answered for item in self.feedback(number)):
                self._answer_in_thread(number, feedback, signed(reply_key(feedback), text))

    def approve(self, number: int, commit: str, text: str) -> bool:
        server = self._server
        if server.worker is server.main:
            return False
        login = server.login(server.main)
        if login == login_of(server.main.get(server.path("pulls", number)).get("user")):
            return False
        with conversation.turn(server, number):
            standing = [item for item in self.feedback(number) if item.standing and item.author == login]
            # The login may be a person's too, whose objection an approval would erase.
            objects = any(item.kind is FeedbackKind.CHANGES_REQUESTED for item in standing)
            if objects or self.pull(number).head != commit:
                return False
            if not any(item.commit == commit for item in standing):
                review = {"event": self.approval_event, "commit_id": commit, "body": signed("approval", text)}
                server.main.write("POST", server.path("pulls", number, "reviews"), **review)
        return True

    def merge(self, number: int, commit: str, title: str, target_at: str | None = None) -> MergeResult:
        pull = self.pull(number)
        if result := settled(pull, commit):
            return result
        rules = self.rules(pull.target)
        if target_at and not rules.merge_queue and self._server.branch_head(pull.target) != target_at:
            return target_moved(pull.target)
        # The forge might allow it: Gitea counts the missing commits late, and GitHub exempts administrators.
        if pull.mergeable is Mergeable.BEHIND and not rules.merge_queue:
            return MergeResult(MergeOutcome.BEHIND, reason=f'it is behind "{pull.target}"')
        try:
            answer = self._ask_to_merge(pull, f"{defuse_title(title)} (#{number})", rules)
        except ForgeUnavailable as error:
            return self._read_back(number, commit, error)
        return self._read_back(number, commit, answer or ForgeUnavailable("the merge does not show yet", 2))

    def _read_back(self, number: int, commit: str, answer: MergeResult | ForgeUnavailable) -> MergeResult:
        """The pull request's state counts for more than the reply to the merge."""
        pull = self.pull(number)
        if result := settled(pull, commit):
            return result
        if pull.mergeable is Mergeable.CONFLICT:
            return refused(f'it conflicts with "{pull.target}"')
        if isinstance(answer, ForgeUnavailable):
            raise answer
        if answer.outcome is MergeOutcome.REFUSED and pull.mergeable is Mergeable.BEHIND:
            return MergeResult(MergeOutcome.BEHIND, reason=answer.reason)
        return answer

    def _method(self, allowed: list[str]) -> str | MergeResult:
        """The policy's method or the first that is allowed, or else a refusal."""
        chosen = self._server.site.settings.merge_method or (allowed[0] if allowed else "any method")
        if chosen in allowed:
            return chosen
        return refused(f"the repository does not allow merging by {chosen}; it allows {allowed}")

    def _forecast(self, pull: PullRequest, target: str, arrival: Arrival) -> Forecast:
        return Forecast(self._repo, self.workflow_folders, pull, target, arrival)

    def _has_other_ci(self, forecast: Forecast) -> bool:
        """CI of which Helm cannot tell when it runs."""
        return (
            not all(workflow.readable for workflow in forecast.own.values())
            or any(map(self.other_ci_files.fullmatch, self._repo.files(forecast.pull.head)))
            or not all(map(self._is_of_a_workflow, self.checks(forecast.target)))
        )

    def _ci_skips_a_draft(self, branch: str, target: str) -> bool:
        head, base = (self._repo.commit(self._server.branch_head(name) or "") for name in (branch, target))
        if not head:
            return False
        base = base or self._repo.commit(f"refs/remotes/{self._repo.remote}/{target}") or head
        pull = PullRequest(0, "", PullState.OPEN, branch, head, target, "", "")
        return self._forecast(pull, base, Arrival("opened")).needs_no_draft()


def branch_of(item: Json) -> str:
    """Once the branch is deleted, Gitea has its name only in the label."""
    return str(item["head"]["label" if item["head"]["ref"].startswith("refs/pull/") else "ref"])


def as_pull(item: Json) -> PullRequest:
    merged = item.get("merged")
    return PullRequest(
        number=item["number"],
        url=item["html_url"],
        state=PullState.MERGED if merged else PullState(item["state"]),
        branch=branch_of(item),
        head=item["head"]["sha"],
        target=item["base"]["ref"],
        title=item["title"],
        body=item.get("body") or "",
        draft=bool(item.get("draft")),
        merged_commit=item.get("merge_commit_sha") if merged else None,  # until then, it names a trial merge
    )


def newest_statuses(statuses: list[Json]) -> tuple[Check, ...]:
    newest = {status["context"]: status for status in sorted(statuses, key=lambda status: status["id"])}
    return tuple(
        Check(
            name,
            _STATUSES.get(status.get("state") or status["status"], CheckState.RED),
            status.get("target_url") or "",
            status.get("description") or "",
        )
        for name, status in newest.items()
    )
