"""The named numbers by which the scorer judges a tool."""
