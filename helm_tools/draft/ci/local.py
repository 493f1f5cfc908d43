"""Turns a command of CI's into one for a checkout on this machine."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Sequence

from helm_tools.draft.ci.script import Call, assignments, is_known
from helm_tools.languages.common.project import Tree

_PIP = r"^(?:python[\d.]* -m pip|pip3?|uv pip) install\b"
_PLAIN_INSTALL = r"(?<!pip)(?<!pip3)(?<!uv)(?: (?:ci|i|install|update|sync)\b|(?<=yarn)|(?<=bundle))"
# Each is: for a command that matches this, replace that, with this.
_REWRITES = (
    # One version of a language stands for CI's many: the one that is installed.
    (r"^uvx? |\bnox\b", r" (?:--python|-p|--force-python|-P)[ =]\S+", ""),
    (r"\bnox\b", r"(?<=\w)-(?:(?:py)*3\.\d+t?|\$\{HELM_UNKNOWN\})", ""),
    (r"\btox\b", r"(?<= -e) ?(['\"]?)(?:py(?:py|thon)?[\d.]*t?|3\.\d+t?|(?:py)?\$\S+?)\1(?= |$)", " py"),
    (r"\btox\b", r"(?<= -e) ?(?:py(?:py)?[\d.]+t?|3\.\d+)(?=-[a-z])", " py"),
    (r"^pipx run \w[\w-]*(?: |$)", r"^pipx run (?=(?:nox|tox|pre-commit|hatch|ruff|black)\b)", ""),
    (r"\btox\b", r" --skip-pkg-install| --installpkg \S+", ""),
    (r"^(?:\S+ )*tox(?: run| r)?(?: -[vq]+| --skip-missing\S+(?: false| true)?)*$", r"$", " -e py"),
    (r"^cargo \+(?!nightly)", r" \+\S+", ""),
    (r"^python3\.\d+ ", r"^\S+", "python"),
    # Installs go into the overlay, and the project itself is not copied there.
    (r"^pipx install ", r"^pipx", "python -m pip"),
    (_PIP, r" --(?:system|user|break-system-packages)\b", ""),
    (_PIP, r"(?<! -e)(?<! --editable) (?=['\"]?\.(?:\[[^]]*\])?['\"]?(?: |$))", " -e "),
    (r"^mvnw? |^\./mvnw ", r"(?<= )install(?= |$)", "verify"),
    (r"^bundle config ", r"config(?: set)?(?: --local)?", "config set --local"),
    (r"^cmake ", r" -DCMAKE_\w+_COMPILER=\S*", ""),
    (r"^mkdir (?!-p)", r"^mkdir", "mkdir -p"),
    (r"\bvitest\b(?! run)(?!.*--run)", r"\bvitest\b(?= -|$)", "vitest run"),
    (r"", r" --(?:output-format|out-format|error-format|format|reporter)[ =]github\S*| \| cs2pr.*", ""),
    (r"\bphpcs\b", r" --report[ =]checkstyle", ""),
    # A formatter only checks.
    (
        r"\b(?:ruff|eslint|oxlint|stylelint|xo|standard|biome|golangci-lint)\b",
        r" --(?:fix|write|apply)(?= |$)",
        "",
    ),
    (r"\b(?:rubocop|standardrb)\b", r" (?:-[aA]|--auto-?correct\S*|--fix)(?= |$)", ""),
    (r"\bprettier\b", r" (?:--write|-w)(?= |$)", " --check"),
    (r"\bshfmt\b", r" -w(?= |$)", " -d"),
    (r"\bclang-format", r" -i(?= |$)", " --dry-run --Werror"),
    (
        r"^(?!.*--check)",
        r"(?<![\w./-])(ruff format|black|isort|oxfmt|cargo(?: \+\S+)? fmt|deno fmt)(?= |$)",
        r"\1 --check",
    ),
    (
        r"^(?!.*--dry-run)",
        r"(php-cs-fixer fix|composer normalize|rector(?: process)?)(?= |$)",
        r"\1 --dry-run",
    ),
    (r"^(?!.*--verify-no-changes)", r"^dotnet format\b", "dotnet format --verify-no-changes"),
    (r"^(?!.*--test)", r"/pint(?= |$)", "/pint --test"),
    (r"spotless", r"(?<=spotless)(:?)[aA]pply", lambda found: ":check" if found[1] else "Check"),
)
# These list what they would change, and exit 0. CI wraps them in a dozen ways.
_GO_FORMATTER = re.compile(r"(?<![\w/-])(gofmt|gofumpt|goimports|go fmt)(?= )((?: -[a-z]+)*)")
# Variables that tools read. Any other is kept only if the project's own files name it.
_FOR_TOOLS = re.compile(
    r"RUST(DOC)?FLAGS|NODE_(OPTIONS|ENV)|(RAILS|RACK|APP|MIX)_ENV|RUBYOPT|BUNDLE_(GEMFILE|WITH\w*)|GO(FLAGS"
    r"|EXPERIMENT)|CGO_ENABLED"
    r"|PYTHON(PATH|WARNINGS)|DJANGO_SETTINGS_MODULE|TZ|C(XX|PP)?FLAGS|COMPOSER_ROOT_VERSION|SKIP"
    r"|VIRTUAL_ENV|SHELLCHECK_OPTS"
)
_FOR_CI = re.compile(
    r".*(COLOR|CACHE|TOKEN|HOME|PREFIX|_DIR)\w*|(PIP|UV|CIBW|CARGO|GITHUB|GIT|RUFF|POETRY|LD|DYLD|CTEST"
    r"|TOX)_\w+|CI|PATH|TOXENV"
    r"|CC|CXX|OS|(PYTHON|NODE|GO|RUBY|PHP|JAVA)(_VERSION)?|.*(HOST|PORT|URL|URI|DSN)|PG\w+"
)
# CI gets these from an action or its image, and pip can put them in the overlay.
_INSTALLERS = ("uv", "poetry", "pdm", "hatch", "pipenv", "pre-commit", "prek")
_FROM_PYPI = (*_INSTALLERS, "tox", "nox", "ruff", "black", "isort", "pyright", "codespell", "typos")
_FROM_NPM = ("pnpm", "yarn", "bun")
INSTALLERS = frozenset({*_INSTALLERS, "uvx", *_FROM_NPM})  # programs that fetch the others
# CI installs these on its machine, and no project's dependencies bring them.
_HELPERS = re.compile(
    r"cargo-.*|golangci-lint|staticcheck|revive|golint|gofumpt|goimports|gotestsum|ginkgo|shellcheck|shfmt"
    r"|actionlint"
    r"|clang-(format|tidy).*|cppcheck|valgrind|ktlint|just|task|mage"
)


def adapted(text: str, is_install: bool = False) -> str:
    if not is_install and (formatter := _GO_FORMATTER.search(text)):
        program = formatter[1].replace("go fmt", "gofmt") + (" -s" if " -s" in formatter[2] else "")
        return (
            f"""! git ls-files -z '*.go' ':!vendor' ':!*testdata/*' | xargs -0 {program} -l 2>&1 | grep ."""
        )
    for applies, old, new in _REWRITES:
        # An install only names a tool, so it takes none of the tool's options.
        adds_an_option = re.search(r"-e py|--check|--dry-run", str(new))
        if re.search(applies, text) and not (is_install and adds_an_option):
            text = re.sub(old, new, text)
    return text


def tool_install(programs: Collection[str], setup: str, tree: Tree) -> list[str]:
    """Commands that put into the overlay those tools that neither this machine nor the set-up has."""
    names = sorted({"uv" if name == "uvx" else name for name in programs} & {*_FROM_PYPI, *_FROM_NPM})
    lacking = [name for name in names if not shutil.which(name) and not is_installed_by(setup, name)]
    pinned = re.match(r"pnpm@[\d.]+|yarn@[2-9]", str(tree.manifest("package.json", "packageManager")))
    packages = {"pnpm": pinned[0], "yarn": "corepack"} if pinned else {}
    installs = {
        "python -m pip install": [name for name in lacking if name in _FROM_PYPI],
        "npm install -g": [packages.get(name, name) for name in lacking if name in _FROM_NPM],
    }
    return [" ".join([command, *names]) for command, names in installs.items() if names]


def is_installed_by(setup: str, program: str) -> bool:
    return bool(re.search(rf" (?:install|i) (?:[^&]* )?['\"]?{re.escape(program)}(?![\w-])", setup))


def command_line(calls: Sequence[Call], tree: Tree) -> str:
    """One line, that starts at the top of the checkout."""
    parts, folder = [], "."
    for call in calls:
        if call.folder != folder:
            parts.append(f"cd {shlex.quote(posixpath.relpath(f'/top/{call.folder}', f'/top/{folder}'))}")
            folder = call.folder
        env = {name: value for name, value in call.env.items() if _matters(name, value, tree)}
        is_simple = not re.match(r"(?:if|for|while|case|mkdir|cp|!|\[+) |\w+=\S*[$`]", call.text)
        parts.append((assignments(call, env) if is_simple else "") + call.text)
    return " && ".join(parts)


def _matters(name: str, value: str, tree: Tree) -> bool:
    """Never an address: on this machine it could be that of the person's own database."""
    if not (value and is_known(value) and re.fullmatch(r"[A-Za-z_]\w*", name)) or "://" in value:
        return False
    if _FOR_TOOLS.fullmatch(name):
        return not (name == "BUNDLE_GEMFILE" and re.fullmatch(r"(\S*\}/)?Gemfile", value))
    if _FOR_CI.fullmatch(name):
        return False
    outside_ci = (":!.github", ":!.gitea", ":!.forgejo", ":!.gitlab*", ":!*.md", ":!*.rst")
    return tree.repo.attempt("grep", "-qIwF", "-e", name, tree.commit, "--", *outside_ci).code == 0


