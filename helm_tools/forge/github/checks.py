"""Reads GitHub's check runs, statuses and workflow runs as one list of checks, and their logs."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from helm_tools.forge.github.server import GitHubServer
from helm_tools.forge.hosted.api import TIMEOUT_SECONDS, seconds
from helm_tools.forge.hosted.forge import newest_statuses
from helm_tools.forge.model import Check, CheckState, WorkflowRun
from helm_tools.shared.data import Json
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop

KEPT_BYTES = 4_000_000
READ_BYTES = 200_000_000
_STATES = {
    **dict.fromkeys(("success", "neutral", "skipped"), CheckState.GREEN),
    **dict.fromkeys(("cancelled", "stale"), CheckState.CANCELLED),
    **dict.fromkeys(("action_required", "waiting"), CheckState.HELD),
}


def checks(server: GitHubServer, commit: str) -> tuple[Check, ...]:
    """The runs are read first, so that one that has ended has all its jobs in the second list."""
    runs = server.main.pages(server.path("actions/runs"), "workflow_runs", True, head_sha=commit)
    jobs = server.main.pages(server.path("commits", commit, "check-runs"), "check_runs")
    statuses = server.main.pages(server.path("commits", commit, "status"), "statuses")
    suites: dict[object, dict[str, Check]] = defaultdict(dict)
    for job in sorted(jobs, key=lambda job: job["id"]):
        suites[(job.get("check_suite") or {}).get("id")][job["name"]] = _as_check(job)
    by_trigger = defaultdict(list)
    for run in sorted(runs, key=lambda run: run["id"]):
        by_trigger[run["workflow_id"], run["event"]].append(run)
    of_workflows = [check for each in by_trigger.values() for check in _of_newest(each, suites)]
    listed = {run.get("check_suite_id") for run in runs}
    others = [check for suite, named in suites.items() if suite not in listed for check in named.values()]
    return (*of_workflows, *others, *newest_statuses(statuses))


def _of_newest(runs: list[Json], suites: dict[object, dict[str, Check]]) -> Iterator[Check]:
    """Each event starts a run of its own. One that skipped every job does not replace one that ran."""
    item = next((run for run in reversed(runs) if run.get("conclusion") != "skipped"), runs[-1])
    jobs = list(suites.get(item.get("check_suite_id"), {}).values())
    path = (item.get("path") or "").partition("@")[0]
    if not path:
        yield from jobs
        return
    run = WorkflowRun(item["id"], path, item["event"], _state(item), item.get("run_attempt", 1), len(runs))
    jobs = [replace(job, run=run, state=_within(job.state, run)) for job in jobs]
    yield from jobs
    # A job that has not started has no check run, and nor has a workflow that could not start.
    shown = {job.state for job in jobs}
    only_cancelled = run.state is CheckState.RED and CheckState.CANCELLED in shown
    if not jobs or not (run.state in (CheckState.GREEN, *shown) or only_cancelled):
        summary = f"the run of {path} has the result {item.get('conclusion') or item['status']}"
        yield Check(item.get("name") or path, run.state, item.get("html_url") or "", summary, run=run)


def _within(job: CheckState, run: WorkflowRun) -> CheckState:
    """A new attempt shows the last one's jobs at first. A summary job fails on cancelled ones too."""
    if run.state is CheckState.RUNNING:
        stale = job is CheckState.CANCELLED or (job is CheckState.RED and run.attempt > 1)
        return CheckState.RUNNING if stale else job
    if job is CheckState.RED and run.state is CheckState.CANCELLED and run.attempt == 1:
        return CheckState.CANCELLED
    return job


def _state(item: Json) -> CheckState:
    if item["status"] == "completed":
        return _STATES.get(item["conclusion"], CheckState.RED)
    return _STATES.get(item["status"], CheckState.RUNNING)


def _as_check(job: Json) -> Check:
    output = job.get("output") or {}
    summary = "\n".join(filter(None, map(output.get, ("title", "summary", "text")))) or job.get("conclusion")
    return Check(
        job["name"],
        _state(job),
        job.get("html_url") or "",
        summary or "",
        job=job["id"] if (job.get("app") or {}).get("slug", "github-actions") == "github-actions" else None,
        skipped=job.get("conclusion") == "skipped",
        ended_at=seconds(job.get("completed_at")),
    )


def disabled(server: GitHubServer, paths: Collection[str]) -> set[str]:
    """Those of these workflows that are switched off. Only an administrator sees that all of Actions is."""
    if (server.main.optional(server.path("actions/permissions")) or {}).get("enabled") is False:
        return set(paths)
    known = server.main.pages(server.path("actions/workflows"), "workflows", True)
    return {each["path"] for each in known if each["state"].startswith("disabled")}


def rerun(server: GitHubServer, run: WorkflowRun) -> bool:
    for route in ("rerun-failed-jobs", "rerun"):  # the first is refused if no job had begun
        reply = server.main.send("POST", server.path("actions/runs", run.id, route))
        if reply.ok or "already running" in reply.message:
            return True
    return False


def require_access(server: GitHubServer) -> None:
    api, branch = server.main, server.repository()["default_branch"]
    commit = server.branch_head(branch)
    for route in ("check-runs", "status") if commit else ():
        if (reply := api.read(server.path("commits", commit, route), per_page=1)).status == 403:
            raise HelmError(
                f"the token from {api.source} cannot read the checks of {server.full_name}: {reply.message}",
                "use `gh auth login`, or a classic token with the scopes `repo` and `workflow`; "
                "a fine-grained token cannot read a private repository's check runs",
                code=Stop.FORGE_ACCESS,
            )


def job_log(server: GitHubServer, job: int) -> str:
    """Empty if it has expired or cannot be had."""
    reply = server.main.send("GET", server.path("actions/jobs", job, "logs"))
    if reply.status == 302:
        return _download_end(reply.headers["location"])
    return reply.data if reply.ok and isinstance(reply.data, str) else ""


def _download_end(url: str) -> str:
    """The link is signed and on another host, so it gets no token."""
    import requests

    kept, size = b"", 0
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            for chunk in response.iter_content(1 << 20):
                kept, size = (kept + chunk)[-KEPT_BYTES:], size + len(chunk)
                if size > READ_BYTES:
                    break
    except OSError:
        return ""
    return kept.decode(errors="replace")
