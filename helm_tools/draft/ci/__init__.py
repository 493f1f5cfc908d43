"""Learns the set-up, test and lint commands from what a project's CI runs on a pull request."""
