import pytest

from helm_tools.demo.script import bash
from helm_tools.shared.paths import state_dir
from helm_tools.store.db import store_file
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import require


@pytest.fixture
def checkout(scratch_home, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("HELMCTL_POLICY", str(scratch_home / "policy.yaml"))
    runs.set_policy(sandbox=True, limits={"attempts": 1})
    return runs.project(scratch_home / "code")


def script(text):
    """No guard reads a script, so only the sandbox stands in its way."""
    return bash(f'cat > "$TMPDIR/script" <<\'END\'\n{text}\nEND\nsh "$TMPDIR/script"; true')


def test_a_sandboxed_run_merges_and_none_of_its_commands_sees_the_store(checkout):
    blind = f"test ! -s {store_file()}"
    steps = [script(f"{blind} && echo out of sight"), runs.FIX, runs.CHANGED]
    with scripted_model({"implementation": [steps]}) as model:
        status = runs.run(checkout, setup_command=blind, test_command=f"{blind} && {runs.TEST_COMMAND}")
    assert (status["state"], status["proof"]["evidence"]) == ("merged", "red_to_green")
    told = model.requests_of("implementation")
    assert "helmctl chat" not in told[0].text
    assert "out of sight" in told[1].news
    assert runs.on_target(checkout, "cart.py") == runs.MENDED
    assert store_file().stat().st_size
    runs.until(lambda: not list(state_dir().glob("runs/*/tmp-home")))


def test_a_proof_outside_a_run_is_confined_too(checkout):
    repos.commit(checkout, {"README.md": "A shop.\n"})
    proving = ("prove", "--base", "origin/main", "--dir", checkout, "--test-command")
    assert runs.ask(*proving, f"test ! -e {checkout}/cart.py && test -e cart.py")["passed"]
    runs.set_policy(wrapper=["false"])
    assert runs.ask(*proving, "true", code=1)["errors"][0]["code"] == "sandbox_unavailable"
