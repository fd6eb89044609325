"""The limits: from a session's rules and what has been spent, to gauges."""
