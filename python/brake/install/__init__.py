"""Putting brake into Claude Code's settings, taking it out, and proving that it works."""
