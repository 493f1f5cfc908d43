"""The few GraphQL questions that the stand-in knows, each recognised by its field."""

from tests.support.github.pulls import join_queue


def answer(github, login, query, variables):
    if "viewer" in query:
        return {"data": {"viewer": {"login": login}}}
    if query.startswith("mutation"):
        name, _, number = variables["id"].partition("#")
        repo = github.repositories[name]
        return _mutate(repo, repo.pull(number), query, variables)
    repo = github.repositories[f"{variables['owner']}/{variables['name']}"]
    if "lastEditedAt" in query:
        return {
            "data": {"repository": {"issue": {"lastEditedAt": repo.issue(variables["number"]).edited_at}}}
        }
    return {
        "data": {"repository": {"pullRequest": _of_pull(repo.pull(variables["number"]), query, variables)}}
    }


def _mutate(repo, pull, query, variables):
    if "markPullRequestReadyForReview" in query:
        if pull.draft:
            pull.draft = False
            repo.actions.pull_event(pull, "ready_for_review")
        return {"data": {"markPullRequestReadyForReview": {"clientMutationId": None}}}
    if "dequeuePullRequest" in query:
        assert pull.queued, "it is not in the queue"
        pull.queued = None
        return {"data": {"dequeuePullRequest": {"clientMutationId": None}}}
    assert "enqueuePullRequest" in query, f"the stand-in does not know {query}"
    if (
        problem := "Pull request is already in the queue"
        if pull.queued
        else join_queue(repo, pull, variables["head"])
    ):
        return {
            "data": {"enqueuePullRequest": None},
            "errors": [{"type": "UNPROCESSABLE", "message": problem}],
        }
    return {"data": {"enqueuePullRequest": {"mergeQueueEntry": {"id": "entry"}}}}


def _of_pull(pull, query, variables):
    if "isInMergeQueue" in query:
        return {"isInMergeQueue": bool(pull.queued)}
    assert "reviewThreads" in query, f"the stand-in does not know {query}"
    firsts = [comment["id"] for comment in pull.line_comments if "in_reply_to_id" not in comment]
    start = int(variables["after"] or 0)
    nodes = [
        {"isResolved": first in pull.resolved, "comments": {"nodes": [{"fullDatabaseId": str(first)}]}}
        for first in firsts[start : start + 100]
    ]
    more = {"hasNextPage": start + 100 < len(firsts), "endCursor": str(start + 100)}
    return {"reviewThreads": {"nodes": nodes, "pageInfo": more}}
