"""Takes the person's own project through a whole scripted run, and says in its terms what stopped it."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pathspec

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import Request, Script, Step, bash, say, verdict, write
from helm_tools.doctor.checks import Finding
from helm_tools.doctor.hooks import require_own_endpoint
from helm_tools.doctor.scratch import copy_project, last_known, surroundings, their_claude_folder
from helm_tools.draft.branch import TICKET, newest_branch_of_a_kind, prefix_for_hooks
from helm_tools.draft.packet import draft_packet
from helm_tools.git.repo import Repo
from helm_tools.packet.model import Budget, Packet
from helm_tools.policy.load import load_policy
from helm_tools.run import control, registry, storage
from helm_tools.run.folders import Folders
from helm_tools.run.follow import follow
from helm_tools.run.record import Run
from helm_tools.run.registry import Status
from helm_tools.run.start import start
from helm_tools.run.state import ENDED, State
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir
from helm_tools.shared.process import end_marked
from helm_tools.shared.secrets import redact

TASK = "Add a note about the rehearsal"
_FILES = ("rehearsal.md", "rehearsal.txt", "docs/rehearsal.md", "src/rehearsal.md")
_TEXT = "# Rehearsal\n\nThis file is part of a trial run.\n"
_MESSAGE = "docs: add a note about the rehearsal"
NAME = "rehearsal"
MOST_OUTPUT = 4000
Progress = Callable[[str], AbstractContextManager[Callable[[Status], None]]]


class Change:
    """What the scripted model does in a project that it knows nothing about: it adds one short document.

    A real agent reads a hook's refusal and adapts. This one tries what the project has accepted before.
    """

    def __init__(self, project: Repo, commit: str, packet: Packet) -> None:
        taken = pathspec.GitIgnoreSpec.from_lines(packet.protected_paths)
        free = (name for name in _FILES if not (taken.match_file(name) or project.read(commit, name)))
        self.file = next(free, _FILES[0])
        recent = project.names(
            "log", "-z", "-2", "--no-merges", "--no-show-signature", "--format=%B", commit, "--"
        )
        # The first one twice, as a formatter fails the commit in which it has rewritten a file.
        self._messages = [_MESSAGE, _MESSAGE, *recent]
        self._answers: list[str] = []
        self.refusal = ""  # what the agent was told, once it has given up
        self.wrote = False

    @property
    def script(self) -> Script:
        return {
            "implementation": self._implement,
            "pr": [[say(f"# {_MESSAGE}\n\nNothing else changes.")]],
            "review": [[verdict(justify_flags=True)]],
        }

    def _implement(self, request: Request) -> Step:
        checkout = Repo(request.worktree or Path())
        if checkout.read("HEAD", self.file) is not None:
            return say(f"## Changes\nAdded {self.file}.")
        if request.turn == 0:
            return write(self.file, _TEXT)
        self.wrote = (checkout.path / self.file).exists()
        if not self.wrote or request.turn > 1:
            self._answers.append(_tool_results(request))
        if not self.wrote or request.turn > len(self._messages):
            self.refusal = self._answers[:2][-1]  # by the second try, formatters have had their say
            return say("## Escalation\nthe change cannot be committed")
        message = shlex.quote(self._messages[request.turn - 1].strip())
        return bash(f"git add --force {self.file} && git commit --signoff -m {message}")


def _tool_results(request: Request) -> str:
    """The last calls' output, without what Claude Code adds for the model."""
    contents = (message["content"] for message in reversed(request.body["messages"]))
    results = (
        [each for each in blocks if isinstance(each, dict) and each["type"] == "tool_result"]
        for blocks in contents
    )
    last = Request({}, {"messages": next(filter(None, results), [])})
    return re.sub(r"(?s)<system-reminder>.*?</system-reminder>", "", last.text)


def branch_name(project: Repo) -> str:
    """As a draft would name it, but like the newest branch if that has a ticket, which a hook may want."""
    newest = newest_branch_of_a_kind(project)
    if newest and TICKET.search(newest):
        return f"{newest}-rehearsal"
    return f"{prefix_for_hooks(project)}helm-rehearsal"


def rehearse(folder: Path, progress: Progress) -> Iterator[Finding]:
    """The draft's warnings, and then how the run ended. `progress` gives the watcher of a run, by its id."""
    try:
        require_own_endpoint()
        draft = draft_packet(TASK, folder, fetch=False)
        for name in draft.missing:
            raise HelmError(
                f"{name}: {draft.fields[name].source}", _remember(name, folder), code="not_inferred"
            )
        yield from (Finding("project", True, warning, warning=True) for warning in draft.warnings)
        yield _in_a_copy(draft.packet(), progress)
    except HelmError as error:
        yield Finding(NAME, False, error.message, error.next_step, code=error.code)


def _remember(field: str, folder: Path) -> str:
    return f"helmctl defaults set {field} '...' --dir {shlex.quote(str(folder))}"


