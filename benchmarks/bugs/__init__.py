"""Helm and plain Claude Code on the same real bugs, judged by tests that neither sees."""
