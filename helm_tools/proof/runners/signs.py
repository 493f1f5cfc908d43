"""Phrases in a command's output that say why it failed."""

import re

from helm_tools.proof.results import Outcome

COULD_NOT_LOAD = re.compile(
    r"\b(?:ImportError|ModuleNotFoundError|LoadError)\b|No module named |Cannot find (?:module|package) "
    r"|does not provide an export named|Named export '.{1,200}' not found"
    r"|Failed to (?:resolve import|load url)"
    r"|\[(?:build|setup) failed\]|could not compile|error TS\d+:|cannot find symbol|undefined reference to"
    r"|: (?:command )?not found$|^\S{1,300}: (?:line )?\d+: .{1,300}: No such file(?: or directory)?$"
    r"|^\S{1,300}: (?:\d+: )?(?:\.: )?cannot open |can't open file ",
    re.MULTILINE,
)
CANNOT_START = re.compile(
    r"^\S{0,300}(?:python|pypy)[\d.]*: (?:No module named|can't open file|Error while finding module)"
    r"|: error: unrecognized arguments"
    r"|^ERROR: (?:Missing required plugins|Unknown config option|.*minversion)"
    r"|Error importing plugin|^ImportError while loading conftest|^INTERNALERROR>"
    r"|^npm (?:ERR!|error) (?:Missing script|code ENOENT)|^Error: no test specified|Validation Error:$"
    r"|^g?make: \*\*\* No (?:rule to make target|targets specified)|^g?make\S*: \*\*\* .* Error 12[67]$"
    r"|^\S*sh: \d+: cannot open |^error: could not find `Cargo\.toml`|^error: no such command"
    r"|^go: (?:cannot find main module|go\.mod file not found|errors parsing)|missing go\.sum entry"
    r"|^pattern .* does not contain main module|^failed to load config from|Startup Error"
    r"|^error: Failed to spawn|^ERROR: .{1,300}\.(?:ini|toml|cfg):",
    re.MULTILINE,
)
LOW_COVERAGE = re.compile(
    r"Required test coverage of|Coverage failure: total|coverage threshold for|ERROR: Coverage for"
)


def failure_kind(error: str) -> Outcome:
    """For a test that ran. An assertion that only mentions an import is a real failure."""
    unloaded = re.match(r'(?:failed on setup with ")?(?:ImportError|ModuleNotFoundError)\b', error) or (
        not re.search(r"(?i)assert|expect", error) and re.search(r"Cannot find (?:module|package) ", error)
    )
    return Outcome.UNLOADED if unloaded else Outcome.FAILED


def totals(summary: str) -> dict[str, int]:
    """`2 failed, 3 passed` as a table."""
    return {word: int(number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)}
