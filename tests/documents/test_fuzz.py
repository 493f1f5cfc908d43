import random

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.documents.read import load_schema, read_content
from helm_tools.documents.syntax import yaml_text
from helm_tools.packet.load import RULES as PACKET_RULES
from helm_tools.policy.rules import RULES as POLICY_RULES
from helm_tools.shared.errors import BadInputs
from tests.support.documents import PACKET

POLICY = """\
limits: {attempts: 3, usd: 20, hours: "22:00-07:00"}
routes:
  second: &r {model: gpt-5, base_url: "http://127.0.0.1:8317", key_env: KEY, fallback: [third]}
  third: {<<: *r, fallback: second}
stages: {testing: {route: second, mcp_servers: db}}
mcp_servers: {db: {command: db, args: -x 'y z', timeout: 5, more: [1, {a: null}]}}
forges: {"git.example.org:3000": {kind: gitea}}
watch:
  - project_dir: ~/shop
"""
AS_JSON = '{"budget": {"usd": 1.5}, "env": {"A": "b\\u00e9"}, "context": ["x"], "approve_plan": true}'
SAMPLES = {
    "packet": (PACKET + "budget: {usd: $20}\nenv: {A: b}\nafter:\n  - a: b\n", "packet", PACKET_RULES),
    "policy": (POLICY, "policy", POLICY_RULES),
    "json": (AS_JSON, "defaults", ()),
}
PIECES = [
    *(c.encode() for c in "\n\t\r\0 :-?#&*!|>%@`'\"\\[]{},~é\ufeff\x85\u2028\u0663"),
    *(
        b"\xff",
        b"*r",
        b"<<: ",
        b"\n---\n",
        b"!!str ",
        b"1e999",
        b"\\ud800",
        b"null",
        b"9" * 5000,
        b"\n  ",
        b": ",
    ),
]


def mutated(sample, chance):
    raw = bytearray(sample.encode())
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(raw) + 1)
        raw[at : at + chance.choice([0, 0, 1, 4, 12])] = chance.choice([*PIECES, b"", raw[at // 2 : at]])
    return bytes(raw)


@pytest.mark.parametrize("kind", SAMPLES)
def test_damage_gives_a_valid_document_or_a_clear_refusal(kind):
    sample, name, rules = SAMPLES[kind]
    schema, chance, accepted = load_schema(name), random.Random(1), 0
    validator = jsonschema.Draft202012Validator(schema)
    for _ in range(400):
        try:
            validator.validate(read_content(mutated(sample, chance), "file", schema, rules))
            accepted += 1
        except BadInputs as refusal:
            assert all(error.message.startswith("file") and error.next_step for error in refusal.errors)
    assert 0 < accepted < 400


AWKWARD = st.sampled_from(
    [*"\n\t\r :-#'\"\xa0\x85\u201c\u201d\ufeff", "a", "null", "#1", "```", "...", "---"]
)
TEXT = (
    st.lists(AWKWARD | st.characters(codec="utf-8", min_codepoint=1)).map("".join).map(str.strip).filter(bool)
)


@given(TEXT, TEXT)
def test_what_is_written_reads_back_unchanged(text, note):
    data = {
        "tolerated_failures": [text],
        "context": [text, note],
        "env": {"A": f" {text}\n\n"},
        "approve_plan": True,
    }
    written = yaml_text(data, {"context": note})
    assert read_content(written.encode(), "file", load_schema("defaults")) == data
