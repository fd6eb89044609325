"""Queries of the ledger, and their table, JSON, CSV and HTML views."""
