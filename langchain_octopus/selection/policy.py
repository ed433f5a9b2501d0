"""The choices that a host can make about selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection.intents import RuleAnalyzer
from langchain_octopus.selection.max_gap import MaxGapCut
from langchain_octopus.selection.parsers import VerbObjectAnalyzer
from langchain_octopus.selection.tuning import Tuning

Analyzer = Callable[[str], Sequence[str]]
Cut = Callable[[Sequence[float]], int]
Reranker = Callable[[str, Sequence[str]], Sequence[float]]

_CLASSIC = Tuning(
    clean=False,
    implied_weight=0,
    reply_weight=0,
    standardise=False,
    keyword_weight=0,
    context_weight=0,
    source_in_use=0,
    decay=1,
)


@dataclass(frozen=True, kw_only=True)
class SelectionPolicy:
    """How many tools are bound, for how long, and how they are chosen.

    Args:
        max_per_intent: The most tools that one intent brings in.
        ttl: The most turns that a tool stays bound without being chosen or called again.
        max_active: The most catalog tools bound at once, not counting `always_include`.
        max_tokens: The most estimated tokens that the bound definitions may cost. Tools are
            compacted before any is dropped, the weakest first.
        analyzer: Takes a message and gives the text of each intent.
        cut: Takes one intent's best scores, descending, and gives how many tools to bind.
            `None` binds few tools for a clear request and more for a vague one.
        reranker: Takes an intent and the texts of its best tools, and gives a score for each.
    """

    min_probability: float = 0.011
    bind_all_under: int = 6000
    max_per_intent: int = 16
    ttl: int = 8
    max_active: int = 30
    max_tokens: int | None = None
    analyzer: Analyzer = field(default_factory=RuleAnalyzer)
    cut: Cut | None = None
    reranker: Reranker | None = None
    tuning: Tuning = field(default_factory=Tuning, repr=False)

    def __post_init__(self) -> None:
        limits = {"max_per_intent": 1, "ttl": 0, "max_active": 1}
        for name, least in (
            limits | ({} if self.max_tokens is None else {"max_tokens": 1})
        ).items():
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise ConfigurationError(
                    f"SelectionPolicy({name}={value!r}): pass a whole number, {least} or more."
                )
        for name in ("analyzer", "cut", "reranker"):
            value = getattr(self, name)
            if not callable(value) and (value is not None or name == "analyzer"):
                raise ConfigurationError(f"SelectionPolicy({name}={value!r}): pass a callable.")

    @classmethod
    def classic(cls, **options: Any) -> "SelectionPolicy":
        """Brown Octopus's pipeline: verb-and-object intents, cosines alone, and Max Gap.

        It needs a trained spaCy model. `options` are this class's arguments.
        """
        maximum = cls(**options).max_per_intent
        cut = MaxGapCut(minimum=min(4, maximum), maximum=maximum)
        classic: dict[str, Any] = {"analyzer": VerbObjectAnalyzer(), "cut": cut, "tuning": _CLASSIC}
        return cls(**classic | options)


def checked_policy(policy: object) -> SelectionPolicy:
    """The `policy=` option of a selector, or the default."""
    if not isinstance(policy, SelectionPolicy | None):
        raise ConfigurationError("policy= takes a SelectionPolicy: SelectionPolicy(ttl=4).")
    return policy or SelectionPolicy()
