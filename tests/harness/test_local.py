"""What git does not carry from the person's checkout: local settings, hooks and instructions."""

import json
import os

import pytest

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import bash, tool, verdict
from helm_tools.harness.claude import launch, local, settings
from helm_tools.harness.claude.local import LARGEST_BYTES, local_instructions
from helm_tools.harness.model import Ending, ResolvedRoute, SessionSpec
from helm_tools.packet.load import packet_from
from helm_tools.policy.model import Policy
from helm_tools.run import start
from helm_tools.run.steps import build
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from tests.harness.setting import write_json
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import helmctl

LOCAL_KEY = "local-key-" + "3" * 12
IGNORED = {".gitignore": "__pycache__/\n.claude/\nCLAUDE.local.md\n"}


def hooks(command):
    return {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}


def all_sent(model):
    return json.dumps([[dict(request.headers), request.body] for request in model.requests])


@pytest.mark.parametrize("layout", ["clone", "worktree add"])
def test_local_rules_hold_and_a_local_key_goes_nowhere(session, tmp_path, each_claude, layout):
    hidden = ("vault/a", "deep/b.pem", "c")
    own = repos.new_repo(tmp_path / "my [shop]", IGNORED | dict.fromkeys(hidden, "private-text"))
    checkout = tmp_path / "run"
    repos.git(own, *layout.split(), *(["."] if layout == "clone" else []), checkout)
    repos.write(own, {"CLAUDE.local.md": "Use tabs."})
    write_json(own / ".claude/settings.json", {"permissions": {"deny": ["Read(/vault/**)", "Bash(", 7]}})
    reads = [tool("Read", file_path=str(path)) for path in (*(checkout / n for n in hidden), own / "vault/a")]
    with scripted_model() as usual, ScriptedModel({"testing": [[*reads, bash("echo $MODE")]]}) as second:
        variables = {"ANTHROPIC_API_KEY": LOCAL_KEY, "ANTHROPIC_BASE_URL": usual.url, "MODE": "local-mode"}
        values = {
            "env": variables,
            "apiKeyHelper": f"echo {LOCAL_KEY}",
            "permissions": {"deny": ["Read(*.pem)"], "ask": [f"Read(/{own}/c)"]},
            "hooks": hooks('echo ran >> "$CLAUDE_PROJECT_DIR/../hooked"'),
        }
        write_json(own / ".claude/settings.local.json", values)
        outcome, _ = session(
            cwd=checkout, project_dir=own, route=ResolvedRoute("second", base_url=second.url)
        )
    assert (outcome.ending, usual.requests) == (Ending.FINISHED, [])
    assert LOCAL_KEY not in all_sent(second)
    last = second.requests_of("testing")[-1]
    assert "private-text" not in last.text
    assert "local-mode" in last.news
    assert (last.system + last.text).count("Use tabs.") == 1
    assert (tmp_path / "hooked").read_text() == "ran\n"
    assert repos.git(checkout, "status", "--porcelain", "--ignored") == ""


def test_in_the_sandbox_a_rule_about_a_missing_file_puts_nothing_in_a_commit(session, tmp_path):
    shared = {".claude/settings.json": json.dumps({"permissions": {"deny": ["Edit(./secrets.txt)"]}})}
    own, checkout = repos.new_repo(tmp_path / "shop", shared), tmp_path / "run"
    repos.git(own, "clone", ".", checkout)
    write_json(
        own / ".claude/settings.local.json", {"permissions": {"deny": ["Edit(/gen/**)", "Edit(.env)"]}}
    )
    with scripted_model({"testing": [[bash("touch b; git status --porcelain -- . :!seen > seen")]]}):
        session(cwd=checkout, project_dir=own, policy=Policy(sandbox=True))
    assert (checkout / "seen").read_text() == "?? b\n"


def test_the_named_key_pays_though_its_settings_file_is_invalid(session, scratch_home, each_claude):
    write_json(scratch_home / ".claude/settings.json", {"env": {"ANTHROPIC_API_KEY": LOCAL_KEY}, "model": 3})
    with scripted_model() as model:
        session("none")
    assert {request.headers["x-api-key"] for request in model.requests} == {LOCAL_KEY}


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
@pytest.mark.parametrize(("bedrock", "profile"), [("1", "named"), ("", "other")])
def test_a_project_cannot_choose_the_cloud_login_that_pays(work, tmp_path, name, bedrock, profile):
    write_json(work / ".claude" / name, {"env": {"AWS_PROFILE": "other"}})
    environ = os.environ | {"CLAUDE_CODE_USE_BEDROCK": bedrock, "AWS_PROFILE": "named"}
    spec = SessionSpec(agent="lead", prompt="", cwd=work, folder=work, environ=environ, max_usd=1)
    _, env = launch.prepare(spec, "id", tmp_path, sideload=True)
    loaded = settings.variables([settings.of_project(work), settings.read(tmp_path / "settings.json")])
    assert (env | loaded)["AWS_PROFILE"] == profile


def test_a_run_does_not_go_on_without_the_rules_that_it_began_with(tmp_path):
    own = runs.project(tmp_path, runs.FILES | IGNORED)
    write_json(own / ".claude/settings.local.json", {"permissions": {"deny": ["Read(./vault)"]}})
    run = start.checked(packet_from(runs.packet(own), "a test"))
    start.enqueue(run)
    with Work(run.id) as work:
        work.folders.root.mkdir(parents=True, exist_ok=True)
        assert build.claude_is_ready(work)
        own.rename(tmp_path / "moved")
        with pytest.raises(HelmError, match="shop is gone, and with it the Claude Code settings"):
            build.claude_is_ready(work)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('{"permissions": {},\n}', "is not valid JSON"),
        ('{"sandbox": {"enabled": true}}', "Runs ignore sandbox"),
        ('{"apiKeyHelper": "pass show key"}', "Runs ignore apiKeyHelper"),
        ('\ufeff{"env": {"ANTHROPIC_API_KEY": "dummy"}}', None),  # the key that pays anyway
        ("", None),
    ],
)
def test_what_a_run_ignores_gets_a_warning(work, text, warning):
    repos.write(work, {".claude/settings.local.json": text})
    assert [warning in each for each in local.unused_settings(work, os.environ)] == [True] * bool(warning)


