"""Claude Code's events in, its replies out."""
