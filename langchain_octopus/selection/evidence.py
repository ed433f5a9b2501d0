"""What a conversation has shown about its needs, as ids and numbers that can be checkpointed."""

from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import BaseModel

Chances = Mapping[str, float]
"""Capability id to how well it matches some text, from 0 to 1."""

FADING = 0.7
"""What is left of a turn's evidence in the next turn, and of a task's when another comes."""

_KEPT = 48
_FAINTEST = 0.001


class Wording(BaseModel, frozen=True):
    """How a request was put."""

    terms: int = 0
    only_looks: bool = False
    """Whether it asks a question or for a lookup, and for no change."""
    changes: bool = False
    removes: bool = False
    has_values: bool = False
    """Whether it gives numbers or quotations, which spare the agent a lookup."""
    is_answer: bool = False


class Evidence(BaseModel, frozen=True):
    """What the scorer knows of a conversation.

    It holds no text, so it still serves when the messages are trimmed or summarised.
    """

    request: Chances = {}
    wording: Wording = Wording()
    unsaid: Chances = {}
    offer: Chances = {}
    """For the assistant's question, which the request answers."""
    task: Chances = {}
    plan: Chances = {}
    earlier: Mapping[str, tuple[float, int]] = {}
    """For earlier turns' requests, with the turn. Calling a tool removes its entry."""
    calls: Mapping[str, int] = {}
    """The turn in which each tool was last called."""
    steps: int = 0
    """Rounds of calls since the last request or task."""
    read: tuple[str, ...] = ()
    """The marks of the tasks that have been read in this turn."""
    is_asked: bool = False
    """Whether a request or a task has ever clearly asked for a tool."""

    def after_calls(self, called: Iterable[str], turn: int) -> Self:
        calls = {**self.calls, **dict.fromkeys(called, turn)}
        return self.model_copy(update={"calls": calls, "steps": self.steps + 1})

    def for_new_request(self, turn: int, ttl: int) -> Self:
        """With this request's evidence among the earlier, and nothing older than `ttl` turns."""
        earlier = dict(self.earlier)
        for key, chance in strongest(self.request, self.task).items():
            if chance > self.earlier_chance(key, turn - 1):
                earlier[key] = (chance, turn - 1)
        return type(self)(
            earlier={
                key: (chance, asked)
                for key, (chance, asked) in earlier.items()
                if turn - asked <= ttl and self.calls.get(key, -1) < asked
            },
            calls={key: called for key, called in self.calls.items() if turn - called <= ttl},
            is_asked=self.is_asked,
        )

    def earlier_chance(self, key: str, turn: int) -> float:
        """How well earlier requests match the tool `key`, as it counts in `turn`."""
        chance, asked = self.earlier.get(key, (0.0, turn))
        return chance * FADING ** max(turn - asked - 1, 0)

    def pruned(self, turn: int) -> Self:
        """Without what is too faint to matter, so that a checkpoint stays small."""
        fields = ("request", "unsaid", "offer", "task", "plan")
        update: dict[str, object] = {field: _pruned(getattr(self, field)) for field in fields}
        earlier = _strongest_keys({key: self.earlier_chance(key, turn) for key in self.earlier})
        update["earlier"] = {key: self.earlier[key] for key in earlier}
        return self.model_copy(update=update)


def strongest(*several: Chances) -> dict[str, float]:
    """Each tool's highest chance."""
    first, *others = several
    merged = dict(first)
    for chances in others:
        for key, chance in chances.items():
            if chance > merged.get(key, -1):
                merged[key] = chance
    return merged


def scaled(chances: Chances, factor: float) -> dict[str, float]:
    return {key: factor * chance for key, chance in chances.items()}


def _pruned(chances: Chances) -> dict[str, float]:
    return {key: round(chances[key], 4) for key in _strongest_keys(chances)}


def _strongest_keys(chances: Chances) -> list[str]:
    best = sorted(chances, key=chances.__getitem__, reverse=True)[:_KEPT]
    return [key for key in best if chances[key] > _FAINTEST]
