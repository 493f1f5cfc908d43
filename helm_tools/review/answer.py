"""Turns the reviewer's structured answer into a verdict."""

from helm_tools.documents.read import load_schema
from helm_tools.review.model import Criterion, Finding, FlagAnswer, Reproduction, Ruling, Verdict
from helm_tools.shared.data import Json
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable


def schema_for(criteria: int) -> Json:
    """With the count in the schema, Claude Code sends a short answer back, which saves a whole session."""
    schema = load_schema("verdict")
    del schema["$schema"]  # Claude Code's validator knows only an older draft by name
    schema["properties"]["criteria"] |= {"minItems": criteria, "maxItems": criteria}
    return schema


def fault_in(answer: Json | None, criteria: int) -> str | None:
    """Checked here as well, as it must not rest on what one version of Claude Code enforces."""
    import jsonschema

    if answer is None:
        return "the reviewer ended without a verdict in the required form"
    error = next(jsonschema.Draft202012Validator(schema_for(criteria)).iter_errors(answer), None)
    if error and error.validator in ("minItems", "maxItems"):
        return f"the reviewer answered {len(answer['criteria'])} success criteria, and there are {criteria}"
    return f"the reviewer's answer is malformed at {error.json_path}: {error.message:.200}" if error else None


def verdict_from(answer: Json, commit: str) -> Verdict:
    return Verdict(
        commit,
        answer["verdict"],
        _clean(answer["summary"]),
        tuple(
            Criterion(each["met"], _clean(each["evidence"]), tuple(map(_clean, each.get("tests") or ())))
            for each in answer["criteria"]
        ),
        tuple(
            Finding(
                _clean(each["file"]),
                int(each.get("line") or 0) or None,
                each["severity"],
                _clean(each["text"]),
                _reproduction(each["test"]) if each.get("test") else None,
            )
            for each in answer["findings"]
        ),
        tuple(
            FlagAnswer(_clean(each["id"]), each["justified"], _clean(each["why"])) for each in answer["flags"]
        ),
        rulings=tuple(
            Ruling(_clean(each["test"]), each["upheld"], _clean(each["why"]))
            for each in answer.get("rulings") or ()
        ),
    )


def _reproduction(test: Json) -> Reproduction:
    """Its text is not redacted, which would change what it tests. One with a secret is refused."""
    content = readable(test["content"]).replace("\r\n", "\n")
    return Reproduction(_clean(test["path"]).removeprefix("./"), content.removesuffix("\n") + "\n")


def _clean(text: str) -> str:
    """A reviewer that finds a secret tends to quote it."""
    return readable(redact(text)).strip()
