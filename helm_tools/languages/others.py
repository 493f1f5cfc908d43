"""Languages of which Helm knows little more than that their files are code."""

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.syntax import functions_named

_UNPARSED = ".pyx .vue .svelte .pl .pm .awk .r .jl .m .dart .zig .hs .ml .clj .erl"
_GRAMMARS = {".lua": "lua", ".scala": "scala", ".swift": "swift", ".ex": "elixir", ".exs": "elixir"}

LANGUAGE = Language(
    suffixes=dict.fromkeys(_UNPARSED.split(), "") | _GRAMMARS,
    test_files=r"[a-z0-9]Tests?\.(?:scala|swift)$",
    dependency_files=r"mix\.exs",
    find_tests=lambda root: functions_named(
        root, r"[Tt]est\w*", "function_declaration", "function_definition"
    ),
    launchers=r"(?:.*/)?perl",
    dependency_folders=("deps", "Pods"),
)
