"""Checks the installation, and says how to fix what is wrong."""
