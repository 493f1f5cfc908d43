"""A run: its record, the state machine that moves it, and the supervisor that does each step."""
