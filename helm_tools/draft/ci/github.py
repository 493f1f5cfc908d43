"""The jobs that GitHub, Gitea and Forgejo workflows run for a pull request."""

import fnmatch
import itertools
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from helm_tools.draft.ci.expressions import Context, filled, holds, resolved
from helm_tools.draft.ci.model import DEPLOYS, MAY_FAIL, NEEDS_SECRET, SECRET, UNKNOWN, Job, Step, Text, load
from helm_tools.draft.ci.script import is_known
from helm_tools.languages.common.project import Tree
from helm_tools.shared.data import listed, mapping, texts

FILES = tuple(f".{forge}/workflows/*.y*ml" for forge in ("github", "gitea", "forgejo"))
WORKSPACE = "${GITHUB_WORKSPACE}"
_MOST_ROWS = 100
_DEEPEST = 3
_BRANCH = "a-change"
_EVENTS = {
    "pull_request": {"ref": "refs/pull/1/merge", "ref_name": "1/merge", "head_ref": _BRANCH},
    "push": {"ref": f"refs/heads/{_BRANCH}", "ref_name": _BRANCH, "head_ref": ""},
}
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


def jobs(tree: Tree, file: str) -> Iterator[Job]:
    workflow = load(tree, file)
    for event in _events(workflow.get("on")):
        github = {"event_name": event, "workspace": WORKSPACE, "ref_type": "branch", "actor": "someone"}
        github |= _EVENTS[event]
        yield from _jobs(tree, workflow, {"github": github, "gitea": github, "inputs": {}}, 0)


def _events(on: Any) -> Iterator[str]:
    """A push to any branch checks a pull request too."""
    on = on if isinstance(on, dict) else dict.fromkeys(texts(on))
    if "pull_request" in on and "synchronize" in mapping(on, "pull_request").get("types", "synchronize"):
        yield "pull_request"
    push = mapping(on, "push")
    only_tags = "tags" in push and "branches-ignore" not in push
    branches = texts(push.get("branches", [] if only_tags else "*"))
    if "push" in on and any(fnmatch.fnmatchcase(_BRANCH, pattern) for pattern in branches):
        yield "push"


def _jobs(tree: Tree, workflow: dict[str, Any], outer: Context, depth: int) -> Iterator[Job]:
    for key, job in mapping(workflow, "jobs").items():
        if not (isinstance(key, Text) and isinstance(job, dict)):
            continue
        for row in _rows(resolved(mapping(job, "strategy").get("matrix"), outer), outer):
            context = _with_env({**outer, "matrix": row}, workflow, job)
            if holds(job.get("if", "true"), context) is False:
                continue
            if isinstance(job.get("uses"), Text):
                yield from _called(tree, key, job, context, depth)
            else:
                yield _job(tree, key, job, workflow, context)


def _rows(matrix: Any, context: Context) -> list[Any]:
    if not isinstance(matrix, dict):
        return [UNKNOWN if matrix else {}]
    axes = {name: listed(resolved(values, context)) for name, values in matrix.items()}
    added, removed = ([mapping(each) for each in axes.pop(name, [])] for name in ("include", "exclude"))
    product = itertools.islice(itertools.product(*axes.values()), _MOST_ROWS) if axes else ()
    rows = [dict(zip(axes, values, strict=True)) for values in product]
    rows = [row for row in rows if not any(each and each.items() <= row.items() for each in removed)]
    more = []
    for extra in added:
        fitting = [row for row in rows if all(row[name] == extra[name] for name in extra if name in axes)]
        for row in fitting:
            row.update(extra)
        more += [] if fitting else [extra or UNKNOWN]
    return [*rows, *more][:_MOST_ROWS] or [UNKNOWN]


def _with_env(context: Context, *owners: dict[str, Any]) -> Context:
    for owner in owners:
        env = {name: filled(value, context) for name, value in mapping(owner, "env").items()}
        context = {**context, "env": mapping(context.get("env")) | env}
    return context


def _inputs(declared: dict[str, Any], caller: dict[str, Any], context: Context) -> dict[str, str]:
    given = {name: mapping(each).get("default") for name, each in declared.items()} | mapping(caller, "with")
    return {name: filled(value, context) for name, value in given.items()}


