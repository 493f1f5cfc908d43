from helm_tools.fleet import cache, packing
from helm_tools.fleet.job import Job
from helm_tools.fleet.origins import clone_of, origin_of
from helm_tools.forge.find import forge_for
from helm_tools.git import worktrees
from helm_tools.packet.load import packet_from
from helm_tools.policy.model import Policy
from helm_tools.run.steps.prepare import prepare
from helm_tools.run.stored.folders import Folders
from helm_tools.run.work import Work
from tests.support import repos, runs
from tests.support.records import new_run


def test_work_that_was_never_reported_is_put_aside_and_does_not_block_the_branch(tmp_path):
    checkout = runs.project(tmp_path)
    run = new_run(packet=packet_from(runs.packet(checkout), "a test"))
    job = Job(run.id, origin_of(str(checkout)), packing.pack_packet(run), packing.pack_record(run), {}, 60)
    clone = clone_of(job.origin)
    left = worktrees.add(clone, Folders.of(run.id).worktree, clone.head(), run.branch)
    repos.commit(left.path, {"unreported.md": "kept\n"})

    cache.take_in(job, clone, forge_for(clone, Policy()), "one")
    with Work(run.id) as work:
        prepare(work)

    assert (work.run.stage, work.run.head) == ("discovery", runs.origin_tip(checkout))
    assert clone.read(f"refs/helm/runs/{run.id}", "unreported.md") == "kept\n"
