"""A stand-in for GitHub's server, on real bare repositories."""
