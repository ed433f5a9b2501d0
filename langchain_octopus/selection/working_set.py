"""The tools that a conversation holds from turn to turn."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple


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
    """Of the held tools, and of candidates that were not yet worth a change of the list."""
    compact: tuple[str, ...] = ()
    """The held tools that are bound in their compact view."""

    def to_json(self) -> dict[str, Any]:
        needs = [[key, need.weight, need.turn] for key, need in self.needs.items()]
        return {
            "turn": self.turn,
            "held": list(self.held),
            "needs": needs,
            "compact": list(self.compact),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "WorkingSet":
        needs = {key: Need(weight, turn) for key, weight, turn in data.get("needs", ())}
        return cls(
            data.get("turn", 0), tuple(data.get("held", ())), needs, tuple(data.get("compact", ()))
        )

    def aged(self, decay: float, ttl: int) -> "WorkingSet":
        """One turn later."""
        turn = self.turn + 1
        needs = {
            key: Need(round(need.weight * decay, 6), need.turn)
            for key, need in self.needs.items()
            if key in self.held or turn - need.turn <= min(ttl, 2)
        }
        return replace(self, turn=turn, needs=needs)

    def needing(self, weights: Mapping[str, float]) -> "WorkingSet":
        """With each of these tools needed now, at no less than its weight."""
        needs = dict(self.needs)
        for key, weight in weights.items():
            previous = needs[key].weight if key in needs else 0.0
            needs[key] = Need(round(min(max(weight, previous), 1.0), 6), self.turn)
        return replace(self, needs=needs)

    def holding(self, keys: Iterable[str], compact: Iterable[str] = ()) -> "WorkingSet":
        """With exactly these tools held. Those that stay keep their order, and newcomers follow."""
        wanted = dict.fromkeys(keys)
        staying = [key for key in self.held if key in wanted]
        held = tuple(dict.fromkeys([*staying, *wanted]))
        return WorkingSet(self.turn, held, {key: self.needs[key] for key in held}, tuple(compact))

    def joined(self, other: "WorkingSet") -> "WorkingSet":
        """What two parallel branches of one conversation hold between them."""
        needs = dict(self.needs)
        for key, need in other.needs.items():
            needs[key] = max(need, needs.get(key, need))
        held = tuple(dict.fromkeys(self.held + other.held))
        compact = tuple(dict.fromkeys(self.compact + other.compact))
        return WorkingSet(max(self.turn, other.turn), held, needs, compact)
