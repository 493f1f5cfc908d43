"""Confines a project's set-up and test commands. SECURITY.md says what that protects."""

from helm_tools.sandbox.commands import Wrap, confine, sandbox_blocker

__all__ = ["Wrap", "confine", "sandbox_blocker"]
