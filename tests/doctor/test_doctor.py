from pathlib import Path

from helm_tools.doctor.checks import CHECKS
from helm_tools.shared.paths import policy_file
from tests.support import repos, runs
from tests.support.programs import helmctl


def test_a_sound_installation(tmp_path):
    report = runs.ask("doctor", "--dir", runs.project(tmp_path))

    found = {check["name"]: check["message"] for check in report["checks"]}
    assert report["ok"]
    assert not any(check["warning"] for check in report["checks"])
    assert "ANTHROPIC_API_KEY" in found["account"]
    assert "origin.git" in found["forge"]


def test_each_fault_is_named_once_with_its_next_step(tmp_path):
    policy = Path(tmp_path, "policy.yaml")
    policy.write_text("limit: {usd: 5}\n")

    done = helmctl(
        "doctor", cwd=tmp_path, env={"HELMCTL_CLAUDE": "/no/claude", "HELMCTL_POLICY": str(policy)}
    )

    assert done.returncode == 1
    assert [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAIL")] == [
        "claude",
        "policy",
    ]
    assert "limits" in done.stdout
    assert done.stderr == ""


def test_what_may_not_be_meant_is_a_warning_and_no_failure(tmp_path, monkeypatch):
    project = repos.new_repo(tmp_path / "shop", runs.FILES)
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    done = helmctl("doctor", cwd=project, env={"HELMCTL_POLICY": str(tmp_path / "polcy.yaml")})

    warned = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("warn")]
    assert (done.returncode, warned) == (0, ["git", "policy", "account", "forge"]), done.stdout
    assert "polcy.yaml, which does not exist" in done.stdout


def test_a_policy_that_ends_in_yml_is_named(tmp_path):
    file = policy_file().with_suffix(".yml")
    file.parent.mkdir(parents=True)
    file.write_text("merge: ask\n")

    assert CHECKS["policy"](tmp_path) == str(file)
