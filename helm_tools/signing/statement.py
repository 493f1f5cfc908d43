"""What is signed: an in-toto Statement (v1) in a DSSE envelope, on one line.

`docs/signing.md` has its fields. Statements are never rewritten, so a new field needs a default.
"""

import base64
import hashlib
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import msgspec

from helm_tools.git.repo import Repo
from helm_tools.signing import keys

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:helmctl:proof:v1"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
ObjectId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]  # it is handed to git
# Statements hold these digests for good, so nothing here may change or follow a person's settings.
_SETTINGS = (
    "core.quotePath=true",
    "core.attributesFile=/dev/null",
    "core.bigFileThreshold=512m",
    "diff.suppressBlankEmpty=false",
)
_OPTIONS = (
    *("-r", "-p", "--full-index", "--no-renames", "--diff-algorithm=myers", "--no-indent-heuristic"),
    *("--inter-hunk-context=0", "--ignore-submodules=none", "--submodule=short"),
)
_LINE_NUMBERS = re.compile(r"^@@ [-+,0-9 ]+ @@", re.MULTILINE)
_IDS_OF_TEXT = re.compile(r"^index .*\n(?!Binary files )", re.MULTILINE)


class Tested(StrEnum):
    """How what merged relates to what Helm tested."""

    TREE = "tree"  # those very files
    CHANGE = "change"  # the same change, on a target that has moved since
    NOTHING = "nothing"  # no test command, or someone merged what Helm had not tested


@dataclass(frozen=True)
class Change:
    before: str  # the commit that it was added to
    sha256: str  # see `change_digest`
    commits: tuple[str, ...] = ()  # all that came with it
    length: int = 1  # how many of them a rebase would copy


@dataclass(frozen=True)
class Result:
    """One command, as its receipt has it."""

    cell: str
    command: str
    tree: str
    exit_code: int
    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass(frozen=True, kw_only=True)
class Statement:
    commit: ObjectId
    tree: ObjectId
    run: str
    task: str
    target: str
    change: Change
    tested: Tested
    passed: bool
    evidence: str = "none"
    results: tuple[Result, ...] = ()
    flags: tuple[str, ...] = ()
    written_by: tuple[str, ...] = ()
    reviewed_by: tuple[str, ...] = ()
    verdict: str | None = None
    approved_by: str | None = None
    plan_approved_by: str | None = None
    answered_by: tuple[str, ...] = ()
    merged_by: str = "unknown"
    reverts: str | None = None
    pull: int | None = None
    signed_at: str = ""
    helm: str = ""

    @property
    def lack(self) -> str:
        """Why it is no proof, whoever signed it."""
        if self.tested is Tested.NOTHING:
            return "its statement says that Helm ran no tests on what merged"
        return "" if self.passed else "its statement says that the proof failed"


@dataclass(frozen=True)
class Envelope:
    """`statement` is only a claim, until `signer` has returned."""

    statement: Statement
    payload: bytes
    signatures: tuple[bytes, ...]

    def signer(self, signers: keys.Signers) -> str:
        """Raises `keys.Refused`."""
        refusal = keys.Refused("its statement is not signed")
        for signature in self.signatures:
            try:
                return signers.signer_of(_to_sign(self.payload), signature)
            except keys.Refused as error:
                refusal = error
        raise refusal


def _to_sign(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def seal(statement: Statement, key: str) -> str:
    predicate = msgspec.to_builtins(statement)
    digest = {"gitCommit": predicate.pop("commit"), "gitTree": predicate.pop("tree")}
    payload = msgspec.json.encode(
        {
            "_type": STATEMENT_TYPE,
            "subject": [{"name": statement.target, "digest": digest}],
            "predicateType": PREDICATE_TYPE,
            "predicate": predicate,
        }
    )
    signatures = [{"sig": keys.sign(key, _to_sign(payload))}]
    # msgspec writes bytes as base64.
    envelope = {"payloadType": PAYLOAD_TYPE, "payload": payload, "signatures": signatures}
    return msgspec.json.encode(envelope).decode()


def parse(line: str) -> Envelope | None:
    """None for any other text: whoever can push can write a note."""
    try:
        envelope = msgspec.json.decode(line)
        payload = _decoded(envelope["payload"])
        body = msgspec.json.decode(payload)
        types = (envelope["payloadType"], body["_type"], body["predicateType"])
        [subject] = body["subject"]
        named = {"commit": subject["digest"]["gitCommit"], "tree": subject["digest"]["gitTree"]}
        statement = msgspec.convert(body["predicate"] | named, Statement)
        signatures = tuple(_decoded(each["sig"]) for each in envelope["signatures"][:8])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    is_ours = types == (PAYLOAD_TYPE, STATEMENT_TYPE, PREDICATE_TYPE)
    return Envelope(statement, payload, signatures) if is_ours else None


def _decoded(text: Any) -> bytes:
    """DSSE allows either alphabet of base64, and this reads both."""
    return base64.urlsafe_b64decode(text)


def change_digest(repo: Repo, old: str, new: str) -> str:
    """Names a change by its patch, so that it can be found again on another base. Empty for no change.

    It covers each file's name and mode, and each hunk's heading, lines and context. `git patch-id` would
    not do: it ignores white space, which is meaning in Python, YAML and Makefiles.
    """
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    with repo.without_checkout() as (nowhere, env):
        patch = nowhere.git(*settings, "diff-tree", *_OPTIONS, old, new, env=env | {"GIT_DIFF_OPTS": "-u3"})
    essence = _IDS_OF_TEXT.sub("", _LINE_NUMBERS.sub("@@", patch))
    return hashlib.sha256(essence.encode(errors="surrogateescape")).hexdigest() if patch else ""
