"""A team's budget at each event."""
