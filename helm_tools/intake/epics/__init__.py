"""Epics: many runs in the order of their dependencies, under one cap and one budget."""
