"""Signed proofs: statements, their SSH signatures, and the git notes that carry them."""
