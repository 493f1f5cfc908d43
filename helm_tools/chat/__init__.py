"""A room for each project: its seats, its messages and their delivery, and claims."""
