import sqlite3
from contextlib import closing

import pytest

from helm_tools.history import audit
from helm_tools.history.audit import Damage, Head
from helm_tools.shared.errors import BadInput
from helm_tools.store import events
from helm_tools.store.db import query, store_file
from tests.support.programs import helmctl


@pytest.fixture
def head():
    for number in range(1, 9):
        events.append("shop-0001", "said", f"event {number} é\0", {"number": number})
    return Head(*events.chain_head())


def edit(script):
    with closing(sqlite3.connect(store_file())) as store:
        store.executescript(script)


def chain_again():
    previous = ""
    for row in query("SELECT * FROM events ORDER BY id"):
        previous = events.link(previous, *(row[name] for name in ("at", "run", "kind", "text", "data")))
        query("UPDATE events SET hash = ? WHERE id = ?", [previous, row["id"]])


def breaks(*heads):
    return [(each.damage, each.entry) for each in audit.verify(heads).breaks]


def test_an_empty_log_is_intact():
    assert audit.verify() == audit.Audit(True, 0, None, [], [])


def test_a_log_that_grew_since_the_head_is_intact(head, monkeypatch):
    monkeypatch.setattr(audit, "_PAGE", 3)
    events.append("", "said", "later")
    report = audit.verify([head, audit.parse_head(f"`{head.entry}:{head.hash[:12].upper()}`")])
    assert (report.intact, report.entries, report.head) == (True, 9, "{}:{}".format(*events.chain_head()))


SWAP = "UPDATE events SET id = -id WHERE id IN (3, 6); UPDATE events SET id = 9 + id WHERE id < 0"


@pytest.mark.parametrize(
    ("script", "damage", "entry"),
    [
        *(
            (f"UPDATE events SET {name} = 'x' WHERE id >= 4", Damage.CHANGED, 4)
            for name in ("text", "run", "at")
        ),
        *(
            (f"UPDATE events SET {name} = '' WHERE id = 8", Damage.CHANGED, 8)
            for name in ("kind", "data", "hash")
        ),
        ("UPDATE events SET at = at + 1 WHERE id = 1", Damage.CHANGED, 1),
        ("UPDATE events SET text = CAST(x'ff' AS TEXT) WHERE id = 2", Damage.CHANGED, 2),
        ("DELETE FROM events WHERE id = 1", Damage.REMOVED, 1),
        ("DELETE FROM events WHERE id IN (4, 5, 7)", Damage.REMOVED, 4),
        (SWAP, Damage.REORDERED, 3),
        ("UPDATE events SET id = 20 WHERE id = 2", Damage.REORDERED, 2),
        ("UPDATE events SET id = 0 WHERE id = 5", Damage.REORDERED, 0),
        ("DELETE FROM events WHERE id > 5", Damage.CUT, 6),
        ("DELETE FROM events", Damage.CUT, 1),
    ],
)
def test_names_the_first_damaged_entry(head, script, damage, entry):
    edit(script)
    assert breaks() == [(damage, entry)]


def test_a_cut_stays_visible_once_the_log_goes_on(head):
    edit("DELETE FROM events WHERE id > 5")
    events.append("", "said", "later")
    assert breaks() == [(Damage.REMOVED, 6)]


def test_only_a_head_shows_a_cut_that_was_covered_up(head):
    edit("DELETE FROM events WHERE id > 5; UPDATE sqlite_sequence SET seq = 5 WHERE name = 'events'")
    assert breaks() == []
    assert breaks(head) == [(Damage.CUT, 8)]


def test_only_a_head_shows_a_chain_that_was_hashed_again(head):
    edit("UPDATE events SET text = 'approved' WHERE id = 3")
    chain_again()
    assert breaks() == []
    assert breaks(head) == [(Damage.REWRITTEN, 8)]


@pytest.mark.parametrize("text", ["", "8", "8:", "8:abc", "x:" + "a" * 64, "9" * 30 + ":" + "a" * 64])
def test_refuses_what_is_not_a_head(text):
    with pytest.raises(BadInput, match="not a head"):
        audit.parse_head(text)


def test_the_command_exits_1_and_says_what_it_cannot_show(head):
    edit("UPDATE events SET text = 'approved' WHERE id = 3")
    done = helmctl("audit", "verify")
    assert done.returncode == 1
    assert 'entry 3 (shop-0001, "approved") was changed' in done.stdout
    assert "local evidence, not a signature" in done.stdout
