"""The schemas, the records and the manual name the same things."""

import dataclasses
import re
import typing

import jsonschema
import pytest

from helm_tools.documents.read import load_schema, read_content
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy
from tests.support.programs import ROOT

PAGES = {"packet": "schemas/context-packet.md", "policy": "docs/policy.md"}


def keys_of(schema):
    inner = [*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]
    return set(schema.get("properties", ())).union(*(keys_of(part) for part in inner if part))


def fields_of(kind):
    if not dataclasses.is_dataclass(kind):
        return set().union(*map(fields_of, typing.get_args(kind)))
    hints = typing.get_type_hints(kind)
    return set(hints).union(*map(fields_of, hints.values()))


@pytest.mark.parametrize("name", ["packet", "policy", "defaults"])
def test_it_is_a_json_schema(name):
    jsonschema.Draft202012Validator.check_schema(load_schema(name))


@pytest.mark.parametrize(("name", "record"), [("packet", Packet), ("policy", Policy)])
def test_no_key_is_accepted_and_then_ignored(name, record):
    schema = load_schema(name)
    assert set(schema["properties"]) - {"draft"} == {field.name for field in dataclasses.fields(record)}
    assert fields_of(record) <= keys_of(schema)


@pytest.mark.parametrize("name", PAGES)
def test_the_manual_names_every_key_and_its_examples_are_valid(name):
    page = (ROOT / PAGES[name]).read_text()
    assert keys_of(load_schema(name)) <= set(re.findall(r"\w+", page))
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        schema = load_schema("defaults" if example.startswith("# .helmctl.yaml") else name)
        assert read_content(example.encode(), PAGES[name], schema)
