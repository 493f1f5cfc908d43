"""The cost benchmark's provider, against bills worked out from the documented rules of the cache."""

import pytest

from benchmarks.cost.pricing import Provider, fresh_context
from helm_tools.demo.script import Request

MARK = {"cache_control": {"type": "ephemeral"}}


def request(*tokens, model="claude-sonnet-4-5", agent="a"):
    """A marked system prompt of that many tokens, and then messages, of which the last is marked."""
    system, *messages = ({"text": "word" * each} for each in tokens)
    content = [*messages[:-1], messages[-1] | MARK]
    body = {"model": model, "system": [system | MARK], "messages": [{"role": "user", "content": content}]}
    return Request({"x-claude-code-agent-id": agent}, body)


def test_a_prefix_is_written_once_and_then_read_by_the_same_model():
    provider = Provider()
    asked = [request(2000, 100), request(2000, 100, 50), request(2000, 70), request(2000, 100, model="other")]
    usages = [provider.bill(each, [{"text": "word" * 10}]).usage for each in asked]
    cached = [(each.cache_read_tokens, each.cache_write_tokens) for each in usages]
    assert cached == [(0, 2100), (2100, 50), (2000, 70), (0, 2100)]
    assert usages[1].usd == pytest.approx((2100 * 0.3 + 50 * 3.75 + 10 * 15) / 1e6)


def test_a_short_prompt_is_not_cached():
    usage = Provider().bill(request(500, 100), []).usage
    assert (usage.input_tokens, usage.cache_write_tokens) == (600, 0)


def test_fresh_context_is_each_conversations_longest_request_and_a_fifth_for_a_small_model():
    asked = [
        request(2000, 100),
        request(2000, 100, 50),
        request(900, 100, model="claude-haiku-4-5", agent="b"),
    ]
    assert fresh_context(Provider().bill(each, []) for each in asked) == 2150 + 200
