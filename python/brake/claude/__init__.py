"""All that knows Claude Code: its events and replies, its files and its settings."""
