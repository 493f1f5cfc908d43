"""Claude Code's and Codex's transcripts: where they are, how they read, and an index of them."""
