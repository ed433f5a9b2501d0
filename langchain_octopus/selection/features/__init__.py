"""Computes the features from which the scorer works out a tool's chance."""
