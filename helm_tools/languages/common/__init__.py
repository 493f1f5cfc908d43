"""What the languages' modules are built from."""
