"""The programs that run a model for Helm."""
