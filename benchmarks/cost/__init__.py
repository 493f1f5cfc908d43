"""What a change costs through Helm and through plain Claude Code, priced request by request."""
