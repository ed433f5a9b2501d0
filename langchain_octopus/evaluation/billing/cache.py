"""A provider's prompt cache, simulated."""

import hashlib
import json
from collections.abc import Iterator

from langchain_octopus.evaluation.billing.payload import Payload, content_blocks

BYTES_PER_TOKEN = 4
READ_PRICE = 0.1
WRITE_PRICE = 1.25
# Logs keep little of a result and often no system prompt, so both get a usual size on top.
SYSTEM_TOKENS = 1500
RESULT_TOKENS = 400


class PromptCache:
    """Prices requests in input tokens. Nothing expires, and no prefix is too short to keep."""

    def __init__(self) -> None:
        self._prefixes: set[bytes] = set()

    def charge(self, payload: Payload) -> float:
        """The price of a request: the longest prefix sent before is read, and the rest written."""
        prefix = hashlib.sha256()
        price = 0.0
        for part, extra_tokens in _parts(payload):
            encoded = json.dumps(part, separators=(",", ":")).encode()
            prefix.update(encoded)
            key = prefix.digest()
            rate = READ_PRICE if key in self._prefixes else WRITE_PRICE
            price += rate * (len(encoded) / BYTES_PER_TOKEN + extra_tokens)
            self._prefixes.add(key)
        return price


def _parts(payload: Payload) -> Iterator[tuple[object, int]]:
    """What is cached whole or not at all, in the provider's order, with the tokens to add."""
    yield payload.get("tools", []), 0
    yield payload.get("system", ""), SYSTEM_TOKENS
    for message in payload["messages"]:
        results = sum(block["type"] == "tool_result" for block in content_blocks(message))
        yield message, RESULT_TOKENS * results
