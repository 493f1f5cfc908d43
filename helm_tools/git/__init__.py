"""Everything that Helm does with git."""
