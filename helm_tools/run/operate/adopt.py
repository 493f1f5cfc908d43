"""Starts a run on a branch or pull request that the person began."""

from dataclasses import replace
from pathlib import Path

from helm_tools.forge.address import pull_number
from helm_tools.forge.find import forge_for
from helm_tools.forge.model import PullState
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.policy.load import load_policy
from helm_tools.run.core.record import Repair, Run
from helm_tools.run.draft.packet import draft_packet
from helm_tools.run.operate import start
from helm_tools.shared.errors import BadInput

BEGUN = "The branch already holds work that the person began. Keep it: it is part of this change."


def adopt(name: str, text: str, folder: Path) -> Run:
    """A run for `start.submit`. `name` is a branch, a pull request's address, or `#12`."""
    repo = Repo.containing(folder)
    branch, target = _branch_and_target(repo, name)
    packet = draft_packet(text, folder).packet()
    packet = replace(
        packet, branch_name=branch, pr_target=target or packet.pr_target, context=(*packet.context, BEGUN)
    )
    if branch == packet.pr_target:
        raise BadInput(
            f'"{branch}" is the target itself', "name a branch with work on it, or use `helmctl run`"
        )
    run = start.checked(packet, adopt=True)
    return replace(
        run, instructions=(text,), repair=Repair("the person asked for a change", text, asked=True)
    )


def _branch_and_target(repo: Repo, name: str) -> tuple[str, str | None]:
    forge = forge_for(repo, load_policy())
    number = int(name[1:]) if name[:1] == "#" and name[1:].isdecimal() else pull_number(name)
    if forge and number:
        pull = forge.pull(number)
        if pull.state is not PullState.OPEN or ("://" in name and not name.startswith(pull.url)):
            raise BadInput(f"{name} is no open pull request of {forge.name}", "check the address, and --dir")
        if remote.fetch(repo, pull.branch) != pull.head:
            raise BadInput(
                f"the branch of {name} is not on origin", "Helm cannot push to someone else's fork"
            )
        return pull.branch, pull.target
    valid = repo.attempt("check-ref-format", f"refs/heads/{name}").code == 0
    if valid and (repo.commit(f"refs/heads/{name}") or (forge and remote.fetch(repo, name))):
        return name, None
    message = f'"{name}" is neither a run, nor a branch or pull request of {repo.path}'
    raise BadInput(message, "`helmctl status` lists the runs; --dir names another project", code="no_run")
