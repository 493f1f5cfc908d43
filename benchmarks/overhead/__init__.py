"""What Helm costs in time, memory and tokens, beside plain Claude Code, git and Python."""
