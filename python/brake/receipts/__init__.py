"""Receipts: where a session's money went."""
