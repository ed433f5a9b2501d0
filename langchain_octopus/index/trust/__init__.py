"""Checks where each tool comes from, and quarantines suspicious definitions."""
