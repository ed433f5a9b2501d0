"""The stored record that a tool served, or failed, one kind of request."""

import base64
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.errors import FormatVersionError

FORMAT_VERSION = 1

RAN = 1.0
"""The weight of a tool that ran."""
FOUND = 2.0
"""The weight of one that selection missed, so that the model had to search for it."""
REPORTED = 3.0
"""The weight of one that the host passed to `Experience.record`."""

_MAX_WEIGHT = 4 * REPORTED
_MAX_COMPANIONS = 16


@dataclass(frozen=True, eq=False)
class Record:
    """One kind of request with one tool.

    It is never changed once stored: a merge writes a new record, so no worker overwrites another.
    """

    capability_id: str
    vector: Vectors
    model: tuple[float, ...]
    """The fingerprint of the embedding model that made `vector`."""
    weight: float
    """As of `at`. Negative for a failure."""
    at: float
    explicit: bool
    """Whether the host reported it. Otherwise it was inferred from a turn."""
    companions: Mapping[str, float] = field(default_factory=dict)
    """The other tools that served the request, and with what weight."""
    text: str | None = None
    replaces: tuple[str, ...] = ()
    """The keys of the records that were merged into this one."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def weight_at(self, now: float, half_life: float) -> float:
        return float(self.weight * 0.5 ** (max(now - self.at, 0) / half_life))

    def merged_with(self, later: "Record", half_life: float) -> "Record":
        """Return one record that stands for this and a `later` one about the same request."""
        before = self.weight_at(later.at, half_life)
        still_explicit = self.explicit and abs(before) > RAN
        companions: Counter[str] = Counter()
        if before * later.weight > 0:
            weight = before + later.weight
            companions.update({k: w * before / self.weight for k, w in self.companions.items()})
        elif later.explicit:
            weight = later.weight
        elif still_explicit:
            weight = before
        else:
            weight = before / 2 + later.weight  # one error does not undo many successes
        companions.update(later.companions)
        return replace(
            later,
            vector=unit(self.vector + later.vector),
            weight=float(np.clip(weight, -_MAX_WEIGHT, _MAX_WEIGHT)),
            explicit=later.explicit or still_explicit,
            companions=dict(companions.most_common(_MAX_COMPANIONS)),
            replaces=(self.key, later.key, *later.replaces),
            key=uuid.uuid4().hex,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "capability_id": self.capability_id,
            "vector": base64.b64encode(self.vector.astype("<f2").tobytes()).decode(),
            "model": list(self.model),
            "weight": self.weight,
            "at": self.at,
            "explicit": self.explicit,
            "companions": dict(self.companions),
            "text": self.text,
            "replaces": list(self.replaces),
        }

    @classmethod
    def from_json(cls, key: str, data: Mapping[str, Any]) -> "Record":
        FormatVersionError.check("The stored experience", data.get("version"), FORMAT_VERSION)
        return cls(
            capability_id=data["capability_id"],
            vector=np.frombuffer(base64.b64decode(data["vector"]), "<f2").astype(np.float32),
            model=tuple(data["model"]),
            weight=data["weight"],
            at=data["at"],
            explicit=data["explicit"],
            companions=data["companions"],
            text=data["text"],
            replaces=tuple(data["replaces"]),
            key=key,
        )
