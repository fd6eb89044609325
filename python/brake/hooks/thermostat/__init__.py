"""The thermostat at each event."""
