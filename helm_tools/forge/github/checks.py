"""Reads GitHub's two kinds of check, check runs and statuses, and their logs."""

from helm_tools.forge.github.server import GitHubServer
from helm_tools.forge.hosted.api import TIMEOUT_SECONDS
from helm_tools.forge.hosted.checks import newest_statuses
from helm_tools.forge.hosted.reply import Json
from helm_tools.forge.model import Check, CheckState

KEPT_BYTES = 4_000_000
READ_BYTES = 200_000_000


def checks(server: GitHubServer, commit: str) -> tuple[Check, ...]:
    runs = server.main.pages(server.path("commits", commit, "check-runs"), "check_runs")
    statuses = server.main.pages(server.path("commits", commit, "status"), "statuses")
    return (*map(_as_check, _newest(server, commit, runs)), *newest_statuses(statuses))


def _newest(server: GitHubServer, commit: str, runs: list[Json]) -> list[Json]:
    """A workflow that starts again gets a new suite, and so does another workflow with a job of that name."""
    workflows = {}
    if len({run["name"] for run in runs}) < len(runs):
        started = server.main.pages(server.path("actions/runs"), "workflow_runs", True, head_sha=commit)
        workflows = {run.get("check_suite_id"): (run["workflow_id"], run["event"]) for run in started}
    newest = {}
    for run in sorted(runs, key=lambda run: run["id"]):
        suite = (run.get("check_suite") or {}).get("id")
        newest[workflows.get(suite, suite), run["name"]] = run
    return list(newest.values())


def _as_check(run: Json) -> Check:
    if run["status"] != "completed":
        state = CheckState.RUNNING
    else:
        state = CheckState.GREEN if run["conclusion"] in ("success", "neutral", "skipped") else CheckState.RED
    output = run.get("output") or {}
    summary = "\n".join(filter(None, map(output.get, ("title", "summary", "text")))) or run.get("conclusion")
    job = run["id"] if (run.get("app") or {}).get("slug", "github-actions") == "github-actions" else None
    return Check(run["name"], state, run.get("html_url") or "", summary or "", job)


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
