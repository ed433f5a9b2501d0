"""What a turn decided, and why."""

from dataclasses import dataclass
from typing import Any

from langchain_octopus.capability import Capability


@dataclass(frozen=True)
class Match:
    """A tool that answers a request."""

    capability: Capability
    score: float
    """Its share of the request, from 0 to 1."""
    intent: str = ""
    """The intent that it answers best."""
    similarity: float = 0.0
    keyword: float = 0.0
    experience: float = 0.0
    """What past use added to its score, or took from it."""
    leads: bool = False
    """Whether it is the clear best answer to some intent."""
    needed_by: str | None = None
    """The tool as whose prerequisite it ranks here, if that is the main reason."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "capability_id": self.capability.capability_id,
            "name": self.capability.bound_name,
            "score": round(self.score, 4),
            "intent": self.intent,
            "similarity": round(self.similarity, 4),
            "keyword": round(self.keyword, 4),
            "experience": round(self.experience, 4),
            "needed_by": self.needed_by,
        }


@dataclass(frozen=True)
class Selection:
    """One decision. It names no tool that is out of scope."""

    turn: int
    intents: tuple[str, ...]
    chosen: tuple[Match, ...]
    """This request's tools, best first. All are bound."""
    near_misses: tuple[Match, ...]
    bound: tuple[Capability, ...]
    added: tuple[str, ...]
    retained: tuple[str, ...]
    """Bound for the sake of earlier turns."""
    evicted: tuple[str, ...]
    keywords_only: bool
    """Whether the embedding model failed, so that keywords alone ranked."""
    elapsed_ms: float

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON, as it is streamed."""
        return {
            "turn": self.turn,
            "intents": list(self.intents),
            "chosen": [match.to_dict() for match in self.chosen],
            "near_misses": [match.to_dict() for match in self.near_misses],
            "bound": [capability.capability_id for capability in self.bound],
            "added": list(self.added),
            "retained": list(self.retained),
            "evicted": list(self.evicted),
            "keywords_only": self.keywords_only,
            "elapsed_ms": round(self.elapsed_ms, 3),
        }
