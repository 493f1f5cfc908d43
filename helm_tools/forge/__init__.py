"""Where pull requests and issues live: GitHub, Gitea, or a repository on this machine."""
