"""Drafts a packet from a sentence, the repository and the project's defaults."""
