import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helm_tools.memory import editing
from helm_tools.memory.entries import likely_kind
from helm_tools.memory.model import Kind, Note
from helm_tools.memory.scope import Scope
from helm_tools.memory.selection import BUDGET, PROFILE_BUDGET, profile, select
from helm_tools.shared.stage import Stage
from tests.memory.lessons import filed


def add(scope, *texts, kind=None):
    for text in texts:
        editing.add(scope, Note(text), kind)


def given_for(scope, task, **options):
    return [match.entry.text for match in select(scope, task, **options).given]


@pytest.mark.parametrize(
    ("entry", "task"),
    [
        ("Migrations are never edited", "Write a migration for the new field"),
        ("Use formatMoney for display", "The money looks odd"),
        ("The limit is MAX_LINE_QUANTITY", "Allow a larger quantity"),
        ("Login is in accounts/", "Users cannot sign in on Safari"),
        ("A wishlist is private", "Share my wish list"),
        ("Tests need DATABASE_URL set", "run the tests"),
        ("Die Größe steht im Café", "cafe"),
        ("請求書は変更しない", "請求書の住所を直す"),
    ],
)
def test_an_entry_is_found_however_the_task_spells_it(shop, entry, task):
    add(shop, entry, "The mascot is an otter")
    assert given_for(shop, task) == [entry]


def test_words_that_any_task_has_bring_nothing(shop):
    add(shop, "Add a test for each new file in billing")
    assert given_for(shop, "Add a new mascot to the footer, with a snowfall animation and a test") == []


def test_the_budget_holds_and_the_best_goes_first(shop):
    add(shop, *(f"Invoice layout {number} has {'a very wide margin, ' * 8}" for number in range(30)))
    add(shop, "Invoice numbers are gapless")
    chosen = select(shop, "invoice layout numbers gapless")
    assert chosen.given[0].entry.text == "Invoice numbers are gapless"
    chosen = select(shop, "invoice")
    assert BUDGET - 200 < chosen.characters <= BUDGET
    assert len(chosen.given) + chosen.left_out == 31


def test_another_project_does_not_even_sway_the_score(shop, blog):
    add(shop, "Invoices are PDF")
    before = select(shop, "Restyle the invoices").given
    add(blog, *(f"Invoices, part {number}" for number in range(40)))
    assert select(shop, "Restyle the invoices").given == before != ()


def test_a_person_outranks_a_model_that_bears_alike(shop):
    add(shop, "Invoices are gapless")
    filed(shop, "Invoices are optional")
    assert given_for(shop, "invoices") == ["Invoices are gapless", "Invoices are optional"]


def test_a_preference_reaches_the_stage_that_it_concerns_but_a_models_does_not(shop):
    add(Scope(), "Keep pull requests short", kind=Kind.PREFERENCE)
    filed(shop, "I prefer long pull requests")
    assert given_for(shop, "Make the mascot wink", stage=Stage.PR) == ["Keep pull requests short"]
    assert given_for(shop, "Make the mascot wink", stage=Stage.TESTING) == []


def test_the_profile_is_the_users_newest_preferences_within_its_budget(shop):
    add(shop, "I prefer otters")
    add(Scope(), "My desk is upstairs", *(f"I prefer way {number}" for number in range(40)))
    assert profile().lines[0] == "[preference] I prefer way 39"
    assert profile().characters <= PROFILE_BUDGET
    assert "otters" not in str(profile().lines)


@pytest.fixture
def otter():
    add(Scope(), "The mascot is an otter")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text()
    | st.lists(st.sampled_from(['"', "*", "NEAR(", "AND", "^", "a:b", "-", " ", "\ud800"])).map("".join)
)
def test_no_task_is_taken_for_a_query(otter, task):
    assert given_for(Scope(), f"mascot otter {task}") == ["The mascot is an otter"]


def test_a_huge_task_is_searched_by_its_start(shop):
    add(shop, "The mascot is an otter")
    assert given_for(shop, "Draw the otter mascot " + " ".join(f"w{n}" for n in range(40_000))) != []


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I prefer small commits", Kind.PREFERENCE),
        ("We chose Postgres", Kind.DECISION),
        ("Never log card numbers", Kind.CORRECTION),
        ("ATP stands for available to promise", Kind.TERM),
        ("After a schema change run `make api`", Kind.PROCEDURE),
        ("Nothing is cached", Kind.FACT),
    ],
)
def test_a_type_is_inferred(text, kind):
    assert likely_kind(text) is kind
