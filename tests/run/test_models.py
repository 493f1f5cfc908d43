"""Which model, and how much effort, each role gets. The requests are real Claude Code's."""



