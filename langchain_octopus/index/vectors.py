"""The vectors of a generation's tools, embedding only what changed."""

import numpy as np

from langchain_octopus._progress import track
from langchain_octopus.capability import Capability
from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.texts import WeightedTexts, weighted_texts

_TOOLS_PER_BATCH = 128


def embed_tools(
    capabilities: tuple[Capability, ...], old: Generation | None, encoder: Encoder, dimensions: int
) -> tuple[Vectors, int]:
    """A row for each of `capabilities`, and how many were not to be found in `old`."""
    known = {texts: old.vectors[row] for row, texts in _texts(old.capabilities)} if old else {}
    vectors = np.zeros((len(capabilities), dimensions), dtype=np.float32)
    missing = []
    for row, texts in _texts(capabilities):
        if texts in known:
            vectors[row] = known[texts]
        else:
            missing.append((row, texts))
    for start in track(range(0, len(missing), _TOOLS_PER_BATCH), f"Embedding {len(missing)} tools"):
        batch = missing[start : start + _TOOLS_PER_BATCH]
        unique = list(dict.fromkeys(text for _, texts in batch for text, _ in texts))
        encoded = dict(zip(unique, encoder.encode(unique, dimensions=dimensions), strict=True))
        for row, texts in batch:
            vectors[row] = unit(np.sum([weight * encoded[text] for text, weight in texts], axis=0))
    return vectors, len(missing)


def _texts(capabilities: tuple[Capability, ...]) -> list[tuple[int, WeightedTexts]]:
    rows = [row for row, c in enumerate(capabilities) if c.status != "rejected"]
    return list(zip(rows, weighted_texts([capabilities[row] for row in rows]), strict=True))
