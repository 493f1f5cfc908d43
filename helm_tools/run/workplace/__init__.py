"""What a run works in: its variables, its files, its target, its change and its copy of Helm."""