def installs_a_tool(text: str) -> bool:
    """A package manager, and not the project's dependencies."""
    return bool(
        re.fullmatch(
            r".*(?:npm (?:install|i) (?:-g|--global) \S+|pip3? install(?: -U| --upgrade)? (?:uv|poetry|pdm"
            r"|pipenv)\S*)",
            text,
        )
    )


def repeats(install: Call, setup: str) -> bool:
    """A second plain install would undo the first. Any other command adds to it."""
    plain = re.fullmatch(
        rf"(\w+){_PLAIN_INSTALL}(?: -(?!g|-global|-prefix|-working-dir)\S+(?: \w+)?)*", install.text
    )
    again = (
        rf"\b{plain[1]}{_PLAIN_INSTALL}(?! -g| \w)" if plain else rf"{re.escape(install.text)}(?:$| &&|\))"
    )
    is_elsewhere = install.folder != "." and f"cd {install.folder} " not in setup
    return not is_elsewhere and bool(re.search(again, setup))


def beside_the_tests(install: str) -> str:
    return install if "--inexact" in install else install.replace("uv sync", "uv sync --inexact")


def lacking_helpers(programs: Iterable[str]) -> list[str]:
    return [name for name in sorted(programs) if _HELPERS.fullmatch(name) and not shutil.which(name)]


def lacking_for(lint: str, programs: Iterable[str], installs: str) -> list[str]:
    """The programs of a linter's that neither this machine nor its job's installs have."""
    found = [name for name in lacking_helpers(programs) if not is_installed_by(installs, name)]
    first = lint.partition(" ")[0]
    may_come = first in (*_FROM_PYPI, *_FROM_NPM, "uvx", "python") or re.search(
        r"\bpip3? |uv sync| -g ", installs
    )
    if (
        re.fullmatch(r"\w[\w.-]*", first)
        and first not in ("if", "for", "test")
        and not (may_come or shutil.which(first))
    ):
        found.append(first)
    return list(dict.fromkeys(found))
