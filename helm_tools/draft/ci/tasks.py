"""What a task runner would run: package and Composer scripts, Make, just, Poe, PDM, Hatch, tox and nox."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from helm_tools.draft.ci import tox
from helm_tools.draft.ci.model import LARGEST_FILE, Place
from helm_tools.guards.command import read_options
from helm_tools.languages import make
from helm_tools.languages.common.project import Tree
from helm_tools.languages.common.syntax import functions_named, parse, walk
from helm_tools.shared.data import listed, mapping, texts


@dataclass(frozen=True)
class Task:
    name: str
    script: str = ""  # empty if it is known only by its name
    place: Place | None = None
    is_file: bool = False


def tasks_of(words: list[str], tree: Tree) -> list[Task]:
    """`tree` starts at the folder that the command runs in."""
    program, arguments = posixpath.basename(words[0]), words[1:]
    reader = _READERS.get(program)
    return list(reader(program, arguments, tree) if reader else _script_file(words, tree))


def below(tree: Tree, folder: str) -> Tree:
    path = posixpath.normpath(posixpath.join(tree.folder, folder))
    return (
        tree
        if path == (tree.folder.rstrip("/") or ".")
        else Tree(tree.repo, tree.commit, "" if path == "." else f"{path}/")
    )


def _task(name: str, script: str, tree: Tree, file: str, pattern: str) -> Task:
    """`pattern` finds the line that defines it, with `NAME` for its name."""
    text = tree.text(file)
    found = re.search(pattern.replace("NAME", re.escape(name)), text, re.MULTILINE)
    return Task(name, script, found and Place(tree.folder + file, text.count("\n", 0, found.end()) + 1))


def _package(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    options = read_options(arguments, "--prefix --cwd -C --dir --filter -F -w --workspace")
    tree = below(tree, (options.values("--prefix", "--cwd", "-C", "--dir") or ["."])[0])
    scripts = mapping(tree.manifest("package.json", "scripts"))
    operands = [
        word for word in options.operands if word not in ("run", "run-script", "workspaces", "foreach")
    ]
    if program in ("npm-run-all", "run-s", "run-p"):
        wanted = [re.escape(word).replace(r"\*", ".*") for word in operands]
    elif operands and not (program == "bun" and arguments[0] == "test"):
        name = {"t": "test"}.get(operands[0], operands[0])
        is_pattern = name.startswith("/") and re.fullmatch(r"/[\w^:.*$|-]+/", name) and "**" not in name
        wanted = [f".*(?:{name[1:-1].lstrip('*')}).*" if is_pattern else f"(?:pre|post)?{re.escape(name)}"]
        if not is_pattern and name not in scripts:
            is_task = {"run", "-r", "--recursive", "--filter", "-F"} & {*arguments} or name == "test"
            yield from (
                [Task(name)] if is_task and (program == "npm" or name not in ("exec", "install")) else []
            )
            return
    else:
        return
    for name, script in scripts.items():
        if any(re.fullmatch(pattern, name) for pattern in wanted):
            yield _task(name, str(script), tree, "package.json", r'"scripts"(?s:.*?)"NAME"\s*:')


def _composer(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    name = next((word for word in arguments if word not in ("run", "run-script") and word[:1] != "-"), "")
    if lines := texts(mapping(tree.manifest("composer.json", "scripts")).get(name)):
        script = re.sub(r"(?m)^@(php |composer )?", lambda found: found[1] or "composer ", "\n".join(lines))
        yield _task(name, script, tree, "composer.json", r'"scripts"(?s:.*?)"NAME"\s*:')


def _recipes(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    """Make's and just's files have no grammar here, and look alike."""
    options = read_options(arguments, "-C -f --directory --file --justfile")
    tree = below(tree, (options.values("-C", "--directory") or ["."])[0])
    usual = ("justfile", "Justfile", ".justfile") if program == "just" else make.BY_PRECEDENCE
    file = tree.first(*(options.values("-f", "--file", "--justfile") or usual)) or ""
    text = tree.text(file)[:LARGEST_FILE].replace("\r", "").replace("\\\n", " ")
    variables = dict(re.findall(r"(?m)^(?:export +)?(\w+)[ \t]*[:?]?=[ \t]*(.*)", text)) | {"MAKE": "make"}
    rules: dict[str, str] = {}
    rule = r"(?m)^@?(\w[^:\n#]*):(?!:?=)([^#\n]*).*((?:\n+(?:[ \t]|#|if|else|endif).*)*)"
    for names, needs, recipe in re.findall(rule, text):
        calls = "".join(
            f"{program} {shlex.quote(name)}\n" for name in re.findall(r"(?<![$(\w])\w[\w./-]*", needs)
        )
        for name in names.split()[: 1 if program == "just" else None]:
            rules[name] = rules.get(name, "") + calls + re.sub(r"(?m)^\s*[@+-]+", "", recipe)
    targets = [word for word in options.operands if re.fullmatch(r"[A-Za-z][\w./:-]*", word)]
    for name in targets or list(rules)[:1] or ["all"]:
        script = rules.get(name, "")
        for _ in range(3):
            script = re.sub(
                r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], "")[:200], script[:20_000]
            )
        yield _task(name, script.replace("$$", "$"), tree, file, r"^@?(?:[\w.-]+ +)*NAME(?: [^:\n]*)?:(?!=)")


def _pyproject(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    operands = [word for word in arguments if word[:1] not in "-+"]
    if program != "poe" and operands[:1] != ["run"]:
        return
    env, _, name = "".join(operands[program != "poe" :][:1]).rpartition(":")
    tables = {"poe": ("poe", "tasks"), "pdm": ("pdm", "scripts")}
    table = tables.get(program, ("hatch", "envs", env or "default", "scripts"))
    known = mapping(tree.manifest("pyproject.toml", "tool", *table))

    def lines(value: Any) -> list[str]:
        if isinstance(value, dict):
            keys = ("cmd", "shell", "ref", "sequence", "composite")
            return [line for key in keys for line in lines(value.get(key))]
        if isinstance(value, str):
            call = f"poe {value}" if program == "poe" else f"{program} run {env and f'{env}:'}{value}"
            return [call if value in known and value != name else value]
        return [line for each in listed(value) for line in lines(each)]

    if name in known:
        yield _task(name, "\n".join(lines(known[name])), tree, "pyproject.toml", r"^NAME *=|\.NAME\]")
    elif env or program == "poe":
        yield Task(f"{env}:{name}".lstrip(":"))


def _tox(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    for name in tox.chosen(arguments) or ["py"]:
        env = tox.environment(tree, name)
        section = "NAME" if env.is_named else ""
        pattern = rf"^\[(?:testenv:?{section}|(?:tool\.tox\.)?env(?:_run_base|\.){section})\]"
        yield _task(
            "test" if re.match(r"py(?:py)?[\d.]*(?:-|$)", name) and not env.is_named else name,
            "\n".join(env.commands),
            tree,
            env.file,
            pattern,
        )


def _nox(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    sessions = dict(functions_named(parse(tree.text("noxfile.py"), "python"), r"\w+", "function_definition"))
    options = read_options(
        arguments, "-s -e --session --sessions -t --tags -p --python --force-python -P -db"
    )
    names = options.values("-s", "-e", "--session", "--sessions", "-t", "--tags")
    for name in (re.sub(r"-(?:py)*\d.*|\(.*", "", each) for each in names or ["tests"]):
        calls = walk(parse(sessions.get(name.replace("-", "_"), ""), "python"), "call")
        runs = [call for call in calls if call.text().startswith("session.run(")]
        script = "\n".join(shlex.join(each.text() for each in walk(run, "string_content")) for run in runs)
        yield _task(name, script, tree, "noxfile.py", r"^def NAME\(")


def _by_name(program: str, arguments: list[str], tree: Tree) -> Iterator[Task]:
    names = [
        word for word in arguments if re.fullmatch(r"[a-z][\w:-]*", word) and word not in ("run", "run-many")
    ]
    yield from map(Task, names or (["test"] if program == "rake" else []))


def _script_file(words: list[str], tree: Tree) -> Iterator[Task]:
    """A file of the project. Only one in shell is read."""
    is_argument = re.fullmatch(r"(?:ba|z)?sh|python[\d.]*|node|ruby|php|perl|tsx|\.|source", words[0])
    name = next((word for word in words[1:] if word[:1] != "-"), "") if is_argument else words[0]
    path = posixpath.normpath(posixpath.join(tree.folder, name))
    top = below(tree, posixpath.relpath("/top", f"/top/{tree.folder}"))
    if path in top.files and (is_argument or "/" in name):
        text = top.text(path)[:LARGEST_FILE]
        is_shell = path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text)
        folder, file = posixpath.split(path)
        name = (
            file if re.search(r"test|check", file) or not re.fullmatch(r"tests?", folder) else f"test-{file}"
        )
        yield Task(posixpath.splitext(name)[0], text if is_shell else "", Place(path, 1), is_file=True)


_READERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"), _package),
    **dict.fromkeys(("make", "gmake", "just"), _recipes),
    **dict.fromkeys(("poe", "pdm", "hatch"), _pyproject),
    **dict.fromkeys(
        ("rake", "task", "mage", "invoke", "turbo", "nx", "lerna", "grunt", "gulp", "ninja"), _by_name
    ),
    "composer": _composer,
    "tox": _tox,
    "nox": _nox,
}
