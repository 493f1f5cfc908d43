"""What a verdict authorises. Every rule here is pure."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from helm_tools.harness.catalog import family_of
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy
from helm_tools.proof.model import Proof
from helm_tools.review.model import Pin, Ruling, Verdict
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stops import Stop

FLAG_OPEN = "flag_open"  # the one objection that a person's approval answers
PERSON = "person"  # stands among the authors for work that no model wrote
_FIX = "have it fixed and reviewed again"


def objections(verdict: Verdict, packet: Packet, proof: Proof | None) -> list[Blocker]:
    """Each reason why the verdict authorises nothing. The caller checks that it names the live head."""
    return [
        *_direction(verdict),
        *_criteria(verdict, packet),
        *(Blocker("review_blocker", f"{each.place}: {each.text}", _FIX) for each in verdict.blockers),
        *_flags(verdict, proof),
    ]


def _direction(verdict: Verdict) -> Iterator[Blocker]:
    if verdict.verdict == "approve":
        return
    if wants_repair(verdict):
        yield Blocker("review_fix", f"the reviewer asks for a fix: {verdict.summary}", _FIX)
    else:
        message = f"the reviewer does not approve, but names only nits: {verdict.summary}"
        yield Blocker("review_only_nits", message, "nits start no repair: read them, and decide")


def _criteria(verdict: Verdict, packet: Packet) -> Iterator[Blocker]:
    asked, answered = len(packet.success_criteria), len(verdict.criteria)
    if asked != answered:
        message = f"the verdict answers {answered} success criteria, and the packet has {asked}"
        yield Blocker("criteria_unanswered", message, "have it reviewed again")
    for text, evidence in unmet_criteria(verdict, packet):
        yield Blocker("criterion_unmet", f'"{text}" is not met: {evidence}', _FIX)


def unmet_criteria(verdict: Verdict, packet: Packet) -> list[tuple[str, str]]:
    """Each one's text, and the reviewer's evidence."""
    pairs = zip(packet.success_criteria, verdict.criteria, strict=False)
    return [(text, answer.evidence) for text, answer in pairs if not answer.met]


def _flags(verdict: Verdict, proof: Proof | None) -> Iterator[Blocker]:
    next_step = "have it fixed, or approve the commit yourself if it is intended"
    for answer in verdict.unjustified:
        message = f"the reviewer does not accept the flag `{answer.id}`: {answer.why}"
        yield Blocker(FLAG_OPEN, message, next_step)
    answered = {answer.id for answer in verdict.flags if answer.why.strip() or not answer.justified}
    for flag in proof.flags if proof else ():
        if flag.id not in answered:
            yield Blocker(FLAG_OPEN, f"the reviewer gave no answer to {flag.id}: {flag.message}", next_step)


def wants_repair(verdict: Verdict) -> bool:
    """Nits start no round. Nor does an approval that leaves a flag open: that goes to a person."""
    if verdict.blockers or not all(answer.met for answer in verdict.criteria):
        return True
    return verdict.verdict == "fix" and (bool(verdict.unjustified) or not verdict.nits)


def family_blocker(authors: Collection[str], reviewers: Collection[str], policy: Policy) -> Blocker | None:
    """For `require: cross_family`. Both lists are of the models that served the replies."""
    if policy.review.require != "cross_family":
        return None
    if not authors:
        message = "nothing records which model wrote this change"
        return Blocker("family_unknown", message, "name it with `helmctl review --written-by MODEL`")
    if not reviewers:
        message = "the reviewer's endpoint did not say which model served it"
        return Blocker("family_unknown", message, "point `review.route` at an endpoint that does")
    if shared := _shared_families(authors, reviewers, policy):
        message = f"the {' and '.join(shared)} family both wrote and reviewed this change"
        next_step = "set `review.route` in the policy to a route that another family serves"
        return Blocker(Stop.SAME_FAMILY, f"{message} ({', '.join(sorted(set(reviewers)))})", next_step)
    if unknown := _unknown(authors, reviewers, policy):
        next_step = f'name its family in the policy: `families: {{"{unknown[0]}": FAMILY}}`'
        return Blocker("family_unknown", f"Helm does not know the family of {', '.join(unknown)}", next_step)
    return None


def who_wrote_and_reviewed(authors: Collection[str], reviewers: Collection[str], policy: Policy) -> str:
    """A line for the pull request."""
    reviewed = f"Reviewed in a fresh session by {_named(reviewers, policy)}."
    if not authors:
        return reviewed
    if _shared_families(authors, reviewers, policy):
        remark = "The same model family wrote and reviewed this change, so they may share blind spots."
    elif not reviewers or _unknown(authors, reviewers, policy):
        remark = "Helm cannot tell whether their families differ."
    else:
        remark = "By these names, which Helm cannot verify, the reviewer is of another family."
    return f"Written by {_named(authors, policy)}. {reviewed} {remark}"


def _named(models: Collection[str], policy: Policy) -> str:
    names = [
        "a person" if model == PERSON else f"{model} ({family_of(model, policy) or 'family unknown'})"
        for model in sorted(set(models))
    ]
    return ", ".join(names) or "a model that gave no name"


def _shared_families(authors: Collection[str], reviewers: Collection[str], policy: Policy) -> list[str]:
    wrote = {family_of(model, policy) for model in authors}
    return sorted({family for model in reviewers if (family := family_of(model, policy)) and family in wrote})


def _unknown(authors: Collection[str], reviewers: Collection[str], policy: Policy) -> list[str]:
    return sorted(
        model for model in (set(authors) - {PERSON}) | set(reviewers) if not family_of(model, policy)
    )


def repair_text(verdict: Verdict, packet: Packet) -> str:
    """What the author must fix. Nits are left out: more changes would need more review."""
    points = [f"Unmet criterion: {text}\n  {evidence}" for text, evidence in unmet_criteria(verdict, packet)]
    points += [f"{finding.place}: {finding.text}" for finding in verdict.blockers]
    points += [f"Unjustified flag {answer.id}: {answer.why}" for answer in verdict.unjustified]
    paragraphs = [
        f"The review of {verdict.commit:.7} asks for a repair. {verdict.summary}",
        "\n".join(f"- {point}" for point in points),
        "Fix the cause of each point, with a test that would have caught it, and change nothing else. "
        "If a point is wrong, say why under `## Dispute`, with evidence, and the next reviewer rules on it.",
    ]
    return "\n\n".join(filter(None, paragraphs))


def pins_text(pins: Collection[Pin]) -> str:
    """What a repair is told of the pinned tests that are open."""
    points = "\n".join(f"- {pin.path}, for {pin.objection}" for pin in pins)
    return (
        f"Helm saw these tests of the reviewer's fail, and committed them to the branch:\n{points}\n"
        "Make each pass unchanged. Or, if one is wrong, leave it as it is, and name it under "
        "`## Dispute` with your evidence."
    )


def ruled(pin: Pin, rulings: Collection[Ruling]) -> Pin:
    """Only a ruling that names the test, and gives a reason, lifts it."""
    own = [
        each for each in rulings if each.test.partition("::")[0] == pin.path or each.test in pin.test.failing
    ]
    if own and all(not each.upheld and each.why for each in own):
        return replace(pin, lifted=f"by a reviewer: {own[0].why}")
    reasons = [each.why for each in own if each.upheld and each.why]
    return replace(pin, upheld=" ".join(reasons) or "The reviewer gave no ruling that lifts it.")


def both_sides(pin: Pin) -> str:
    def quoted(text: str) -> str:
        return "\n".join(f"> {line}" for line in text.splitlines())

    test = "\n".join(f"    {line}" for line in pin.test.content.splitlines())
    return (
        f"The reviewer objected:\n{quoted(pin.objection)}\n\nIts test, {pin.path}:\n\n{test}\n\n"
        f"The author disputes it:\n{quoted(pin.dispute)}\n\nThe next reviewer answered:\n{quoted(pin.upheld)}"
    )
