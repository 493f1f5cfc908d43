"""Pure rules for what an agent's tool call may do."""
