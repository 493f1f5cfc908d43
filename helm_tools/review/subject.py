"""Finds what a person means by a branch, a commit or a pull request."""

import re
from dataclasses import dataclass

from helm_tools.forge.address import pull_number
from helm_tools.forge.find import forge_for, named_pull
from helm_tools.forge.model import Forge, PullRequest
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.policy.model import Policy
from helm_tools.proof.standalone import commits_to_compare
from helm_tools.shared.errors import BadInput, HelmError


@dataclass(frozen=True)
class Subject:
    name: str
    target: str
    base: str  # where the change leaves the target
    commit: str
    account: str  # what its author says of it
    forge: Forge | None = None
    pull: PullRequest | None = None


def find_subject(repo: Repo, policy: Policy, named: str, base: str | None, *, needs_pull: bool) -> Subject:
    """A branch is taken as it is in this checkout, and a pull request as it is on the forge."""
    number = _number(repo, named)
    if number is None and not repo.commit(named):
        hint = f"did you mean {repo.remote}/{named}?" if repo.commit(f"{repo.remote}/{named}") else ""
        next_step = hint or "give a branch, a commit, or a pull request's number or address"
        raise BadInput(f"{repo.path} has no commit or branch {named!r}", next_step)
    if number is not None:
        forge = _forge(repo, policy)
        return _of_pull(repo, forge, _pull_at(forge, number, named), base)
    subject = _of_branch(repo, named, base or _default_target(repo))
    return _with_its_pull(repo, _forge(repo, policy), subject) if needs_pull else subject


def _number(repo: Repo, named: str) -> int | None:
    if found := re.fullmatch(r"#?(\d{1,9})", named):
        return None if repo.commit(named) else int(found[1])
    return None if repo.commit(named) else pull_number(named)


def _forge(repo: Repo, policy: Policy) -> Forge:
    if forge := forge_for(repo, policy):
        return forge
    message = f"{repo.path} has no origin on a forge that Helm knows, so it has no pull requests"
    raise BadInput(message, "review a branch, without --post; or add the host to `forges` in the policy")


def _pull_at(forge: Forge, number: int, named: str) -> PullRequest:
    pull = named_pull(forge, number)
    # Only the path is compared: one server may go by several names.
    if "://" in named and _repository_in(named) != _repository_in(pull.url):
        raise BadInput(f"{named} is not a pull request of {forge.name}", "pass its checkout with --dir")
    return pull


def _repository_in(url: str) -> list[str]:
    return re.split(r"/pulls?/\d", url.lower())[0].split("/")[-2:]


def _of_pull(repo: Repo, forge: Forge, pull: PullRequest, base: str | None) -> Subject:
    if not repo.commit(pull.head):
        remote.fetch_pull(repo, pull.number)
    if not repo.commit(pull.head):
        remote.fetch(repo, pull.branch)
    if not repo.commit(pull.head):
        raise HelmError(f"origin did not give {pull.head:.7}, the head of {pull.url}", "try again")
    start, commit = _span(repo, base or remote.fetch(repo, pull.target) or pull.target, pull.head, pull.url)
    return Subject(pull.branch, pull.target, start, commit, f"{pull.title}\n\n{pull.body}", forge, pull)


def _of_branch(repo: Repo, named: str, target: str) -> Subject:
    start, commit = _span(repo, target, named, named)
    messages = repo.git("log", "--reverse", "--no-show-signature", "--format=%B", f"{start}..{commit}", "--")
    return Subject((repo.branch() or named) if named == "HEAD" else named, target, start, commit, messages)


def _with_its_pull(repo: Repo, forge: Forge, subject: Subject) -> Subject:
    branch, target = (name.removeprefix(f"{repo.remote}/") for name in (subject.name, subject.target))
    pull = forge.find_pull(branch, target)
    if not pull:
        raise BadInput(f"--post: {branch} has no open pull request into {target}", "open one, or drop --post")
    if pull.head != subject.commit:
        message = f"--post: {pull.url} is at {pull.head:.7}, and {subject.name} here at {subject.commit:.7}"
        raise BadInput(message, f"push first, or run `helmctl review {pull.number} --post`")
    return _of_pull(repo, forge, pull, None)


def _span(repo: Repo, base: str, head: str, shown: str) -> tuple[str, str]:
    start, commit = commits_to_compare(repo, base, head)
    if not repo.changed_files(start, commit):
        raise BadInput(
            f"{shown} has no change that its base lacks", "commit the change, or pass another --base"
        )
    return start, commit


def _default_target(repo: Repo) -> str:
    origin = repo.remote
    default = repo.attempt("symbolic-ref", "--quiet", "--short", f"refs/remotes/{origin}/HEAD").out.strip()
    for name in (default, f"{origin}/main", f"{origin}/master", "main", "master"):
        if name and repo.commit(name):
            return name
    raise BadInput(f"cannot tell which branch of {repo.path} the change is for", "name it with --base")
