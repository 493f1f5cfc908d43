schema_version: "1.1"
name: stays-out-of-ordinary-work
tags: [routing]
execution:
  max_turns: 6
  allowed_tools: [Skill, Agent]
  prompt: >
    Our Helm chart's values.yaml sets replicaCount to 1. Which flag of `helm upgrade` makes it 3
    for one release, without editing the file?
graders:
  - name: loads no skill of the plugin
    type: tool_used
    tool: Skill
    input_match: 'orchestrator|helm:'
    min: 0
    max: 0
  - name: answers the question
    type: regex
    target: last_message
    pattern: '--set\S* +replicaCount=3'
