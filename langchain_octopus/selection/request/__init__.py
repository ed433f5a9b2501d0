"""From what was said to the texts that tools are matched against."""
