"""What a definition costs in a prompt."""

import json
from typing import Any


def count_tokens(name: str, description: str, input_schema: dict[str, Any]) -> int:
    """Estimate a definition's tokens: one for every four bytes of its JSON."""
    definition = {"name": name, "description": description, "parameters": input_schema}
    return -(-len(json.dumps(definition, ensure_ascii=False).encode()) // 4)
