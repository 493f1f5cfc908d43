"""Runs Claude Code: sessions, routes, accounts and cost."""
