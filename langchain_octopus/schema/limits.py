"""Limits on a definition, far above any real one, so that none can stall indexing."""

from collections.abc import Mapping

from langchain_octopus.errors import DefinitionError

MAX_CHARACTERS = 500_000
MAX_VALUES = 50_000
MAX_DEPTH = 64


class SizeBudget:
    """Counts the JSON that a definition comes to, and raises as soon as it is too much."""

    def __init__(self, what: str = "the definition") -> None:
        self._what = what
        self._characters = self._values = 0

    def spend(self, value: object, depth: int = 0) -> None:
        self._values += 1
        self._characters += len(value) if isinstance(value, str) else 1
        for used, limit, unit in (
            (depth, MAX_DEPTH, "levels of nesting"),
            (self._values, MAX_VALUES, "values"),
            (self._characters, MAX_CHARACTERS, "characters"),
        ):
            if used > limit:
                raise DefinitionError(f"{self._what} has more than {limit:,} {unit}; simplify it")
        if isinstance(value, Mapping):
            for key, item in value.items():
                self._characters += len(str(key))
                self.spend(item, depth + 1)
        elif isinstance(value, list | tuple):
            for item in value:
                self.spend(item, depth + 1)
