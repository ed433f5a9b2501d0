"""Which source may say what, and which definitions wait for approval."""
