"""GitHub, on github.com or an Enterprise host."""
