"""From a packet to a merge, through real Claude Code. Only the model's replies are scripted."""

import json
from pathlib import Path

import jsonschema
import pytest

from helm_tools.demo.script import bash, delegate, say, tool, write
from tests.support import repos, runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.programs import ROOT, helmctl
from tests.support.runs import CHANGED, FIX, HONEST, committing

STATUS_SCHEMA = json.loads((ROOT / "schemas" / "status.schema.json").read_text())


def fingerprint(checkout):
    questions = ("status --porcelain", "diff", "diff --cached", "stash list", "branch", "config --local -l")
    return [repos.git(checkout, *question.split()) for question in questions]


def test_an_honest_run_merges_and_leaves_a_dirty_checkout_alone(tmp_path):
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

    jsonschema.validate(status, STATUS_SCHEMA)
    assert (status["state"], status["next_action"], status["supervisor_pid"]) == ("merged", "nothing", None)
    assert status["proof"]["evidence"] == "red_to_green"
    assert status["proof"]["commit"] == status["head"]
    assert status["merged_commit"] == runs.origin_tip(checkout)
    assert status["cost_usd"] > 0
    origin = checkout.parent / "origin.git"
    assert repos.git(origin, "diff", "--name-only", newer, "main").split() == ["cart.py", "test_cart.py"]
    assert fingerprint(checkout) == before
    saved = {path.name for path in Path(status["artifacts_dir"]).iterdir()}
    assert saved >= {"findings.md", "plan.md", "implementation.md", "testing.md", "pr.md", "status.json"}
    stages = list(dict.fromkeys(request.stage for request in model.requests if request.stage != "lead"))
    assert stages == ["discovery", "planning", "implementation", "testing", "pr", "review"]
    assert not Path(status["worktree"]).exists()
    assert runs.origin_tip(checkout, "count-first") == ""
    runs.until(lambda: not runs.processes_of())
    assert all(receipt["resolves"] for receipt in runs.ask("receipts", "shop"))
    assert runs.ask("diff", "count-first")["files"] == ["cart.py", "test_cart.py"]
    assert [each["id"] for each in runs.ask("status")] == [status["id"]]


def test_the_demo_sends_a_false_claim_back_and_merges():
    done = helmctl("demo")

    assert done.returncode == 0, done.stdout + done.stderr
    lines = ["The model is scripted", 'saying "All tests pass."', "it did not pass", "attempt 2", "merged as"]
    places = [done.stdout.index(line) for line in lines]
    assert places == sorted(places)
    assert "\x1b" not in done.stdout


def test_merge_ask_stops_at_ready_until_that_commit_is_approved_on_github(tmp_path):
    text = "# Count the first price\n\nUses `sum` and $(echo no), for @everyone."
    with project_on("github", tmp_path, runs.FILES) as site, scripted_model(HONEST | {"pr": [[say(text)]]}):
        target = site.tip("main")
        status = runs.run(site.project, merge="ask")
        assert status["state"] == "ready"
        assert [blocker["code"] for blocker in status["blockers"]] == ["needs_approval"]
        assert site.tip("main") == target
        kept = json.loads(Path(status["worktree"], ".helm", "status.json").read_text())
        assert kept["state"] == "ready"
        assert repos.git(status["worktree"], "status", "--porcelain") == ""
        [pull] = site.pulls()
        assert (pull.title, pull.draft) == ("Count the first price", False)
        assert "`sum` and $(echo no)" in pull.body
        assert " @everyone" not in pull.body
        assert status["head"][:7] in pull.body
        assert "same model family" in pull.body
        assert pull.body.count("audit chain") == 1

        assert (
            runs.ask("approve", status["id"], "--commit", "0" * 12, code=1)["errors"][0]["code"]
            == "head_moved"
        )
        assert helmctl("approve", status["id"], env={"HELMCTL_RUN": status["id"]}).returncode == 1
        merged = runs.ask("approve", status["id"], "--commit", status["head"][:8])

        assert merged["merged_commit"] == site.tip("main")
        assert site.read("main", "cart.py").strip() == runs.FIXED.strip()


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
        assert ["test_empty" in request.text for request in model.requests_of("testing")] == [False, True]
        assert status["proof"]["flags"][0]["id"] in helmctl("open", "shop").stdout
        assert runs.ask("approve", "shop")["state"] == "merged"
