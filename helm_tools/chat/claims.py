"""Advisory leases on paths and names. One ends on expiry, or with its holder."""

import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from helm_tools.chat.model import Claim, ClaimKind
from helm_tools.chat.seats import seat_named
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import BadInput
from helm_tools.store.db import query, transaction

# A run's change stays unmerged while it waits for a review or a person, which can take the night.
FILE_LEASE_SECONDS = 24 * 3600
Target = tuple[ClaimKind, str]


def claims(project: Path | str) -> list[Claim]:
    """Those in force."""
    sql = "SELECT * FROM claims WHERE project = ? AND expires_at > ? ORDER BY seat, kind, target"
    rows = query(sql, [str(project), time.time()])
    here = {name for name in {row["seat"] for row in rows} if (seat := seat_named(name)) and seat.present}
    return [Claim(row[0], ClaimKind(row[1]), *row[2:]) for row in rows if row["seat"] in here]


def take(wanted: Sequence[Claim]) -> list[Claim]:
    """Take or renew one seat's claims. If other seats' are in the way, take none and return those."""
    with transaction():
        others = [claim for claim in claims(wanted[0].project) if claim.seat != wanted[0].seat]
        if in_the_way := [held for held in others if any(overlap(held, claim) for claim in wanted)]:
            return in_the_way
        query("DELETE FROM claims WHERE expires_at < ?", [time.time()])
        for claim in wanted:
            values = [claim.project, claim.kind.value, claim.target, claim.seat, claim.expires_at]
            query("INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", values)
    return []


def claim_file(project: Path | str, seat: str, path: Path | str) -> Claim | None:
    """Take a file, given from the top of the repository. If another seat has it, return that seat's claim."""
    target = storable(PurePosixPath(path).as_posix())
    held = take([Claim(str(project), ClaimKind.PATH, target, seat, time.time() + FILE_LEASE_SECONDS)])
    return held[0] if held else None


def storable(name: str) -> str:
    """A file's name need not be UTF-8, but the store's text must."""
    return name.encode(errors="backslashreplace").decode()


def release(claim: Claim) -> None:
    sql = "DELETE FROM claims WHERE project = ? AND kind = ? AND target = ? AND seat = ?"
    query(sql, [claim.project, claim.kind.value, claim.target, claim.seat])


def release_all(seat: str) -> None:
    query("DELETE FROM claims WHERE seat = ?", [seat])


def overlap(one: Claim, other: Claim) -> bool:
    if ClaimKind.NAME in (one.kind, other.kind):
        return (one.kind, one.target) == (other.kind, other.target)
    return _covers(one.target, other.target) or _covers(other.target, one.target)


def _covers(outer: str, inner: str) -> bool:
    """A folder covers what is in it. Only `*` is a wildcard, as `app/[id].tsx` is an ordinary name."""
    if outer in (".", inner) or inner.startswith(f"{outer}/"):
        return True
    if "*" not in outer:
        return False
    pattern = outer.replace("**/", "*").replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(inner, pattern) or fnmatchcase(inner, f"{pattern}/*")


def within(held: Sequence[Claim], named: Sequence[Target]) -> list[Claim]:
    def inside(claim: Claim, kind: ClaimKind, target: str) -> bool:
        if kind is ClaimKind.NAME:
            return (claim.kind, claim.target) == (kind, target)
        return claim.kind is kind and _covers(target, claim.target)

    return [claim for claim in held if any(inside(claim, *target) for target in named)]


def targets(project: str, folder: Path, paths: Sequence[str], names: Sequence[str]) -> list[Target]:
    """What a command names. A path starts at `folder`, and means the same file in each of the worktrees."""
    if not (paths or names) or not all(each.strip() for each in (*paths, *names)):
        raise BadInput("there is nothing to claim or release", "give a path, or --name NAME")
    found = [(ClaimKind.NAME, storable(name)) for name in names]
    if paths:
        folder = folder.resolve()
        repo = Repo.containing(folder)
        if str(repo.project) != project:
            raise BadInput(f"{folder} is not a checkout of {project}", "go to one, or give --dir")
        tops = [repo.path.resolve(), Path(project)]
        found += [(ClaimKind.PATH, _from_top((folder / path).resolve(), tops)) for path in paths]
    return list(dict.fromkeys(found))


def _from_top(path: Path, tops: list[Path]) -> str:
    for top in tops:
        if path.is_relative_to(top):
            return storable(path.relative_to(top).as_posix())
    raise BadInput(f"{path} is outside the checkout {tops[0]}", "claim anything else with --name")
