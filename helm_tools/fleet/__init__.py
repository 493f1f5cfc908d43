"""Runs on many machines, on Temporal. Nothing imports this unless the policy names a fleet."""
