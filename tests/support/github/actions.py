"""GitHub Actions, after GitHub's documentation. It reads the repository's own workflow files.

It is off until `repository.actions.start()`. Time passes by one tick with each read of a commit's checks or
runs. A run appears `late` ticks after its event. Then its jobs take turns on one runner: each has no check
run until it starts, and ends `late` ticks later.
"""

import itertools
import re
from dataclasses import dataclass, field

import yaml

FOLDER = ".github/workflows"
_ids = itertools.count(500_000)
_CONDITIONS = {
    "github.event.pull_request.draft == false": lambda run: not run.draft,
    "!github.event.pull_request.draft": lambda run: not run.draft,
    "github.event_name == 'push'": lambda run: run.event == "push",
}


@dataclass
class Job:
    name: str
    group: str  # its key in the workflow, which a matrix shares
    settings: dict
    id: int | None = None  # once it has a check run
    status: str = "queued"
    conclusion: str | None = None


@dataclass
class Run:
    path: str
    name: str
    event: str
    commit: str
    draft: bool  # as the event had it; a new attempt sees the same
    jobs: list
    due: int
    id: int = field(default_factory=_ids.__next__)
    attempt: int = 1
    shown: bool = False
    held: bool = False

    @property
    def conclusion(self):
        if self.held:
            return "action_required"
        if any(job.status != "completed" for job in self.jobs):
            return None
        ends = {job.conclusion for job in self.jobs if not job.settings.get("continue-on-error")}
        return next((end for end in ("failure", "cancelled", "success") if end in ends), "skipped")


