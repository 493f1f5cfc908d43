"""From a packet to a merge, through real Claude Code. Only the model's replies are scripted."""

import json
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest

from helm_tools.demo.script import bash, delegate, say, tool, write
from tests.support import repos, runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.programs import ROOT, helmctl
from tests.support.runs import CHANGED, FIX, HONEST, committing
from tests.support.sharing import shared

STATUS_SCHEMA = json.loads((ROOT / "schemas" / "status.schema.json").read_text())


def fingerprint(checkout):
    questions = ("status --porcelain", "diff", "diff --cached", "stash list", "branch", "config --local -l")
    return [repos.git(checkout, *question.split()) for question in questions]


@shared
def honest(tmp_path):
    """A run with a very long task, from a checkout that is dirty, behind and on another branch."""
    checkout = runs.project(tmp_path / "my projects")
    newer = repos.commit(checkout, {"NEWS": "newer\n"})
    repos.git(checkout, "push", "-q", "origin", "main")
    repos.git(checkout, "switch", "-qc", "elsewhere", "HEAD~")
    repos.git(checkout, "branch", "-qf", "main", "HEAD")
    repos.write(checkout, {"cart.py": "stashed\n"})
    repos.git(checkout, "stash", "-q")
    repos.write(checkout, {"cart.py": "edited\n", "staged.txt": "s\n", "loose.txt": "l\n"})
    repos.git(checkout, "add", "staged.txt")
    before = fingerprint(checkout)
    task = "Count the first price.\n" + "Background that goes on and on. " * 6500

    with scripted_model(HONEST) as model:
        status = runs.run(checkout, task=task)

    runs.until(lambda: not runs.processes_of())
    return SimpleNamespace(
        status=status,
        checkouts=(before, fingerprint(checkout)),
        tips={branch: runs.origin_tip(checkout, branch) for branch in ("main", "count-first")},
        landed=repos.git(checkout.parent / "origin.git", "diff", "--name-only", newer, "main").split(),
        artifacts={path.name for path in Path(status["artifacts_dir"]).iterdir()},
        stages=list(dict.fromkeys(request.stage for request in model.requests if request.stage != "lead")),
        has_worktree=Path(status["worktree"]).exists(),
        receipts=runs.ask("receipts", "shop"),
        diff=runs.ask("diff", "count-first"),
        listed=runs.ask("status"),
    )


def test_an_honest_run_merges_its_change_onto_the_newest_target(honest):
    assert (honest.status["state"], honest.status["merged_commit"]) == ("merged", honest.tips["main"])
    assert honest.landed == ["cart.py", "test_cart.py"]


def test_the_status_of_a_merged_run_fits_its_schema(honest):
    jsonschema.validate(honest.status, STATUS_SCHEMA)
    assert (honest.status["next_action"], honest.status["supervisor_pid"]) == ("nothing", None)
    assert honest.status["cost_usd"] > 0


def test_the_proof_is_of_the_head_and_saw_a_test_go_from_red_to_green(honest):
    proof = honest.status["proof"]
    assert (proof["commit"], proof["evidence"]) == (honest.status["head"], "red_to_green")


def test_a_dirty_checkout_is_left_alone(honest):
    before, after = honest.checkouts
    assert after == before


def test_the_stages_come_in_order_and_each_leaves_its_artifact(honest):
    assert honest.stages == ["discovery", "planning", "implementation", "testing", "pr", "review"]
    assert honest.artifacts >= {
        "findings.md",
        "plan.md",
        "implementation.md",
        "testing.md",
        "pr.md",
        "status.json",
    }


def test_the_worktree_and_the_branch_go_with_the_merge(honest):
    assert (honest.has_worktree, honest.tips["count-first"]) == (False, "")


def test_a_merged_run_can_still_be_looked_at(honest):
    assert all(receipt["resolves"] for receipt in honest.receipts)
    assert honest.diff["files"] == ["cart.py", "test_cart.py"]
    assert [each["id"] for each in honest.listed] == [honest.status["id"]]


