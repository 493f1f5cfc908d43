"""What to tell the person about a packet's surroundings, before anything is copied or run."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from helm_tools.forge.find import forge_for
from helm_tools.git.ignored_files import INCLUDE, ignored, included_files, is_dotenv, settings_text
from helm_tools.git.repo import Repo
from helm_tools.harness.claude.local import unused_settings
from helm_tools.packet.model import Packet, is_per_run
from helm_tools.policy.load import load_policy, named_but_missing
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import MARK, what_is_redacted

MOST_FILES = 200
_ADDRESS = re.compile(
    r"\b(?:postgres(?:ql)?|postgis|pg?sql|mysql2?|mariadb|mongodb|rediss?|mssql|sqlserver|oracle|cockroachdb"
    r"|clickhouse|ecto)(?:\+\w+)?://|\bjdbc:\w+:|\bsqlite3?:////|\bdbname=\w|@tcp\(",
    re.IGNORECASE,
)
_NAMES_A_DATABASE = re.compile(
    r"(?:\w+_)?(?:(?:DB|DATABASE)_(?:NAME|DATABASE)|(?:POSTGRES|MONGO)_DB|DATABASE|DBNAME)|PGDATABASE",
    re.IGNORECASE,
)
_SETTING = re.compile(r"""\s*(?:export\s+)?["']?([\w.-]+)["']?\s*[=:](?!//)\s*(.*)""")
_PREPARES = ("#", "cd ", "export ", "source ", ". ")
_EXAMPLE = "${HELMCTL_RUN}"


def cautions_for(packet: Packet) -> list[str]:
    """Empty if the project is not on this machine."""
    try:
        folder = Path(packet.project_dir)
        found = [*cautions(Repo.containing(folder), packet.env), *unused_settings(folder, os.environ)]
    except BadInput:
        return []
    typed = "\n".join([packet.task, *packet.success_criteria, *packet.constraints])
    return [*found, *typed_secret(typed), *unheard_lines(packet)]


def unheard_lines(packet: Packet) -> Iterator[str]:
    """A shell reports only its last line, so a check on an earlier one could fail unseen."""
    commands = [
        ("test_command", packet.test_command),
        ("quick_test_command", packet.quick_test_command or ""),
    ]
    for name, command in [*commands, *(("lint_commands", each) for each in packet.lint_commands)]:
        lines = [line.strip() for line in re.sub(r"(?:\\|&&|\|)\s*\n", " ", command).splitlines()]
        unheard = [line for line in lines[:-1] if line and not line.startswith(_PREPARES)]
        if unheard and not re.search(r"\bset -(?:\w*e|o errexit)", command):
            yield (
                f"{name} has several lines, and only the last decides whether it passes. "
                "Join them with &&, or begin with `set -e`."
            )


def typed_secret(task: str) -> list[str]:
    held = what_is_redacted(task)
    where = f"Agents on this machine get it as typed; logs, the board, the forge and a fleet get {MARK}."
    return [f"The task holds {held}. {where}"] if held else []


def forge_cautions(project: str) -> list[str]:
    """These ask the forge, so a draft does without them."""
    has_workflows = Path(project, ".github/workflows").is_dir()
    forge = forge_for(Repo(Path(project)), load_policy()) if has_workflows else None
    found = forge.workflow_blocker() if forge else None
    return [f"{found.message}. If this task may change one, {found.next_step}."] if found else []


def cautions(project: Repo, env: Mapping[str, str]) -> list[str]:
    """`env` is the packet's. No value is quoted, as an address often holds a password."""
    files = list(included_files(project).items())[:MOST_FILES]
    return [
        *(f"{message}." for message in [named_but_missing()] if message),
        *_left_behind(project),
        *(note for name, path in files for note in _in_file(name, path, env)),
        *_in_shell(env),
        *_the_same_for_all(env),
    ]


def _left_behind(project: Repo) -> Iterator[str]:
    if (project.path / INCLUDE).exists() or (project.project / INCLUDE).exists():
        return
    present = [name for name in (".env", ".env.local", ".env.test") if (project.path / name).is_file()]
    for name in ignored(project, present)[:1]:
        yield f"A run's worktree will have no {name}. If the tests need it, name it in {INCLUDE}."


def _is_database(name: str, value: str) -> bool:
    return bool(_ADDRESS.search(value) or (value.strip("'\" ") and _NAMES_A_DATABASE.fullmatch(name)))


def _databases(text: str) -> Iterator[str]:
    """The name of each setting that holds one."""
    for number, line in enumerate(text.splitlines(), 1):
        if not line.lstrip().startswith(("#", "//", ";")):
            found = _SETTING.match(line)
            name, value = (found[1], found[2]) if found else (f"line {number}", line)
            if _is_database(name, value):
                yield name


def _in_file(file: str, path: Path, env: Mapping[str, str]) -> Iterator[str]:
    try:
        names = list(dict.fromkeys(_databases(settings_text(path))))
    except OSError:  # the copy will meet the same trouble, and report it
        return
    if not is_dotenv(file) and names:
        yield (
            f"{file} is copied into each run, and names a database ({', '.join(names[:5])}) that `env:` "
            f"cannot replace there. Have it read a variable, or take it out of {INCLUDE}."
        )
    elif shared := [name for name in names if name not in env]:
        yield f"{file} is copied into each run, and {_shared(shared)}"


def _in_shell(env: Mapping[str, str]) -> Iterator[str]:
    if shared := [
        name for name, value in os.environ.items() if _is_database(name, value) and name not in env
    ]:
        yield f"A run inherits this shell's variables, and {_shared(shared)}"


def _shared(names: list[str]) -> str:
    return (
        f"`env:` does not replace {', '.join(names)}, so its agents and tests would use your own database. "
        f"Give each run its own: helmctl defaults set env.{names[0]} '<a database named after {_EXAMPLE}>'"
    )


def _the_same_for_all(env: Mapping[str, str]) -> Iterator[str]:
    databases = {name: value for name, value in env.items() if _is_database(name, value)}
    if databases and not any(map(is_per_run, databases.values())):
        yield f"`env:` gives every run the same {', '.join(databases)}. Put {_EXAMPLE} in its name."
