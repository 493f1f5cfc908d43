"""The jobs that GitLab CI runs for a merge request."""

import re
from collections.abc import Iterator
from typing import Any

from helm_tools.draft.ci.expressions import holds
from helm_tools.draft.ci.model import DEPLOYS, MAY_FAIL, Job, Place, Step, Text, load
from helm_tools.languages.common.project import Tree
from helm_tools.shared.data import listed, mapping, texts

FILES = (".gitlab-ci.yml",)
_DEEPEST = 5
_MOST_STEPS = 300
_SETTINGS = ("default", "include", "stages", "variables", "workflow")
_ALWAYS = {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_REF_NAME": "a-change"}
_PIPELINES = (
    _ALWAYS
    | {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_MERGE_REQUEST_ID": "1", "CI_MERGE_REQUEST_IID": "1"},
    _ALWAYS | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "a-change"},
)


def jobs(tree: Tree, file: str) -> Iterator[Job]:
    config, elsewhere = _included(tree, file, set())
    for name in elsewhere:
        step = Step(name.place, name, refusal="it is included from outside the repository", is_shell=False)
        yield Job(name.place, "include", (step,))
    inherited = {name: config[name] for name in ("before_script", "services") if name in config}
    for key in config:
        if not isinstance(key, Text) or key.startswith(".") or key in _SETTINGS:
            continue
        job = inherited | mapping(config, "default") | _extended(config, key, 0)
        if "script" in job and _checks_changes(job, config):
            yield _job(key.place, key, job, config)


def _included(tree: Tree, file: str, seen: set[str]) -> tuple[dict[str, Any], list[Text]]:
    seen.add(file)
    own, config, elsewhere = load(tree, file), dict[str, Any](), []
    for entry in listed(own.get("include")):
        name = mapping(entry).get("local", next(iter(mapping(entry).values()), entry))
        if isinstance(name, Text):
            files = tree.matching(name.lstrip("/"))
            elsewhere += [] if files else [name]
            for each in (each for each in files if each not in seen):
                more, others = _included(tree, each, seen)
                config |= more
                elsewhere += others
    return config | own, elsewhere


def _extended(config: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    own, job = mapping(config, name), dict[str, Any]()
    parents = texts(own.get("extends"))[:_DEEPEST] if depth < _DEEPEST else []
    for each in (*(_extended(config, parent, depth + 1) for parent in parents), own):
        job |= each | {"variables": mapping(job, "variables") | mapping(each, "variables")}
    return job


def _flat(value: Any, config: dict[str, Any]) -> list[Any]:
    """Lists may nest, and `!reference` names another."""
    found, pending = [], [value]
    for _ in range(_MOST_STEPS):
        if not pending:
            break
        each = pending.pop()
        if isinstance(each, tuple) and each:
            pending.append(mapping(config, *each[:-1]).get(each[-1]))
        elif isinstance(each, list):
            pending += reversed(each)
        elif each:
            found.append(each)
    return found


def _checks_changes(job: dict[str, Any], config: dict[str, Any]) -> bool:
    only = texts(mapping(job, "only").get("refs", job.get("only")))
    if job.get("when") in ("manual", "never", "on_failure") or (
        only and not {"branches", "merge_requests", "pushes"} & {*only}
    ):
        return False
    rules = [mapping(rule) for rule in _flat(job.get("rules"), config)] or [{}]
    for variables in _PIPELINES:
        conditions = (re.sub(r"\$\{?(\w+)\}?", r"env.\1", str(rule.get("if", "true"))) for rule in rules)
        outcomes = (holds(each.replace('"', "'"), {"env": variables}) for each in conditions)
        rule = next((rule for rule, outcome in zip(rules, outcomes, strict=True) if outcome), None)
        if rule is not None and rule.get("when") not in ("manual", "never"):
            return True
    return False


def _job(place: Place, name: str, job: dict[str, Any], config: dict[str, Any]) -> Job:
    row = mapping(next(iter(listed(mapping(job, "parallel").get("matrix"))), None))
    variables = mapping(config, "variables") | job["variables"] | row
    env = {key: "".join(texts(mapping(value).get("value", value))[:1]) for key, value in variables.items()}
    deploys = {"environment", "release", "pages"} & {*job, name} or job.get("stage") in (
        "deploy",
        "release",
        "publish",
    )
    refusal = DEPLOYS if deploys else MAY_FAIL if job.get("allow_failure") == "true" else ""
    lines = _flat([job.get("before_script"), job["script"]], config)
    steps = tuple(Step(line.place, line, ".", env, refusal) for line in lines if isinstance(line, Text))
    services = texts([mapping(each).get("name", each) for each in listed(job.get("services"))])
    return Job(place, name, steps, " ".join(texts(job.get("tags"))), tuple(services), one_shell=True)