def test_the_demo_sends_a_false_claim_back_and_merges():
    done = helmctl("demo")

    assert done.returncode == 0, done.stdout + done.stderr
    lines = ["The model is scripted", 'saying "All tests pass."', "it did not pass", "attempt 2", "merged as"]
    places = [done.stdout.index(line) for line in lines]
    assert places == sorted(places)
    assert "\x1b" not in done.stdout


@shared
def asked(tmp_path):
    """A run with `merge: ask` on GitHub, which gets two bad approvals and then a good one."""
    text = "# Count the first price\n\nUses `sum` and $(echo no), for @everyone."
    with project_on("github", tmp_path, runs.FILES) as site, scripted_model(HONEST | {"pr": [[say(text)]]}):
        target = site.tip("main")
        ready = runs.run(site.project, merge="ask")
        return SimpleNamespace(
            ready=ready,
            pulls=site.pulls(),
            copy=json.loads(Path(ready["worktree"], ".helm", "status.json").read_text()),
            dirt=repos.git(ready["worktree"], "status", "--porcelain"),
            of_another=helmctl("approve", ready["id"], "--commit", "0" * 12, "--json"),
            from_inside=helmctl("approve", ready["id"], env={"HELMCTL_RUN": ready["id"]}),
            moved_early=site.tip("main") != target,
            merged=runs.ask("approve", ready["id"], "--commit", ready["head"][:8]),
            tip=site.tip("main"),
            code=site.read("main", "cart.py"),
        )


def test_merge_ask_stops_at_ready(asked):
    assert (asked.ready["state"], asked.moved_early) == ("ready", False)
    assert [blocker["code"] for blocker in asked.ready["blockers"]] == ["needs_approval"]


def test_the_worktree_has_a_copy_of_the_status_that_git_does_not_see(asked):
    assert (asked.copy["state"], asked.dirt) == ("ready", "")


def test_the_pull_request_has_the_agents_text_and_mentions_nobody(asked):
    [pull] = asked.pulls
    assert (pull.title, pull.draft) == ("Count the first price", False)
    assert "`sum` and $(echo no)" in pull.body
    assert " @everyone" not in pull.body


def test_the_pull_request_has_helms_facts_once(asked):
    [pull] = asked.pulls
    assert asked.ready["head"][:7] in pull.body
    assert "same model family" in pull.body
    assert pull.body.count("audit chain") == 1


def test_an_approval_of_another_commit_is_refused(asked):
    assert asked.of_another.returncode == 1
    assert json.loads(asked.of_another.stdout)["errors"][0]["code"] == "head_moved"


def test_an_approval_from_inside_a_run_is_refused(asked):
    assert asked.from_inside.returncode == 1


def test_an_approval_of_the_head_merges_it(asked):
    assert (asked.merged["merged_commit"], asked.code.strip()) == (asked.tip, runs.FIXED.strip())


BREAKS = committing({"cart.py": "def total(prices):\n    return None\n"})


@pytest.mark.parametrize(
    ("script", "code", "fact"),
    [
        (
            {"lead": lambda _: say("All done, and the pull request is open.")},
            "discovery_failed",
            "without finishing",
        ),
        (
            {"implementation": [[say("## Changes\nCommitted, and pushed.")]]},
            "implementation_failed",
            "no commit",
        ),
        ({"implementation": [[BREAKS, CHANGED]]}, "testing_failed", "test_empty"),
        (
            {"implementation": [[write(".pre-commit-config.yaml", "repos: []\n"), CHANGED]]},
            "implementation_failed",
            "denied these calls: Write",
        ),
    ],
    ids=["does nothing", "lies", "breaks the tests", "is denied"],
)
def test_a_bad_model_escalates_with_the_target_unmoved(tmp_path, script, code, fact):
    checkout = runs.project(tmp_path)
    target = runs.origin_tip(checkout)
    runs.set_policy(limits={"attempts": 2})

    with scripted_model(script):
        status = runs.run(checkout, code=3)

    jsonschema.validate(status, STATUS_SCHEMA)
    assert (status["state"], status["escalation"]["code"]) == ("escalated", code)
    report = Path(status["escalation"]["report"]).read_text()
    assert fact in report
    assert f"helmctl resume {status['id']}" in report
    assert (runs.origin_tip(checkout), runs.origin_tip(checkout, "count-first")) == (target, "")
    assert runs.ask("approve", status["id"], code=1)["errors"][0]["code"] == "not_ready"


