"""Every command, flag, path, tool and example in a prompt is real. That shows the wiring, not the quality."""

import dataclasses
import json
import re
import shlex
from pathlib import Path

import click
import pytest
import yaml

from helm_tools import __version__
from helm_tools.cli.main import helmctl
from helm_tools.guards.bounds import HELM_FILES, Bounds
from helm_tools.guards.guard import judge, tools_of
from helm_tools.harness.claude.plugins import read_prompt
from helm_tools.packet.load import load_packet
from helm_tools.packet.model import Packet
from helm_tools.run.reports import QUESTION_KINDS, question_options, read_report, reminder
from helm_tools.run.state import State
from helm_tools.shared.stage import AGENT_STAGES, ARTIFACTS, Stage
from tests.support.programs import ROOT

PATTERNS = ("CLAUDE.md", "agents/*.md", "skills/*/SKILL.md", "agents/briefs/brief*.j2")
PROMPTS = {str(f.relative_to(ROOT)): f.read_text() for each in PATTERNS for f in sorted(ROOT.glob(each))}
ORCHESTRATOR = PROMPTS["skills/orchestrator/SKILL.md"]
MONITORS = json.loads((ROOT / "monitors/monitors.json").read_text())
CALL = re.compile(r'(?:^|`|bin/)helmctl"? ([^`\n<]+)', re.MULTILINE)
CALLS = {
    call.strip().removesuffix("'") if call.count("'") % 2 else call.strip()
    for text in [*PROMPTS.values(), *(monitor["command"] for monitor in MONITORS)]
    for call in CALL.findall(text)
}


def examples(name):
    return re.findall(r"^```markdown\n(.*?)^```", PROMPTS[name], re.MULTILINE | re.DOTALL)


def bounds_of(stage):
    return Bounds(stage, Path("/state/worktree"), "fix", Path("/shop"), Path("/state"), Path("/state/tmp"))


@pytest.mark.parametrize("call", sorted(CALLS))
def test_the_command_line_accepts_each_call(call):
    command, args = helmctl, shlex.split(call)
    context = click.Context(helmctl)
    while isinstance(command, click.Group) and args and not args[0].startswith("-"):
        command = command.get_command(context, args.pop(0))
        assert command
    _, extra, _ = command.make_parser(click.Context(command)).parse_args(args)
    assert extra == []


@pytest.mark.parametrize("name", PROMPTS)
def test_names_and_paths_exist(name):
    text = PROMPTS[name]
    assert set(re.findall(r"\.helm/([\w.]*\w)", text)) <= HELM_FILES
    for path in re.findall(r"`((?:bin|skills|docs|schemas)/[\w./-]+)", text):
        assert (ROOT / path).exists()
    for role in re.findall(r"\bhelm:(\w+)", text):
        assert f"agents/{role}.md" in PROMPTS or f"skills/{role}/SKILL.md" in PROMPTS


@pytest.mark.parametrize("name", [name for name in PROMPTS if name.endswith(".md")])
def test_no_prompt_has_a_line_that_could_pass_for_helms(name):
    assert not re.search(r"(Next stage|Helm stage|Worktree):\s*[\w/]", PROMPTS[name])


@pytest.mark.parametrize("stage", AGENT_STAGES)
def test_an_agent_lists_the_tools_that_the_guard_allows(stage):
    front, _ = read_prompt(ROOT / "agents" / f"{stage}.md")
    unneeded = set() if stage == "planning" else {"Grep", "Glob"}  # the others have Bash, or the diff
    assert set(front["tools"].split(", ")) == set(tools_of(bounds_of(stage))) - unneeded


def test_the_lead_can_call_only_the_stages():
    front, _ = read_prompt(ROOT / "agents/lead.md")
    assert front["tools"] == f"Agent({', '.join(f'helm:{stage}' for stage in AGENT_STAGES)})"


@pytest.mark.parametrize("stage", AGENT_STAGES)
def test_a_stage_that_follows_its_template_needs_no_reminder(stage):
    name = f"agents/{stage}.md"
    [template] = examples(name)
    assert read_report(stage, [template]).kind == "work"
    assert reminder(stage, template) is None
    assert f"saves it as `.helm/{ARTIFACTS[stage]}`" in PROMPTS[name]
    assert all(f"`{kind}`" in PROMPTS[name] for kind in QUESTION_KINDS)


def test_the_escalation_skills_examples_are_read_as_meant():
    escalation, question = (read_report(Stage.PR, [text]) for text in examples("skills/escalation/SKILL.md"))
    assert escalation.kind == "escalation"
    assert question.valid_question
    assert len(question_options(escalation.text)) == len(question_options(question.text)) == 2


@pytest.mark.parametrize(
    "name", ["agents/implementation.md", "agents/testing.md", "agents/briefs/brief.md.j2"]
)
def test_the_guard_allows_what_a_stage_is_told_to_run(name):
    commands = re.findall(r"(?<!no )`((?:git|helmctl) [^`]+)`", PROMPTS[name])
    bounds = bounds_of(Stage.IMPLEMENTATION)
    assert {judge("Bash", {"command": command}, bounds.worktree, bounds) for command in commands} == {None}


def test_the_orchestrators_packet_is_valid(tmp_path):
    text = re.search(r"<<'EOF'\n(.*?)^EOF", ORCHESTRATOR, re.MULTILINE | re.DOTALL)[1]
    (Path.home() / "shop").mkdir()
    (tmp_path / "packet.yaml").write_text(text)
    assert load_packet(str(tmp_path / "packet.yaml")).branch_name == yaml.safe_load(text)["branch_name"]


def test_the_orchestrator_names_real_fields_and_every_state():
    def first_column(heading):
        table = ORCHESTRATOR.partition(f"| {heading} |")[2].partition("\n\n")[0]
        return {word for row in table.splitlines()[2:] for word in re.findall(r"`(\w+)", row.split("|")[1])}

    assert (
        {"quick", "context"} <= first_column("Field") <= {field.name for field in dataclasses.fields(Packet)}
    )
    assert first_column("State") == set(State)


def test_the_plugin_has_the_packages_version():
    assert json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["version"] == __version__
