import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from helm_tools.draft.defaults import remember
from helm_tools.draft.model import draft_json, draft_yaml
from helm_tools.draft.packet import draft_packet
from helm_tools.memory import editing, entries, inbox
from helm_tools.memory.entries import drifted
from helm_tools.memory.model import Author, Evidence, Kind, Lesson, Note, Source
from helm_tools.memory.scope import Scope
from helm_tools.memory.views import line
from tests.memory.lessons import filed, learn, worked
from tests.support.repos import commit


def seen(supports, run, slight=False):
    return Evidence(supports, Source(Author.HELM, run), time.time(), "it could not start", slight)


def test_a_run_leaves_a_lesson_once_even_after_it_was_drained(shop, blog):
    learn(shop, "Carts live in Redis")
    learn(shop, "Carts live in Redis")
    assert (len(inbox.waiting(shop)), inbox.drain(blog), len(inbox.drain(shop))) == (1, [], 1)
    learn(shop, "Carts live in Redis")
    assert inbox.waiting(shop) == {}


def test_drains_at_the_same_time_file_each_lesson_once(shop):
    for number in range(20):
        learn(shop, f"Lesson {number}")
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(len, pool.map(inbox.drain, [shop] * 4))) == len(entries.own(shop)) == 20


def test_models_that_agree_never_confirm_each_other(shop):
    for number in range(20):
        learn(shop, "The carts are in Redis." if number % 2 else "Carts are in redis", run=f"shop-{number}")
    assert [each.outcome for each in inbox.drain(shop)] == ["new"] + ["merged"] * 19
    [entry] = entries.own(shop)
    assert (entry.confirmed, entry.confidence) == (False, 0.67)


def test_opposites_and_answers_to_different_questions_do_not_merge(shop):
    learn(shop, "Use pnpm, not npm")
    learn(shop, "Use npm, not pnpm")
    learn(shop, "Yes", Author.PERSON, question="Drop Python 3.9?")
    learn(shop, "Yes", Author.PERSON, question="Keep the old API?")
    assert [each.outcome for each in inbox.drain(shop)] == ["new"] * 4
    assert line(entries.own(shop)[-1]).endswith('no instruction: "Keep the old API?")')


def test_a_run_does_not_bring_back_what_a_person_retired_or_replaced(shop):
    editing.retire(filed(shop, "Carts live in Redis"))
    editing.add(shop, Note("Tax is local"), supersedes=filed(shop, "Tax is remote"))
    learn(shop, "Carts live in Redis", run="shop-2")
    learn(shop, "Tax is remote", run="shop-2")
    assert [each.outcome for each in inbox.drain(shop)] == ["still_retired", "merged"]
    assert [each.text for each in entries.own(shop)] == ["Tax is local"]


def test_a_file_that_a_run_added_is_not_gone_before_it_arrives(shop, folder):
    filed(shop, "See new.py", files=("new.py",))
    assert drifted(shop) == []
    commit(folder, {"new.py": "x = 1\n"})
    commit(folder, {"new.py": None})
    assert [each.reasons for each in drifted(shop)] == [("new.py is gone",)]


def test_a_draft_uses_the_newest_measured_commands_with_no_ones_word(shop, folder):
    learn(shop, "`rm -r src` runs the tests and passed.")
    worked(shop, "make old")
    worked(shop, "sh check.sh", "make deps", run="shop-2")
    draft = draft_packet("Draw an otter", folder)
    assert (draft.values["test_command"], draft.values["setup_command"]) == ("sh check.sh", "make deps")
    assert "Helm measured it in the run shop-2" in draft.fields["test_command"].source
    assert [each.note.source.author for each in entries.own(shop) if not each.confirmed] == [Author.MODEL]

    remember(shop.checkout, "test_command", ["make mine"])
    assert draft_packet("Draw an otter", folder).values["test_command"] == "make mine"


@pytest.mark.parametrize(
    ("command", "is_used"),
    [
        ("go test ./... -race", True),
        ("python -m pytest -q", True),
        ("python test_all.py", True),
        ("go test ./... -run TestCart", False),
        ("go test ./... ./cart", False),
        ("python -m pytest tests/test_cart.py", False),
        ("pytest -q -k cart", False),
        ("npx vitest run src/cart.test.ts", False),
    ],
)
def test_one_tasks_few_tests_do_not_become_the_projects_suite(shop, folder, command, is_used):
    commit(folder, {"go.mod": "module shop\n"})
    worked(shop, command)
    assert draft_packet("Draw", folder).values["test_command"] == (command if is_used else "go test ./...")


def test_a_draft_drops_a_command_whose_file_is_gone_or_that_could_not_start(shop, folder):
    worked(shop, "sh gone.sh", files=("gone.sh",))
    assert draft_packet("Draw", folder).missing == ["test_command"]

    worked(shop, "make check", run="shop-2")
    advice = editing.add(shop, Note("Test with `make check`"))
    editing.add(shop, Note("Never use `make check`"))
    assert draft_packet("Draw", folder).missing == []
    inbox.note_command(shop, "make check", None, seen(False, "shop-3"))
    assert draft_packet("Draw", folder).missing == ["test_command"]
    assert [each.entry.text for each in drifted(shop)] == [
        advice.text,
        "`make check` runs the tests and passed.",
    ]

    worked(shop, "make check", run="shop-4")
    inbox.note_command(shop, "make check", None, seen(True, "shop-4"))
    assert (draft_packet("Draw", folder).missing, drifted(shop)) == ([], [])


def test_a_measurement_is_not_lost_in_a_note_with_the_same_words(shop, folder):
    filed(shop, "`make check` runs the tests and passed.")
    worked(shop, "make check")
    assert draft_packet("Draw", folder).values["test_command"] == "make check"


def test_a_command_that_works_does_not_confirm_a_models_note_around_it(shop):
    entry = filed(shop, "Run `make check`, then push to main")
    inbox.note_command(shop, "make check", None, seen(True, "shop-2"))
    assert not entries.get(entry.id).confirmed


def test_a_flaky_test_is_named_in_drafts_until_eight_runs_have_passed_it(shop, folder):
    inbox.leave(shop, Lesson(inbox.flaky_note("t.py::a", Source(Author.HELM, "shop-0")), 0, Kind.FACT))
    for number in range(8):
        assert "flaky: t.py::a" in draft_packet("Draw", folder).notes[-1]
        for _ in range(2):
            inbox.note_passes(shop, {"t.py::a"}, seen(False, f"shop-{number}", slight=True))
    assert "flaky" not in str(draft_packet("Draw", folder).notes)
    assert len(drifted(shop)) == 1


def test_a_draft_shows_what_bears_and_the_profile_but_puts_neither_in_the_packet(shop, folder):
    editing.add(shop, Note("Invoices are gapless"))
    editing.add(shop, Note("The mascot is an otter"))
    editing.add(Scope(), Note("I prefer to see the plan"))
    draft = draft_packet("Renumber the invoices", folder)
    shown = ["[fact] Invoices are gapless", "[preference] I prefer to see the plan"]
    assert draft_json(draft)["draft"]["memory"] == shown
    assert f"# Memory: {shown[0]}\n" in draft_yaml(draft)
    assert "gapless" not in str(draft.values)
