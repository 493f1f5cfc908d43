"""Seeded runs through real Claude Code, with kills and faults. `docs/reliability.md` gives the method."""
