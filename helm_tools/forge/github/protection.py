"""A branch's protection on GitHub: its rules, and its merge queue.

A pull request is never queued by auto-merge, which would outlive a later push.
"""

import time

from helm_tools.forge.github.server import GitHubServer, succeeded
from helm_tools.forge.model import ForgeUnavailable, MergeOutcome, MergeResult, PullRequest, Rules, refused
from helm_tools.shared.data import Json
from helm_tools.store import facts

METHODS = ("squash", "merge", "rebase")
_QUEUED = "merge_queue"  # the commit that Helm last queued, by pull request
_PAUSES = (0.2, 0.5, 1, 2, 4)
_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } }
}"""
_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


def rules(server: GitHubServer, target: str) -> Rules:
    """Joins its rulesets and its classic protection. Either may be hidden from this account."""
    found = rulesets(server, target) + _classic(server, target)

    def parameters(kind: str) -> list[Json]:
        return [rule.get("parameters") or {} for rule in found if rule["type"] == kind]

    checks, reviews = parameters("required_status_checks"), parameters("pull_request")
    required = (check["context"] for rule in checks for check in rule["required_status_checks"])
    methods = [
        it for it in METHODS if all(it in rule.get("allowed_merge_methods", METHODS) for rule in reviews)
    ]
    if parameters("required_linear_history"):
        methods = [method for method in methods if method != "merge"]
    return Rules(
        required_checks=tuple(dict.fromkeys(required)),
        up_to_date=any(rule.get("strict_required_status_checks_policy") for rule in checks),
        merge_queue=bool(parameters("merge_queue")),
        approvals=max((rule.get("required_approving_review_count", 0) for rule in reviews), default=0),
        methods=() if len(methods) == len(METHODS) else tuple(methods),
        resolved_conversations=any(rule.get("required_review_thread_resolution") for rule in reviews),
        signatures=bool(parameters("required_signatures")),
    )


def rulesets(server: GitHubServer, target: str) -> list[Json]:
    return server.main.pages(server.path("rules/branches", target), optional=True)


def _classic(server: GitHubServer, target: str) -> list[Json]:
    """In the shape of rulesets. Anyone sees the required checks; only an administrator sees the rest."""
    branch = server.main.optional(server.path("branches", target)) or {}
    if not branch.get("protected"):
        return []
    protection = branch.get("protection") or {}
    if server.repository().get("permissions", {}).get("admin") and protection.get("enabled", True):
        protection = server.main.optional(server.path("branches", target, "protection")) or protection
    checks = protection.get("required_status_checks") or {}
    names = [*checks.get("contexts", ()), *(check["context"] for check in checks.get("checks", ()))]
    required = {
        "required_status_checks": [{"context": name} for name in names],
        "strict_required_status_checks_policy": checks.get("strict"),
    }
    found: list[Json] = [
        {"type": "required_status_checks", "parameters": required},
        {"type": "pull_request", "parameters": protection.get("required_pull_request_reviews")},
    ]
    if (protection.get("required_conversation_resolution") or {}).get("enabled"):
        found.append({"type": "pull_request", "parameters": {"required_review_thread_resolution": True}})
    for kind in ("required_linear_history", "required_signatures"):
        if (protection.get(kind) or {}).get("enabled"):
            found.append({"type": kind})
    return found


def in_queue(server: GitHubServer, pull: PullRequest) -> bool:
    """Only GraphQL knows. Without it, Helm has only its memory of queueing this commit."""
    queued = bool(facts.get(_QUEUED, pull.url) == pull.head)
    if not queued and all(rule["type"] != "merge_queue" for rule in rulesets(server, pull.target)):
        return False
    answer = server.ask("pullRequest", pull.number, "isInMergeQueue") or {}
    return bool(answer.get("isInMergeQueue", queued))


def enqueue(server: GitHubServer, pull: PullRequest) -> MergeResult:
    result = _by_rest(server, pull) or _by_graphql(server, pull)
    if result.outcome is MergeOutcome.QUEUED:
        facts.put(_QUEUED, pull.url, pull.head)
    return result


def dequeue(server: GitHubServer, pull: PullRequest) -> None:
    reply = server.graphql(server.main, _DEQUEUE, id=_node(server, pull))
    if not succeeded(reply):
        raise server.main.refusal(f"to take {pull.url} out of the merge queue", reply)
    facts.drop(_QUEUED, pull.url)


def _node(server: GitHubServer, pull: PullRequest) -> str:
    return str(server.main.get(server.path("pulls", pull.number))["node_id"])


def _by_rest(server: GitHubServer, pull: PullRequest) -> MergeResult | None:
    """None where this route is missing."""
    path = server.path("pulls", pull.number, "merge-async")
    reply = server.main.send("PUT", path, {"sha": pull.head, "merge_action": "merge_queue"})
    if reply.absent:
        return None
    if not isinstance(reply.data, dict) or "details" not in reply.data:
        return refused(reply.message)
    request = reply.data
    for pause in _PAUSES:
        if request["status"] == "pending":
            time.sleep(pause)
            request = server.main.get(f"{path}/{request['details']['uuid']}")
    if request["status"] == "pending":
        raise ForgeUnavailable("GitHub has not yet taken the pull request into its merge queue")
    return (
        refused(request["details"]["message"])
        if request["status"] == "failed"
        else MergeResult(MergeOutcome.QUEUED)
    )


def _by_graphql(server: GitHubServer, pull: PullRequest) -> MergeResult:
    reply = server.graphql(server.main, _ENQUEUE, id=_node(server, pull), head=pull.head)
    if succeeded(reply) or "already in the queue" in reply.message:
        return MergeResult(MergeOutcome.QUEUED)
    return refused(f"cannot join the merge queue: {reply.message}")
