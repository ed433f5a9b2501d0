"""Hybrid ranking of texts. It knows nothing of tools."""
