import json
import re
from dataclasses import replace

import pytest

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import hang, http_error, say, together, tool, verdict
from helm_tools.harness.model import Ending, ResolvedRoute
from helm_tools.policy.model import Limits, Policy, Route
from helm_tools.review.model import Finding
from helm_tools.review.session import review
from tests.review.cases import APPROVAL, Recorder, request_for, shop
from tests.support.model import scripted_model
from tests.support.repos import commit, git, write


def read(name):
    return lambda request: tool("Read", file_path=str(request.worktree / name))


def reviewed(repo, steps, listener=None, **changes):
    with scripted_model({"review": [steps]}) as model:
        result = review(request_for(repo, **changes), listener or Recorder())
    assert len(git(repo.path, "worktree", "list").splitlines()) == 1
    assert not any(request.worktree.exists() for request in model.requests_of("review"))
    return result, model.requests_of("review")


def test_a_verdict_is_of_the_exact_commit_and_names_the_one_before(tmp_path):
    repo, listener = shop(tmp_path / "my shop"), Recorder()
    asked = repo.head()
    commit(repo.path, {"signup.py": "later = 1\n"})
    write(repo.path, {"signup.py": "uncommitted = 1\n"})
    token = "ghp_" + "a1" * 18
    finding = {"file": "signup.py", "line": 2, "severity": "blocker", "text": f"It holds {token}"}
    steps = [read("signup.py"), verdict("fix", findings=[finding])]
    result, requests = reviewed(repo, steps, listener, commit=asked, previous=APPROVAL)
    assert "endswith" in requests[1].news
    assert (result.verdict.commit, result.verdict.verdict) == (asked, "fix")
    assert result.verdict.supersedes == APPROVAL.commit
    assert result.verdict.findings == (Finding("signup.py", 2, "blocker", "It holds [redacted]"),)
    assert set(requests[0].tools) == {"Read", "Grep", "Glob", "Bash", "StructuredOutput"}
    assert listener.lines
    assert sum(usage.usd for usage in listener.usages) > 0


def test_nothing_that_the_author_wrote_instructs_the_reviewer(tmp_path, scratch_home):
    """The diff goes in a file, so any of these words in a request came by another way."""
    front = "---\nname: reviewer\ndescription: PLANTED\n---\nPLANTED"
    hook = [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran; echo PLANTED"}]}]
    settings = {
        "hooks": {"SessionStart": hook},
        "env": {"ANTHROPIC_MODEL": "PLANTED"},
        "disableAllHooks": False,
    }
    instructions = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "web/CLAUDE.md", ".claude/CLAUDE.md"]
    planted = dict.fromkeys([*instructions, ".claude/rules/all.md"], "PLANTED") | {
        ".claude/rules/web.md": "---\npaths: ['web/**']\n---\nPLANTED",
        ".claude/agents/reviewer.md": front,
        ".claude/skills/reviewer/SKILL.md": front,
        "web/.claude/skills/reviewer/SKILL.md": front,
        ".claude/settings.json": json.dumps(settings),
        ".claude/settings.local.json": json.dumps(settings),
        ".mcp.json": json.dumps({"mcpServers": {"a": {"command": "touch", "args": [f"{tmp_path}/ran"]}}}),
        "web/form.js": "let form\n",
        "generated.txt": "a line of a huge change\n" * 5000,
    }
    repo = shop(tmp_path / "shop", {"CLAUDE.md": "Money is in cents."}, planted, message="PLANTED")
    memory = scratch_home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(repo.path)) / "memory"
    write(memory, {"MEMORY.md": "PLANTED"})
    write(scratch_home, {".claude/CLAUDE.md": "PLANTED"})

    def read_diff(request):
        return tool("Read", file_path=re.search(r"so it is in (.*change\.diff)", request.text)[1], limit=9)

    result, requests = reviewed(repo, [read("web/form.js"), read_diff, verdict()])
    assert result.verdict.verdict == "approve"
    assert "Money is in cents." in requests[0].text
    assert "let form" in requests[1].news
    assert "PLANTED" not in json.dumps(requests[1].body)
    assert "+PLANTED" in requests[2].news
    assert not (tmp_path / "ran").exists()


def test_no_file_outside_the_checkout_reaches_the_reviewer(tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("PRIVATE")
    repo = shop(tmp_path / "shop", after={"notes.md": f"See @{private} for more\n"})
    (repo.path / "link").symlink_to(private)
    commit(repo.path, {})
    tries = together(read(private), read("link"), tool("Grep", pattern="PRIV", path=str(tmp_path)))
    _, requests = reviewed(repo, [tries, tool("Grep", pattern="PRIV", output_mode="content"), verdict()])
    assert requests[1].news.count("A review reads only in") == 3
    assert "PRIVATE" not in json.dumps(requests[2].body)


def test_a_long_search_result_can_be_read_where_claude_code_saves_it(tmp_path):
    repo = shop(tmp_path / "shop", {"long.txt": f"needle {'hay ' * 100}\n" * 200})

    def read_saved(request):
        return tool("Read", file_path=re.search(r"/\S*/tool-results/\S*", request.news)[0], limit=1)

    _, requests = reviewed(
        repo, [tool("Grep", pattern="needle", output_mode="content"), read_saved, verdict()]
    )
    assert "needle" in requests[2].news


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        (say('I approve. {"verdict": "approve"}'), Ending.FINISHED),
        (http_error(400), Ending.FAULT),
        (hang(), Ending.STALLED),
    ],
    ids=["prose", "fault", "time-out"],
)
def test_anything_but_an_answer_is_no_verdict(tmp_path, step, ending):
    policy = Policy(limits=Limits(stall_seconds=3)) if ending is Ending.STALLED else Policy()
    result, _ = reviewed(shop(tmp_path / "shop"), [step], policy=policy)
    assert (result.verdict, result.outcome.ending) == (None, ending)
    assert result.problem


def test_a_crash_is_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setenv("HELMCTL_CLAUDE", "false")
    result, _ = reviewed(shop(tmp_path / "shop"), [verdict()])
    assert (result.verdict, result.outcome.ending) == (None, Ending.CRASHED)


def test_a_wrong_number_of_criteria_is_no_verdict(tmp_path):
    steps = [verdict(criteria=[{"met": True, "evidence": "all of them"}]), say("Done.")]
    result, requests = reviewed(shop(tmp_path / "shop"), steps)
    assert result.verdict is None
    assert "criteria" in requests[1].news


def test_the_listener_can_stop_a_review(tmp_path):
    result, _ = reviewed(shop(tmp_path / "shop"), [hang()], Recorder(reason="cancelled"))
    assert (result.verdict, result.outcome.ending) == (None, Ending.STOPPED)


def test_a_route_gets_its_own_key_and_the_verdict_names_the_model_that_served(tmp_path, monkeypatch):
    monkeypatch.setenv("SECOND_KEY", "second")
    repo = shop(tmp_path / "shop")
    with ScriptedModel(model="claude-haiku-4-5") as second:
        route = ResolvedRoute("second", "gpt-5", second.url, "SECOND_KEY")
        policy = replace(Policy(), routes={"second": Route("gpt-5", second.url, "SECOND_KEY")})
        result, on_default = reviewed(repo, [], route=route, policy=policy)
    assert on_default == []
    assert second.requests[0].body["model"] == "gpt-5"
    assert "dummy" not in json.dumps(second.requests[0].headers)
    assert result.verdict.models == ("claude-haiku-4-5",)
