"""The rules of the cooldown report, by category; `brake.thermostat.suggestions` lists them."""
