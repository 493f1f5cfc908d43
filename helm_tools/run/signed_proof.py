"""Signs the proof of a merged run and pushes it as a note. What fails stays owed, and is tried again.

It only reads the record of a run that has ended, so no failure here can lead to another merge.
"""

import re
import time
from collections.abc import Callable, Iterable
from functools import partial

from helm_tools import __version__
from helm_tools.git import remote
from helm_tools.git.merging import merged_tree
from helm_tools.git.repo import Repo
from helm_tools.proof.model import Cell, Proof
from helm_tools.run import environment, lock, news, registry, revert
from helm_tools.run.record import Landed, Run
from helm_tools.run.status import title
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable
from helm_tools.shared.times import iso
from helm_tools.signing import notes
from helm_tools.signing.statement import Change, Result, Statement, Tested, change_digest, seal
from helm_tools.store import events, facts
from helm_tools.store.db import transaction

SIGNED = "signed"  # a kind of event
_VALUE = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^)]*\)|\\.|[^\s;&|'"])+"""
_SECRET_WORD = r"(?:key|token|secret|pass|pwd|auth|cred|user|login|header|cookie|dsn)"
# A note is for good, so more is hidden than `redact` can be sure of. Each keeps its first group.
_PRIVATE = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        rf"((?<![\w-])[a-z_]\w*=){_VALUE}",
        rf"((?<![\w-])--?[\w.-]*{_SECRET_WORD}[\w.-]*(?:=|\s+(?!-))){_VALUE}",
        rf"((?<!\S)(?-i:-[Hu]\s+|-p(?=\S))){_VALUE}",
        r"(\b(?:bearer|basic)\s+)[^\s'\"]+",
        r"()\b[a-z][a-z0-9+.-]*://[^\s'\"]+",
        r"()(?<![\w+])(?=[a-z+]*\d)(?=[\d+]*[a-z])[a-z\d+]{20,}",
    )
]
_ROOT = r"(?:~\w*|\$\{?HOME\}?)?/"
_PATH = re.compile(
    rf"""'{_ROOT}[^']*'|"{_ROOT}[^"]*"|(?:(?<![^\s=:,;&|<>('"`@])|(?<=\s-[A-Za-z])){_ROOT}(?:\\.|[^\s;&|<>)'"`])+"""
)


def sign(work: Work) -> str | None:
    """Safe to repeat. Says what went wrong. The caller holds the run's lock."""
    run = work.run
    if not run.merged_commit or events.read(run.id, kinds=[SIGNED]):
        return None
    try:
        if work.policy.sign:
            where = _sign(work, work.policy.sign.key)
            _settle(run, SIGNED, f"signed the proof of {run.merged_commit:.7}, {where}")
        elif facts.get(registry.UNSIGNED, run.id) is not None:
            _settle(run, news.NOT_SIGNED, "gave up on its signed proof: sign.key is no longer set")
    except (HelmError, OSError) as error:
        return _owe(run, error)
    return None


def _settle(run: Run, kind: str, text: str) -> None:
    with transaction():
        facts.drop(registry.UNSIGNED, run.id)
        events.append(run.id, kind, text)


def try_again(run_id: str) -> str | None:
    with lock.taken(run_id, patience=0.1) as held, Work(run_id) as work:
        return None if held is None else sign(work)


def _sign(work: Work, key: str) -> str:
    """The envelope is stored before it is pushed, so that every try pushes the same one."""
    run, repo = work.run, work.repo
    owed = facts.get(registry.UNSIGNED, run.id)
    if not owed:
        if work.forge:
            _fetch_what_is_missing(repo, run)
        statement = statement_of(repo, run)
        owed = {"commit": statement.commit, "line": seal(statement, key)}
        facts.put(registry.UNSIGNED, run.id, owed)
    if work.forge is None:
        notes.keep(repo, owed["commit"], owed["line"])
        return f"and kept it in {notes.KEPT}, as there is no forge"
    notes.publish(repo, owed["commit"], owed["line"], work.forge.advance_ref)
    return f"and pushed it to {notes.REF}"


def _fetch_what_is_missing(repo: Repo, run: Run) -> None:
    if not repo.commit(str(run.merged_commit)):
        remote.fetch(repo, run.packet.pr_target)
    if not repo.commit(run.head) and run.published.pull:
        remote.fetch_pull(repo, run.published.pull.number)


