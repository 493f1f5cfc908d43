from pathlib import Path

from tests.support import runs
from tests.support.programs import helmctl


def test_a_sound_installation(tmp_path):
    report = runs.ask("doctor", "--dir", runs.project(tmp_path))

    found = {check["name"]: check["message"] for check in report["checks"]}
    assert report["ok"]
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
