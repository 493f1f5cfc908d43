import json
import subprocess

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.documents.fault import Refused
from helm_tools.documents.read import load_schema
from helm_tools.documents.syntax import yaml_text
from helm_tools.documents.values import branch
from helm_tools.draft.cautions import unheard_lines
from helm_tools.packet.load import load_packet, normal_form, packet_from
from helm_tools.packet.model import Budget
from helm_tools.shared.errors import BadInput
from tests.support.documents import PACKET, faults
from tests.support.programs import helmctl


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "packet.yaml").write_text(text)
        return load_packet(str(tmp_path / "packet.yaml"))

    return load


def test_the_seven_fields_are_enough(load):
    packet = load(PACKET)
    assert (packet.merge, packet.budget, packet.success_criteria) == (
        "when_clean",
        Budget(),
        ("a@ is refused",),
    )
    assert "is empty | it needs task, project_dir" in faults(load, "# to do\n")[0]


@pytest.mark.parametrize(
    ("typed", "below_home"), [("~/my shop/", "my shop"), ("~", ""), ("$HOME/shop", "shop")]
)
def test_home_is_expanded(load, scratch_home, typed, below_home):
    assert load(PACKET.replace("/srv/shop", typed)).project_dir == str(scratch_home / below_home)


@pytest.mark.parametrize("name", ["main", "Main", "refs/heads/main", "main/fix"])
def test_the_branch_is_not_the_target(load, name):
    (fault,) = faults(load, PACKET.replace("validate-email", name))
    assert "line 5, branch_name" in fault
    assert "pr_target" in fault


@given(
    st.lists(st.sampled_from([*"ab1é-./@{~^:?*[\\ ", ".lock", "HEAD"]), min_size=1, max_size=4).map("".join)
)
def test_a_branch_name_is_valid_exactly_when_git_says_so(name):
    by_git = subprocess.run(["git", "check-ref-format", f"refs/heads/{name}"]).returncode == 0
    try:
        accepted = branch(name) == name
    except Refused:
        accepted = False
    assert accepted == (by_git and name not in ("HEAD", "@") and not name.startswith("-"))


@pytest.mark.parametrize("pattern", ["!", "a\\", "#a", "./", "[z-a]", "../a", "/srv/shop/db", "~/shop/db"])
@pytest.mark.parametrize("field", ["protected_paths", "test_paths"])
def test_a_pattern_that_would_match_nothing_is_refused(load, field, pattern):
    (fault,) = faults(load, f"{PACKET}{field}: ['{pattern}']\n")
    assert f"line 8, {field}" in fault


def test_none_means_no_command(load):
    packet = load(PACKET.replace("python -m pytest -q", "none") + "setup_command: none\n")
    assert packet.untested
    assert packet.setup_command is None


def test_leaving_the_suite_to_checks_needs_a_quick_command(load):
    assert "add a quick_test_command" in faults(load, PACKET + "full_suite: checks\n")[0]
    assert load(PACKET + "full_suite: checks\nquick_test_command: make one\n").full_suite == "checks"


@pytest.mark.parametrize("report", ["/srv/shop/report.xml", "~/report.xml"])
def test_a_report_outside_the_proofs_checkout_is_refused(load, report):
    """Helm deletes a stale report before each cell."""
    [fault] = faults(load, f"{PACKET}junit_xml: {report}\n")
    assert f'junit_xml: "{report}" is absolute | give it from the top of the repository' in fault


def test_both_written_forms_give_the_packet_back(load):
    task = "Fix: this #12\n\n  and that " * 9000 + "too"
    extra = {"task": task, "branch_name": "1.10", "budget": {"usd": 2.5}, "env": {"PORT": "${PORT_web}"}}
    packet = packet_from(normal_form(load(PACKET)) | extra, "test")
    assert packet.task == task
    assert load(yaml_text(normal_form(packet))) == load(json.dumps(normal_form(packet))) == packet
    jsonschema.validate(normal_form(packet), load_schema("packet"))


def test_check_prints_the_normal_form(load):
    done = helmctl("packet", "check", "-", "--json", stdin=PACKET)
    assert json.loads(done.stdout) == normal_form(load(PACKET))


def test_check_says_what_the_policy_takes_away():
    done = helmctl("packet", "check", "-", stdin=PACKET + "budget: {usd: 50}\n")
    assert "Budget: $20 and 240 minutes" in done.stdout
    assert "the packet's 50 does not apply" in done.stdout


def test_check_lists_every_fault_and_exits_2():
    done = helmctl("packet", "check", "-", "--json", stdin=PACKET + "merge: later\nquik: yes\n")
    assert done.returncode == 2
    assert "error: standard input, line 9, quik: is not a known key\n  did you mean quick?" in done.stderr
    assert len(json.loads(done.stdout)["errors"]) == 2


@pytest.mark.parametrize(
    ("typed", "commands"),
    [
        ("ruff check --select E,F .", ("ruff check --select E,F .",)),
        ("\n  - ruff check --select E,F .\n  - mypy\n  - mypy", ("ruff check --select E,F .", "mypy")),
        ("|\n  cd web\n  npm run lint", ("cd web\nnpm run lint",)),
        ("None", ()),
        ("[]", ()),
    ],
)
def test_lint_commands_are_a_command_or_a_list_and_never_split(load, typed, commands):
    assert load(f"{PACKET}lint_commands: {typed}\n").lint_commands == commands


def test_a_comma_in_brackets_does_not_cut_a_command_in_silence(load):
    with pytest.raises(BadInput, match="ends this command at the comma"):
        load(f"{PACKET}lint_commands: [ruff check --select E,F .]\n")
    assert load(f"{PACKET}lint_commands: [ruff check ., mypy,ty]\n").lint_commands == (
        "ruff check .",
        "mypy",
        "ty",
    )


@pytest.mark.parametrize(
    ("command", "warnings"),
    [
        ("ruff check .\nmypy", 1),
        ("cd web\nnpm run lint", 0),
        ("ruff check . &&\nmypy", 0),
        ("set -eu\na\nb", 0),
    ],
)
def test_a_line_whose_failure_would_go_unseen_is_warned_of(load, command, warnings):
    assert len(list(unheard_lines(load(f"{PACKET}lint_commands: {json.dumps(command)}\n")))) == warnings