def _owe(run: Run, error: HelmError | OSError) -> str:
    """The person is told once, and warned at each later try."""
    cause = " ".join(str(error).split())
    advice = f"{error.next_step}; " if isinstance(error, HelmError) and error.next_step else ""
    fact = f"{run.id} merged, but its signed proof is not on origin: {cause:.600}"
    text = redact(f"{fact}. Next: {advice}`helmctl status` tries again")
    with transaction():
        facts.put(registry.UNSIGNED, run.id, facts.get(registry.UNSIGNED, run.id) or {})
        if events.read(run.id, kinds=[news.NOT_SIGNED]):
            return text
        events.append(run.id, news.NOT_SIGNED, text)
        events.append(run.id, news.KIND, text, {"state": run.state.value})
    return text


def statement_of(repo: Repo, run: Run) -> Statement:
    """Of what merged, which need not be what Helm judged: a person can merge anything on the forge."""
    if not repo.commit(str(run.merged_commit)):
        raise HelmError(f"{run.packet.pr_target} no longer holds {run.merged_commit:.7}", "restore it")
    landed, proof = revert.landed(repo, run), run.last_proof
    hide = partial(public, hidden=environment.packet_variables(run).values())
    is_head = _is_merge_of(repo, landed, run.head)
    verdict = run.candidate.verdict if is_head else None
    return Statement(
        commit=landed.last,
        tree=repo.tree(landed.last),
        run=run.id,
        task=hide(title(run)),
        target=readable(run.packet.pr_target),
        change=change_of(repo, landed),
        tested=_tested(repo, run, landed),
        passed=bool(proof and proof.passed),
        evidence=proof.evidence.value if proof else "none",
        results=_results(proof, hide) if proof else (),
        flags=tuple(map(hide, _flags(run))),
        written_by=tuple(map(hide, run.authors)),
        reviewed_by=tuple(map(hide, verdict.models)) if verdict else (),
        verdict=verdict.verdict if verdict else None,
        approved_by=run.approved_by if is_head else None,
        plan_approved_by=run.plan_approved_by,
        answered_by=run.answered_by,
        merged_by="helm" if run.merged_by_helm else "queue" if run.candidate.enqueued else "unknown",
        reverts=run.reverts.run if run.reverts else None,
        pull=run.published.pull.number if run.published.pull else None,
        signed_at=iso(time.time()),
        helm=__version__,
    )


def change_of(repo: Repo, landed: Landed) -> Change:
    span = f"{landed.before}..{landed.last}"
    return Change(
        landed.before,
        change_digest(repo, landed.before, landed.last),
        tuple(repo.git("rev-list", span, "--").split()),
        int(repo.git("rev-list", "--count", "--no-merges", span, "--")),
    )


def _is_merge_of(repo: Repo, landed: Landed, commit: str) -> bool:
    """Whether what merged is this commit's work, and nothing else."""
    tree = repo.tree(landed.last)
    return bool(repo.commit(commit)) and (
        tree == repo.tree(commit) or tree == merged_tree(repo, landed.before, commit)
    )


def _tested(repo: Repo, run: Run, landed: Landed) -> Tested:
    proof, tree, target = run.last_proof, repo.tree(landed.last), run.candidate.proved_with
    if not proof or proof.untested or not _is_merge_of(repo, landed, proof.commit):
        return Tested.NOTHING
    if tree == repo.tree(proof.commit):
        return Tested.TREE
    is_trial = target and repo.commit(target) and tree == merged_tree(repo, target, proof.commit)
    return Tested.TREE if is_trial else Tested.CHANGE


def _flags(run: Run) -> list[str]:
    """Their ids alone: a message may quote a test's name, and that may hold any value."""
    own = [flag.id for flag in run.last_proof.flags] if run.last_proof else []
    once_merged = [each.partition(", ")[2].partition(": ")[0] for each in run.candidate.merge_flags]
    return list(dict.fromkeys(own + once_merged))


def _results(proof: Proof, hide: Callable[[str], str]) -> tuple[Result, ...]:
    return tuple(
        Result(it.cell.value, hide(it.command), it.tree, it.exit_code, it.passed, it.failed, it.skipped)
        for it in proof.receipts
        if it.cell is not Cell.PROBE
    )


def public(text: str, hidden: Iterable[str] = ()) -> str:
    """Without secrets, addresses and this machine's paths. A program in a `bin` folder keeps its name."""
    text = readable(redact(text))
    for value in sorted((each for each in hidden if len(each) >= 6), key=len, reverse=True):
        text = text.replace(value, "[redacted]")
    for shape in _PRIVATE:
        text = shape.sub(r"\1[redacted]", text)
    return _PATH.sub(lambda found: "[path]" + "".join(re.findall(r"/bin(/[\w.+-]+)['\"]?$", found[0])), text)
