"""The tools that a conversation holds from turn to turn."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from langchain_octopus.selection.evidence import Evidence


class Need(NamedTuple):
    """How much a conversation needs a tool."""

    weight: float
    """From 0 to 1. It fades with each turn."""
    turn: int
    """When the tool was last chosen or called."""


@dataclass(frozen=True)
class WorkingSet:
    """Ids and numbers only, so that it can be checkpointed."""

    turn: int = 0
    held: tuple[str, ...] = ()
    """In the order in which they are bound. Those out of scope are held but not bound."""
    needs: Mapping[str, Need] = field(default_factory=dict)
    """Of the held tools, and of this turn's tools that were not yet worth a change of the list."""
    compact: tuple[str, ...] = ()
    """The held tools that are bound in their compact view."""
    suggested: tuple[str, ...] = ()
    """The held tools that only a result has asked for, the oldest first."""
    evidence: Evidence = field(default_factory=Evidence)

    def to_json(self) -> dict[str, Any]:
        needs = [[key, need.weight, need.turn] for key, need in self.needs.items()]
        return {
            "turn": self.turn,
            "held": list(self.held),
            "needs": needs,
            "compact": list(self.compact),
            "suggested": list(self.suggested),
            "evidence": self.evidence.model_dump(mode="json", exclude_defaults=True),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "WorkingSet":
        needs = {key: Need(weight, turn) for key, weight, turn in data.get("needs", ())}
        turn = data.get("turn", 0)
        # State without evidence has only its needs to say what the conversation is about.
        evidence = data.get("evidence", {"earlier": needs, "is_asked": bool(needs)})
        return cls(
            turn,
            tuple(data.get("held", ())),
            needs,
            tuple(data.get("compact", ())),
            tuple(data.get("suggested", ())),
            Evidence.model_validate(evidence),
        )

    def aged(self, decay: float) -> "WorkingSet":
        """One turn later."""
        needs = {
            key: Need(round(self.needs[key].weight * decay, 6), self.needs[key].turn)
            for key in self.held
        }
        return replace(self, turn=self.turn + 1, needs=needs)

    def needing(self, weights: Mapping[str, float]) -> "WorkingSet":
        """With each of these tools needed now, at no less than its weight."""
        needs = dict(self.needs)
        for key, weight in weights.items():
            previous = needs.get(key, Need(0.0, self.turn)).weight
            needs[key] = Need(round(min(max(weight, previous), 1.0), 6), self.turn)
        suggested = tuple(key for key in self.suggested if key not in weights)
        return replace(self, needs=needs, suggested=suggested)

    def holding(self, keys: Iterable[str], compact: Iterable[str] = ()) -> "WorkingSet":
        """With exactly these tools held. Those that stay keep their order, and newcomers follow."""
        wanted = dict.fromkeys(keys)
        staying = [key for key in self.held if key in wanted]
        held = tuple(dict.fromkeys([*staying, *wanted]))
        return replace(
            self,
            held=held,
            needs={key: self.needs[key] for key in held},
            compact=tuple(compact),
            suggested=tuple(key for key in self.suggested if key in wanted),
        )

    def joined(self, other: "WorkingSet") -> "WorkingSet":
        """What two parallel branches of one conversation hold between them."""
        needs = dict(self.needs)
        for key, need in other.needs.items():
            needs[key] = max(need, needs.get(key, need))
        held = tuple(dict.fromkeys(self.held + other.held))
        compact = tuple(dict.fromkeys(self.compact + other.compact))
        turn = max(self.turn, other.turn)
        return replace(self, turn=turn, held=held, needs=needs, compact=compact)
