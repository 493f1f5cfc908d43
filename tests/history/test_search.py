import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helm_tools.history.search import Query, search
from helm_tools.history.sessions import list_sessions, read_window
from helm_tools.run import artifacts, storage
from helm_tools.shared.errors import BadInput
from helm_tools.shared.times import parse_since
from helm_tools.store import events
from helm_tools.store.db import query
from tests.support.programs import helmctl
from tests.support.records import new_run
from tests.support.transcripts import claude_session, codex_session, message, said

TEXTS = [
    "Connection refused by the proxy",
    "refused a connection",
    "call parse_email() in shop/signup.py",
    "the migration failed",
    "migrations are slow",
    "Größe des Cafés",
    "データベースの接続に失敗",
    "items?.length AND NOT empty",
]


def found(*phrases, **options):
    return [hit.excerpt for hit in search(Query(phrases, **options)).hits]


@pytest.mark.parametrize(
    ("phrases", "matches"),
    [
        (["connection REFUSED"], [0]),
        (["connection", "refused"], [1, 0]),
        (["parse_email", "signup.py"], [2]),
        (["migration"], [3]),
        (["migration*"], [4, 3]),
        (["migra"], [4, 3]),
        (["cafes"], [5]),
        (["接続"], [6]),
        (['"AND NOT'], [7]),
        (["walrus"], []),
    ],
)
def test_phrases(phrases, matches):
    claude_session("one", *map(said, TEXTS))
    assert found(*phrases) == [TEXTS[number] for number in matches]


def test_literal_matches_characters():
    claude_session("one", *map(said, TEXTS))
    assert found("?.", literal=True) == [TEXTS[7]]
    assert found("IGRATION", "slow", literal=True) == [TEXTS[4]]
    with pytest.raises(BadInput, match="no word"):
        found("?.")


@pytest.mark.parametrize("literal", [False, True])
def test_filters_order_and_limit(literal):
    claude_session("new", said("walrus new", "/nowhere/blog", "2026-03-09T00:00:00Z"))
    claude_session("old", said("walrus old", at="2026-01-01T00:00:00Z"))
    codex_session("/nowhere/shop", message("user", "walrus codex"))
    assert found("walrus", literal=literal) == ["walrus new", "walrus codex", "walrus old"]
    assert found("walrus", literal=literal, project="/nowhere/shop", source="claude") == ["walrus old"]
    assert found("walrus", literal=literal, since=parse_since("2026-03-05")) == ["walrus new"]
    assert [search(Query(["walrus"], limit=n, literal=literal)).more for n in (2, 3)] == [True, False]


def test_follows_a_run_as_it_goes_on():
    run = new_run()
    storage.create(run)
    artifacts.save(run.id, "plan.md", "Ask a walrus")
    assert [(hit.run, hit.place) for hit in search(Query(["fix it"])).hits] == [(run.id, "task")]
    artifacts.save(run.id, "plan.md", "Ask a seal")
    events.append(run.id, "said", "the seal said no")
    assert (found("walrus"), sorted(found("seal"))) == ([], ["Ask a seal", "the seal said no"])
    assert found("seal", project="/blog") == found("seal", source="codex") == []


def test_a_run_whose_record_is_damaged_stops_no_search():
    storage.create(new_run())
    artifacts.save("shop-0001", "plan.md", "Ask a walrus")
    query("UPDATE runs SET record = '{'")
    assert found("walrus") == ["Ask a walrus"]


def test_secrets_are_not_shown_even_in_part():
    token = "ghp" + "_" + "Zq" * 18
    key = "-----BEGIN " + "PRIVATE KEY-----\n" + ("Zq" * 32 + "\n") * 40
    claude_session("one", said(f"{token} {'x' * 85} walrus"), said(f"{key}-----END walrus"))
    shown = [
        *found("walrus"),
        list_sessions().sessions[0].title,
        *(m.text for m in read_window("one").messages),
    ]
    assert len(shown) == 5
    assert all("[redacted]" in text and "Zq" not in text for text in shown)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.text('"*()^:-+ \0\ud800aé接NEAR', max_size=8))
def test_no_text_is_read_as_syntax(text):
    claude_session("one", said(f"walrus {text}"))
    assert found(f"walrus {text}")


def test_a_match_names_the_command_that_reads_around_it():
    claude_session("one", *(said(f"m{number} \x1b[2J") for number in range(1, 60)))
    command = helmctl("search", "m30").stdout.splitlines()[-1].split()
    shown = helmctl(*command[1:], "-n", "3").stdout
    assert "Messages 29 to 31 of 59; --from 32 goes on." in shown
    assert "\x1b" not in shown
