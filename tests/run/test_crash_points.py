"""A process dies between two given lines. Each test leaves what that death would, then lets Helm go on."""

import os
import shutil
import time
from pathlib import Path

import psutil
import pytest

from helm_tools.git import clones, remote
from helm_tools.git.repo import Repo
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy
from helm_tools.run import control, environment, follow, news, queue, storage
from helm_tools.run import events as e
from helm_tools.run.record import Escalation, Run
from helm_tools.run.steps import prepare
from helm_tools.run.steps.prepare import take_stock
from helm_tools.run.tidy import tidy
from helm_tools.run.work import Work
from helm_tools.run.worktree import ensure_worktree
from helm_tools.shared.stage import Stage
from tests.support import repos, runs

RUN = "shop-0001"


class Death(BaseException):
    pass


def admitted(checkout, test_command="true"):
    """A run that has a slot, and no supervisor."""
    packet = Packet("Fix it", str(checkout), ("it works",), (), "fix", test_command, "main", quick=True)
    kept = environment.capture(os.environ, packet, Policy())
    storage.create(
        Run(id=RUN, project=str(checkout), created_at=time.time(), packet=packet, environment=kept)
    )
    storage.apply(RUN, e.Admitted())
    return Work(RUN)


def built(work):
    prepare.prepare(work)
    repos.commit(work.worktree.path, {"cart.py": runs.FIXED})
    work.apply(e.StageFinished(Stage.TESTING, work.save_branch()))
    return work


def merged(work):
    head = work.run.head
    repos.git(work.repo.path, "push", "-q", "origin", f"{head}:refs/heads/fix", f"{head}:main")
    work.apply(e.Published(head, None))
    work.apply(e.Merged(head, by_helm=True))


@pytest.fixture
def work(tmp_path):
    with built(admitted(runs.project(tmp_path))) as made:
        yield made


@pytest.fixture
def notices(monkeypatch):
    sent = []
    monkeypatch.setattr(news, "announce", lambda _project, _key, title, *_, **__: sent.append(title))
    return sent


def test_the_next_command_tidies_after_a_merge_and_tells_the_person(work, notices):
    merged(work)

    assert follow.refresh() == follow.refresh() == []

    assert notices == [f"Helm: {RUN} merged"]
    assert not work.worktree.path.exists()
    assert runs.origin_tip(work.repo.path, "fix") == ""


def test_an_escalation_is_told_though_its_supervisor_died(work, notices):
    work.apply(e.Escalated(Escalation("agent", "it cannot go on")))

    follow.follow(RUN, 60, lambda _: None)

    assert notices == [f"Helm: {RUN} needs you"]


def test_half_a_removal_does_not_replace_the_snapshot(work, monkeypatch):
    def remove_one_file(folder):
        Path(folder, "draft.md").unlink()
        raise Death

    (work.worktree.path / "draft.md").write_text("unsaved\n")
    (work.worktree.path / "more.md").write_text("too\n")
    merged(work)
    with monkeypatch.context() as patch, pytest.raises(Death):
        patch.setattr(clones, "shutil", type("Dying", (), {"rmtree": remove_one_file}))
        tidy(work)

    follow.refresh()

    assert repos.git(work.repo.path, "show", f"refs/helm/runs/{RUN}:draft.md") == "unsaved"
    assert list(work.folders.root.glob("worktree*")) == []
    assert work.repo.commit("refs/heads/fix") is None


def test_half_a_remade_worktree_is_not_taken_for_the_persons_deletions(work, monkeypatch):
    def die_before_the_checkout(repo, *args, git=Repo.attempt, **options):
        if "reset" in args:
            raise Death
        return git(repo, *args, **options)

    head = work.run.head
    shutil.rmtree(work.worktree.path)
    with monkeypatch.context() as patch, pytest.raises(Death):
        patch.setattr(Repo, "attempt", die_before_the_checkout)
        take_stock(work)

    take_stock(work)

    assert work.run.head == head
    assert (work.worktree.path / "cart.py").read_text() == runs.FIXED


def test_a_worktree_that_lost_its_git_folder_is_kept_aside(work):
    (work.worktree.path / "draft.md").write_text("unsaved\n")
    shutil.rmtree(work.worktree.path / ".git")

    ensure_worktree(work)

    [draft] = work.folders.root.glob("worktree-*/draft.md")
    assert str(draft.parent) in runs.log_of(RUN)
    assert work.worktree.head() == work.run.head


def test_the_locks_of_a_killed_git_stop_no_later_start(tmp_path):
    with admitted(runs.project(tmp_path)) as work:
        remote.fetch(work.repo, "main")
        [fetched] = work.repo.common_dir.glob("refs/helm/origin/*")
        for ref in (fetched, work.repo.common_dir / "refs/heads/fix"):
            Path(f"{ref}.lock").touch()
        moved = repos.commit(work.repo.path, {"later.md": "later\n"})
        repos.git(work.repo.path, "push", "-q", "origin", "main")

        prepare.prepare(work)

        assert work.worktree.head() == moved


def test_a_run_whose_dispatcher_died_is_revived_and_says_that_its_project_is_gone(work):
    work.repo.path.rename(work.repo.path.with_name("moved"))
    assert runs.status(RUN)["state"] == "interrupted"

    status = follow.follow(RUN, 200, lambda _: None)

    assert status["escalation"]["code"] == "no_project"
    assert runs.log_of(RUN).count("supervisor was gone") == 1
    assert (work.worktree.path / "cart.py").read_text() == runs.FIXED


def test_the_step_in_hand_cannot_move_a_run_past_the_persons_answer(tmp_path, monkeypatch):
    began, go = tmp_path / "began", tmp_path / "go"
    suite = f"touch '{began}'; until [ -e '{go}' ]; do sleep 0.1; done"
    with built(admitted(runs.project(tmp_path), suite)):
        control.revive(RUN)
    runs.until(began.exists)
    prover = psutil.Process(runs.status(RUN)["supervisor_pid"])
    monkeypatch.setattr(queue, "dispatch", lambda own=(): None)

    control.resume(RUN, "Round to cents too", usd=30)

    run = storage.load(RUN)
    assert (run.stage, run.round.repair.text) == (Stage.IMPLEMENTATION, "Round to cents too")
    go.touch()
    runs.until(lambda: prover not in runs.processes_of())
    assert storage.load(RUN).candidate.proof is None
