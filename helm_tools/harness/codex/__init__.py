"""Runs a reviewer in Codex. Only this package knows Codex's settings and messages."""
