"""The supervisor's side of a session: it briefs the stages, answers their hooks and judges their ends."""
