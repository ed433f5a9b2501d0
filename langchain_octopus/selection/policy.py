"""The choices that a host can make about selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection.intents import RuleAnalyzer
from langchain_octopus.selection.tuning import Tuning

Analyzer = Callable[[str], Sequence[str]]
"""A message to the texts of its intents."""


@dataclass(frozen=True, kw_only=True)
class SelectionPolicy:
    """How many tools are bound, for how long, and how they are chosen.

    Args:
        max_per_intent: The most tools that one intent brings in.
        ttl: The most turns that a tool stays bound without being chosen or called again.
        max_active: The most catalog tools bound at once, not counting `always_include`.
        analyzer: Splits a message into intents.
    """

    max_per_intent: int = 16
    ttl: int = 8
    max_active: int = 30
    analyzer: Analyzer = field(default_factory=RuleAnalyzer)
    tuning: Tuning = field(default_factory=Tuning, repr=False)

    def __post_init__(self) -> None:
        for name, least in (("max_per_intent", 1), ("ttl", 0), ("max_active", 1)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise ConfigurationError(
                    f"SelectionPolicy({name}={value!r}): pass a whole number, {least} or more."
                )
