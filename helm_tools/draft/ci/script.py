"""Follows a job's shell scripts, and gives each command with the folder and variables that it has there."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from helm_tools.draft.ci.model import MAY_FAIL, NEEDS_SECRET, SECRET, UNKNOWN, Job, Place, Step
from helm_tools.guards import command as shell
from helm_tools.languages.common.project import Tree
from helm_tools.languages.common.syntax import Node, parse, shell_words, text_of, walk
from helm_tools.shared.secrets import secrets_in
from helm_tools.shared.text import clipped

NOT_KNOWN = "it uses a value that only CI knows"
_TOP = re.compile(r"\$\{?(?:GITHUB_WORKSPACE|CI_PROJECT_DIR)\b\}?")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
# A job may hold these for a service that its checks can do without.
_OPTIONAL_SECRET = re.compile(
    r"CODECOV|COVERALLS|CODACY|SONAR|CC_TEST|^(GITHUB|GH)_TOKEN$|^(NX|TURBO|DEVELOCITY|GRADLE)_"
)


@dataclass(frozen=True)
class Call:
    """One statement. A loop or a pipeline stays whole."""

    place: Place
    text: str
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    refusal: str = ""
    is_shell: bool = True
    step: Place | None = None

    def __str__(self) -> str:
        text = " ".join(self.text.replace(SECRET, "…").replace(UNKNOWN, "…").split())
        return "…" if secrets_in(text) else clipped(text, 80)


def calls_of(job: Job, tree: Tree) -> list[Call]:
    reader = _Shell(tree)
    return [call for step in job.steps for call in reader.read(step, job.one_shell)]


def commands_in(script: str) -> list[list[str]]:
    """The words of every command, however deep."""
    return [shell_words(each) for each in walk(parse(script, "bash"), "command") if each.field("name")]


@dataclass
class _Shell:
    tree: Tree
    lasting: dict[str, str] = field(default_factory=dict)  # what steps wrote to $GITHUB_ENV
    env: dict[str, str] = field(default_factory=dict)
    local: dict[str, str] = field(default_factory=dict)
    folder: str = "."
    earlier: str = "."  # for `cd -` and `popd`

    def read(self, step: Step, continues: bool) -> Iterator[Call]:
        if not step.is_shell:
            yield Call(step.place, step.script, refusal=step.refusal, is_shell=False)
            return
        if not continues:
            self.env, self.local, self.folder = {}, {}, posixpath.normpath(step.folder)
        self.env = {**step.env, **self.lasting, **self.env}
        for node in parse(step.script.replace("\r\n", "\n"), "bash").named_children():
            yield from self._statement(node, step)

    def _statement(self, node: Node, step: Step) -> Iterator[Call]:
        parts = [part for part in node.named_children() if part.kind() != "comment"]
        match node.kind():
            case "comment":
                return
            case "list" if any(each.kind() == "||" for each in node.children()):
                is_excused = parts[-1].text() in ("true", ":", "exit 0")
                yield from self._statement(parts[0], replace(step, refusal=MAY_FAIL) if is_excused else step)
            case "list" | "compound_statement" | "subshell":
                before = self.folder
                for part in parts:
                    yield from self._statement(part, step)
                self.folder = before if node.kind() == "subshell" else self.folder
            case "if_statement" if (taken := self._branch(node)) is not None:
                for part in taken:
                    yield from self._statement(part, step)
            case "pipeline" if parts[-1].text().startswith("tee ") and len(parts) == 2:
                yield from self._statement(parts[0], step)
            case "redirected_statement" if parts[0].kind() == "list" or node.text().endswith("2>&1"):
                yield from self._statement(parts[0], step)
            case _ if not self._changes_state(node):
                yield self._call(node, step)

    def _branch(self, node: Node) -> list[Node] | None:
        """The statements that an `if` runs, where its conditions compare words or look for a file."""
        condition, *rest = [part for part in node.named_children() if part.kind() != "comment"]
        clauses = [part for part in rest if part.kind() in ("elif_clause", "else_clause")]
        arms = [[condition, *rest[: len(rest) - len(clauses)]], *(each.named_children() for each in clauses)]
        for clause, arm in zip([node, *clauses], arms, strict=True):
            if clause.kind() == "else_clause":
                return arm
            if (outcome := self._holds(arm[0]) if arm else None) is not False:
                return arm[1:] if outcome else None
        return []

    def _holds(self, condition: Node) -> bool | None:
        text = self._expanded(condition)
        if condition.kind() != "test_command" or re.search(r"[$`\\*]", text):
            return None
        match [word.strip("\"'") for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", text)[1:-1]]:
            case [left, "=" | "==" | "!=" as operator, right]:
                return bool(left == right) == bool(operator != "!=")
            case ["-f" | "-e", name]:
                return posixpath.normpath(f"{self.folder}/{name}") in self.tree.files
            case ["-n" | "-z" as operator, value]:
                return bool(value) == bool(operator == "-n")
        return None

    def _changes_state(self, node: Node) -> bool:
        if node.kind() in ("variable_assignment", "declaration_command"):
            for each in walk(node, "variable_assignment"):
                name, value = text_of(each, "name"), each.field("value")
                is_exported = name in self.env or node.text().startswith("export")
                (self.env if is_exported else self.local)[name] = self._value(value) if value else ""
            return not any(walk(node, "command"))
        command = next(walk(node, "command"), None)
        is_kept = node.kind() == "redirected_statement" and "GITHUB_ENV" in node.text()
        if not command or not (is_kept or node.kind() == "command"):
            return False
        match [text_of(command, "name"), *map(self._value, command.field_children("argument"))]:
            case ["echo", setting] if is_kept:
                name, _, setting = setting.partition("=")
                self.lasting[name] = setting
            case ["popd"] | ["cd", "-"]:
                self.folder = self.earlier
            case ["cd" | "pushd", folder]:
                folder = _TOP.sub(".", folder) if _TOP.match(folder) else posixpath.join(self.folder, folder)
                self.earlier, self.folder = self.folder, posixpath.normpath(folder)
            case ["." | "source", script] if script.endswith("/bin/activate"):
                self.env["VIRTUAL_ENV"] = (
                    f"$GITHUB_WORKSPACE/{posixpath.normpath(f'{self.folder}/{script}/../..')}"
                )
            case _:
                return False
        return True

    def _value(self, word: Node) -> str:
        kept = {"HELM_SECRET": SECRET} | {
            name: f"${{{name}}}" for name in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")
        }
        return shell.value(word, kept | self.env | self.local).replace(shell.UNKNOWN, UNKNOWN)

    def _expanded(self, node: Node) -> str:
        """Its source, with the values of the variables that the job has set."""
        text, origin, known = node.text(), node.range().start.index, self.env | self.local
        for each in reversed(list(walk(node, "simple_expansion", "expansion", skip=("expansion",)))):
            found = _VARIABLE.search(each.text())
            value = known.get(found[1] or found[2]) if found else None
            if found and value is not None:
                is_plain = not re.search(r"[^\w\s@%+=:,./*-]", _VARIABLE.sub("", value))
                start = each.range().start.index - origin
                value = " ".join(value.split()) if is_plain else UNKNOWN
                text = text[: start + found.start()] + value + text[start + found.end() :]
        return text

    def _call(self, node: Node, step: Step) -> Call:
        env = dict(self.env)
        text = re.sub(r"[ \t]*\\\n\s*", " ", self._expanded(node)).strip()
        text = _TOP.sub(posixpath.relpath("/top", f"/top/{self.folder}"), text)
        if not re.search(r"['\"\n]", text):
            text = " ".join(text.split())
        place = replace(step.place, line=step.place.line + node.range().start.line)
        return Call(place, text, self.folder, env, step.refusal or self._refusal(text), step=step.place)

    def _refusal(self, text: str) -> str:
        secrets = [name for name, value in self.env.items() if SECRET in value or secrets_in(value)]
        if SECRET in text or secrets_in(text) or not all(map(_OPTIONAL_SECRET.search, secrets)):
            return NEEDS_SECRET
        root = parse(text, "bash")
        names = {each.text() for each in walk(root, "variable_name")}
        own = {
            text_of(each, "name") or text_of(each, "variable")
            for each in walk(root, "variable_assignment", "for_statement")
        }
        unknown = names - own - {"PWD", "PATH", "PYTHONPATH"}
        if any(re.search("TOKEN|SECRET|PASSW|_KEY", name) for name in unknown):
            return NEEDS_SECRET
        if unknown or UNKNOWN in text or "$" in self.folder:
            return NOT_KNOWN
        return "it runs outside the checkout" if self.folder.startswith(("/", "..", "~")) else ""


def assignments(call: Call, env: Mapping[str, str]) -> str:
    """These variables as they go before the command. A path in the checkout stays a full one."""
    top = posixpath.relpath("/top", f"/top/{call.folder}")
    top = '"$PWD"' + ("" if top == "." else f"/{top}")
    written = {
        name: top.join(part and shlex.quote(part) for part in _TOP.split(value))
        for name, value in env.items()
    }
    if venv := written.pop("VIRTUAL_ENV", None):
        written["PATH"] = f'{venv}/bin:"$PATH"'
    return "".join(f"{name}={value} " for name, value in written.items())


def is_known(value: str) -> bool:
    return "$" not in _TOP.sub("", value) and not secrets_in(value)
