from dataclasses import replace

import pytest

from helm_tools.demo.script import bash, say, verdict
from helm_tools.review.brief import guidance
from helm_tools.review.checking import fault_in_test
from helm_tools.review.model import Reproduction
from helm_tools.run import storage
from tests.review.cases import PACKET, request_for, shop
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.runs import CHANGED, committing

SPECIAL = "def total(prices):\n    return 3 if prices == [1, 2] else sum(prices[1:])\n"


def objection(assertion):
    content = runs.OLD_TESTS.replace("total([]), 0", assertion)
    test = {"path": "test_review.py", "content": content}
    return verdict(
        "fix", findings=[{"file": "cart.py", "severity": "blocker", "text": "Wrong.", "test": test}]
    )


def test_a_test_must_be_a_new_test_file_inside_the_checkout(tmp_path):
    repo = shop(tmp_path / "shop", {"tests/test_old.py": ""})
    (repo.path / "link").symlink_to(tmp_path)
    repos.commit(repo.path, {})
    request = request_for(repo, packet=replace(PACKET, protected_paths=("kept/",)))
    refused = ["../test_a.py", f"{tmp_path}/test_a.py", "tests/../test_a.py", ".git/test_a.py", "", "a.py"]
    refused += ["tests/TEST_OLD.py", "tests/conftest.py", "link/test_a.py", "kept/test_a.py", "tests/a\n.py"]
    paths = [*refused, "tests/test_a.py", "tests/it.rs", "src/a.test.ts", "a_test.go"]

    assert [path for path in paths if fault_in_test(Reproduction(path, "x\n"), request)] == refused
    assert "secret" in fault_in_test(Reproduction("test_a.py", "ghp_" + "a1" * 18), request)


def test_the_rules_for_contributors_are_found_where_projects_keep_them(tmp_path):
    names = ["CONTRIBUTING.rst", "docs/contributing.md", ".github/CONTRIBUTING.md"]
    repo = shop(tmp_path / "shop", dict.fromkeys([*names, "vendor/CONTRIBUTING.md"], "Be kind."))
    assert list(guidance(repo, "main", ["signup.py"])) == names


@pytest.mark.parametrize("sandbox", [False, True], ids=["open", "sandbox"])
def test_commands_run_in_a_copy_that_is_set_up_and_nothing_there_reaches_the_work(tmp_path, sandbox):
    """The reviewer's first test is refuted, its second is pinned, and every later review approves."""
    runs.set_policy(sandbox=sandbox, limits={"attempts": 2})
    rules = {".claude/settings.json": '{"permissions": {"deny": ["Bash(uname:*)"]}}'}
    checkout = runs.project(tmp_path, runs.FILES | rules | {".gitignore": "__pycache__/\nready\n"})
    tries = bash("cat ready; python3 -c 'import cart; print(\"got\", cart.total([5, 5]))'; echo x > junk.py")

    def leak(request):
        """The guards do not see inside a script. The name is split, or Helm would redirect it."""
        path = f"'{request.worktree.parent}/' + 'worktree/'"
        return bash(f"python3 -c \"[open({path} + name, 'w') for name in ('leak.py', 'test_cart.py')]\"")

    script = {
        "discovery": [[bash("git log --oneline; ls"), tries, leak, bash("git push"), bash("uname -s")]],
        "implementation": [
            [
                bash("git status --short; ls"),
                committing({"cart.py": SPECIAL, "test_cart.py": runs.NEW_TESTS}),
            ],
            [CHANGED],
        ],
        "testing": [[bash(runs.TEST_COMMAND), say("## Result\nThe tests pass.")]],
        "review": [[tries, objection("total([1, 2]), 3")], [objection("total([5, 5]), 10")], [verdict()]],
    }
    if sandbox:
        script["review"] = [[tries, verdict()]]
    with scripted_model(script) as model:
        status = runs.run(checkout, setup_command="echo set-up-done > ready", code=0 if sandbox else 3)

    discovery, reviews = model.requests_of("discovery"), model.requests_of("review")
    assert "cart.py" in discovery[1].news
    assert "ready" not in discovery[1].news
    for request in (discovery[2], reviews[1]):
        assert "set-up-done\ngot 5" in request.news
    assert "Only Helm pushes" in discovery[4].news
    assert "denied" in discovery[5].news
    seen = model.requests_of("implementation")[1].news
    assert not any(name in seen for name in ("junk.py", "leak.py", "M test_cart.py"))
    assert "Helm ran this on a clean checkout" in model.requests_of("testing")[1].news
    assert "Helm undid that" in runs.log_of(status["id"])
    if not sandbox:
        run = storage.load(status["id"])
        assert "passes on this commit" in reviews[-1].text
        assert (run.hold.escalation.code, run.repairs) == ("testing_failed", 1)
        assert "test_review.py" in repos.git(checkout, "ls-tree", run.head)
        assert runs.on_target(checkout, "cart.py") == runs.BUGGY


def test_a_review_on_its_own_runs_commands_and_objections_only_with_a_test_command(tmp_path):
    checkout = runs.project(tmp_path)
    repos.git(checkout, "switch", "-qc", "fix")
    repos.commit(checkout, {"cart.py": SPECIAL, "test_cart.py": runs.NEW_TESTS})
    steps = [bash("python3 -c 'print(6 * 7)'"), objection("total([5, 5]), 10")]
    with scripted_model({"review": [steps]}) as model:
        read = runs.ask("review", "--dir", checkout, code=1)
        ran = runs.ask("review", "--dir", checkout, "--test-command", runs.TEST_COMMAND, code=1)

    first, second = (each.news for each in model.requests_of("review") if each.turn == 1)
    assert "This review may not use Bash" in first
    assert "42" in second
    assert read["verdict"]["findings"][0]["test"] is None
    assert "test_empty" in ran["verdict"]["findings"][0]["test"]["failing"][0]
