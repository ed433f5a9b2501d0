"""Splits messages into intents, the short texts that tools are matched against."""
