"""The rules that hooks apply, as functions of what Claude Code reports."""
