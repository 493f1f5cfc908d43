"""Seeded runs through real Claude Code, with kills and faults. `docs/benchmarks.md` gives the method."""
