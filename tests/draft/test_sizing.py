"""A draft proposes `quick` for a small task, and says what earlier runs cost."""

from dataclasses import replace

import pytest

from helm_tools.draft.model import draft_json, draft_yaml
from helm_tools.draft.packet import draft_packet
from helm_tools.draft.sizing import looks_small
from helm_tools.run import storage
from tests.support.records import PACKET, new_run


@pytest.mark.parametrize(
    ("task", "is_small"),
    [
        ("Fix the typo in the README", True),
        ("`total` skips the first price", True),
        ("Return 404 for a missing order in orders.py", True),
        ("Add a wish list", False),
        ("Fix the flaky checkout test", False),
        ("Rename user to account across the code base", False),
        ("Fix these:\n- the total\n- the tax", False),
        ("Fix the total. " + "And there is more to it. " * 5, False),
    ],
)
def test_a_small_task_is_told_by_its_words(task, is_small):
    assert looks_small(task) is is_small


def test_quick_is_only_proposed_and_with_no_earlier_run_there_is_no_figure(shop):
    draft = draft_packet("Fix the typo in the README", shop.path)

    assert not draft.packet().quick
    assert "# Note: This task looks small. Add `quick: true`" in draft_yaml(draft)
    assert "Likely" not in draft_yaml(draft)
    assert [draft_json(draft)["draft"][key] for key in ("proposes_quick", "estimates")] == [True, []]


def test_the_likely_cost_rests_on_this_projects_finished_runs_of_each_kind(shop):
    here, quick = str(shop.project), replace(PACKET, quick=True)
    earlier = [
        {"cost_usd": 1, "seconds": 120},
        {"cost_usd": 2, "seconds": 600, "state": "ready"},
        {"cost_usd": 9, "seconds": 300},
        {"cost_usd": 0.5, "seconds": 90, "packet": quick},
        {"cost_usd": 50, "state": "cancelled"},
        {"cost_usd": 50, "project": "/elsewhere"},
        {"cost_usd": 0, "seconds": 5},
    ]
    for number, fields in enumerate(earlier):
        storage.create(new_run(**{"id": f"shop-{number}", "project": here, "state": "merged"} | fields))

    draft = draft_packet("Add a wish list", shop.path)

    assert [note for note in draft.notes if "quick" in note or "Likely" in note] == [
        "Likely cost with all five stages: $2.00 ($1.00 to $9.00) and 5.0 minutes (2.0 to 10.0), "
        "the median of this project's last 3 such runs.",
        "Likely cost with quick: $0.50 and 1.5 minutes, from this project's one such run.",
    ]
    assert [each["runs"] for each in draft_json(draft)["draft"]["estimates"]] == [3, 1]
