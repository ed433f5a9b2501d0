"""How selected tools reach the model: one file for each way, and what the ways share."""
