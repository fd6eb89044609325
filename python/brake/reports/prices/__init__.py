"""Showing the price table, and refreshing it from genai-prices."""
