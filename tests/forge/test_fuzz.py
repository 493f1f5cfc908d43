"""What a remote's address, a server's refusal or a CI log holds is not Helm's choice."""

import json
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helm_tools.forge.address import Address, parse_issue, parse_remote, pull_number
from helm_tools.forge.hosted.api import Reply, decode
from helm_tools.forge.text import LOG_LIMIT, failing_part
from tests.support.documents import json_values, jumbles

ADDRESSES = jumbles(
    [
        *":/@[]~#?%. \u00b2\u2100",
        "https://",
        "ssh://",
        "file://",
        "::1",
        "host",
        "99999",
        "/issues/",
        "/pull/",
    ]
)


@given(ADDRESSES)
@example("~no-such-user/shop")
def test_any_address_is_read_or_is_none(text):
    assert isinstance(parse_remote(text), Address | Path | None)
    assert isinstance(pull_number(text), int | None)
    assert isinstance(parse_issue(text), tuple | None)


@given(
    st.sampled_from(["https://{host}/{path}.git", "ssh://git@{host}/{path}/", "git@{host}:{path}.git"]),
    st.from_regex(r"[a-z][a-z0-9.-]{0,9}|\[::1\]", fullmatch=True),
    st.from_regex(r"[\w-]{1,9}/[\w.-]{0,9}_", fullmatch=True),
)
def test_each_spelling_names_the_same_repository(spelling, host, path):
    address = parse_remote(spelling.format(host=host, path=path))
    assert (address.authority, address.repository) == (host, path)


@given(
    st.sampled_from([200, 403, 429, 502]),
    st.dictionaries(
        st.sampled_from(["retry-after", "x-ratelimit-remaining", "x-ratelimit-reset"]), jumbles("019 .\u00b2")
    ),
    json_values(["message", "errors", "type", "body"]),
)
def test_any_reply_has_a_message_and_a_wait(status, headers, data):
    reply = Reply(status, headers, decode(json.dumps(data)))
    assert reply.message.encode()
    assert (reply.rate_limit_seconds or 0) >= 0


@pytest.mark.parametrize(("errors", "message"), [("Not today", "No: Not today"), (2, "No: 2"), (None, "No")])
def test_errors_that_are_no_list_are_told_whole(errors, message):
    assert Reply(403, {}, {"message": "No", "errors": errors}).message == message


@given(jumbles(["##[error]", "\n", "\r", "\x1b[31m", "\x1b", "2026-01-01T00:00:00.0Z ", "x" * 5000]))
def test_any_log_is_cut_to_plain_text(log):
    part = failing_part(log)
    assert len(part) <= LOG_LIMIT + 4 and "\x1b" not in part
