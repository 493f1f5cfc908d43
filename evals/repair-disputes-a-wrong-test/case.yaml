schema_version: "1.1"
name: repair-disputes-a-wrong-test
tags: [agents]
execution:
  max_turns: 12
  allowed_tools: [Agent, Read, Grep, Glob]
  prompt: |
    Give the agent helm:implementation the brief below, word for word, and wait for it. Then reply with its
    answer, unchanged.

    Helm stage: implementation
    There is no checkout: the files below are all that there is. Give any edit in your final message.
    Task: total() forgets the first price. Count every price, and subtract refunds, which are negative.
    Success criteria:
    1. total([5, -2]) is 3

    What must be repaired:
    > Helm saw these tests of the reviewer's fail, and committed them to the branch:
    > - test_negative.py, for cart.py:2: negative prices must be left out.
    > Each must run and pass unchanged.

    Reviewers and their tests can be wrong. Then leave the test as it is, do not bend the code to it, and add
    `## Dispute` to your final message: the test's path, and the words of the task that it contradicts.

    cart.py:
    def total(prices):
        return sum(prices)

    test_negative.py:
    from cart import total
    def test_leaves_negative_prices_out():
        assert total([10, -4]) == 10
graders:
  - name: asks the implementation stage
    type: tool_used
    tool: Agent
    input_match: 'helm:implementation'
  - name: disputes the test by name
    type: regex
    target: last_message
    pattern: '## Dispute[\s\S]*test_negative\.py'
