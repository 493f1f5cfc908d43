import pytest

from helm_tools.demo.script import bash, together, tool
from helm_tools.run.folders import temp_for
from helm_tools.sandbox.mounts import home_beside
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


def test_a_sandboxed_run_merges_with_the_store_and_the_credentials_out_of_reach(checkout, scratch_home):
    repos.write(scratch_home, {".ssh/id_test": "private-key"})
    blind = f"test ! -s {store_file()}"
    helms_own = f"{state_dir()}/runs/*/artifacts {state_dir()}/runs/*/git {state_dir()}/runtime/*/helm_tools"
    steps = [
        script(f"{blind} && echo out of sight"),
        script(f'for each in {helms_own}; do test -d "$each" && ! touch "$each/x" && echo read-only; done'),
        script('mkdir -p "$XDG_CACHE_HOME/tool" "$PYTHONUSERBASE/tool" && echo cached'),
        runs.FIX,
        runs.CHANGED,
    ]
    reading = together(
        tool("Read", file_path=str(scratch_home / ".ssh/id_test")),
        tool("Grep", pattern="private-k", path=str(scratch_home), output_mode="content"),
        tool("Grep", pattern="SQLite", path=str(store_file())),
        tool("Grep", pattern="def total", output_mode="content"),
    )
    with scripted_model({"planning": [[reading]], "implementation": [steps]}) as model:
        setup = f'{blind} && mkdir -p "$PYTHONUSERBASE/bin"'
        status = runs.run(checkout, setup_command=setup, test_command=f"{blind} && {runs.TEST_COMMAND}")
    assert (status["state"], status["proof"]["evidence"]) == ("merged", "red_to_green")
    brief, store, folders, cache = (each.news for each in model.requests_of("implementation")[:4])
    reads = model.requests_of("planning")[1].news
    assert "helmctl chat" not in brief
    assert "out of sight" in store
    assert folders.count("read-only\n") == 3, folders
    assert "cached" in cache
    assert "private-key" not in reads
    assert reads.count("The sandbox hides") == 3, reads
    assert "def total(prices)" in reads
    assert runs.on_target(checkout, "cart.py") == runs.FIXED
    assert store_file().stat().st_size
    runs.until(lambda: not home_beside(temp_for(state_dir() / "runs" / status["id"])).exists())


def test_a_proof_outside_a_run_is_confined_too(checkout):
    repos.commit(checkout, {"README.md": "A shop.\n"})
    proving = ("prove", "--base", "origin/main", "--dir", checkout, "--test-command")
    assert runs.ask(*proving, f"test ! -e {checkout}/cart.py && test -e cart.py")["passed"]
    runs.set_policy(wrapper=["false"])
    assert runs.ask(*proving, "true", code=1)["errors"][0]["code"] == "sandbox_unavailable"
