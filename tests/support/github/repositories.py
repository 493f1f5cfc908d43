"""Routes for accounts, repositories, branches and checks."""

from tests.support.github.routing import REPO, route
from tests.support.github.state import Refusal, user


def repository_view(repo):
    owner, name = repo.full_name.split("/")
    names = {"name": name, "full_name": repo.full_name, "owner": user(owner), "default_branch": "main"}
    return names | {"html_url": repo.url, "clone_url": f"{repo.url}.git", "fork": bool(repo.parent)}


@route("GET", "/user")
def whoami(call):
    if call.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return {"login": call.login}


@route("GET", REPO)
def repository(call):
    repo = call.repo
    admin = repo.permissions.get(call.login) == "admin"
    return repository_view(repo) | {
        "permissions": {"admin": admin, "push": repo.may_push(call.login), "pull": True},
        "allow_merge_commit": "merge" in repo.methods,
        "allow_squash_merge": "squash" in repo.methods,
        "allow_rebase_merge": "rebase" in repo.methods,
        **({"parent": repository_view(repo.parent)} if repo.parent else {}),
    }


@route("GET", REPO + "/collaborators/{username}/permission")
def permission(call, login):
    call.need_push()
    return {"permission": call.repo.permissions.get(login, "read")}


def _required_checks(rules):
    return {"contexts": list(rules.checks), "checks": [{"context": name} for name in rules.checks]}


@route("GET", REPO + "/branches/{branch}/protection")
def protection(call, name):
    rules = call.repo.protections.get(name)
    if not rules or rules.ruleset or call.repo.permissions.get(call.login) != "admin":
        raise Refusal(404, "Not Found")
    return {
        "required_status_checks": _required_checks(rules) | {"strict": rules.up_to_date},
        "required_pull_request_reviews": {"required_approving_review_count": rules.approvals},
        "required_conversation_resolution": {"enabled": rules.conversations},
        "required_signatures": {"enabled": rules.signatures},
    }


@route("GET", REPO + "/branches/{branch}")
def branch(call, name):
    if not (commit := call.repo.tip(name)):
        raise Refusal(404, "Branch not found")
    rules = call.repo.protections.get(name)
    classic = {"enabled": False}
    if rules and not rules.ruleset:
        classic = {"enabled": True, "required_status_checks": _required_checks(rules)}
    return {"name": name, "commit": {"sha": commit}, "protected": bool(rules), "protection": classic}


@route("GET", REPO + "/rules/branches/{branch}")
def rulesets(call, name):
    rules = call.repo.protection(name)
    if not rules.ruleset:
        return []
    checks = {
        "required_status_checks": [{"context": name} for name in rules.checks],
        "strict_required_status_checks_policy": rules.up_to_date,
    }
    reviews = {
        "required_approving_review_count": rules.approvals,
        "allowed_merge_methods": list(rules.methods),
        "dismiss_stale_reviews_on_push": False,
        "require_code_owner_review": False,
        "require_last_push_approval": False,
        "required_review_thread_resolution": rules.conversations,
    }
    found = [
        {"type": "required_status_checks", "parameters": checks},
        {"type": "pull_request", "parameters": reviews},
    ]
    found += [{"type": "required_signatures"}] * rules.signatures
    return call.page(found + [{"type": "merge_queue"}] * rules.merge_queue)


@route("GET", REPO + "/commits/{ref}/check-runs")
def check_runs(call, commit):
    if call.login in call.github.fine_grained:
        raise Refusal(403, "Resource not accessible by personal access token")
    call.repo.actions.tick()
    runs = [] if call.repo.spend("late_checks") else call.repo.all_check_runs(commit)
    latest = {(run["check_suite"]["id"], run["name"]): run for run in runs}
    return {"total_count": len(latest), "check_runs": call.page([*reversed(latest.values())])}


@route("GET", REPO + "/commits/{ref}/status")
def combined_status(call, commit):
    latest = [*{status["context"]: status for of, status in call.repo.statuses if of == commit}.values()]
    states = {status["state"] for status in latest}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return {"state": state, "sha": commit, "total_count": len(latest), "statuses": call.page(latest)}


@route("GET", REPO + "/actions/runs")
def workflow_runs(call):
    repo, commit = call.repo, call.query["head_sha"]
    repo.actions.tick()
    # The check runs that a test adds by hand belong to no workflow's file.
    suites = {run["check_suite"]["id"] for run in repo.check_runs if run["head_sha"] == commit}
    runs = [
        {"id": it, "check_suite_id": it, "workflow_id": repo.workflows[it], "event": "pull_request"}
        for it in sorted(suites)
    ]
    runs += repo.actions.listed(commit)
    return {"total_count": len(runs), "workflow_runs": call.page(runs[::-1])}


@route("POST", REPO + "/actions/runs/{run_id}/rerun", 201)
@route("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs", 201)
def rerun(call, number):
    call.need_push()
    [run] = [run for run in call.repo.actions.runs if run.id == int(number)]
    if not run.conclusion:
        raise Refusal(403, "This workflow is already running")
    call.repo.actions.rerun(run)
    return {}


@route("GET", REPO + "/actions/workflows")
def workflows(call):
    actions = call.repo.actions
    found = [
        {"path": path, "state": "disabled_manually" if path in actions.disabled else "active"}
        for path in actions.workflows("main")
    ]
    return {"total_count": len(found), "workflows": call.page(found)}


@route("GET", REPO + "/actions/permissions")
def actions_permissions(call):
    if call.repo.permissions.get(call.login) != "admin":
        raise Refusal(403, "Must have admin rights to Repository.")
    return {"enabled": True}


@route("GET", REPO + "/actions/jobs/{job_id}/logs", 302)
def job_log(call, job):
    if not call.repo.logs.get(int(job)):
        raise Refusal(404, "Not Found")
    call.github.downloads[f"/download/{job}"] = call.repo.logs[int(job)]
    call.headers["Location"] = f"{call.github.url}/download/{job}"
