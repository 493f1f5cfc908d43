"""The manual's commands, links and examples are true."""

import re
import shlex

import click
import pytest
import yaml

from helm_tools.cli.main import helmctl
from helm_tools.documents.read import read_data
from helm_tools.documents.schema import load_schema
from helm_tools.run.core import gate
from helm_tools.run.core.state import State
from tests.support.programs import ROOT

FILES = [path for pattern in ("*.md", "docs/*.md", "schemas/*.md") for path in sorted(ROOT.glob(pattern))]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in FILES}
CALL = re.compile(r"(?:^(?:\$ )?|`|bin/|\| )helmctl ([^`\n]+)", re.MULTILINE)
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
    assert [code for code in gate.REMEDIES if f"`{code}`" not in PAGES["docs/merge.md"]] == []
