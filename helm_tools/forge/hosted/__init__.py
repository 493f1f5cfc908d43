"""What GitHub and Gitea have in common."""
