"""The manual's commands, links and examples are true."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from helm_tools.cli.main import helmctl
from helm_tools.demo import shop
from helm_tools.documents.read import load_schema, read_data
from helm_tools.harness.model import Ending, FaultKind
from helm_tools.run.state import State
from helm_tools.shared.stage import AGENT_STAGES, Stage
from helm_tools.shared.stops import Stop
from tests.support.model import scripted_model
from tests.support.programs import ROOT

FILES = [path for pattern in ("*.md", "docs/*.md", "schemas/*.md") for path in sorted(ROOT.glob(pattern))]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in FILES}
CALL = re.compile(r"(?:^(?:\$ )?|`|bin/|\| )helmctl ([^`\n]+)", re.MULTILINE)
# What differs from one run to the next: times, commits, the run's id and the scripted model's address.
VARYING = re.compile(r"\d\d:\d\d:\d\d|\b[0-9a-f]{7,12}\b|(?<=shop-)\w{4}|, at 127\.0\.0\.1:\d+")
# An error in any of these can reach a supervisor, which escalates with its code.
UNDER_A_SUPERVISOR = (
    "run/session run/steps run/supervisor.py run/queue.py run/budget.py run/worktree.py run/remedies.py "
    "harness forge git sandbox store documents memory/packs.py shared/process.py shared/locks.py"
)
# The run waits these out, or they only answer a person's command.
NEVER_ESCALATED = {"forge_unavailable", "remote_unreachable", "ended", "no_worktree", "tmux"}
each_page = pytest.mark.parametrize("name", PAGES)


def words_of(call):
    """Up to the first pipe, redirection or comment."""
    lexer = shlex.shlex(call.removesuffix("\\"), posix=True, punctuation_chars="|<>&;")
    lexer.whitespace_split = True
    lexer.commenters = ""
    for word in lexer:
        if word[0] in "|<>&;" or word == "#":
            return
        yield word.strip("[]")


@each_page
def test_each_command_and_flag_exists(name):
    for call in CALL.findall(PAGES[name]):
        command, words = helmctl, list(words_of(call))
        while isinstance(command, click.Group) and words and words[0].islower() and words[0][0] != "-":
            command = command.get_command(click.Context(helmctl), words.pop(0).partition("|")[0])
            assert command, call
        known = {
            "--help",
            *(flag for param in command.params for flag in (*param.opts, *param.secondary_opts)),
        }
        assert {word for word in words if re.fullmatch(r"--[a-z-]+", word)} <= known, call


@each_page
def test_each_link_leads_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_each_yaml_example_fits_a_schema():
    schemas = {kind: load_schema(kind) for kind in ("policy", "packet", "defaults", "plan")}
    examples = [text for page in PAGES.values() for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]
    assert len(examples) > 5
    for text in examples:
        data = yaml.safe_load(text)
        fitting = [schema for schema in schemas.values() if data.keys() <= schema["properties"].keys()]
        assert fitting, text
        read_data(data, "an example", fitting[0] | {"required": []})


def test_the_readme_leads_to_every_page():
    assert [
        name for name in PAGES if name.startswith("docs/") and f"({name})" not in PAGES["README.md"]
    ] == []


def test_every_command_state_and_blocker_is_documented():
    context = click.Context(helmctl)
    commands = [
        name for name in helmctl.list_commands(context) if not helmctl.get_command(context, name).hidden
    ]
    assert [word for word in [*commands, *State] if f"`{word}" not in PAGES["docs/commands.md"]] == []


def codes_in(file):
    for call in (node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call)):
        given = [keyword.value for keyword in call.keywords if keyword.arg == "code"]
        if ast.unparse(call.func).endswith(("Escalation", "escalate", "Restarted", "Blocker")):
            given += call.args[:1]
        yield from (each.value for each in given if isinstance(each, ast.Constant) and each.value)


def test_every_code_that_can_stop_a_run_is_in_the_table_and_so_in_the_manual():
    places = [ROOT / "helm_tools" / name for name in UNDER_A_SUPERVISOR.split()]
    files = [file for place in places for file in ([place] if place.suffix else place.rglob("*.py"))]
    codes = {
        *(code for file in files for code in codes_in(file)),
        *(f"{stage}_failed" for stage in (*AGENT_STAGES, Stage.REVIEW)),
        *(set(FaultKind) - {FaultKind.OVERLOADED, FaultKind.OTHER}),  # `route_down` and `model_fault`
        Ending.STALLED,
        Ending.CRASHED,
    } - NEVER_ESCALATED
    assert sorted(codes - set(Stop)) == []
    assert subprocess.run([sys.executable, ROOT / "scripts/stops", "--check"]).returncode == 0


def steady(text):
    return VARYING.sub("", text.replace(str(Path.home()), "/home/me"))


def test_the_first_run_goes_as_it_is_shown():
    shop.make_project(Path.home())
    session = "".join(re.findall(r"```console\n(.*?)```", PAGES["docs/first-run.md"], re.DOTALL))
    (enter, _), *steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
    with scripted_model(shop.SCRIPT):
        for command, shown in steps:
            done = subprocess.run(
                f"{enter} && {command}", shell=True, capture_output=True, text=True, timeout=200
            )
            assert done.returncode == 0, command + done.stdout + done.stderr
            pattern = r"(?:.*\n)*".join(map(re.escape, steady(shown).split("...\n")))
            assert re.fullmatch(pattern, steady(done.stdout)), command + "\n" + done.stdout
    assert "not domain" in (Path.home() / "shop" / "signup.py").read_text()


def test_the_readme_quotes_the_demo():
    quoted = re.findall(r"^\d\d:\d\d:\d\d .*", PAGES["README.md"], re.MULTILINE)
    said = subprocess.run(["helmctl", "demo"], capture_output=True, text=True, timeout=200).stdout
    lines = iter(steady(said).splitlines())
    assert quoted
    assert [line for line in quoted if steady(line) not in lines] == [], said
    shutil.rmtree(re.search(r"HELMCTL_HOME=(\S+)/state ", said)[1])
