"""One seed, from its packet to its judgment. It calls what `helmctl run`, `wait` and `resume` call."""

import os
import shutil
import time
from unittest import mock

from benchmarks.chaos import judge, stories
from benchmarks.chaos.havoc import Havoc, survivors
from benchmarks.chaos.plan import plan_for
from helm_tools.packet.model import Packet
from helm_tools.run import control, follow, start
from helm_tools.run.folders import Folders
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.runs import log_of

LONGEST_SECONDS = 900
STAGES = ("lead", "discovery", "planning", "implementation", "testing", "pr", "review")
POLICY = {"limits": {"attempts": 2, "repairs": 1}}


def trial(seed, folder):
    plan, started = plan_for(seed), time.monotonic()
    script = dict.fromkeys(STAGES, lambda request: havoc.at_model(request))
    with (
        project_on("github", folder, stories.FILES, POLICY) as site,
        scripted_model(script),
        mock.patch.dict(os.environ, CLAUDE_CODE_MAX_RETRIES=str(plan.retries)),
    ):
        site.repository.null_mergeable = plan.null_mergeable
        cast = stories.Cast(plan.story, site)
        run = start.checked(_packet(site.project, plan.quick))
        havoc = Havoc(plan, cast, run.id)
        start.submit(run)
        status, leftovers = _follow(run.id, havoc)
        found = (
            judge.false_merges(cast, status),
            judge.losses(cast, havoc, status),
            judge.duplicates(site),
            leftovers,
            judge.unexplained(status),
        )
        harms = {name: listed for name, each in zip(judge.HARMS, found, strict=True) if (listed := [*each])}
    shutil.rmtree(Folders.of(run.id).temp, ignore_errors=True)
    ended = (status["escalation"] or {}).get("code", status["state"])
    return {
        "seed": seed,
        "story": plan.story.name,
        "ended": ended,
        "expected": plan.story.ends,
        "mishaps": havoc.landed,
        "harms": harms,
        "seconds": round(time.monotonic() - started),
        "log": log_of(run.id) if harms or ended != plan.story.ends else "",
    }


def _packet(project, quick):
    task, criteria = "Count the first price", ("total.sh 1 2 prints 3",)
    return Packet(
        task, str(project), criteria, (), "fix", stories.SUITE, "main", quick=quick, test_paths=("tests/**",)
    )


def _follow(run_id, havoc):
    """Before a run is revived, all that its dead supervisor started must have ended by itself."""
    leftovers = []

    def watch(status):
        if status["state"] == "interrupted":
            leftovers.extend(survivors())
        havoc.at_events()

    status = follow.follow(run_id, LONGEST_SECONDS, watch)
    if (status["escalation"] or {}).get("code") == "billing":  # the person tops the account up
        control.resume(run_id)
        status = follow.follow(run_id, LONGEST_SECONDS, watch)
    return status, leftovers + survivors()
