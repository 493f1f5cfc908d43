"""Runs Claude Code. No other package knows its hooks' JSON or its stream."""
