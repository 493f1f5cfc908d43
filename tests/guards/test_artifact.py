import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.run.reports import (
    MAX_TITLE,
    ReportKind,
    pr_title_and_body,
    question_options,
    read_report,
    reminder,
)
from helm_tools.run.session.handoff import handoff_problem
from helm_tools.shared.stage import AGENT_STAGES, Stage

REPORT = "## Summary\nIt rounds twice.\n\n## Relevant files\ncart.py\n\n## Risks\nNone."
PROSE = "The total is rounded twice, in cart.py and in tax.py."
QUESTION = "## Question\nKind: judgment\nUp or down?"
IDLE_QUESTION = "## Question\nKind: confirmation\nShall I go on?"
ESCALATION = "## Escalation\nThere is no cart."


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (REPORT, "work"),
        (PROSE, "work"),
        (" \n", "empty"),
        (ESCALATION, "escalation"),
        (f"I cannot go on.\n\n{ESCALATION}", "escalation"),
        ("**Escalation**\nNo cart.", "escalation"),
        ("### escalation: no cart\r\n", "escalation"),
        (f"```markdown\n{QUESTION}\n```", "question"),
        (f"{REPORT}\n\n## Escalation\nNone needed.", "work"),
        (f"The template is:\n```\n{ESCALATION}\n```", "work"),
        ("## Question marks\nThey are escaped.", "work"),
    ],
)
def test_the_first_heading_says_how_a_stage_ended(message, kind):
    assert read_report(Stage.DISCOVERY, [message]).kind == kind


def test_a_pull_request_may_be_about_escalation():
    assert read_report(Stage.PR, ["# Escalation: page the owner\n\nText."]).kind is ReportKind.WORK
    assert read_report(Stage.PR, [ESCALATION]).kind is ReportKind.ESCALATION


@pytest.mark.parametrize(
    ("line", "kind", "valid"),
    [
        ("Kind: credentials", "credentials", True),
        ("\n**Kind:** `Irreversible`", "irreversible", True),
        ("kind: judgement", "judgment", True),
        ("Kind: confirmation", "confirmation", False),
        ("", None, False),
    ],
)
def test_a_question_has_a_kind(line, kind, valid):
    message = f"## Question\n{line}\nWhich?"
    ending = read_report(Stage.TESTING, [message])
    assert (ending.question_kind, ending.valid_question) == (kind, valid)
    assert (reminder(Stage.TESTING, message) is None) is valid


@pytest.mark.parametrize(
    ("messages", "kept"),
    [
        ([], ""),
        ([REPORT, "Sorry, done."], REPORT),
        ([PROSE, "Sorry, done."], PROSE),
        ([REPORT, ""], REPORT),
        (["Done.", PROSE], PROSE),
        ([PROSE, REPORT], REPORT),
        ([REPORT + " Really none.", REPORT], REPORT),
        ([PROSE, "## Risks\nNone."], f"{PROSE}\n\n## Risks\nNone."),
        ([REPORT, PROSE * 5], f"{REPORT}\n\n{PROSE * 5}"),
        ([REPORT, ESCALATION], ESCALATION),
        ([ESCALATION, "As I said."], ESCALATION),
        ([QUESTION, "I am waiting."], QUESTION),
        ([QUESTION, REPORT], REPORT),
        ([IDLE_QUESTION, PROSE], PROSE),
        ([IDLE_QUESTION, QUESTION], QUESTION),
    ],
)
def test_an_afterthought_never_replaces_a_report(messages, kept):
    assert read_report(Stage.DISCOVERY, messages).text == kept


def test_a_reminder_names_only_what_is_missing():
    assert "lacks ## Risks." in reminder(Stage.DISCOVERY, "# summary\na\n**Relevant Files:**\nb")
    assert "lacks # <title>" in reminder(Stage.PR, PROSE)
    assert "lacks ## Changes" in reminder(Stage.IMPLEMENTATION, "")
    assert reminder(Stage.TESTING, "### Test results\nPassed.") is None
    assert reminder(Stage.PLANNING, ESCALATION) is None


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("# Fix `a` in C#\n\nRuns $(b).\n\n# More", "Fix `a` in C#", "Runs $(b).\n\n# More"),
        ("Here it is:\n\n# Fix it\r\nText.", "Fix it", "Text."),
        ("```markdown\n# Fix it\n\n```sh\nls\n```\n```", "Fix it", "```sh\nls\n```"),
        ("Here it is:\n```markdown\n# Fix it\n\nText.\n```", "Fix it", "Text."),
        ("## Summary\nText.\n# Notes", "The task", "## Summary\nText.\n# Notes"),
        ("Run:\n```sh\n# a comment\n```", "The task", "Run:\n```sh\n# a comment\n```"),
        ("", "The task", ""),
    ],
)
def test_title_and_body(text, title, body):
    assert pr_title_and_body(text, "The task\nand its details") == (title, body)


def test_a_long_title_is_cut_at_a_word():
    title, _ = pr_title_and_body("# " + "word " * 100, "")
    assert len(title) <= MAX_TITLE
    assert title.endswith("word…")


def test_options_are_taken_from_their_section():
    text = (
        "## Escalation\n### Tried\n1. Luck\n### Options\n1. Round up,\n   always\n2) Down\n### State\n- Clean"
    )
    assert question_options(text) == ["Round up, always", "Down"]
    assert question_options(f"{QUESTION}\n**Options:**\n- Up\n- Down") == ["Up", "Down"]
    assert question_options(f"{QUESTION}\n- a fact\n1. Up\n2. Down") == ["Up", "Down"]
    assert question_options(QUESTION) == []


@pytest.mark.parametrize(
    ("summary", "missing"),
    [
        ("DONE: a\nREMAINING: b\nNEXT: c", None),
        ("<summary>## DONE\n- a\n\n**Remaining:** b\n\n10. **NEXT**:\nc</summary>", None),
        ("<summary>DONE: a\nREMAINING: b\nNEXT:\n</summary>", "NEXT."),
        ("DONE:\n-\nREMAINING: ...\nNEXT: c", "DONE, REMAINING."),
        ("<analysis>\nDONE: a\nREMAINING: b\nNEXT: c</analysis>", "DONE, REMAINING, NEXT."),
        ("", "DONE, REMAINING, NEXT."),
    ],
)
def test_a_handoff_needs_all_three_parts(summary, missing):
    problem = handoff_problem(summary)
    assert f"nothing under {missing}" in problem if missing else problem is None


LINES = st.lists(st.sampled_from([*REPORT.split("\n"), *QUESTION.split("\n"), "```", "# T", "#"]) | st.text())


@given(st.sampled_from(AGENT_STAGES), st.lists(LINES.map("\n".join), max_size=3))
def test_any_messages_are_read(stage, messages):
    ending = read_report(stage, messages)
    assert (ending.kind is ReportKind.EMPTY) == (not "".join(messages).strip())
    assert pr_title_and_body(ending.text, "The task")[0]
    assert all(question_options(ending.text))
    assert "" not in (reminder(stage, ending.text), handoff_problem(ending.text))