class Actions:
    def __init__(self, repo):
        self.repo, self.on, self.runs, self.now = repo, False, [], 0
        self.disabled = set()  # paths
        self.needs_approval = False  # for new runs; `run.held = False` approves one

    def start(self, result=lambda commit, job, attempt: "success", late=0):
        """`result` gives a job's conclusion, or "waiting" for one that an environment's reviewer holds."""
        self.on, self.result, self.late, self._tips = True, result, late, self._branches()

    def passed(self, commit):
        """Whether CI has really run on this commit, and has ended green."""
        ends = [run.conclusion for run in self.runs if run.commit == commit]
        return "success" in ends and set(ends) <= {"success", "skipped"}

    def finish(self):
        self._notice_pushes()
        for _ in range(20 * (self.late + 1)):
            self._advance()

    def tick(self):
        if self.on:
            self._notice_pushes()
            self._advance()

    def _out(self, *args):
        return self.repo._git(*args).stdout

    def _branches(self):
        listed = self._out("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    def _notice_pushes(self):
        before, self._tips = self._tips, self._branches()
        for branch, tip in self._tips.items():
            if before.get(branch) != tip:
                span = f"{before[branch]}..{tip}" if branch in before else f"main...{tip}"
                self._trigger("push", None, branch, span, tip, tip, draft=False)
        self.repo.pulls()

    def pull_event(self, pull, action):
        """Workflows come from the merge with the base, so a pull request with a conflict starts none."""
        if self.on and (tree := self.repo.merged_tree(base := self.repo.tip(pull.target), pull.head)):
            span = f"{base}...{pull.head}"
            self._trigger("pull_request", action, pull.target, span, pull.head, tree, pull.draft)

    def workflows(self, tree):
        paths = self._out("ls-tree", "--name-only", tree, f"{FOLDER}/").splitlines()
        return [path for path in paths if path.endswith((".yml", ".yaml"))]

    def _trigger(self, event, action, branch, span, commit, tree, draft):
        if action != "ready_for_review" and "[skip ci]" in self._out("log", "-1", "--format=%B", commit):
            return
        files = self._out("diff", "--name-only", span).splitlines()[:300]
        for path in (path for path in self.workflows(tree) if path not in self.disabled):
            workflow = yaml.safe_load(self._out("show", f"{tree}:{path}"))
            on = workflow[True]  # YAML 1.1
            on = on if isinstance(on, dict) else dict.fromkeys([on] if isinstance(on, str) else on)
            if event in on and _starts(on[event] or {}, action, branch, files):
                jobs = [job for key, settings in workflow["jobs"].items() for job in _jobs(key, settings)]
                name, due = workflow.get("name", path), self.now + self.late
                self.runs.append(Run(path, name, event, commit, draft, jobs, due, held=self.needs_approval))

    def _advance(self):
        self.now += 1
        for run in self.runs:
            while run.due < self.now and not (run.shown and run.conclusion):
                run.due = self.now + self.late - 1 if self.late else run.due
                if not self._step(run):
                    break

    def _step(self, run):
        if not run.shown:
            run.shown = True
            return True
        job = next(job for job in run.jobs if job.status != "completed")
        condition = job.settings.get("if", "").removeprefix("${{").removesuffix("}}").strip()
        if condition and not _CONDITIONS[condition](run):
            _end(job, "skipped")
        elif job.id is None:
            job.id, job.status = next(_ids), "in_progress"
        elif (result := self.result(run.commit, job.name, run.attempt)) == "waiting":
            job.status = result
            return False
        else:
            self._conclude(run, job, result)
        return True

    def _conclude(self, run, job, result):
        _end(job, result)
        said = "The operation was canceled." if result == "cancelled" else f"{job.name} ended in {result}"
        self.repo.logs[job.id] = f"##[error]{said}\n"
        fail_fast = job.settings.get("strategy", {}).get("fail-fast", True)
        if result == "failure" and fail_fast and not job.settings.get("continue-on-error"):
            for other in run.jobs:
                if other.group == job.group and other.status != "completed":
                    self._conclude(run, other, "cancelled")

    def rerun(self, run):
        run.attempt, run.due = run.attempt + 1, self.now + self.late
        for job in run.jobs:
            if job.conclusion not in ("success", "skipped"):
                job.id, job.status, job.conclusion = None, "queued", None

    def listed(self, commit):
        return [_view(self.repo, run) for run in self.runs if run.commit == commit and run.shown]

    def check_runs(self, commit):
        return [
            {"id": job.id, "name": job.name, "head_sha": commit}
            | {"status": job.status, "conclusion": job.conclusion, "check_suite": {"id": run.id}}
            | {"html_url": f"{self.repo.url}/runs/{job.id}", "app": {"slug": "github-actions"}}
            for run in self.runs
            for job in run.jobs
            if run.commit == commit and job.id
        ]


def _view(repo, run):
    busy = {job.status for job in run.jobs if job.id} - {"completed"}
    return {
        "id": run.id,
        "check_suite_id": run.id,
        "workflow_id": int.from_bytes(run.path.encode()) % 1_000_003,
        "name": run.name,
        "path": run.path,
        "event": run.event,
        "head_sha": run.commit,
        "status": "completed" if run.conclusion else max(busy, default="queued"),
        "conclusion": run.conclusion,
        "run_attempt": run.attempt,
        "html_url": f"{repo.url}/actions/runs/{run.id}",
    }


def _end(job, conclusion):
    job.id, job.status, job.conclusion = job.id or next(_ids), "completed", conclusion


def _jobs(key, settings):
    name, matrix = settings.get("name", key), settings.get("strategy", {}).get("matrix")
    rows = itertools.product(*matrix.values()) if matrix else [()]
    return [Job(f"{name} ({', '.join(map(str, row))})" if row else name, key, settings) for row in rows]


def _starts(filters, action, branch, files):
    if action and action not in filters.get("types", ["opened", "synchronize", "reopened"]):
        return False
    if "branches" in filters:
        on_branch = _included(filters["branches"], branch)
    elif "branches-ignore" in filters:
        on_branch = not _included(filters["branches-ignore"], branch)
    else:
        on_branch = not {"tags", "tags-ignore"} & set(filters)
    if "paths" in filters:
        return on_branch and any(_included(filters["paths"], file) for file in files)
    if "paths-ignore" in filters:
        return on_branch and not all(_included(filters["paths-ignore"], file) for file in files)
    return on_branch


def _included(patterns, name):
    included = False
    for pattern in patterns:
        escaped = pattern.removeprefix("!").replace(".", r"\.").replace("**/", "\0").replace("**", "\1")
        if re.fullmatch(escaped.replace("*", "[^/]*").replace("\0", "(.+/)?").replace("\1", ".*"), name):
            included = not pattern.startswith("!")
    return included
