"""PHP."""

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.syntax import functions_named

LANGUAGE = Language(
    suffixes={".php": "php"},
    test_files=r"[a-z0-9]Tests?\.php$",
    runner_config=r"phpunit\.xml.*",
    dependency_files=r"composer\.json",
    find_tests=lambda root: functions_named(root, r"[Tt]est\w*", "function_definition", "method_declaration"),
    launchers=r"(?:.*/)?php",
    dependency_folders=("vendor",),
    project_files=("composer.json",),
)
