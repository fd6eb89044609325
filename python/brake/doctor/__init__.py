"""`brake doctor`: will it really stop? One small file for each check."""
