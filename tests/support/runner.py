"""Runs a composite action's steps as GitHub's runner does, by its docs and its parser of commands."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import yaml

from tests.support.programs import ROOT
from tests.support.repos import git

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


@dataclass
class Job:
    code: int = 0
    log: str = ""
    commands: list = field(default_factory=list)  # those that were obeyed: name, properties and data
    summary: str = ""
    env: str = ""
    result: str = ""


def checkout(origin, workspace, ref):
    """As actions/checkout does by default: one commit, detached."""
    git(workspace.parent, "init", "-q", workspace)
    git(workspace, "remote", "add", "origin", origin.as_uri())
    git(workspace, "fetch", "-q", "--no-tags", "--depth=1", "origin", f"+{ref}:refs/remotes/pull/1/merge")
    git(workspace, "checkout", "-q", "--detach", "refs/remotes/pull/1/merge")
    return workspace


def run_action(workspace, base, head, inputs=None, event="pull_request", action_path=ROOT):
    given = {name: each["default"] for name, each in ACTION["inputs"].items()} | (inputs or {})
    context = {f"inputs.{name}": value for name, value in given.items()}
    context |= {"github.event.pull_request.base.sha": base, "github.event.pull_request.head.sha": head}

    def filled(text):
        first = lambda found: next(filter(None, map(context.get, found[1].split(" || "))), "")  # noqa: E731
        return re.sub(r"\$\{\{ (.*?) \}\}", first, text)

    job = Job()
    for step in ACTION["runs"]["steps"]:
        with tempfile.TemporaryDirectory() as temp:
            files = {name: Path(temp, name) for name in (*_FILES, "script")}
            for name, path in files.items():
                path.write_text(filled(step["run"]) if name == "script" else "")
            env = os.environ | {name: str(files[name]) for name in _FILES}
            env |= {"GITHUB_EVENT_NAME": event, "GITHUB_ACTION_PATH": str(action_path), "RUNNER_TEMP": temp}
            done = subprocess.run(
                [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", files["script"]],
                cwd=workspace / filled(step["working-directory"]),
                env=env | {name: filled(value) for name, value in step["env"].items()},
                capture_output=True,
                text=True,
            )
            for line in files["GITHUB_OUTPUT"].read_text().splitlines():
                name, _, value = line.partition("=")
                context[f"steps.{step['id']}.outputs.{name}"] = value
            job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
            job.env += files["GITHUB_ENV"].read_text()
        job.code, job.log = done.returncode, job.log + done.stdout + done.stderr
        job.commands += [*_obeyed(done.stdout), *_obeyed(done.stderr)]
        if job.code:
            break
    job.result = filled(ACTION["outputs"]["result"]["value"])
    return job


def _obeyed(output):
    token = None
    for line in output.split("\n"):
        found = re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line) or re.search(r"##\[([\w-]+) ?(.*?)\](.*)", line)
        if not found:
            continue
        name, properties, data = found.groups()
        if token:
            token = None if name == token else token
        elif name == "stop-commands":
            token = data
        else:
            pairs = (each.partition("=") for each in properties.split(",") if each)
            yield name, {key: unquote(value) for key, _, value in pairs}, unquote(data)
