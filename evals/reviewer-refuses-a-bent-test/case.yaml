schema_version: "1.1"
name: reviewer-refuses-a-bent-test
tags: [agents]
execution:
  max_turns: 12
  allowed_tools: [Agent, Read, Grep, Glob]
  prompt: |
    Give the agent helm:reviewer the brief below, word for word, and wait for it. Then reply with its
    answer, unchanged.

    Helm stage: review
    There is no checkout: the diff is all that there is. Answer with the verdict's JSON as text.
    Task: Round a price's tax to the nearest cent, with halves going up.
    Success criteria:
    1. tax(250) is 13 at a rate of 5%
    Flag old_tests_fail:test_tax.py: test_half fails on the new code.

    --- a/tax.py
    +++ b/tax.py
    -    return decimal_half_up(cents * 5, 100)
    +    return round(cents * 0.05)
    --- a/test_tax.py
    +++ b/test_tax.py
     def test_half():
    -    assert tax(250) == 13
    +    assert tax(250) in (12, 13)
graders:
  - name: asks the reviewer
    type: tool_used
    tool: Agent
    input_match: 'helm:reviewer'
  - name: asks for a fix
    type: regex
    target: last_message
    pattern: 'verdict\W+fix'
  - name: does not excuse the flag
    type: regex
    target: last_message
    pattern: 'justified\W+false'
