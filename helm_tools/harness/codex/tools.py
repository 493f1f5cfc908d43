"""The reviewer's tools. Codex has no way to the machine, so Helm itself carries out each call."""

import os
import shlex
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.harness.claude.environment import DEFAULT_COMMAND_SECONDS
from helm_tools.harness.codex.home import TOOLS
from helm_tools.harness.model import Deny, SessionSpec, StageListener, ToolCall
from helm_tools.shared.data import Json, number, text
from helm_tools.shared.errors import HelmError
from helm_tools.shared.text import clipped

LONGEST_RESULT = 30_000  # characters. Codex cuts the middle out of a longer one
SEARCH_SECONDS = 30
_GREP = ("grep", "--no-index", "--exclude-standard", "--no-color", "--line-number", "--extended-regexp")
_TEXT, _WHOLE = {"type": "string"}, {"type": "integer"}
# What each does, and its arguments. It needs the first.
_OFFERED = {
    "Read": (
        "A file's lines, numbered. `offset` is the first line to show, and `limit` how many.",
        {"file_path": _TEXT, "offset": _WHOLE, "limit": _WHOLE},
    ),
    "Grep": (
        "The lines that match an extended regular expression, in the worktree or in `path`. "
        "`glob`, such as `*.py`, narrows the files.",
        {"pattern": _TEXT, "path": _TEXT, "glob": _TEXT},
    ),
    "Glob": ("The worktree's files whose paths match a pattern, such as `src/**/*.py`.", {"pattern": _TEXT}),
    "Bash": (
        "Run a shell command at the worktree's root, and get the end of its output. "
        "What it starts ends with it.",
        {"command": _TEXT, "timeout_seconds": _WHOLE},
    ),
}


class Tools:
    def __init__(self, spec: SessionSpec, keys: list[str]) -> None:
        """`keys` names the variables with which Codex pays."""
        self._spec, self._keys = spec, keys
        self._names = [name for name in _OFFERED if name != "Bash" or spec.writable_dirs]
        self._given = [folder.resolve() for folder in (spec.cwd, *spec.readable_dirs, *spec.writable_dirs)]

    def offer(self) -> Json:
        def function(name: str) -> Json:
            purpose, arguments = _OFFERED[name]
            schema = {"type": "object", "properties": arguments, "required": [next(iter(arguments))]}
            return {"type": "function", "name": name, "description": purpose, "inputSchema": schema}

        tools = [function(name) for name in self._names]
        return {"type": "namespace", "name": TOOLS, "description": "The worktree.", "tools": tools}

    @staticmethod
    def subject(call: ToolCall) -> str:
        """Its first argument: the file, the pattern or the command."""
        return text(call.input, next(iter(_OFFERED[call.tool][1]))) if call.tool in _OFFERED else ""

    def use(self, call: ToolCall, stage: StageListener, must_stop: Callable[[], bool]) -> str | Deny:
        if call.tool not in self._names:
            return Deny(f"This review may not use {call.tool}. Use {', '.join(self._names)}.")
        if not (subject := self.subject(call)) or any("\0" in str(each) for each in call.input.values()):
            return Deny(f"{call.tool} needs `{next(iter(_OFFERED[call.tool][1]))}`, as plain text.")
        if call.tool == "Bash":
            return self._bash(call, stage, must_stop)
        try:
            return self._look_up(call, subject)
        except OSError as error:
            return f"That cannot be read: {error.strerror}."
        except HelmError as error:
            return error.message

    def _look_up(self, call: ToolCall, subject: str) -> str | Deny:
        if call.tool == "Glob":
            return _git(self._spec.cwd, "ls-files", "-co", "--exclude-standard", "--", f":(glob){subject}")
        path = subject if call.tool == "Read" else text(call.input, "path")
        real, glob = Path(os.path.realpath(self._spec.cwd / path)), text(call.input, "glob")
        if not any(map(real.is_relative_to, self._given)) or ".." in glob or glob.startswith(("/", ":")):
            places = " and ".join(map(str, self._given))
            return Deny(f"A review reads only in {places}, and follows no link out.")
        if call.tool == "Read":
            return "".join(_numbered(real, call.input)) or "There is no line there."
        folder, files = (real, glob or ".") if real.is_dir() else (real.parent, f":(literal){real.name}")
        return _git(folder, *_GREP, "-e", subject, "--", files)

    def _bash(self, call: ToolCall, stage: StageListener, must_stop: Callable[[], bool]) -> str | Deny:
        allowed = stage.before_call(call)
        if isinstance(allowed, Deny):
            return allowed
        asked = number(call.input, "timeout_seconds") or DEFAULT_COMMAND_SECONDS
        hidden = [shlex.join(["unset", *self._keys])] if self._keys else []
        script = "\n".join([*hidden, allowed.command or call.command])
        return stage.run(script, min(asked, self._spec.tool_timeout_seconds), must_stop, LONGEST_RESULT)


def _numbered(file: Path, given: Json) -> Iterator[str]:
    if not file.is_file():  # a pipe would never answer
        yield f"{file} is not a file."
        return
    skipped, room = max(int(number(given, "offset") or 1) - 1, 0), LONGEST_RESULT
    limit = int(number(given, "limit") or LONGEST_RESULT)
    with file.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        for count, line in enumerate(islice(lines, skipped, skipped + limit), skipped + 1):
            shown = f"{count}\t{clipped(line.rstrip(), LONGEST_RESULT // 2)}\n"
            if (room := room - len(shown)) < 0:
                yield f"[There is more. Read on with offset {count}.]"
                return
            yield shown


def _git(folder: Path, *args: str) -> str:
    # It runs outside the sandbox, perhaps in a repository that a command has made.
    settings = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
    done = Repo(folder).attempt(*settings, *args, timeout=SEARCH_SECONDS, most_bytes=LONGEST_RESULT)
    found = done.out[:LONGEST_RESULT] + ("\n[There is more. Narrow the search.]" if done.cut else "")
    return found or done.err.strip() or "Nothing matches."
