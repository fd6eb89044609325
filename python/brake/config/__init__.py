"""Layered settings, the trust in a project's, and the price table."""
