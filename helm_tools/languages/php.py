"""PHP."""

import shlex

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import Commands, Tree
from helm_tools.languages.common.syntax import functions_named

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


LANGUAGE = Language(
    suffixes={".php": "php"},
    test_files=r"[a-z0-9]Tests?\.php$",
    runner_config=r"phpunit\.xml.*",
    dependency_files=r"composer\.json",
    find_tests=lambda root: functions_named(root, r"[Tt]est\w*", "function_definition", "method_declaration"),
    launchers=r"(?:.*/)?php",
    dependency_folders=("vendor",),
    infer_commands=_commands,
    project_files=("composer.json",),
)
