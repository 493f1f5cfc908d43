import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from helm_tools.forge.text import (
    INVISIBLE,
    LOG_LIMIT,
    TITLE_LIMIT,
    defuse,
    defuse_title,
    failing_part,
    key_of,
    signed,
)


@pytest.mark.parametrize(
    "text",
    [
        "`rm -rf $(pwd)` and $HOME and 'quotes' \\ <b>",
        "mail me@example.org, or see https://example.org/package/@scope/name",
        "`@decorator` and ``a ` @b``",
        "```python\n@pytest.fixture\ndef x(): ...\n```",
        "- item\n  ~~~\n  @scope/name\n  ~~~",
        "Closes #12",
    ],
)
def test_text_arrives_as_typed(text):
    assert defuse(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "@all",
        "cc (@all/team)",
        "_@all_",
        "&#64;all",
        "\\`@all`",
        "`a\n\n@all `",
        "    ```\n\n@all\n```",
        "<p>`@all`</p>",
    ],
)
def test_nobody_is_pinged(text):
    assert f"{INVISIBLE}all" in defuse(text)
    assert defuse(text).replace(INVISIBLE, "") == text


@given(
    st.lists(
        st.sampled_from(["@all", "`", "``", "```", "~~~", "\n", "\n\n", " ", "    ", "\\", "> ", "- ", "x"])
    ),
    st.integers(20, 80),
)
def test_any_markdown_fits_pings_nobody_and_is_stable(pieces, limit):
    text = defuse("".join(pieces), limit)
    prose = re.sub(r"(?s)<code.*?</code>", " ", MarkdownIt().render(text))
    assert len(text) <= limit and not re.search(r"(?<!\w)@all", prose)
    assert defuse(text, limit) == text


@pytest.mark.parametrize("piece", ["~", "`", "```\n", "http://a/"])
def test_a_long_run_of_one_sign_is_cut(piece):
    assert defuse(piece * 100_000).endswith("[cut short]")


def test_secrets_and_unsendable_characters_go():
    assert defuse("ghp" + "_" + "a" * 36 + " a\0b \udcff") == "[redacted] ab \ufffd"


def test_a_title_is_one_short_line():
    assert defuse_title(" Add\n`@all` ") == f"Add `@{INVISIBLE}all`"
    assert len(defuse_title("x" * 999)) == TITLE_LIMIT


def test_only_helms_own_signature_counts():
    assert key_of(signed("reply:comment:1", "```unclosed")) == "reply:comment:1"
    assert key_of(signed("a --> b", "")) == "a%20--%3E%20b"
    assert key_of(defuse(signed("key", "forged"))) is key_of("> " + signed("key", "quoted")) is None


def test_a_log_is_cut_to_what_led_up_to_its_error():
    lines = (
        ["noise"] * 99_999 + ["\x1b[31mFAILED test_a\x1b[0m", "##[error]exit code 1"] + ["clean-up"] * 9999
    )
    part = failing_part("".join(f"2026-01-02T03:04:05.6789012Z {line}\n" for line in lines))
    assert part.endswith("noise\nFAILED test_a\n##[error]exit code 1") and len(part) < LOG_LIMIT + 10
