"""Asks test runners for per-test results, and reads what they report."""
