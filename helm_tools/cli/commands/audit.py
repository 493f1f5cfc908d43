from pathlib import Path

import click

from helm_tools.cli.options import GroupWithExamples, dir_option, files, run_ids
from helm_tools.cli.output import json_option, show, warn
from helm_tools.run import registry
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person


@click.group(cls=GroupWithExamples)
def audit_command() -> None:
    """Check the event log, or a commit's signed proof.

    Examples:
      helmctl audit verify
      helmctl audit verify --run shop-7f3a
      helmctl audit verify --head 412:9f2c41d07be3
      helmctl audit verify --commit HEAD --signers allowed_signers
      helmctl audit verify --commit v1.2..main --signers allowed_signers
    """


@audit_command.command(epilog=audit_command.epilog)
@click.option("--head", "heads", multiple=True, metavar="ID:HASH", help="A head that the log must hold.")
@click.option(
    "--run",
    "runs",
    multiple=True,
    metavar="RUN",
    help="Take one from this run's pull request.",
    shell_complete=run_ids,
)
@click.option("--commit", metavar="REF", help="Check the signed proof of this commit, or of each in A..B.")
@click.option(
    "--signers", metavar="FILE", help="The keys to trust, as OpenSSH's allowed signers.", shell_complete=files
)
@dir_option
@json_option
def verify(
    heads: tuple[str, ...],
    runs: tuple[str, ...],
    commit: str | None,
    signers: str | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Check the event log, or with --commit a signed proof. Exit 1 if it does not hold.

    The first names the first entry that was changed, removed or reordered. That is local evidence, not a
    signature. The second works in any clone, and fetches the proofs from origin.
    """
    if commit is None and signers is None and folder is None:
        raise SystemExit(0 if _log_is_intact(heads, runs, as_json) else 1)
    if heads or runs:
        raise BadInput("--head and --run check the log, and --commit a signed proof", "run them one by one")
    if not (commit and signers):
        missing = "--signers FILE" if commit else "--commit REF"
        raise BadInput(f"{missing} is missing", "a signed proof is checked with --commit REF --signers FILE")
    raise SystemExit(0 if _is_proved(commit, signers, folder or Path.cwd(), as_json) else 1)


def _log_is_intact(heads: tuple[str, ...], runs: tuple[str, ...], as_json: bool) -> bool:
    from helm_tools.history import audit, views

    given = [audit.parse_head(head) for head in heads]
    if runs:
        require_person("audit verify --run")  # it uses the person's login to the forge
    report = audit.verify(given + [audit.head_on_pull_request(registry.find(run)) for run in runs])
    show(report, views.audit_lines(report), as_json)
    return report.intact


def _is_proved(commit: str, signers: str, folder: Path, as_json: bool) -> bool:
    from helm_tools.git.repo import Repo
    from helm_tools.history import views
    from helm_tools.signing.keys import Signers
    from helm_tools.signing.verify import verify

    report = verify(Repo.containing(folder), commit, Signers.read(signers))
    warn(report.warnings)
    show(report, views.verification_lines(report), as_json)
    return report.verified
