"""A fresh, read-only session judges one exact commit."""
