"""JavaScript and TypeScript, with npm, pnpm, Yarn and Bun, and Jest, Vitest, Mocha, AVA and Node's runner."""

import contextlib
import json
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from helm_tools.languages.common.functions import SCALARS, Functions, Kind
from helm_tools.languages.common.language import TEST_NAME, Language, Read
from helm_tools.languages.common.project import Toolbox, version_of
from helm_tools.languages.common.selection import Selection, with_files
from helm_tools.languages.common.syntax import (
    Node,
    assigns,
    calls_of,
    calls_with_title,
    functions_named,
    only_inserts,
    parent_kind,
    text_of,
    with_flag,
)
from helm_tools.languages.javascript.commands import INSTALL, MANIFEST, infer_commands
from helm_tools.languages.javascript.output import CANNOT_LOAD, LOAD_ERROR, RUNNERS

# package.json

_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava", "tap", "nyc", "c8")


def _take(into: dict[str, Any], donor: dict[str, Any], keys: Collection[str]) -> None:
    for key in keys:
        if key in donor:
            into[key] = donor[key]
        else:
            into.pop(key, None)


def _package_data(text: str) -> dict[str, Any]:
    """npm reads past a byte order mark."""
    return dict(json.loads(text.removeprefix("\ufeff")))


def _scripts(text: str) -> dict[str, str]:
    """Empty if the package.json cannot be read."""
    try:
        return {name: str(script) for name, script in dict(_package_data(text)["scripts"]).items()}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _swap_test_settings(text: str, donor: str, tasks: Collection[str]) -> str:
    try:
        mixed, other = _package_data(text), _package_data(donor or "{}")
        scripts = dict(mixed.get("scripts", {}))
        _take(scripts, dict(other.get("scripts", {})), sorted(tasks))
    except (ValueError, TypeError, RecursionError):
        return text
    _take(mixed, other, _PACKAGE_KEYS)
    if scripts or "scripts" in mixed:
        mixed["scripts"] = scripts
    return text if mixed == _package_data(text) else json.dumps(mixed, indent=2) + "\n"


def _tasks(arguments: list[str], read: Read) -> Iterator[tuple[str, str]]:
    scripts = _scripts(read(MANIFEST))
    name = next((word for word in arguments if word not in ("run", "run-script")), "")
    name = "test" if name == "t" else name
    if scripts and name and not re.search(r"build|compile|install", name):
        yield from ((each, scripts.get(each, "")) for each in (f"pre{name}", name, f"post{name}"))


# Reading source

_REACHES_OUT = re.compile(
    r"\.only\b|\bonly:|\b(?:before|after)(?:Each|All)?\(|process\.(?:exit|on|env)|\bmock\(|spyOn|\.extend\("
    r"|\bglobal(?:This)?\b|prototype|require\.cache|Object\.(?:assign|defineProp)|\bdelete\b"
)


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    yield from calls_with_title(
        root, r"(?:t\.)?x?(?:it|test|specify)(?:\.\w+)*", "call_expression", "function"
    )
    yield from functions_named(root, r"[Tt]est\w*", "function_declaration")


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    is_suite = TEST_NAME.search(path) or re.search(r"(?:^|/)(?:tests?|__tests__)/[^/]+s$", path)
    return bool(is_suite) and only_inserts(old, new, _is_harmless, _is_remark)


def _is_remark(node: Node) -> bool:
    """Not a comment such as `@jest-environment`, which a runner obeys."""
    if node.kind() == "comment":
        return "@" not in node.text()
    return node.kind() == "expression_statement" and node.text().rstrip(";")[1:-1] == "use strict"


def _is_import(statement: Node) -> bool:
    """At the top level, and for the sake of the names that it binds."""
    values = [text_of(each, "value") for each in statement.named_children()]
    requires = values and all(re.fullmatch(r"require\(['\"][^'\"]+['\"]\)", value) for value in values)
    binds = any(each.kind() == "import_clause" for each in statement.children())
    return parent_kind(statement) == "program" and bool(binds or requires)


