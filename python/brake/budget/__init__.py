"""Limits, look-ahead and the verdict. Pure: no I/O and no clock."""
