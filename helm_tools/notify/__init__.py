"""Tells the person what needs them: on the desktop, and through Apprise."""

from helm_tools.notify.notices import announce

__all__ = ["announce"]
