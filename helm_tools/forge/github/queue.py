"""Puts a pull request in GitHub's merge queue. Never by auto-merge, which would outlive a later push."""

import time

from helm_tools.forge.errors import ForgeUnavailable
from helm_tools.forge.github.rules import rulesets
from helm_tools.forge.github.server import GitHubServer, succeeded
from helm_tools.forge.model import MergeOutcome, MergeResult, PullRequest, refused
from helm_tools.store import facts

_QUEUED = "merge_queue"  # the commit that Helm last queued, by pull request
_PAUSES = (0.2, 0.5, 1, 2, 4)
_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } }
}"""
_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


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
