"""Helm takes a task to a merged pull request, and believes only what it can prove."""

__version__ = "0.1.0"
