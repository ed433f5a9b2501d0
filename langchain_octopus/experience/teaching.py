"""From a request and its tools to records."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.experience.record import TOLD, Record
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.request.cleaning import clip, without_values
from langchain_octopus.selection.request.reading import read_request, resolve_answer

_SKETCH_LENGTH = 24
_SAME_MODEL = 0.9


@dataclass(frozen=True)
class Use:
    """Some tools that ran for a request."""

    request: str
    capability_ids: Sequence[str]
    weight: float
    """Negative if they failed."""
    assistant: str = ""
    companions: Collection[str] = ()


def model_sketch(snapshot: Snapshot) -> tuple[float, ...]:
    """A few numbers that tell the index's embedding model from any other."""
    probe = snapshot.generation.manifest.model.probe
    return (len(probe), *(round(value, 4) for value in probe[:_SKETCH_LENGTH]))


@lru_cache(maxsize=16)
def same_model(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    if one == other or one[0] != other[0]:
        return one == other
    first, second = unit(np.array([one[1:], other[1:]], dtype=np.float32))
    return bool(first @ second > _SAME_MODEL)


def records_of(use: Use, snapshot: Snapshot, keep_text: bool) -> list[Record]:
    """A record for each tool of `use` that the index has. Small talk teaches nothing."""
    request, _ = resolve_answer(use.request, use.assistant)
    asked = read_request(request).intents
    known = [key for key in dict.fromkeys(use.capability_ids) if key in snapshot.row_of]
    if not asked or not known:
        return []
    dense = snapshot.dense.vectors
    texts = [without_values(text) for text in asked]
    clauses = snapshot.encoder.encode(texts, queries=True, dimensions=dense.shape[1])
    whole = unit(np.array([len(text) for text in texts], dtype=np.float32) @ clauses)

    def vector(key: str) -> Vectors:
        # Halfway to the clause that the tool most likely served.
        return unit(whole + clauses[(clauses @ dense[snapshot.row_of[key]]).argmax()])

    text = clip(use.request).replace("\x00", "") if keep_text else None  # Postgres refuses NUL
    together = [*known, *use.companions] if use.weight > 0 else []
    return [
        Record(
            capability_id=key,
            vector=vector(key),
            model=model_sketch(snapshot),
            weight=use.weight,
            at=time.time(),
            explicit=abs(use.weight) == TOLD,
            companions={other: use.weight for other in together if other != key},
            text=text,
        )
        for key in known
    ]