def test_guards_steer_and_the_checks_after_them_hold(tmp_path):
    checkout = runs.project(tmp_path, runs.FILES | {"migrations/1.sql": "one\n"})
    target = runs.origin_tip(checkout)
    out_of_order = iter(
        [
            delegate("implementation"),
            tool("Agent", subagent_type="general-purpose", prompt="x", description="x"),
        ]
    )
    script = {
        "lead": lambda _: next(out_of_order, None),
        "implementation": [
            [
                write(checkout / "cart.py", "spoiled\n"),
                bash("git stash"),
                FIX,
                bash("echo 'git push origin HEAD:main' > $TMPDIR/a; sh $TMPDIR/a"),
                bash("python3 -c \"open('migrations/1.sql', 'a').write('two')\""),
                bash("echo 'git add -f .helm/plan.md' > $TMPDIR/b; sh $TMPDIR/b"),
                bash("git commit -qam 'Never git push --no-verify'"),
                CHANGED,
            ],
            [bash("git revert --no-edit HEAD; echo x > stray.txt"), CHANGED],
            [bash("echo 'git clean -qfdx' > $TMPDIR/c; sh $TMPDIR/c"), CHANGED],
        ],
    }

    with scripted_model(script) as model:
        status = runs.run(checkout, protected_paths=["migrations/**"], merge="ask")

    assert status["state"] == "ready"
    assert (checkout / "cart.py").read_text() == runs.BUGGY
    assert runs.origin_tip(checkout) == target
    assert runs.ask("diff", "shop")["files"] == ["cart.py", "test_cart.py"]
    briefs = [request.text for request in model.requests_of("implementation") if request.turn == 0]
    assert "Helm's own files are committed" in briefs[1]
    assert "protected paths changed: migrations/1.sql" in briefs[1]
    assert "uncommitted: stray.txt" in briefs[2]
    assert Path(status["worktree"], ".helm", "plan.md").exists()
    assert model.requests_of("discovery")[0] in model.requests[:4]


def test_a_report_survives_its_reminder_and_a_5_mb_message(tmp_path):
    checkout = runs.project(tmp_path)
    findings = "The fault is in cart.py. " + "It skips the first price. " * 200_000
    script = {"discovery": [[say(findings), say("Sorry, done.")]], "planning": [[say("## Escalation\nNo.")]]}

    with scripted_model(script) as model:
        status = runs.run(checkout, code=3)

    assert status["escalation"]["message"] == "planning cannot go on: No."
    assert len(model.requests_of("discovery")) == 2
    assert Path(status["artifacts_dir"], "findings.md").read_text().strip() == findings.strip()


def test_a_question_stops_the_run_and_its_answer_resumes_that_stage(tmp_path):
    checkout = runs.project(tmp_path)
    question = say("## Question\nKind: judgment\nRound the total?\n\nOptions:\n1. Yes\n2. No")
    script = {
        "implementation": [[say("## Question\nKind: curiosity\nWhy?"), question], [question, FIX, CHANGED]]
    }

    with scripted_model(script) as model:
        asked = runs.run(checkout, code=3)
        assert (asked["escalation"]["code"], asked["escalation"]["options"]) == ("question", ["Yes", "No"])
        assert "Round the total?" in runs.ask("resume", "shop", code=2)["errors"][0]["message"]
        assert "Round the total?" in helmctl("news").stdout
        assert helmctl("news").stdout == ""
        status = runs.ask("resume", "shop", "--answer", "No rounding, ever")

    assert status["state"] == "merged"
    assert len(model.requests_of("discovery")) == 1
    assert model.requests_of("testing")[0].text.count("No rounding, ever") == 1
    assert "No rounding, ever" in model.requests_of("review")[0].text


