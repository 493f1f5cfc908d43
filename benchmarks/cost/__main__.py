"""Prices three real changes through Helm and through plain Claude Code, and prints the tables of the manual.

Usage: python -m benchmarks.cost [--commit REF] [--profile] [CHANGE...]

Claude Code is real and the model is scripted, so it needs no account. It downloads cachetools with pip.
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks import proving
from benchmarks.chaos import scratch
from benchmarks.cost.changes import CHANGES
from benchmarks.cost.pricing import dollars, fresh_context, longest
from benchmarks.cost.trial import CACHE, Round, Trial
from benchmarks.overhead.measure import call

PARTS = ("tools", "system", "opening", "work")


def row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*names: str) -> None:
    print()
    row(names)
    print("|---" * len(names) + "|")


def summary(name: str, own: Round, plain: Round) -> None:
    context, usd = fresh_context(own.bills), dollars(own.bills)
    lead = dollars(bill for bill in own.bills if bill.request.stage == "lead")
    row(
        [
            name,
            f"{context:,.0f}",
            f"{context / fresh_context(plain.bills):.2f}",
            f"${usd:.3f}",
            f"{usd / dollars(plain.bills):.2f}",
            f"{lead / usd:.1%}",
            len(own.bills),
            *(own.counts[each] for each in ("suite", "probe", "part", "set-up")),
        ]
    )


def profile(name: str, own: Round) -> None:
    heading(name, "Model", "Requests", "Tools", "System prompt", "First message", "Work", "Counted", "Cost")
    for stage, requests in Counter(bill.request.stage for bill in own.bills).items():
        bills = [bill for bill in own.bills if bill.request.stage == stage]
        parts = sum((bill.parts for bill in longest(bills)), Counter())
        sizes = (f"{size:,.0f}" for size in (*(parts[part] for part in PARTS), fresh_context(bills)))
        row([stage, bills[0].usage.model, requests, *sizes, f"${dollars(bills):.4f}"])


def measure(name: str, source: Path, folder: Path) -> dict[str, Round]:
    def trial() -> Trial:
        place = Path(tempfile.mkdtemp(dir=folder))
        os.environ["HELMCTL_HOME"] = str(place / "state")  # so that no receipt or memory carries over
        return Trial(CHANGES[name], place)

    rounds = {f"{name}, plain": trial().plain()[0]}
    for kind, quick in (("five stages", False), ("`quick`", True)):
        first, *repairs = trial().helm(source, quick=quick, repaired=name == "small")
        rounds[f"{name}, {kind}"] = first
        rounds |= {f"{name}, {kind}, a repair": each for each in repairs}
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--commit", help="measure Helm as it was at this commit")
    parser.add_argument("--profile", action="store_true", help="also say what each role's requests hold")
    parser.add_argument("changes", nargs="*", help=", ".join(CHANGES))
    options = parser.parse_args()
    if unknown := set(options.changes) - set(CHANGES):
        parser.error(f"there is no change {min(unknown)}; choose from {', '.join(CHANGES)}")
    names = options.changes or list(CHANGES)
    for name in names:  # while pip still has the caller's settings
        CHANGES[name].releases(CACHE)
    with tempfile.TemporaryDirectory(prefix="helm-cost-") as place:
        folder, source, measured = Path(place).resolve(), proving.ROOT, {}
        if options.commit:
            source = folder / "helm"
            call(["git", "clone", "--quiet", "--shared", "--no-checkout", str(proving.ROOT), str(source)])
            call(["git", "checkout", "--quiet", options.commit], cwd=source)
        scratch.enter(folder / "home")
        heading(
            *("Change", "Fresh context", "Against plain", "Cost", "Against plain", "Lead's share"),
            *("Requests", "Whole suite", "By probes", "Parts of it", "Set-ups"),
        )
        for name in names:
            rounds = measure(name, source, folder)
            for title, own in rounds.items():
                summary(title, own, rounds[f"{name}, plain"])
            measured |= rounds
        for title, own in measured.items() if options.profile else ():
            profile(title, own)


if __name__ == "__main__":
    main()
