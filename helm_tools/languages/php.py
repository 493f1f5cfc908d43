"""PHP, with Composer and PHPUnit."""

import contextlib
import json
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from helm_tools.languages.common.functions import SCALARS, Functions, Kind
from helm_tools.languages.common.language import REPORTS, Language, Read, Report, Runner
from helm_tools.languages.common.project import Commands, Tree, version_of
from helm_tools.languages.common.results import Results, Sources, by_totals, labelled, totals
from helm_tools.languages.common.selection import Selection
from helm_tools.languages.common.syntax import (
    Node,
    annotated,
    calls_of,
    only_adds_methods,
    shell_commands,
    text_of,
    walk,
    with_flag,
)

MANIFEST = "composer.json"
_RUNNERS = {"pestphp/pest": "pest", "phpunit/phpunit": "phpunit", "symfony/phpunit-bridge": "simple-phpunit"}


def _commands(tree: Tree) -> Commands | None:
    config = tree.first("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
    if MANIFEST not in tree.files:
        return Commands("phpunit", f"{config} is PHPUnit's") if config else None
    install = ("composer install --no-interaction --no-progress", f"{MANIFEST} is Composer's")
    if tree.manifest(MANIFEST, "scripts", "test"):
        return Commands("composer test", f'the "test" script in {MANIFEST}', *install)
    folder = next((name for name in ("tests", "test", "Tests") if tree.matching(f"{name}/*Test.php")), None)
    if not (config or folder):
        return None
    owner = next((name for name in _RUNNERS if tree.manifest(MANIFEST, "require-dev", name)), None)
    programs = tree.manifest(MANIFEST, "config", "bin-dir") or "vendor/bin"
    runner = shlex.quote(f"{programs}/{_RUNNERS[owner]}") if owner else "phpunit"
    if config:
        return Commands(runner, f"{config} is PHPUnit's", *install)
    test = f"{runner} --bootstrap vendor/autoload.php {folder}"
    return Commands(test, f"{folder}/ holds PHPUnit's files", *install)


def _scripts(text: str) -> dict[str, str]:
    """Each of Composer's scripts as shell. Empty if the manifest cannot be read."""
    try:
        scripts = dict(json.loads(text)["scripts"]).items()
        return {name: "\n".join(map(_as_shell, [s] if isinstance(s, str) else s)) for name, s in scripts}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _as_shell(step: str) -> str:
    return re.sub(r"^@(?!php |composer )", "composer ", step).removeprefix("@")


def _tasks(arguments: list[str], read: Read) -> Iterator[tuple[str, str]]:
    name = next((word for word in arguments if word not in ("run", "run-script")), "")
    if script := _scripts(read(MANIFEST)).get(name):
        yield name, script


def _swap_test_settings(text: str, donor: str, tasks: Collection[str]) -> str:
    ours, theirs = _scripts(text), _scripts(donor)
    changed = [name for name in tasks if name in ours and name in theirs and ours[name] != theirs[name]]
    if not changed:
        return text
    mixed = json.loads(text)
    mixed["scripts"] = dict(mixed["scripts"]) | {
        name: dict(json.loads(donor)["scripts"])[name] for name in changed
    }
    return json.dumps(mixed, indent=4) + "\n"


# Reading source

_REACHES_OUT = (
    r"\$GLOBALS|\$_[A-Z]+\[|::\$\w+ *=|\b(?:putenv|ini_set|define|exit|die|class_alias)\b|BeforeClass"
)


def _test_nodes(root: Node) -> Iterator[Node]:
    yield from annotated(root, r"#\[[\w\\]*\bTest\b", "method_declaration")
    for node in walk(root, "method_declaration", "function_definition"):
        remark = before.text() if (before := node.prev()) and before.kind() == "comment" else ""
        if text_of(node, "name").lower().startswith("test") or re.search(r"@test\b", remark):
            yield node


# Running the suite

_RUNNER_CALL = r"(?:php(?: -d ?\S+)* )?(?:\S*/)?(?:(?:simple-)?phpunit(?:\.phar)?|pest|paratest|artisan test)"


def _verbose_command(command: str, checkout: Path) -> str:
    def option(place: int) -> str:
        return "--log-junit " + shlex.quote(str(checkout / REPORTS / f"phpunit-{place}.xml"))

    for call, _ in calls_of(_RUNNER_CALL, command):
        if "--log-junit" not in call["arguments"]:
            at = call.start("arguments")
            command = f"{command[:at]} {option(at)}{command[at:]}"
    for call, end in calls_of(r"composer (?:run(?:-script)? )?(?P<script>[\w:-]+)", command):
        elsewhere = re.search(r"\bcd |--working-dir| -d\b|--log-junit", command[:end])
        if not elsewhere and _only_runs_phpunit(call["script"], checkout):
            dashes = "" if "--" in call["arguments"].split() else " --"
            command = f"{command[:end]}{dashes} {option(end)}{command[end:]}"
    return command


def _only_runs_phpunit(name: str, checkout: Path) -> bool:
    """Composer gives the arguments to every step of a script."""
    with contextlib.suppress(OSError):
        script = _scripts((checkout / MANIFEST).read_text("utf-8", "replace")).get(name, "")
        is_single = len(shell_commands(script)) == 1 and "--log-junit" not in script
        return is_single and any(calls_of(_RUNNER_CALL, script))
    return False


PHPUNIT = re.compile(r"^OK \(\d+ tests?, \d+ assertions?\)|^Tests: \d+, Assertions: \d+.*", re.MULTILINE)


def read_phpunit(lines: Iterable[str], sources: Sources) -> Results:
    """Its totals only."""
    count: Counter[str] = Counter()
    for line in filter(PHPUNIT.match, lines):
        count.update(labelled(line) or totals(line))
    total, failed = count["tests"] + count["test"], count["failures"] + count["errors"]
    return by_totals(
        "PHPUnit", [], total=total, failed=failed, skipped=count["skipped"] + count["incomplete"]
    )


_FUNCTIONS = Functions(
    kinds=("function_definition", "method_declaration"),
    abort="exit(97)",
    values={
        **SCALARS,
        Kind.LIST: ("[]", "[0]"),
        Kind.UNKNOWN: ("null", "0", "1", '"x"', "[]"),
        Kind.NOTHING: ("",),
    },
    missing_name=r"Call to undefined (?:function|method) (?:[\w\\]+(?:::|\\))?(\w+)\("
    r"|(?:Class|Interface|Trait) [\"'](?:\w+\\)*(\w+)[\"'] not found"
    r"|Undefined constant \W?(?:[\w\\]+::)?(\w+)",
)
_PHPUNIT_CALL = r"(?:php )?(?:\S*/)?phpunit"


def _only_tests(command: str, selection: Selection) -> str:
    classes = "|".join(path.rpartition("/")[2].removesuffix(".php") for path in selection.keep)
    return with_flag(command, _PHPUNIT_CALL, f"--filter {shlex.quote(f'/{classes}/')}", unless="--filter")


LANGUAGE = Language(
    suffixes={".php": "php"},
    test_files=r"[a-z0-9]Tests?\.php$|\.phpt$",
    runner_config=r"phpunit(?:\.dist)?\.xml.*",
    dependency_files=r"composer\.json",
    manifests={MANIFEST: _swap_test_settings},
    find_tests=lambda root: dict.fromkeys((text_of(node, "name"), node.text()) for node in _test_nodes(root)),
    only_adds_tests=lambda path, old, new: only_adds_methods(path, old, new, _test_nodes(new), _REACHES_OUT),
    detects_runner=r"PHPUNIT_COMPOSER_INSTALL|runningUnitTests|class_exists\(.{0,9}PHPUnit",
    launchers=r"(?:.*/)?php",
    task_runners={"composer": _tasks},
    verbose_command=_verbose_command,
    report_option=r"--log-junit[= ]+([\w./-]+)",
    dependency_folders=("vendor",),
    runners=(Runner("PHPUnit", PHPUNIT, read_phpunit, report=Report(f"{REPORTS}/phpunit-*.xml")),),
    cannot_start=r"^Could not open input file|^Cannot open (?:file|bootstrap script)"
    r"|Command \".*\" is not defined",
    cannot_load=r"(?:Class|Interface|Trait) [\"'][\w\\]+[\"'] not found|Failed opening required",
    parameters=r" with data set .*",
    not_a_failure=r"PHPUnit.*Risky",
    programs=("php",),
    versions=version_of("php", r"\b(?:php|phpunit|composer|pest)\b"),
    project_files=(MANIFEST,),
    infer_commands=_commands,
    caches={"COMPOSER_CACHE_DIR": "composer"},
    functions=_FUNCTIONS,
    fail_fast=lambda command: with_flag(command, _PHPUNIT_CALL, "--stop-on-failure", unless="--stop-on"),
    only_tests=_only_tests,
)
