"""Cuts a test command down to some of its files. The result is tried before it is trusted."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch

from helm_tools.languages.common.syntax import calls_of, shell_commands, shell_words


@dataclass(frozen=True)
class Selection:
    """Test files, by their paths from the top of the project."""

    keep: tuple[str, ...]
    others: tuple[str, ...]
    read: Callable[[str], str]

    def is_named_by(self, word: str) -> bool:
        """As a file, a folder or a glob."""
        place = word.removeprefix("./").rstrip("/")
        patterns = (place, f"{place}/*", place.replace("**/", ""))
        return place == "." or any(fnmatch(path, p) for path in (*self.keep, *self.others) for p in patterns)


def with_files(command: str, program: str, selection: Selection) -> str:
    """Gives each call of the program these files, in place of the tests that it names."""
    for call, end in calls_of(program, command):
        [parsed, *_] = shell_commands(f"program {call['arguments']}")
        words = zip(shell_words(parsed)[1:], parsed.field_children("argument"), strict=True)
        kept = [node.text() for word, node in words if not selection.is_named_by(word)]
        arguments = " ".join([*kept, shlex.join(selection.keep)])
        command = f"{command[: call.start('arguments')]} {arguments}{command[end:]}"
    return command
