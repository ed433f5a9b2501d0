"""The vectors of a generation's tools, embedding only what changed."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from langchain_octopus._core.progress import track
from langchain_octopus.capability import Capability
from langchain_octopus.embeddings.base import unit
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.index.change import Change, find
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.texts import sentences, weighted_texts, within_source
from langchain_octopus.search.postings import Arrays, Postings, key_of

_TOOLS_PER_BATCH = 128


def embed_tools(
    generation: Generation, old: Generation | None, encoder: Encoder
) -> tuple[Generation, int]:
    """Give `generation` its vectors, and count those that `old` did not have.

    Both need their derived arrays. A rejected tool gets zeros.
    """
    derived, dimensions = generation.derived, len(generation.manifest.model.probe)
    old_rows = np.full(len(generation.capabilities), -1)
    if old is not None and old.capabilities:
        old_rows = find(derived["text_keys"], old.derived["text_keys"])
        vectors = old.vectors[old_rows]
        vectors[old_rows < 0] = 0
    else:
        vectors = np.zeros((len(old_rows), dimensions), dtype=np.float32)
    missing = np.flatnonzero(derived["embedded"] & (old_rows < 0))
    boilerplate = set(derived["boilerplate"].tolist())
    for start in track(range(0, len(missing), _TOOLS_PER_BATCH), f"Embedding {len(missing)} tools"):
        rows = missing[start : start + _TOOLS_PER_BATCH]
        batch = [weighted_texts(generation.capabilities[row], boilerplate) for row in rows]
        unique = list(dict.fromkeys(text for texts in batch for text, _ in texts))
        encoded = dict(zip(unique, encoder.encode(unique, dimensions=dimensions), strict=True))
        for row, texts in zip(rows, batch, strict=True):
            vectors[row] = unit(np.sum([weight * encoded[text] for text, weight in texts], axis=0))
    return replace(generation, vectors=vectors), len(missing)


def derive_texts(old: Arrays, change: Change) -> Arrays:
    """Return a key for the texts that each tool's vector is made of, and what those depend on."""
    tools = change.fresh_tools
    embedded = change.column(old, "embedded", np.array(list(map(_is_embedded, tools)), bool))
    fresh_sources = np.array([key_of(tool.source_id) for tool in tools], np.int64)
    sources = change.column(old, "sources", fresh_sources)
    postings = change.postings(old, "sentences", map(_sentences, tools))
    boilerplate = _boilerplate(postings, sources, embedded)

    # A kept tool's text changes too when one of its sentences becomes boilerplate, or stops.
    flipped = np.setxor1d(boilerplate, old.get("boilerplate", boilerplate))
    reworded = postings.rows[np.isin(postings.keys, flipped).repeat(postings.frequencies)]
    change = change.refreshing(reworded)
    left_out = set(boilerplate.tolist())
    text_keys = np.array([_text_key(tool, left_out) for tool in change.fresh_tools], np.int64)
    return {
        "embedded": embedded,
        "sources": sources,
        "boilerplate": boilerplate,
        "text_keys": change.column(old, "text_keys", text_keys),
        **postings.to_arrays("sentences"),
    }


def _is_embedded(tool: Capability) -> bool:
    return tool.status != "rejected"


def _sentences(tool: Capability) -> Counter[str]:
    own = sentences(tool) if _is_embedded(tool) else []
    return Counter(within_source(tool, sentence) for sentence in own)


def _text_key(tool: Capability, boilerplate: set[int]) -> int:
    return key_of(repr(weighted_texts(tool, boilerplate))) if _is_embedded(tool) else 0


def _boilerplate(
    postings: Postings, sources: NDArray[np.int64], embedded: NDArray[np.bool]
) -> NDArray[np.int64]:
    """Find what a source repeats in most descriptions, which makes its tools look alike."""
    _, source_numbers = np.unique(sources, return_inverse=True)
    source_sizes = np.bincount(source_numbers, embedded)[source_numbers]
    first_rows = postings.rows[postings.starts[:-1]]
    most = np.maximum(3, 0.6 * source_sizes[first_rows])
    is_repeated: NDArray[np.bool] = postings.frequencies > most
    return postings.keys[is_repeated]
