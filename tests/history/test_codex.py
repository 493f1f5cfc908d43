import sys

from helm_tools.history.search import Query, search
from helm_tools.history.sessions import list_sessions, read_window
from helm_tools.history.transcripts.model import Skipped
from tests.support.transcripts import THREAD, append, codex_session, item, line, message

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def test_reads_each_kind_of_item_once(tmp_path):
    codex_session(
        tmp_path,
        message("developer", "Be careful."),
        message("user", "# AGENTS.md instructions for /shop"),
        line("turn_context", cwd="/elsewhere", model="gpt-5"),
        message("user", "Fix the cart"),
        line("event_msg", type="user_message", message="Fix the cart"),
        item("reasoning", summary=[{"type": "summary_text", "text": "Look first"}], encrypted_content="gAAA"),
        item("function_call", name="shell", arguments='{"command": ["sh", "-c", "ls\\npwd"]}', call_id="1"),
        item("function_call_output", call_id="1", output="cart.py"),
        item("custom_tool_call", name="apply_patch", input="*** Begin Patch", call_id="2"),
        item("custom_tool_call_output", call_id="2", output=[{"type": "input_text", "text": "Done"}]),
        item("web_search_call", action={"type": "search", "query": "carts"}),
        line("compacted", message="So far, so good"),
        message("assistant", "Fixed"),
        line("event_msg", type="agent_message", message="Fixed"),
        item("hologram"),
        line("telepathy"),
        git={"branch": "fix"},
    )
    window = read_window(THREAD)
    assert [(each.role, each.text) for each in window.messages[2:]] == [
        ("user", "Fix the cart"),
        ("thinking", "Look first"),
        ("call", "shell command: sh -c ls\npwd"),
        ("result", "cart.py"),
        ("call", "apply_patch *** Begin Patch"),
        ("result", "Done"),
        ("call", "web_search type: search\nquery: carts"),
        ("context", "So far, so good"),
        ("assistant", "Fixed"),
    ]
    session = window.session
    assert (session.title, session.branch, session.skipped) == ("Fix the cart", "fix", Skipped(unknown=2))
    assert session.resume == f"cd {tmp_path} && codex resume {THREAD}"


def test_codex_home_and_archived_sessions(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    named = line("event_msg", type="thread_name_updated", thread_name="Carts")
    codex_session("/nowhere", message("user", "Hello"), named, folder=tmp_path / "archived_sessions")
    [session] = list_sessions().sessions
    assert (session.title, session.resume) == ("Carts", f"CODEX_HOME={tmp_path} codex resume {THREAD}")
    append(tmp_path / "session_index.jsonl", *({"id": THREAD, "thread_name": name} for name in ("A", "B")))
    assert list_sessions().sessions[0].title == "B"


def test_a_subagent_stands_under_its_parent():
    codex_session("/nowhere", message("user", "Delegate"))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": THREAD, "depth": 1}}}
    codex_session("/nowhere", message("user", "Explore"), thread="019b", source=source)
    assert [session.id for session in list_sessions().sessions] == [THREAD]
    assert [agent.id for agent in read_window(THREAD).subagents] == [f"{THREAD}/019b"]


def test_a_reverted_session_is_listed_once_and_its_old_file_stays_readable():
    codex_session("/nowhere", message("user", "Try a walrus"))
    codex_session("/nowhere", message("user", "Try a seal"), suffix="_019c", at="2026-03-02T10:00:00Z")
    assert [(each.id, each.title) for each in list_sessions().sessions] == [(THREAD, "Try a seal")]
    [hit] = search(Query(["walrus"])).hits
    assert read_window(hit.session, start=hit.message).messages[0].text == "Try a walrus"


def test_a_session_is_still_found_once_it_is_compressed():
    plain = codex_session("/nowhere", message("user", "Hello"), message("assistant", "A walrus"))
    [hit] = search(Query(["walrus"])).hits
    packed = plain.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(plain.read_bytes()))
    plain.unlink()
    assert search(Query(["walrus"])).hits == [hit]
    for damaged in (packed.read_bytes()[:-9], b"not zstd"):
        packed.write_bytes(damaged)
        assert list_sessions().skipped == Skipped(half_written=1)
