"""Schedules: a packet that starts a run at set times."""
