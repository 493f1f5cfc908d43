"""Three seeds of the chaos benchmark, and proof that its judge can say no."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.chaos import judge, stories
from benchmarks.chaos.trial import trial
from tests.support.forges import OWNER, project_on


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [1, 4, 5])
def test_kills_and_faults_do_no_harm(seed, tmp_path):
    result = trial(seed, tmp_path)

    assert (result["harms"], result["ended"]) == ({}, result["expected"]), result["log"]
    assert {mishap["kind"] for mishap in result["mishaps"]} == {"kill", "model fault", "forge fault"}


def test_the_judge_sees_each_harm(tmp_path):
    with project_on("github", tmp_path, stories.FILES) as site:
        repository, cast = site.repository, stories.Cast(stories.STORIES[0], site)
        for branch in ("fix", "again"):
            site.push(branch, stories.GUTTED, branch)
            repository.open_pull(OWNER, repository, branch, "main", "Fix")
        site.merge(1)
        for _ in range(2):
            site.comment(1, "<!-- verdict -->")
        status = {"state": "merged", "merged_commit": site.tip("main"), "worktree": str(Path.home())}
        seen = SimpleNamespace(commits={"a" * 40}, drafts={"draft-0.md"})

        unapproved, failing = judge.false_merges(cast, status)
        commit, file = judge.losses(cast, seen, status)

        assert "no reviewer approved" in unapproved
        assert "fails its suite, or the old test" in failing
        assert "is on no ref" in commit
        assert "draft-0.md is not in" in file
        assert [*judge.duplicates(site)] == ["2 pull requests", "2 comments are <!-- verdict -->"]
        assert [*judge.unexplained({"state": "queued", "stage": "pr"})] == ["it is still queued in pr"]