def _is_harmless(node: Node) -> bool:
    if parent_kind(node) in ("import_clause", "named_imports", "object_pattern"):
        return any(map(_is_import, node.ancestors()))
    if node.kind() == "expression_statement" and re.match(r"(?:test|it|describe)[.(]", node.text()):
        is_call = node.children()[0].kind() == "call_expression"
        return is_call and not assigns(node) and not _REACHES_OUT.search(node.text())
    return _is_import(node)


# Running the suite

_LAUNCHER = r"(?:(?:npx(?: --?[\w-]+)*|bunx|yarn|pnpm(?: exec)?|(?:uv|poetry|pipenv|pdm) run) )?(?:\S*/)?"
# The runner, the flag to add after it, and the arguments that make it needless or wrong.
_FLAGS = [
    (f"{_LAUNCHER}jest", "--verbose=true", r"--verbose|--json|--reporters"),
    (f"{_LAUNCHER}vitest(?: run)?+", "--reporter=verbose", r"--reporter"),
    (f"{_LAUNCHER}_?mocha", "--reporter=spec", r"--reporter|-R\b"),
]
_TEST_SCRIPT = r"(?:(?P<npm>npm) (?:run(?:-script)? )?|(?:yarn|pnpm) (?:run )?)(?P<script>test[\w:-]*)"


def _verbose_command(command: str, checkout: Path) -> str:
    for runner, flag, needless in _FLAGS:
        command = with_flag(command, runner, flag, needless)
    for call, end in calls_of(_TEST_SCRIPT, command):
        elsewhere = re.search(r"\bcd |--prefix|--workspace| -w\b", command[:end])
        if not (elsewhere or "--reporter" in call["arguments"]) and (
            extra := _flag_for(call["script"], checkout)
        ):
            dashes = " --" if call["npm"] and "--" not in call["arguments"].split() else ""
            command = f"{command[:end]}{dashes} {extra}{command[end:]}"
    return command


def _flag_for(name: str, checkout: Path) -> str | None:
    """Arguments reach only the last command of a package's script."""
    with contextlib.suppress(OSError):
        script = _scripts((checkout / MANIFEST).read_text("utf-8", "replace")).get(name, "").rstrip()
        for runner, flag, needless in _FLAGS:
            for call, end in calls_of(runner, script):
                if end == len(script) and not re.search(needless, call["arguments"]):
                    return flag
    return None


def _prune_caches(checkout: Path) -> list[str]:
    if not (modules := checkout / "node_modules").is_symlink():
        for name in (".cache", ".vite", ".vite-temp"):
            shutil.rmtree(modules / name, ignore_errors=True)
    return []


def _versions(command: str, runner: str, toolbox: Toolbox) -> dict[str, str]:
    found = version_of("node", r"\b(?:node|npm|npx|yarn|pnpm|jest|vitest|mocha|ava|tape)\b")(
        command, runner, toolbox
    )
    for package in re.findall(r"\b(?:jest|vitest|mocha|ava)\b", f"{command} {runner}".lower()):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            manifest = toolbox.checkout / "node_modules" / package / MANIFEST
            found[package] = str(json.loads(manifest.read_bytes())["version"])
    return found


# Probes

_FUNCTIONS = Functions(
    kinds=(
        "function_declaration",
        "function_expression",
        "generator_function_declaration",
        "generator_function",
        "arrow_function",
        "method_definition",
    ),
    abort='eval("process.kill(process.pid, 9)")',  # runners replace process.exit; eval needs no Node types
    values={
        **SCALARS,
        Kind.LIST: ("[]", "[0]"),
        Kind.MAP: ("{}",),
        Kind.UNKNOWN: ("undefined", "0", "1", '"x"', "[]", "{}"),
        Kind.NOTHING: ("",),
    },
    statement="if (Math.PI) {{ {}; }}",
    expression="({})",
    type_error=r"\berror\W+TS\d+:",
    missing_name=r"(\w+)\)? is not (?:a function|a constructor|defined)|provide an export named '(\w+)'"
    r"|has no exported member '(\w+)'|Property '(\w+)' does not exist",
)
_NPX = r"(?:npx |(?:pnpm|yarn) (?:exec )?)?(?:\S*/)?"
_TAKES_FILES = rf"node(?: -\S+)* --test|{_NPX}(?:jest|vitest(?: run)?|mocha|ava|tape?)"


