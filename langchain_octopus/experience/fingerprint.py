"""Tell which embedding model made a record's vector."""

from functools import lru_cache

import numpy as np

from langchain_octopus.embeddings.base import unit
from langchain_octopus.index.snapshot import Snapshot

_SAMPLE_LENGTH = 24
_MIN_COSINE = 0.9


def model_fingerprint(snapshot: Snapshot) -> tuple[float, ...]:
    """Return the model's dimensions, then the first numbers of its vector for a fixed text."""
    probe = snapshot.generation.manifest.model.probe
    return (len(probe), *(round(value, 4) for value in probe[:_SAMPLE_LENGTH]))


@lru_cache(maxsize=16)
def same_model(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Compare two fingerprints loosely, since a model's numbers vary a little between machines."""
    if one == other:
        return True
    if one[0] != other[0]:
        return False
    first, second = unit(np.array([one[1:], other[1:]], dtype=np.float32))
    return bool(first @ second > _MIN_COSINE)
