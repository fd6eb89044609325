"""The session's process, which answers the launchers of one Claude Code: see rust/launcher/."""