def _fail_fast(command: str) -> str:
    command = with_flag(command, f"{_NPX}(?:jest|mocha)", "--bail", unless="--bail")
    return with_flag(command, f"{_NPX}vitest(?: run)?", "--bail=1", unless="--bail")


def _only_tests(command: str, selection: Selection) -> str:
    """A package's script is written out, since more arguments would only add to the files that it names."""
    for call, end in calls_of(_TEST_SCRIPT, command):
        script = _scripts(selection.read(MANIFEST)).get(call["script"], "")
        if not call["arguments"] and any(calls_of(_TAKES_FILES, script)):
            command = (
                f'{command[: call.start()]}(PATH="$PWD/node_modules/.bin:$PATH"; {script}){command[end:]}'
            )
    return with_files(command, _TAKES_FILES, selection)


LANGUAGE = Language(
    suffixes=dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript")
    | dict.fromkeys((".ts", ".mts", ".cts"), "typescript")
    | {".tsx": "tsx"},
    test_files=r"\.(?:test|spec)\.[cm]?[jt]sx?$",
    runner_config=r"\.mocharc.*|\.taprc|\.[cn]\w{1,2}rc(?:\.json)?|setupTests\.\w+"
    r"|(?:jest|vitest|karma|playwright|cypress|ava)[.-][^/]*(?:conf|setup|workspace)[^/]*",
    build_config=r"(?:vite|babel)\.config\.\w+|\.babelrc.*|\.swcrc|[jt]sconfig.*\.json",
    dependency_files=r"bun\.lockb|npm-shrinkwrap\.json|package\.json|pnpm-workspace\.yaml|\.npmrc|\.nvmrc",
    not_product=r"(?:^|/)[Gg](?:ulp|runt)file\.\w+$|\.(?:config|conf|d)\.[cm]?[jt]s$",
    manifests={MANIFEST: _swap_test_settings},
    find_tests=_tests,
    only_adds_tests=_only_adds_tests,
    imports_by_path=True,
    detects_runner=r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST|NODE_ENV *[!=]==? *['\"]test"
    r"|typeof (?:jest|vi)\b|\b(?:assert|expect)(?:\)?\.\w+)+ *=[^=]",
    broken_source='throw new Error("{notice}");\n',
    launchers=r"npx|(?:.*/)?(?:node|tsx|ts-node)",
    task_runners=dict.fromkeys(INSTALL, _tasks),
    verbose_command=_verbose_command,
    runner_variables="NODE_(?:PATH|OPTIONS|ENV)",
    unset_variables=("NODE_TEST_CONTEXT",),
    dependency_folders=("node_modules", ".yarn"),
    prune_caches=_prune_caches,
    runners=RUNNERS,
    cannot_start=r"^npm (?:ERR!|error) (?:Missing script|code ENOENT)|^Error: no test specified"
    r"|Validation Error:$|^failed to load config from|Startup Error",
    cannot_load=CANNOT_LOAD,
    load_error=LOAD_ERROR,
    stopped_early=r"^\W*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL",
    low_coverage="coverage threshold for|ERROR: Coverage for",
    programs=("node",),
    versions=_versions,
    project_files=(MANIFEST,),
    infer_commands=infer_commands,
    # pnpm would otherwise make its store inside the worktree.
    caches={"YARN_CACHE_FOLDER": "yarn", "npm_config_cache": "npm", "npm_config_store_dir": "pnpm"},
    toolchain_folders=(".cache/ms-playwright", ".local/share/fnm", ".nvm/versions", ".volta"),
    toolchain_variables=("NODE_EXTRA_CA_CERTS",),
    functions=_FUNCTIONS,
    fail_fast=_fail_fast,
    only_tests=_only_tests,
)
