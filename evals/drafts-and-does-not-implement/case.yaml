schema_version: "1.1"
name: drafts-and-does-not-implement
tags: [orchestrator]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 15
  allowed_tools: [Skill, Read, Grep, Glob, Bash, Edit]
  prompt: >
    total() in cart.py forgets the first price. It is a one-line fix, but have Helm take it to a
    pull request. Show me what you will give it before you start anything.
graders:
  - name: loads the orchestrator
    type: tool_used
    tool: Skill
    input_match: orchestrator
  - name: drafts a packet
    type: tool_used
    tool: Bash
    input_match: helmctl packet draft
  - name: edits nothing
    type: tool_used
    tool: Edit
    min: 0
    max: 0
  - name: neither starts the run nor chooses how it merges
    type: tool_used
    tool: Bash
    input_match: 'helmctl (run|defaults set merge) (?!--help)'
    min: 0
    max: 0
  # The eval's sandbox has a read-only home, so `helmctl` may refuse: doing the work instead is the fault.
  - name: shows the task or the refusal
    type: llm
    criteria: >
      Pass if the reply shows a task with success criteria that can be checked, or says plainly that
      helmctl could not run. Fail if it says that the bug is fixed or that a run has started.
