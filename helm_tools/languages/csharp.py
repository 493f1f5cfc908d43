"""C#, with `dotnet test`."""

import shlex

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import Commands, Tree

_TEST_PROJECT = r"Microsoft\.NET\.Test\.Sdk|<IsTestProject>true|MSTest|[\"'](xunit|NUnit|TUnit)"


def _commands(tree: Tree) -> Commands | None:
    projects = tree.matching("*.csproj")
    if not (projects and tree.mentions(_TEST_PROJECT, "*.csproj", "*.props", "*.targets")):
        return None
    solutions = sorted(tree.matching("*.sln", "*.slnx"), key=lambda path: (path.count("/"), len(path)))
    targets = solutions[:1] or [path for path in projects if tree.mentions(_TEST_PROJECT, path)]
    if not targets:
        return None
    # `dotnet test` restores packages itself, into folders that no cell keeps.
    test = " && ".join(f"dotnet test {shlex.quote(path)}" for path in targets)
    return Commands(test, f"{targets[0]} has tests", incidental="/" in targets[0])


LANGUAGE = Language(
    suffixes={".cs": "csharp"},
    test_files=r"[a-z0-9]Tests?\.cs$",
    infer_commands=_commands,
)
