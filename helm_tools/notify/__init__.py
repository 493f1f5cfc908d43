"""Tells the person what needs them: on the desktop, and through Apprise."""
