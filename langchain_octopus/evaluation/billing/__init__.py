"""What logged runs would cost in input tokens, behind a simulated prompt cache."""
