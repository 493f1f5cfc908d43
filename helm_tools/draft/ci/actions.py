"""What well-known actions do, as commands. Helm runs no action itself."""

import re
import shutil
from collections.abc import Mapping

from helm_tools.draft.ci.model import DEPLOYS, NEEDS_SECRET, SECRET, Step, Text

UNKNOWN_ACTION = "it is an action that Helm has no command for"
# By the action's name. `{a|b}` is the input `a`, or else `b`.
_COMMANDS = {
    "pre-commit/action": "pre-commit run {extra_args|--all-files}",
    "j178/prek-action": "prek run {extra-args|--all-files}",
    "tox-dev/action-pre-commit-uv": "pre-commit run {extra_args|--all-files}",
    "(astral-sh|chartboost)/ruff-action": "ruff {args|check} {src|.}",
    "psf/black": "black {options|--check} {src|.}",
    "isort/isort-action": "isort {configuration|--check-only} {sort-paths|.}",
    "jakebailey/pyright-action": "pyright {extra-args|}",
    "codespell-project/actions-codespell": "codespell {path|}",
    "crate-ci/typos": "typos {files|}",
    "golangci/golangci-lint-action": "golangci-lint run {args|}",
    "dominikh/staticcheck-action": "staticcheck ./...",
    "actions-rs/cargo": "cargo {command|} {args|}",
    "actions-rs/clippy(-check)?": "cargo clippy {args|}",
    "actions-rust-lang/rustfmt": "cargo fmt --all --check",
    "ludeeus/action-shellcheck": "git ls-files -z '{scandir|.}/*.sh' '{scandir|.}/*.bash'"
    " | xargs -0 shellcheck --severity={severity|style}",
    "standardrb/standard-ruby-action": "bundle install && bundle exec standardrb",
    "ramsey/composer-install": "composer install --no-interaction --no-progress {composer-options|}",
    "php-actions/composer": "composer {command|install} --no-interaction {args|}",
    "nick-(fields|invision)/retry|wandalen/wretry.action": "{command|}",
    "(coactions/setup-xvfb|gabrielbb/xvfb-action)": "{run|}",
    "gradle/(gradle-build-action|actions/setup-gradle)": "{arguments|}",
}
_PLUMBING = re.compile(
    r"actions/(checkout|cache.*|(up|down)load-artifact)|.*[/-](setup|toolchain|cache)\b.*|step-security/.*"
    r"|.*/(alls-green|paths-filter|install(-action|-poetry.*)?|actions-poetry|hatch|nox)"
)
_PUBLISHES = re.compile(
    r"deploy|publish|release|pages|codecov|coveralls|upload|push|login|commit-action|sonar"
)


def as_step(uses: Text, inputs: Mapping[str, str]) -> Step | None:
    """None for an action that only readies CI's own machine."""
    name = re.sub(r"^https://[^/]+/", "", uses).partition("@")[0].lower()
    script = _script(name, inputs).strip()
    if script:
        return Step(uses.place, script, inputs.get("working-directory", "."))
    if _PLUMBING.fullmatch(name) or any(re.fullmatch(each, name) for each in _COMMANDS):
        return None
    needs_secret = any(SECRET in value for key, value in inputs.items() if "token" not in key)
    refusal = DEPLOYS if _PUBLISHES.search(name) else NEEDS_SECRET if needs_secret else UNKNOWN_ACTION
    return Step(uses.place, name, refusal=refusal, is_shell=False)


def _script(name: str, inputs: Mapping[str, str]) -> str:
    if name == "ruby/setup-ruby":
        return "bundle install" if inputs.get("bundler-cache") == "true" else ""
    if name in ("pnpm/action-setup", "pnpm/setup"):
        version = inputs.get("version")
        tool = f"npm install -g pnpm@{version}\n" if version and not shutil.which("pnpm") else ""
        return tool + ("pnpm install" if inputs.get("run_install") == "true" else "")
    form = next((form for pattern, form in _COMMANDS.items() if re.fullmatch(pattern, name)), "")
    script = re.sub(
        r"\{([\w-]+)\|([^}]*)\}", lambda found: inputs.get(found[1], "").strip() or found[2], form
    )
    return f"./gradlew {script}" if script and name.startswith("gradle/") else script
