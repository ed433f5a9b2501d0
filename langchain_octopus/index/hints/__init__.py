"""Example requests and companions that help to rank tools, from the host or its chat model."""
