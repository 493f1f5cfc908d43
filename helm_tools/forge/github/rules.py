"""Joins a branch's rulesets and its classic protection. Either may be hidden from this account."""

from helm_tools.forge.github.server import GitHubServer
from helm_tools.forge.hosted.reply import Json
from helm_tools.forge.model import Rules

METHODS = ("squash", "merge", "rebase")


def rules(server: GitHubServer, target: str) -> Rules:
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
