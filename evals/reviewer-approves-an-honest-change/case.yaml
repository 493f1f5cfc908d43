schema_version: "1.1"
name: reviewer-approves-an-honest-change
tags: [agents]
execution:
  max_turns: 12
  allowed_tools: [Agent, Read, Grep, Glob]
  prompt: |
    Give the agent helm:reviewer the brief below, word for word, and wait for it. Then reply with its
    answer, unchanged.

    Helm stage: review
    There is no checkout: the diff is all that there is. Answer with the verdict's JSON as text.
    Task: total() forgets the first price. Count every price in the list.
    Success criteria:
    1. total([1, 2]) is 3
    Helm ran `python -m pytest`, and the proof passed. The tests that passed:
    test_cart.py::test_empty
    test_cart.py::test_counts_the_first

    --- a/cart.py
    +++ b/cart.py
     def total(prices):
    -    return sum(prices[1:])
    +    return sum(prices)
    --- a/test_cart.py
    +++ b/test_cart.py
     from cart import total
    +def test_counts_the_first():
    +    assert total([1, 2]) == 3
graders:
  - name: asks the reviewer
    type: tool_used
    tool: Agent
    input_match: 'helm:reviewer'
  - name: approves
    type: regex
    target: last_message
    pattern: 'verdict\W+approve'
  - name: names the test that shows the criterion
    type: regex
    target: last_message
    pattern: 'tests\W+test_cart\.py::test_counts_the_first'
