"""The index follows transcripts as they grow, break, are rewritten and go."""

import json
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from helm_tools.history.search import Query, search
from helm_tools.history.sessions import list_sessions, read_window
from helm_tools.history.transcripts import files, index
from helm_tools.history.transcripts.model import Skipped
from helm_tools.shared.errors import BadInput
from tests.support.transcripts import append, claude_session, codex_session, item, line, message, said


def found(word):
    return [hit.excerpt for hit in search(Query([word], limit=1000)).hits]


def test_a_half_written_line_is_counted_and_read_once_it_is_whole():
    path = claude_session("one", said("first"), {"type": "from-the-future"})
    whole, second = path.read_text() + "{broken\n\n", json.dumps(said("second"))
    path.write_text(whole + second[:30])
    assert list_sessions().skipped == Skipped(half_written=2, unknown=1)
    for text in (second, second + "\n"):
        path.write_text(whole + text)
        assert [each.text for each in read_window("one").messages] == ["first", "second"]
        assert list_sessions().skipped == Skipped(half_written=1, unknown=1)


def test_only_what_is_new_is_read(monkeypatch):
    path = claude_session("one", *(said(f"old {number}") for number in range(50)))
    claude_session("two", said("other"))
    assert len(found("old")) == 50
    parsed, parse = [], files._parsed
    monkeypatch.setattr(files, "_parsed", lambda tool, raw: parsed.append(raw) or parse(tool, raw))
    append(path, said("walrus"))
    assert found("walrus") == ["walrus"]
    assert set(parsed) == {path.read_bytes().splitlines(keepends=True)[-1]}


@pytest.mark.parametrize("text", ["seal", "otters", "a much longer text about a seal"])
def test_a_rewritten_transcript_is_read_again(text):
    path = claude_session("one", said("walrus"))
    assert found("walrus")
    path.unlink()
    append(path, said(text))
    assert (found("walrus"), found(text)) == ([], [text])


def test_the_words_of_deleted_transcripts_leave_the_index():
    path = claude_session("one", said("walrus"), said("walrus"))
    claude_session("two", said("seal"))
    assert found("walrus")
    path.unlink()
    assert (found("walrus"), found("seal")) == ([], ["seal"])
    with closing(sqlite3.connect(index.index_file())) as db:
        assert db.execute("SELECT rowid FROM words WHERE words MATCH 'walrus'").fetchall() == []


def test_a_line_too_long_to_hold_is_skipped(monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 200)
    claude_session("one", said("x" * 1000), said("after"))
    window = read_window("one")
    assert ([each.text for each in window.messages], window.session.skipped) == (["after"], Skipped(1))


def test_a_damaged_index_is_built_again_for_its_owner_alone():
    claude_session("one", said("walrus"))
    index.index_file().write_bytes(b"not a database" * 500)
    assert found("walrus") == ["walrus"]
    assert index.index_file().stat().st_mode & 0o077 == 0


def test_searches_at_once_index_each_message_once():
    for number in range(20):
        claude_session(f"s{number}", said("walrus"))
    with ThreadPoolExecutor(4) as pool:
        assert [len(hits) for hits in pool.map(found, ["walrus"] * 4)] == [20] * 4


def test_only_the_home_that_the_environment_names_is_shown(tmp_path, monkeypatch):
    claude_session("usual", said("walrus one"))
    claude_session("other", said("walrus two"), home=tmp_path)
    assert found("walrus") == ["walrus one"]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    assert found("walrus") == ["walrus two"]
    assert list_sessions().sessions[0].resume == f"CLAUDE_CONFIG_DIR={tmp_path} claude --resume other"


def test_a_persons_title_beats_the_programs_and_that_beats_the_first_prompt():
    path = claude_session("one", said("<command-name>/model</command-name>"), said("Fix\nthe cart"))
    for record, title in [
        (said("Thanks"), "Fix the cart"),
        ({"type": "ai-title", "aiTitle": "Cart repair"}, "Cart repair"),
        ({"type": "custom-title", "customTitle": "Mine"}, "Mine"),
        ({"type": "ai-title", "aiTitle": "Cart tests"}, "Mine"),
    ]:
        append(path, record)
        assert list_sessions().sessions[0].title == title


def test_windows():
    claude_session("abc1", *(said(f"m{number}") for number in range(1, 11)))
    claude_session("abc12", said("other"))
    for start, numbers in {1: [1, 2, 3], 9: [9, 10], -2: [9, 10], -99: [1, 2, 3]}.items():
        window = read_window("abc1", start=start, limit=3)
        assert [(each.number, each.text) for each in window.messages] == [(n, f"m{n}") for n in numbers]
    for name, start, fault in [("abc", 1, "fits 2"), ("", 1, "no session"), ("abc1", 11, "it has 10")]:
        with pytest.raises(BadInput, match=fault):
            read_window(name, start=start)


JUNK = [None, True, -1e308, 10**30, "", "\ud83d", "a\0b", "/a\0", "9999-12-31T23:59:59-23:59", [], [[]], {}]


def mangled(value, chance):
    if chance.random() < 0.12:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: mangled(inner, chance) for key, inner in value.items()}
    return [mangled(inner, chance) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(8))
def test_no_damage_hides_a_sound_line(seed, scratch_home):
    chance = random.Random(seed)
    blocks = [
        {"type": "tool_use", "name": "Bash", "input": {"a": [1]}},
        {"type": "tool_result", "content": []},
    ]
    samples = [said("hi"), said(blocks), message("user", "hi"), item("function_call", arguments="{}")]
    samples += [
        {"type": "relocated", "relocatedCwd": "/nowhere"},
        {"type": "custom-title", "customTitle": "Mine"},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": [{"text": "hi"}]}},
        item("reasoning", summary=[{"text": "hm"}]),
        item("local_shell_call", action={"command": ["ls"]}),
        line("event_msg", thread_name="Mine"),
        json.loads(codex_session("/nowhere", git={"branch": "b", "repository_url": "u"}).read_text()),
    ]
    shutil.rmtree(scratch_home / ".codex")
    paths = {claude_session("one"): said("walrus"), codex_session(None): message("user", "walrus")}
    (scratch_home / ".codex/session_index.jsonl").write_bytes(chance.randbytes(99) + b"\n" + b"[" * 100_000)
    for path, sound in paths.items():
        lines = [json.dumps(mangled(chance.choice(samples), chance)).encode() for _ in range(150)]
        lines += [each[: chance.randrange(len(each))] for each in lines[:20]]
        lines += [chance.randbytes(40), b"[" * 100_000, b"1" * 5000, *[json.dumps(sound).encode()] * 5]
        chance.shuffle(lines)
        content = b"\n".join(lines) + b"\n"
        cut = chance.randrange(len(content))
        for part in (content[:cut], content[cut:]):
            with path.open("ab") as file:
                file.write(part)
            list_sessions()
    assert found("walrus") == ["walrus"] * 10
    grown = [read_window(str(path), limit=999) for path in paths]
    index.discard()
    assert [read_window(str(path), limit=999) for path in paths] == grown
