"""Setpoints, waste detectors and priced advice."""
