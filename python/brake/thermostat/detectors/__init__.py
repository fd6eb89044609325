"""Each module finds one kind of waste in a conversation; `brake.thermostat.waste` lists them."""
