"""The SQLite store under the state folder."""
