"""`brake doctor`: will it really stop? Other commands warn of the same faults."""
