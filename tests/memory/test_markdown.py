import contextlib
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helm_tools.memory import editing, entries, markdown
from helm_tools.memory.editing import import_markdown
from helm_tools.memory.entries import tidy
from helm_tools.memory.model import Author, Entry, Kind, Note, State
from helm_tools.memory.scope import Scope
from helm_tools.shared.errors import BadInput, BadInputs
from tests.memory.lessons import filed

PIECES = ["- ", "# ", "> ", "~~", "[unconfirmed]", "[x] ", "<!--", "-->", "<!-- m-abcdef -->", "\\", "```"]
PIECES += ["<", "!", "\n", "  ", "word", "é", "---", "## Retired", "1. ", "*", "(", "\t", "Facts:"]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)


@pytest.fixture
def exported(cli, shop):
    editing.add(shop, Note("Money is cents"))
    editing.add(shop, Note("Never log card numbers"))
    filed(shop, "Carts live in Redis")
    filed(shop, "Yes", author=Author.PERSON, question="Keep the old API?")
    return cli("memory", "export")


def load(cli, text, *flags):
    found = cli("memory", "import", "-", "--json", *flags, stdin=text)["entries"]
    return {each["text"]: each["outcome"] for each in found if each["outcome"] != "unchanged"}


def gist(scope):
    return sorted((each.text, each.kind, each.confirmed, each.note.question) for each in entries.own(scope))


def test_an_export_changes_nothing_at_home_and_carries_its_marks_elsewhere(cli, shop, blog, exported):
    before = entries.visible(shop, past=True)
    assert load(cli, exported) == {}
    assert len(load(cli, exported, "--dir", blog.name)) == 4
    assert load(cli, exported, "--dir", blog.name) == {}
    assert gist(blog) == gist(shop)
    assert entries.visible(shop, past=True) == before


def test_each_edit_has_its_effect_once_and_the_old_file_undoes_none(cli, shop, exported):
    edited = (
        exported.replace("is cents", "is CENTS")
        .replace("[unconfirmed] Carts", "Carts")
        .replace("Never log card numbers", "~~Never log card numbers~~")
        .replace("## Terms", "## Terms\n* A ghost has\n  no password")
    )
    effects = {
        "Money is CENTS": "changed",
        "Carts live in Redis": "accepted",
        "Never log card numbers": "retired",
        "A ghost has no password": "added",
    }
    before = gist(shop)
    assert (load(cli, edited, "--dry-run"), gist(shop)) == (effects, before)
    assert load(cli, edited) == effects
    after = gist(shop)
    assert ("A ghost has no password", Kind.TERM, True, "") in after
    assert (load(cli, edited), load(cli, exported), gist(shop)) == ({}, {}, after)


def test_moving_changes_the_type_and_deleting_a_line_changes_nothing(cli, shop, exported):
    moved = "## Decisions\n" + "\n".join(re.findall(r"^- .*(?:Money|Carts).*", exported, re.MULTILINE))
    said = cli("memory", "import", "-", stdin=f"Some words.\n\n{moved}")
    assert "2 changed. 2 not in the file, and kept" in said
    assert "not read: line 1" in said
    assert gist(shop)[:2] == [
        ("Carts live in Redis", Kind.DECISION, False, ""),
        ("Money is cents", Kind.DECISION, True, ""),
    ]


def test_every_fault_is_named_by_line_and_nothing_is_stored(shop):
    text = f"- Fine\n- {'long ' * 300}\n- One <!-- m-abcdef -->\n- Two <!-- m-abcdef -->\n"
    with pytest.raises(BadInputs) as refusal:
        import_markdown(shop, text, "m.md")
    assert [error.message[:12] for error in refusal.value.errors] == ["m.md, line 2", "m.md, line 4"]
    with pytest.raises(BadInput, match="no list item"):
        import_markdown(shop, "Just prose.", "m.md")
    assert entries.own(shop) == []


@pytest.mark.parametrize(
    "text",
    [
        "## Decisions\n- Use UTC\n- Ship on Mondays\n",
        "Decisions\n=========\n\n1. Use UTC\n\n2) Ship on\nMondays",
        "---\ntitle: notes\n---\n**Our decisions**\n\n\t• Use\u00a0UTC\n\t• Ship on Mondays  \n***\n",
        "#DECISION #\n-Use UTC\n- [x] Ship on Mondays\n- \n<!-- - Not this\n- nor this -->\n",
        "## Decisions\n\x1b[1m- Use UTC\x1b[0m\n\u200b- Ship on Mondays",
        "Decisions:\n+ Use UTC\n  <!-- m-abcdef -->\n    + Ship on Mondays\n",
    ],
)
def test_lists_are_read_as_people_type_them(text):
    document = markdown.read(text)
    assert [(item.text, item.kind) for item in document.items] == [
        ("Use UTC", Kind.DECISION),
        ("Ship on Mondays", Kind.DECISION),
    ]
    assert document.prose == ()


def test_steps_and_code_stay_with_their_item():
    [item] = markdown.read("- To release:\n  1. tag it\n  ```sh\n  # wait\n  make ship\n  ```\n").items
    assert item.text == "To release: 1. tag it `# wait` `make ship`"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_is_read(cli, tmp_path, encoding):
    (tmp_path / "m.md").write_bytes("## Terms\r\n- Café\r\n".encode(encoding))
    assert cli("memory", "import", tmp_path / "m.md", "--json")["entries"][0]["text"] == "Café"


@settings(max_examples=300)
@given(st.lists(st.tuples(awkward, awkward, st.sampled_from(Kind)), max_size=3))
def test_any_text_comes_back_as_it_was_and_a_models_cannot_shed_its_mark(notes):
    notes = [(tidy(f"{text} w"), tidy(question), kind) for text, question, kind in notes]
    written = [
        Entry(f"m-00000{n}", "", kind, Note(text, question=question), State.ACTIVE, 0)
        for n, (text, question, kind) in enumerate(notes)
    ]
    items = sorted(markdown.read(markdown.write("/retired/facts", written)).items, key=lambda item: item.id)
    assert [(item.text, item.question, item.kind) for item in items] == notes
    assert all(item.unconfirmed and not item.retired for item in items)


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(awkward, max_size=5).map("\n- ".join))
def test_any_file_is_imported_or_refused_and_what_results_exports_faithfully(text):
    user = Scope()
    with contextlib.suppress(BadInput):
        import_markdown(user, text, "m.md")
    again = import_markdown(user, markdown.write("you", entries.own(user)[-5:]), "m.md")
    assert {outcome for outcome, _ in again.changes} <= {"unchanged"}
