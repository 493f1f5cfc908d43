"""Confines a project's set-up and test commands. SECURITY.md says what that protects."""

from helm_tools.sandbox.commands import Confine, confine, sandbox_blocker

__all__ = ["Confine", "confine", "sandbox_blocker"]
