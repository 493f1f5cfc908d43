"""Where a run lives: on this machine, or on the fleet. The rest of Helm does not ask which."""

import os
import signal
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from helm_tools.forge.find import forge_for
from helm_tools.git.merging import check_signing
from helm_tools.git.repo import Repo
from helm_tools.harness.claude.preflight import claude_version, setting_blockers
from helm_tools.harness.routes import key_blockers
from helm_tools.harness.session import check_codex
from helm_tools.policy.model import Policy
from helm_tools.run import context, environment, fleet_copies, lock, queue, registry, storage
from helm_tools.run import events as e
from helm_tools.run.folders import Folders
from helm_tools.run.record import Environment, Run
from helm_tools.sandbox import sandbox_blocker
from helm_tools.shared import process
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stage import Stage
from helm_tools.shared.stops import Stop
from helm_tools.signing import keys
from helm_tools.store import events
from helm_tools.store.db import transaction

STOP_SECONDS = 20
TIDY_SECONDS = 330


class Backend(Protocol):
    is_here: bool  # its worktree, its commits and its processes are on this machine

    def check(self, repo: Repo, policy: Policy) -> None:
        """Raise if no run of this project could start."""

    def submit(self, run: Run, also: Callable[[], None]) -> None:
        """Store a new run. What `also` stores is stored with it, where a transaction can hold both."""

    def command(self, run: Run, event: e.Command) -> None: ...

    def halt(self, run: Run, event: e.Command) -> Run:
        """Carry out a command that stops the run, and return once its work has ended."""

    def is_supervised(self, run: Run) -> bool: ...

    def environment_for(self, run: Run, policy: Policy, *, anew: bool) -> Environment | None:
        """What a resumed run gets in place of its own. Raises if this process could not pay for it."""


def of(run: Run) -> Backend:
    return chosen(fleet=run.fleet)


def chosen(*, fleet: bool) -> Backend:
    return _Fleet() if fleet else _Local()


def check_machine(repo: Repo, policy: Policy) -> None:
    claude_version(os.environ, sandbox=policy.sandbox)
    blockers = [
        *setting_blockers(repo.path, os.environ, policy),
        *key_blockers(policy, os.environ),
        *filter(None, [sandbox_blocker(policy, os.environ)]),
    ]
    if blockers:
        raise HelmError(blockers[0].message, blockers[0].next_step, code=blockers[0].code)
    if policy.sign:
        keys.check(policy.sign.key)
    check_codex(policy, os.environ)


class _Local:
    is_here = True

    def check(self, repo: Repo, policy: Policy) -> None:
        check_machine(repo, policy)
        check_signing(repo, sandboxed=policy.sandbox)
        if forge := forge_for(Repo(repo.project), policy):
            forge.preflight()

    def submit(self, run: Run, also: Callable[[], None]) -> None:
        with transaction():
            if holder := registry.branch_holder(run.project, run.packet.branch_name):
                message = f'branch_name: the run {holder} already works on "{run.packet.branch_name}"'
                raise BadInput(message, f"follow it with `helmctl wait {holder}`", code=Stop.BRANCH_TAKEN)
            redactions = context.keep(run.id, run.packet)
            storage.create(run)
            for line in redactions:
                events.append(run.id, "redacted", line)
            also()

    def command(self, run: Run, event: e.Command) -> None:
        storage.apply(run.id, event)
        queue.dispatch(own=[run.id])

    def halt(self, run: Run, event: e.Command) -> Run:
        """Record it first: then nobody takes the run for interrupted while its supervisor leaves."""
        from helm_tools.run.tidy import tidy
        from helm_tools.run.work import Work

        pid = storage.apply(run.id, event).supervisor_pid
        patience = TIDY_SECONDS if run.packet.teardown_command else STOP_SECONDS
        for number in (signal.SIGTERM, signal.SIGKILL):
            if pid and lock.is_held(run.id):
                _signal(pid, run.id, number)
            with lock.taken(run.id, patience) as held:
                if held is not None:
                    process.end_marked("HELMCTL_RUN_DIR", str(Folders.of(run.id).root))
                    with Work(run.id) as work:
                        tidy(work)
                        return work.run
        message = f"the supervisor of {run.id} does not stop"
        raise HelmError(message, f"end the process {pid} yourself", code=Stop.BUSY)

    def is_supervised(self, run: Run) -> bool:
        return lock.is_held(run.id)

    def environment_for(self, run: Run, policy: Policy, *, anew: bool) -> Environment | None:
        if anew:
            return environment.capture(os.environ, run.packet, policy)
        restored = environment.restore(run.environment, os.environ, policy, own=True)
        if run.stage is not Stage.MERGE and (blocker := environment.payer_blocker(run, restored)):
            raise HelmError(
                f"{run.id} was not resumed: {blocker.message}", blocker.next_step, code=blocker.code
            )
        return None


def _signal(pid: int, run_id: str, number: int) -> None:
    """The lock's holder may be someone else, and the number may by now be another program's."""
    import psutil

    with process.passing_over():
        supervisor = psutil.Process(pid)
        if supervisor.cmdline()[-3:-1] == ["supervise", run_id]:
            supervisor.send_signal(number)


class _Fleet:
    """A worker checks its own machine, pays with its own account, and is replaced if it dies."""

    is_here = False

    def check(self, repo: Repo, policy: Policy) -> None:
        fleet_copies.required().sync()

    def submit(self, run: Run, also: Callable[[], None]) -> None:
        fleet_copies.required().submit(replace(run, fleet=False))
        also()

    def command(self, run: Run, event: e.Command) -> None:
        fleet_copies.required().command(run.id, event)

    def halt(self, run: Run, event: e.Command) -> Run:
        self.command(run, event)
        return storage.load(run.id)

    def is_supervised(self, run: Run) -> bool:
        return True

    def environment_for(self, run: Run, policy: Policy, *, anew: bool) -> Environment | None:
        return None
