"""Small transcripts. Codex's follow its source: the `rollout` and `protocol` crates of openai/codex."""

import json
from pathlib import Path

AT = "2026-03-01T10:00:00.000Z"
THREAD = "019a3c5e-7b1f-7c20-9d4e-5f6a7b8c9d0e"


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def said(text, cwd="/nowhere/shop", at=AT, role="user"):
    return {"type": role, "message": {"role": role, "content": text}, "cwd": str(cwd), "timestamp": at}


def claude_session(name, *records, home=None):
    return append((home or Path.home() / ".claude") / "projects" / "-any" / f"{name}.jsonl", *records)


def line(kind, /, at=AT, **payload):
    return {"timestamp": at, "type": kind, "payload": payload}


def item(kind, **fields):
    return line("response_item", type=kind, **fields)


def message(role, text):
    kind = "output_text" if role == "assistant" else "input_text"
    return item("message", role=role, content=[{"type": kind, "text": text}])


def codex_session(cwd, *records, thread=THREAD, suffix="", folder=None, at=AT, **meta):
    folder = folder or Path.home() / ".codex/sessions/2026/03/01"
    first = line("session_meta", at, id=thread, cwd=str(cwd), originator="codex_cli_rs", **meta)
    return append(folder / f"rollout-2026-03-01T10-00-00-{thread}{suffix}.jsonl", first, *records)