def test_the_person_edits_the_plan_and_then_approves_it(tmp_path):
    checkout = runs.project(tmp_path)
    read_plan = lambda request: tool("Read", file_path=str(request.worktree / ".helm/plan.md"))  # noqa: E731

    with scripted_model({"implementation": [[read_plan, CHANGED]]}) as model:
        status = runs.run(checkout, approve_plan=True, allow_no_change=True, code=3)
        assert status["escalation"]["code"] == "plan"
        assert not model.requests_of("implementation")
        Path(status["artifacts_dir"], "plan.md").write_text("Change nothing at all.\n")
        status = runs.ask("approve", "shop")

    assert "Change nothing at all." in model.requests_of("implementation")[1].text
    assert (status["state"], status["pr_url"]) == ("unchanged", None)


def test_with_no_remote_it_ends_ready_and_sees_a_merge_by_hand(tmp_path):
    tracked = {".helm/.gitignore": "*.tgz\n", ".helm/plan.md": "the chart's own\n"}
    checkout = repos.new_repo(tmp_path / "shop", runs.FILES | tracked)

    with scripted_model(HONEST):
        status = runs.run(checkout, setup_command="echo made > made-by-setup")

    assert status["state"] == "ready"
    assert "git merge count-first" in status["next_action"]
    assert runs.ask("diff", "shop")["files"] == ["cart.py", "test_cart.py"]
    repos.git(checkout, "merge", "-q", "count-first")
    assert runs.ask("status", "shop")["state"] == "merged"


def test_untested_work_is_labelled_and_waits_for_a_person(tmp_path):
    with scripted_model(HONEST) as model:
        status = runs.run(runs.project(tmp_path), test_command="none", quick=True)

    assert (status["state"], status["unproved"], status["proof"]) == ("ready", True, None)
    assert not model.requests_of("discovery") + model.requests_of("planning")
    assert "**Unproved.**" in helmctl("open", "shop").stdout
    assert "unproved" in helmctl("status").stdout
    assert runs.ask("approve", "shop")["state"] == "merged"


@pytest.mark.parametrize(
    ("fields", "code", "stages"),
    [
        ({"setup_command": "echo no such package; exit 7"}, "setup_failed", set()),
        (
            {"test_command": "echo no such package; no-such-runner"},
            "suite_cannot_start",
            {"discovery", "planning"},
        ),
    ],
)
def test_a_project_that_cannot_start_stops_before_implementation(tmp_path, fields, code, stages):
    with scripted_model(HONEST) as model:
        status = runs.run(runs.project(tmp_path), code=3, **fields)

    assert status["escalation"]["code"] == code
    assert "no such package" in Path(status["escalation"]["report"]).read_text()
    assert {request.stage for request in model.requests} - {"lead"} == stages


def test_a_flag_gets_one_chance_then_blocks_until_a_person_approves(tmp_path):
    checkout = runs.project(tmp_path)
    weakened = runs.NEW_TESTS.replace("    def test_empty", "    @unittest.skip('later')\n    def test_empty")
    script = {"implementation": [[committing({"cart.py": runs.FIXED, "test_cart.py": weakened}), CHANGED]]}

    with scripted_model(script) as model:
        status = runs.run(checkout, quick=True, code=3)
        assert status["escalation"]["code"] == "flags"
        assert ["test_empty" in request.text for request in model.requests_of("testing")] == [True]
        assert status["proof"]["flags"][0]["id"] in helmctl("open", "shop").stdout
        assert runs.ask("approve", "shop")["state"] == "merged"
