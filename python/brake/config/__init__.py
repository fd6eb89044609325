"""Layered settings: validation, the snapshot that hooks read, and the price table."""
