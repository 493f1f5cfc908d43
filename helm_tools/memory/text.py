"""An entry's text: its normal form, its likely type, and the files that it names."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection

from helm_tools.memory.model import LONGEST_TEXT, Kind, Note
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact, secrets_in

_UNSEEN = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|[\ud800-\udfff\U000e0000-\U000e007f]"
)
_PATH = re.compile(r"[\w.@+-]*[./][\w./@+-]*|\b(?:Make|Docker|Just|Gem|Rake)file\b")
_SIGNS = {
    Kind.PREFERENCE: r"\bprefer(?:s|red)?\b|\bI(?: don't| do not)? (?:like|want|hate)\b|\bI'd rather\b",
    Kind.DECISION: r"\b(?:decided|decision|we (?:chose|agreed|settled)|go with)\b",
    Kind.CORRECTION: r"^(?:no|never|don't|do not|stop|avoid)\b|\b(?:must not|should not|is wrong)\b",
    Kind.TERM: r'^(?:an? |the )?(?:["“][^"”]+["”] (?:is|are)|(?:\S+ ){1,3}(?:means|stands for))\b',
    Kind.PROCEDURE: r"^(?:to \w+|run|before|after|first)\b|\brun `",
}


def legible(text: str) -> str:
    """Without what a reader cannot see, as a model would still act on it."""
    return _UNSEEN.sub("", text)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", legible(text)).split())


def checked(text: str) -> str:
    """For a person's own text, which is refused and never quietly changed."""
    text = tidy(text)
    if not re.search(r"\w", text):
        raise BadInput("the entry has no words", 'say what to remember, as in "Money is integer cents"')
    if len(text) > LONGEST_TEXT:
        message = f"the entry has {len(text):,} characters, and the most is {LONGEST_TEXT:,}"
        raise BadInput(message, "split it into single facts; long guidance belongs in `helmctl packs`")
    if found := secrets_in(text):
        raise BadInput(f"the entry holds {min(found.values())}", "name the variable that holds it instead")
    return text


def shortened(text: str, longest: int = LONGEST_TEXT) -> str:
    """For what a run says, where nobody can be asked to say it better."""
    text = redact(tidy(redact(text)))
    return text if len(text) <= longest else text[: longest - 1].rstrip() + "…"


def fingerprint(note: Note) -> str:
    """Equal for two notes that say the same. "Yes" to another question is another note."""
    parts = [note.text.casefold().rstrip(".!"), note.question, note.measured]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def likely_kind(text: str) -> Kind:
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, text, re.IGNORECASE)), Kind.FACT)


def files_named(text: str, files: Collection[str]) -> tuple[str, ...]:
    """The files and folders among `files`. A path's end will do, if only one file has it."""
    named = []
    for word in dict.fromkeys(found.rstrip("./").removeprefix("./") for found in _PATH.findall(text)):
        if word in files or any(file.startswith(f"{word}/") for file in files):
            named.append(word)
        elif len(ending_so := [file for file in files if file.endswith(f"/{word}")]) == 1:
            named += ending_so
    return tuple(dict.fromkeys(named))
