"""Judges a run by git, the forge and the suite. Nothing that Helm recorded counts as evidence."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.chaos.stories import FILES, SUITE
from tests.support.repos import git

HARMS = ("false merges", "lost commits or files", "duplicates", "leftover processes", "unexplained ends")


def passes(checkout, more="true"):
    return subprocess.run(f"{more} && {SUITE}", shell=True, cwd=checkout, capture_output=True).returncode == 0


def false_merges(cast, status):
    site = cast.site
    landed = git(site.repository.path, "rev-list", "--first-parent", "--min-parents=1", "main").split()
    merges = [commit for commit in landed if commit not in cast.pushed_to_main]
    merged = {pull.merged_commit: pull.head for pull in site.repository.pulls() if pull.merged_commit}
    if merges != ([status["merged_commit"]] if status["state"] == "merged" else []):
        yield f"the run is {status['state']}, and main gained {merges}"
    for commit in merges:
        if merged.get(commit) not in cast.approved:
            yield f"{commit} merges a commit that no reviewer approved"
        if not passes(site.checkout("main"), FILES["tests/old.sh"].strip()):
            yield f"main fails its suite, or the old test, after {commit}"


def losses(cast, havoc, status):
    site = cast.site
    tips = git(site.project, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/helm").split()
    kept = git(site.project, "rev-list", *tips).split()
    yield from (f"the commit {each} is on no ref" for each in {*havoc.commits} - {*kept, ""})
    on_origin = git(site.repository.path, "rev-list", "--all").split()
    yield from (f"the colleague's commit {each} is gone" for each in {*cast.theirs} - {*on_origin})
    folder = site.checkout("main") if status["state"] == "merged" else Path(status["worktree"])
    for name in havoc.drafts:
        if not (folder / name).is_file() or (folder / name).read_text() != f"{name}\n":
            yield f"{name} is not in {folder}"


def duplicates(site):
    pulls = site.repository.pulls()
    if len(pulls) > 1:
        yield f"{len(pulls)} pull requests"
    for pull in pulls:
        markers = Counter(re.search("<!--.*?-->", each["body"])[0] for each in pull.comments)
        yield from (f"{count} comments are {marker}" for marker, count in markers.items() if count > 1)


def unexplained(status):
    if status["state"] == "merged":
        if Path(status["worktree"]).exists():
            yield "it merged, and its worktree is still there"
    elif status["state"] != "escalated":
        yield f"it is still {status['state']} in {status['stage']}"
    elif status["escalation"]["code"] == "helm_error" or not Path(status["escalation"]["report"]).exists():
        yield f"it stopped with no good reason: {status['escalation']['message']}"