def _called(tree: Tree, key: Text, job: dict[str, Any], context: Context, depth: int) -> Iterator[Job]:
    file = job["uses"].removeprefix("./")
    if file not in tree.files or depth == _DEEPEST:
        why = "it is a workflow of another repository"
        yield Job(
            key.place, key, (Step(job["uses"].place, file.partition("@")[0], refusal=why, is_shell=False),)
        )
        return
    workflow = load(tree, file)
    inputs = _inputs(mapping(workflow, "on", "workflow_call", "inputs"), job, context)
    for each in _jobs(tree, workflow, {**context, "inputs": inputs, "env": {}}, depth + 1):
        yield replace(each, row=f"{each.row} {' '.join(inputs.values())}")


def _job(tree: Tree, key: Text, job: dict[str, Any], workflow: dict[str, Any], context: Context) -> Job:
    runner = " ".join(filled(each, context) for each in texts(job.get("runs-on"))).lower()
    system = "Windows" if "windows" in runner else "macOS" if "macos" in runner else "Linux"
    if system == "Windows":
        return Job(
            key.place, key, (Step(key.place, key, refusal="it runs on Windows", is_shell=False),), runner
        )
    context = {**context, "runner": {"os": system}}
    defaults = mapping(workflow, "defaults", "run") | mapping(job, "defaults", "run")
    steps = list(_steps(tree, job.get("steps"), defaults, context, 0))
    if "environment" in job:
        steps = [replace(step, refusal=DEPLOYS) for step in steps]
    elif holds(job.get("continue-on-error"), context):
        steps = [replace(step, refusal=step.refusal or MAY_FAIL) for step in steps]
    values = [
        each for value in mapping(context["matrix"]).values() for each in (value, *mapping(value).values())
    ]
    row = " ".join([runner, *texts(values)])
    return Job(key.place, key, tuple(steps), row, tuple(mapping(job, "services")))


def _steps(tree: Tree, steps: Any, defaults: dict[str, Any], outer: Context, depth: int) -> Iterator[Step]:
    checked_out_in = "."
    for step in map(mapping, listed(steps)):
        context = _with_env(outer, step)
        if holds(step.get("if", "true"), context) is False:
            continue
        outer = _with_outputs(outer, step)
        given = _inputs({}, step, context)
        if str(step.get("uses")).startswith("actions/checkout") and "repository" not in given:
            checked_out_in = given.get("path", ".")
            continue
        for each in _step(tree, defaults | step, context, depth):
            folder = each.folder.replace(WORKSPACE, ".")
            if checked_out_in != "." and not folder.startswith("/"):
                folder = posixpath.relpath(f"/{folder}", f"/{checked_out_in}")
            may_fail = each.is_shell and holds(step.get("continue-on-error"), context) and "run" in step
            yield replace(each, folder=folder, refusal=each.refusal or (MAY_FAIL if may_fail else ""))


def _with_outputs(context: Context, step: dict[str, Any]) -> Context:
    """Those that a step writes whatever happens, with no more than the workspace's path in them."""
    lines = filled(step.get("run"), context).splitlines()
    found = (re.fullmatch(r'echo "([\w-]+)=([^"]*)" *>> *"?\$\{?GITHUB_OUTPUT\}?"?', line) for line in lines)
    outputs = {each[1]: each[2] for each in found if each and is_known(each[2])}
    return {**context, "steps": mapping(context.get("steps")) | {str(step.get("id")): {"outputs": outputs}}}


def _step(tree: Tree, step: dict[str, Any], context: Context, depth: int) -> Iterator[Step]:
    run, uses = step.get("run"), step.get("uses")
    if isinstance(run, Text):
        shell = filled(step.get("shell"), context) or "bash"
        refusal = "" if re.match(r"(\S*/)?(ba|z)?sh\b", shell) else f"it is a script for {shell}"
        folder = filled(step.get("working-directory"), context) or "."
        yield Step(run.place, filled(run, context), folder, context["env"], refusal, not refusal)
    elif isinstance(uses, Text):
        files = (posixpath.normpath(f"{uses}/action.{suffix}") for suffix in ("yml", "yaml"))
        file = tree.first(*files) if uses.startswith(".") and depth < _DEEPEST else None
        action = load(tree, file) if file else {}
        if steps := mapping(action, "runs").get("steps"):
            inputs = _inputs(mapping(action, "inputs"), step, context)
            yield from _steps(tree, steps, {}, {**context, "inputs": inputs}, depth + 1)
        elif found := _action_step(uses, _inputs({}, step, context)):
            yield replace(found, env=context["env"] | dict(found.env))


def _action_step(uses: Text, inputs: Mapping[str, str]) -> Step | None:
    """A well-known action as a command, since Helm runs none. None if it only readies CI's own machine."""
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
