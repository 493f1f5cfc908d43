"""The proof square: Helm runs the suite itself, and compares old and new tests on old and new code."""