def _in_a_copy(packet: Packet, progress: Progress) -> Finding:
    theirs, policy = Repo(Path(packet.project_dir)), load_policy()
    # Unlike `rmtree`, this also removes the read-only folders that Go leaves.
    with tempfile.TemporaryDirectory(prefix="helm-rehearsal-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        copy = scratch / "project" / theirs.path.name
        places = {copy: theirs.path, scratch / "claude": their_claude_folder(policy)}
        change = Change(theirs, last_known(theirs, packet.pr_target), packet)
        trial = replace(packet, project_dir=str(copy), branch_name=branch_name(theirs), budget=Budget())
        try:
            with (
                ScriptedModel(change.script, input_tokens=0, output_tokens=0) as model,
                surroundings(scratch, theirs.path, policy, model.url),
            ):
                copy_project(theirs, copy, packet.pr_target, scratch / "origin.git")
                with _started(replace(trial, merge="when_clean", approve_plan=False)) as run_id:
                    with progress(run_id) as watch:
                        _follow(run_id, watch)
                    found = _outcome(storage.load(run_id), change, theirs.path)
        except HelmError as error:
            found = Finding(NAME, False, error.message, error.next_step, code=error.code)
    return _with_their_paths(found, places)


@contextmanager
def _started(packet: Packet) -> Iterator[str]:
    run_id = start(packet).id
    try:
        yield run_id
    finally:
        with suppress(HelmError):
            if registry.status_of(run_id)["state"] not in ENDED:
                control.cancel(run_id, "the rehearsal is over")  # which runs teardown_command
        end_marked("HELMCTL_HOME", str(state_dir()))
        shutil.rmtree(Folders.of(run_id).temp, ignore_errors=True)


def _follow(run_id: str, watch: Callable[[Status], None]) -> None:
    """To its first stop. The repository may ask for approvals: the plan's, then the merge's."""
    for _ in range(3):
        status = follow(run_id, None, watch)
        if status["state"] != State.READY and (status["escalation"] or {}).get("code") != "plan":
            return
        control.approve(run_id)


def _outcome(run: Run, change: Change, folder: Path) -> Finding:
    packet, stop = run.packet, run.hold.escalation
    if run.state is State.MERGED:
        proof = "with no suite to prove it" if packet.untested else f"proved by `{packet.test_command}`"
        return Finding(NAME, True, f"a scripted change on the branch {packet.branch_name} merged, {proof}")
    if stop is None:
        return Finding(NAME, False, f"the run ended {run.state}", "rehearse again", code=run.state)
    if change.refusal:
        message, next_step = _refused(change)
        return Finding(NAME, False, message, next_step, code="implementation_failed", output=change.refusal)
    message, next_step = _explained(run, folder) or (stop.message, _without_the_run(stop.next_step, run.id))
    return Finding(NAME, False, message, next_step, code=stop.code, output=stop.evidence)


def _refused(change: Change) -> tuple[str, str]:
    if not change.wrote:
        return f"an agent cannot write {change.file}", "change the Claude Code hook or rule that it names"
    next_step = "fix what refused it; if a hook lacks a tool in a fresh clone, have setup_command install it"
    return f"an agent cannot commit {change.file}", next_step


def _explained(run: Run, folder: Path) -> tuple[str, str] | None:
    """For the stops whose own advice is about carrying a run on."""
    assert run.hold.escalation
    message, code = run.hold.escalation.message, run.hold.escalation.code
    if code == "setup_failed":
        return message, f"fix what it reports, or give another: {_remember('setup_command', folder)}"
    if code == "suite_cannot_start":
        return message, f"have a set-up install what it lacks: {_remember('setup_command', folder)}"
    if code == "testing_failed" and run.baseline and not run.baseline.receipt.green:
        return (
            f"the suite is red on {run.packet.pr_target}, so a run merges only if it fixes that",
            f"fix it first, or name the tests that may fail: {_remember('tolerated_failures', folder)}. "
            "If it passes in your checkout, a fresh one lacks something: put a build in setup_command, "
            "or an ignored file in .worktreeinclude",
        )
    if code == "repairs_spent":
        cause = message.partition(", and no repair is left")[0]
        return (
            cause,
            "a real run would pay an agent to repair this; fix it first, unless it is about the change",
        )
    return None


def _without_the_run(next_step: str, run_id: str) -> str:
    if not next_step or run_id in next_step:
        return "fix what it reports"
    return next_step.removesuffix(", then resume")


def _with_their_paths(found: Finding, places: dict[Path, Path]) -> Finding:
    def theirs(text: str) -> str:
        text = re.sub(r"/\S*/helm-rehearsal-\w+/state/runs/[\w-]+/", "<the run>/", text)
        for ours, original in places.items():
            text = text.replace(str(ours), str(original))
        return redact(text)

    # Fences, and the path of a log that is gone by now.
    output = re.sub(r"(?ms)^```$| \(all of it is in [^\n]*\)", "", found.output)
    return replace(
        found,
        message=theirs(found.message),
        next_step=theirs(found.next_step),
        output=theirs(output).strip("\n")[-MOST_OUTPUT:],
    )
