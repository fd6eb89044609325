"""`brake run`: one budget over every Claude Code session that a command starts."""