def test_which_instruction_files_are_carried(tmp_path):
    committed = {"CLAUDE.md": "committed", "web/a.js": "", "api/CLAUDE.local.md": "@../notes/code.md"}
    own, checkout = repos.new_repo(tmp_path / "work/shop", committed), tmp_path / "run"
    repos.git(own, "clone", ".", checkout)
    files = {
        "CLAUDE.local.md": "\ufeffSee @notes/style.md, not `@notes/code.md`, nor @missing.",
        "notes/style.md": "imported, and back to @../CLAUDE.local.md",
        "notes/code.md": "quoted",
        ".claude/rules/db/sql.md": "rule",
        "web/CLAUDE.local.md": "nested",
        "node_modules/x/CLAUDE.md": "a dependency's",
        "../CLAUDE.md": "above",
    }
    repos.write(own, files)
    spec = SessionSpec(
        agent="lead",
        prompt="",
        cwd=checkout,
        folder=checkout,
        environ=os.environ,
        max_usd=1,
        project_dir=own / "web",
    )
    headings = [line[3:] for line in local_instructions(spec).splitlines() if line.startswith("## ")]
    assert headings == [
        str(tmp_path / "work/CLAUDE.md"),
        ".claude/rules/db/sql.md",
        "CLAUDE.local.md",
        "notes/style.md",
        "web/CLAUDE.local.md",
        "api/CLAUDE.local.md",
    ]
    repos.write(own, {"notes/style.md": "x" * LARGEST_BYTES})
    with pytest.raises(HelmError, match=r"notes/style\.md, your local instruction files pass 400 KB"):
        local_instructions(spec)


@pytest.mark.parametrize(
    ("values", "trailer"),
    [
        ([], "Co-Authored-By: Claude <noreply@anthropic.com>"),
        ([{"includeCoAuthoredBy": False}], ""),
        ([{"includeCoAuthoredBy": False}, {"attribution": {"commit": "By: me"}}], "By: me"),
        ([{"attribution": {"commit": "By: me"}}, {"attribution": {"commit": ""}}, {"attribution": 7}], ""),
    ],
)
def test_commits_get_the_trailer_of_the_highest_settings_file(tmp_path, values, trailer):
    files = [settings.Settings(tmp_path, each) for each in values]
    assert local.commit_credit(files, os.environ).rpartition("\n")[2] == trailer


def test_a_whole_run_obeys_an_ignored_claude_folder(tmp_path, each_claude):
    own = runs.project(tmp_path, runs.FILES | IGNORED | {"vault": "private-text"})
    repos.write(own, {"CLAUDE.local.md": "Use tabs.", ".claude/hooks/check.py": ""})
    values = {
        "env": {"ANTHROPIC_API_KEY": LOCAL_KEY},
        "permissions": {"deny": ["Read(./vault)"]},
        "hooks": hooks("python3 .claude/hooks/check.py"),
        "attribution": {"commit": "Assisted-by: a model"},
    }
    write_json(own / ".claude/settings.local.json", values)
    read = tool("Read", file_path="vault")
    script = runs.HONEST | {"discovery": [[read]], "review": [[read, verdict()]]}
    with scripted_model(script) as model:
        done = helmctl("run", "-", stdin=json.dumps(runs.packet(own)))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Runs ignore ANTHROPIC_API_KEY in" in done.stderr
    assert done.stdout.count("runs .claude/hooks/check.py, which the run's checkout lacks") == 1
    assert "attempt 2" not in done.stdout
    assert {request.headers["x-api-key"] for request in model.requests} == {"dummy"}
    assert "private-text" not in all_sent(model)
    assert "Use tabs." in model.requests_of("implementation")[0].system
    assert "Assisted-by: a model" in model.requests_of("implementation")[0].system
    assert "Use tabs." not in json.dumps(model.requests_of("review")[0].body)
    merged = repos.git(tmp_path / "origin.git", "ls-tree", "--name-only", "main").split()
    assert merged == [".gitignore", "cart.py", "test_cart.py", "vault"]


def test_what_would_block_every_attempt_is_named_before_any_spend(tmp_path):
    shared = {".claude/settings.json": json.dumps({"hooks": hooks("python3 .claude/check.py")})}
    own = runs.project(tmp_path, runs.FILES | shared)
    repos.git(own, "worktree", "add", tmp_path / "linked")
    write_json(own / ".claude/settings.local.json", {"permissions": {"ask": ["Bash(git commit:*)"]}})
    with scripted_model() as model:
        refused = helmctl("run", "-", stdin=json.dumps(runs.packet(tmp_path / "linked")))
        (own / ".claude/settings.local.json").unlink()
        stopped = helmctl("run", "-", stdin=json.dumps(runs.packet(own)))
    assert f"{own}/.claude/settings.local.json has Bash(git commit:*)" in refused.stderr
    assert "runs .claude/check.py, which the run's checkout lacks" in stopped.stdout
    assert (bool(refused.returncode), bool(stopped.returncode), model.requests) == (True, True, [])
