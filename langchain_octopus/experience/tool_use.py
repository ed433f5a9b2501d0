"""Turn a request, and the tools that ran for it, into records."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.experience.fingerprint import model_fingerprint
from langchain_octopus.experience.record import REPORTED, Record
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.request.cleaning import clip, without_values
from langchain_octopus.selection.request.reading import read_request, resolve_answer


@dataclass(frozen=True)
class ToolUse:
    """Some tools that ran for a request."""

    request: str
    capability_ids: Sequence[str]
    weight: float
    """Negative if they failed."""
    assistant: str = ""
    """The reply that the request answers."""
    companions: Collection[str] = ()
    """The ids of the tools that ran earlier in the same turn."""


def build_records(use: ToolUse, snapshot: Snapshot, keep_text: bool) -> list[Record]:
    """Make a record for each tool of `use` that the index has. Small talk gives none."""
    request, _ = resolve_answer(use.request, use.assistant)
    intents = read_request(request).intents
    known = [key for key in dict.fromkeys(use.capability_ids) if key in snapshot.row_of]
    if not intents or not known:
        return []
    dense = snapshot.dense.vectors
    texts = [without_values(text) for text in intents]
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
            model=model_fingerprint(snapshot),
            weight=use.weight,
            at=time.time(),
            explicit=abs(use.weight) == REPORTED,
            companions={other: use.weight for other in together if other != key},
            text=text,
        )
        for key in known
    ]
