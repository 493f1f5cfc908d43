"""What a command is for. One that Helm does not know is never drafted."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from enum import IntEnum

from helm_tools.draft.ci.model import Place
from helm_tools.draft.ci.script import commands_in
from helm_tools.draft.ci.tasks import Task, below, tasks_of
from helm_tools.guards.command import read_options
from helm_tools.languages.common.project import Tree

_DEEPEST = 8
_HAVE_AN_ENVIRONMENT = ("uv", "uvx", "poetry", "pdm", "hatch", "pipenv", "tox", "nox")


class Kind(IntEnum):
    """A script is of the last kind that any of its commands has."""

    NOISE = 0
    UNKNOWN = 1
    PREPARE = 2
    INSTALL = 3
    BUILD = 4
    LINT = 5
    TEST = 6
    MACHINE = 7  # it changes something outside the checkout and its overlay
    DEPLOY = 8


@dataclass(frozen=True)
class Purpose:
    kind: Kind
    tools: frozenset[str] = frozenset()  # the linters that it comes to
    languages: frozenset[str] = frozenset()  # of the test runners that it comes to
    programs: frozenset[str] = frozenset()  # all that it starts
    through: Place | None = None  # the task or script that it calls
    tests: bool = False


# Programs that start another, each with its options that take a value.
_UV = (
    "--with --with-requirements --from -p --python --project --extra --group --only-group --package"
    " --directory --resolution"
)
_WRAPPERS = {
    "uv run|uvx|uv tool run": _UV,
    "(poetry|pipenv|pdm|hatch|pipx) run|(bundle|composer|npm|pnpm|yarn) exec|(pnpm|yarn) dlx": "--spec",
    "npx|bunx": "-p --package",
    "coverage run": "--source --rcfile --include --omit",
    "nyc|c8": "-r --reporter --lines --branches --functions --statements -x --exclude --include",
    "env|cross-env|time|exec|xvfb-run|xargs|timeout \\S+": "-n -P -I -s",
    "retry|sudo(?= apt(-get)? update)|go (run|tool)": "",
}
_RUNNERS = {
    "python": r"py\.?test|unittest|nose2|nosetests|trial|stestr|hatch test|(python\S* )?(\S*/)?(manage\.py"
    r"|django(-admin)?|setup\.py) test",
    "javascript": r"jest|vitest(?! bench)|mocha|_mocha|ava|tape?|uvu|jasmine|karma|bnt|borp|(node"
    r"|tsx) (\S+ )*--test|(bun|deno|react-scripts|ng) test",
    "go": r"go test(?!.* -(bench|fuzz|c)\b)|gotestsum|ginkgo",
    "rust": r"cargo (\+\S+ )?(test|nextest run|hack test|llvm-cov(?! report| clean)|tarpaulin)(?!.*--no-run)",
    "ruby": r"rspec|cucumber|rails (\S+ )*test\S*",
    "php": r"(simple-)?phpunit(\.phar)?|pest|paratest|phpspec|codecept run|artisan test",
    "java": r"mvnw?(?!.*(-DskipTests|test\.skip))( \S+)* (test|verify|package|install)"
    r"|gradlew?(?!.*-x test)( \S+)* (\S*:)?(test|check|build|\w+Tests?)|(sbt|ant|lein)( \S+)* \+?test",
    "c": r"ctest|meson test|cmake --build .*(--target|-t) (test|check)|bazel(isk)? test",
    "csharp": r"dotnet test",
    "shell": r"bats|shellspec|shunit2|prove",
    "other": r"(mix|swift|dart|flutter|cabal|stack|zig build) test",
}
_LINTERS = (
    r"ruff( format)?|black|isort|flake8|pylint|mypy|(based)?pyright|ty check|pyrefly|pyflakes|pycodestyle"
    r"|pydocstyle|bandit|codespell"
    r"|typos|yamllint|(pre-commit|prek) run|eslint|prettier|biome( \w+)?|check-manifest|oxlint|oxfmt|xo"
    r"|standard|stylelint|markdownlint\S*|tsd|knip"
    r"|dprint|(vue-tsc|tsc|tsgo)(?=.* --noEmit)|deno (lint|fmt|check)|go (vet|fmt)|gofmt|gofumpt|goimports"
    r"|golint|staticcheck|revive"
    r"|golangci-lint (run|fmt)|cargo (\+\S+ )?(clippy|fmt)|rustfmt|rubocop|standardrb|steep check|srb tc"
    r"|phpstan|psalm|phpcs"
    r"|php-cs-fixer|pint|ecs|rector|parallel-lint|composer (validate|normalize)|clang-(format|tidy)\S*"
    r"|cppcheck|cpplint"
    r"|dotnet (format|csharpier)|shellcheck|shfmt|actionlint|editorconfig-checker|ktlint|mix (format|credo)"
)
_JAVA_LINT = r"(mvnw?|gradlew?)( \S+)* \S*(spotless|checkstyle|ktlint|detekt|pmd|spotbugs|lint)\S*"
_RULES = (
    (
        Kind.DEPLOY,
        r"(npm|pnpm|yarn( npm)?|bun|cargo|poetry|uv|hatch|pdm|flit|jsr|deno|changeset|lerna|vsce"
        r"|pkg-pr-new)( -\S+)* publish"
        r"|twine upload|(gem|git|docker|podman|helm|nuget|dotnet nuget) push|docker login|gh|glab|aws"
        r"|gcloud|az|kubectl|terraform apply"
        r"|scp|ssh|rsync .*:.*|goreleaser|semantic-release|vercel|netlify|flyctl|wrangler|firebase|heroku"
        r"|mkdocs gh-deploy|gh-pages"
        r"|(php-|go)?coveralls|goveralls|codecov\S*|sonar-scanner|ocular|curl .*(-X ?(POST|PUT|DELETE)"
        r"|-[dFT] |--data|--upload|codecov).*"
        r"|(mvnw?|gradlew?|sbt)( \S+)* (?!-)\S*(deploy|publish|release:|sonar|coveralls|jib)\S*",
    ),
    (
        Kind.MACHINE,
        r"sudo|apt(-get)?(?! update)|apk|dnf|yum|pacman|brew|choco|snap|conda|mamba|micromamba|docker\S*"
        r"|podman|service|systemctl|sysctl"
        r"|(go|cargo|gem|pecl|luarocks|nvm|sdk|pyenv|rbenv|cmake -)(| \+\S+) ?-?(b?install|update --system)"
        r"|make install|ninja install"
        r"|(composer|yarn) global|pnpm .*(-g|--global)|dotnet (tool|workload) install(?!.*--local)|(git"
        r"|bundle|npm|composer) config .*(--global|-g)"
        r"|(npm|pnpm|yarn) config set|poetry (self|config(?!.*--local))|playwright install.*|psql|mysql"
        r"|createdb|dropdb",
    ),
    (
        Kind.NOISE,
        r"echo|printf|cat|ls|pwd|set|env|printenv|true|:|exit|date|which|uname|nproc|sleep|tree|corepack"
        r"|rustup|apt(-get)? update|ulimit|cd|tee|export"
        r"|\S+( env| -{0,2}version| -[vV]| --info)$|go env|(uv )?pip3? (list|freeze|show|check|cache)"
        r"|uv python|npm ls|composer show|cargo tree"
        r"|git (status|log|config|fetch|submodule|show|rev-parse)|coverage (xml|html|json|combine|erase"
        r"|report)|cover"
        r"|(uv )?pip3? install( -\S+| pip| setuptools| wheel)+$|npm (i|install)( -g| --global| npm\S*"
        r"| corepack\S*)+$|npm (-g|--global) \S+ npm\S*",
    ),
    (
        Kind.INSTALL,
        r"(uv )?pip3? install|pipx install|uv (sync|venv|tool install|pip sync)|venv|virtualenv|(poetry|pdm"
        r"|pipenv) (install|sync)|flit install"
        r"|(npm|pnpm|yarn|bun)( -\S+)* (ci|i|install|clean-install)|yarn( -\S+)*$|go mod download"
        r"|go get( -\S+)* \./?\S*$|cargo fetch|bundle( install| config| -\S+|$)"
        r"|composer( bin \S+)?( -\S+)* (install|update|i)|dotnet (tool )?restore|mix deps\.get|(tox"
        r"|nox) .*--(notest|install-only)",
    ),
    (
        Kind.BUILD,
        r"cmake|meson|configure|autoreconf|autogen\.sh|tsc|(go|cargo|dotnet|swift) build|cargo check"
        r"|go generate|maturin develop"
        r"|python\S* setup\.py build_ext|mvnw?|gradlew?|gcc|g\+\+|cc|clang",
    ),
    (Kind.PREPARE, r"(mkdir|cp|touch|ln|chmod)( [^/~$ ]\S*)+$"),
)
# For a task whose commands say nothing.
_NAMES = (
    (
        Kind.LINT,
        r"lint\w*|\w*lint|fmt|format\w*|style|types?|typing|typecheck\w*|tsc|mypy|vet|clippy|rubocop"
        r"|standard|analy[sz]e|cs|stan",
    ),
    (Kind.TEST, r"(unit|run|all)?_?tests?|specs?|unit|check|ci|cibuild|cov|coverage"),
    (Kind.INSTALL, r"setup|deps|bootstrap|dependencies"),
    (Kind.BUILD, r"build|all|compile|generate|gen|codegen"),
)
_DEPLOYING_NAME = r"deploy\w*|publish|upload|release(?<!test.release)(?<!build.release)"
_OTHER_NAME = r"bench\w*|fuzz\w*|docs?|size|audit|examples?"


def unwrapped(words: list[str]) -> list[str]:
    """`pytest -q` for `uv run --frozen python -m pytest -q`."""
    while words:
        line = " ".join([posixpath.basename(words[0]), *words[1:]])
        if re.match(r"\w+=", words[0]):
            inner = words[1:]
        elif re.match(r"python[\d.]*( -[^m]\S*( (dev|error\S*))?)* -m ", line):
            inner = words[words.index("-m") + 1 :] if "-m" in words else []
        elif re.match(r"php( -d ?\S+)* (\S*/bin/|artisan|\S+\.phar)", line):
            inner = list(read_options(words[1:], "-d", stop_at_operand=True).operands)
        else:
            found = (
                (match, valued)
                for each, valued in _WRAPPERS.items()
                if (match := re.match(rf"(?:{each}) ", line))
            )
            match, valued = next(found, (None, ""))
            rest = words[match[0].count(" ") :] if match else []
            inner = list(read_options(rest, valued, stop_at_operand=True).operands)
        if not inner:
            break
        words = inner
    return words


@dataclass
class Reader:
    """Remembers its answers, as a matrix asks the same many times."""

    top: Tree
    _trees: dict[str, Tree] = field(default_factory=dict)
    _known: dict[tuple[str, ...], Purpose] = field(default_factory=dict)

    def tree(self, folder: str) -> Tree:
        return self._trees.setdefault(folder, below(self.top, folder))

    def purpose(self, script: str, folder: str, depth: int = 0) -> Purpose:
        key = (folder, script)
        if key not in self._known:
            self._known[key] = Purpose(Kind.NOISE)  # for a task that calls itself
            self._known[key] = _joined([self._command(words, folder, depth) for words in commands_in(script)])
        return self._known[key]

    def _command(self, words: list[str], folder: str, depth: int) -> Purpose:
        key = ("", folder, *words)
        if key not in self._known:
            self._known[key] = Purpose(Kind.NOISE)
            started = Purpose(Kind.NOISE, programs=frozenset(_programs(words)))
            found = self._look(words, folder, depth)
            if words[0] in _HAVE_AN_ENVIRONMENT:  # which brings what they start
                found = replace(found, programs=frozenset())
            self._known[key] = _joined([started, found])
        return self._known[key]

    def _look(self, words: list[str], folder: str, depth: int) -> Purpose:
        inner = unwrapped(words)
        known = _by_program(inner)
        if known.kind is not Kind.UNKNOWN or depth > _DEEPEST:
            return known
        is_ours = words[0] in ("pdm", "hatch")  # these run both scripts and programs
        tasks = (is_ours and tasks_of(words, self.tree(folder))) or tasks_of(inner, self.tree(folder))
        if inner[0] in ("pnpm", "yarn", "bun") and not any(task.place for task in tasks):
            rest = [word for word in inner[1:] if word != "run"]
            if rest and (program := _by_program(unwrapped(rest))).kind > Kind.UNKNOWN:
                return program
        return _joined([self._task(task, folder, depth) for task in tasks]) if tasks else known

    def _task(self, task: Task, folder: str, depth: int) -> Purpose:
        inner = self.purpose(task.script, folder, depth + 1)
        named = next((kind for kind, pattern in _NAMES if _is_named(task, pattern)), None)
        kind = inner.kind
        if _is_named(task, _DEPLOYING_NAME):
            kind = Kind.DEPLOY
        elif _is_named(task, _OTHER_NAME) and kind < Kind.MACHINE and named is not Kind.LINT:
            return Purpose(Kind.UNKNOWN)
        elif named and (kind < Kind.LINT or (kind is Kind.LINT and named is Kind.BUILD)):
            kind = named
        elif (
            kind is Kind.LINT and re.fullmatch("tests?", task.name) and self._has_unknown(task, folder, depth)
        ):
            kind = Kind.TEST
        elif kind < Kind.PREPARE:
            is_own_script = task.is_file and task.script and not inner.programs & {"curl", "wget"}
            kind = Kind.PREPARE if is_own_script else Kind.UNKNOWN
        tools = inner.tools or frozenset([task.name] if kind is Kind.LINT else [])
        tests = kind is Kind.TEST or (kind > Kind.TEST and (inner.tests or named is Kind.TEST))
        return Purpose(kind, tools, inner.languages, inner.programs, task.place, tests)

    def _has_unknown(self, task: Task, folder: str, depth: int) -> bool:
        """Beside a linter, a script named `test` may start a runner that Helm has not heard of."""
        kinds = {self._command(words, folder, depth + 1).kind for words in commands_in(task.script)}
        return bool(kinds - {Kind.LINT, Kind.NOISE})


def _programs(words: list[str]) -> list[str]:
    plugin = re.match(r"cargo (?:\+\S+ )?(clippy|fmt|nextest|hack|llvm-cov|tarpaulin)\b", " ".join(words))
    return [
        words[0],
        *([f"cargo-{plugin[1]}"] if plugin else []),
        *(unwrapped(words)[:1] if words[0] == "xargs" else []),
    ]


def _is_named(task: Task, pattern: str) -> bool:
    return bool(re.search(rf"(?i)(?<![a-z])(?:{pattern})(?![a-z])", task.name))


def _by_program(words: list[str]) -> Purpose:
    name = re.sub(r"(?<=.)@.*|\.phar$", "", posixpath.basename(re.sub(r"/v\d+(?=@|$)", "", words[0])))
    line = " ".join([name, *words[1:]])[:1000]

    def starts(pattern: str) -> re.Match[str] | None:
        return re.match(rf"(?:{pattern})(?!\S)", line)

    kind = next((kind for kind, pattern in _RULES if starts(pattern)), Kind.UNKNOWN)
    languages = frozenset(language for language, pattern in _RUNNERS.items() if starts(pattern))
    if kind not in (Kind.UNKNOWN, Kind.BUILD):
        return Purpose(kind, tests=bool(languages) and kind is Kind.DEPLOY)
    if languages:
        return Purpose(Kind.TEST, languages=languages, tests=True)
    if linter := starts(_LINTERS) or starts(_JAVA_LINT):
        return Purpose(Kind.LINT, frozenset([re.sub(r" \+\S+", "", linter[0])]))
    return Purpose(kind)


def _joined(parts: list[Purpose]) -> Purpose:
    kind = max((part.kind for part in parts), default=Kind.NOISE)
    return Purpose(
        kind,
        frozenset(each for part in parts for each in part.tools),
        frozenset(each for part in parts for each in part.languages),
        frozenset(each for part in parts for each in part.programs),
        next((part.through for part in parts if part.kind is kind and part.through), None),
        any(part.tests for part in parts),
    )
