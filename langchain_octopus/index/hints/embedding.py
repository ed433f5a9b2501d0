"""Put hints into a generation, embedding only the examples that are new."""

from dataclasses import replace
from itertools import chain

import numpy as np

from langchain_octopus._core.progress import track
from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.index.generation import ExampleVectors, Generation, StoredHints
from langchain_octopus.index.hints.combining import with_hints, with_hints_of
from langchain_octopus.index.hints.names import match_names
from langchain_octopus.index.hints.packing import as_stored

_EXAMPLES_PER_BATCH = 256


def embed_hints(
    generation: Generation, hints: StoredHints, encoder: Encoder, old: Generation | None
) -> Generation:
    """Replace the hints of `generation` with `hints`, reusing the vectors of `old`.

    Hints that are not in force are embedded too, so that approving a tool needs no model.
    """
    matches = match_names(hints, generation.capabilities)
    hints = hints.model_copy(update={"ids_of_names": matches})
    # Examples are among a tool's keywords, so what was derived no longer holds.
    generation = replace(generation, derived={})
    reusable = old.stored_vectors if old else {}
    example_lists = hints.example_lists()
    new_lists = [examples for examples in example_lists if examples not in reusable]
    if old is not None and not new_lists and hints == old.stored_hints:
        return with_hints_of(generation, old)
    vectors = {examples: reusable[examples] for examples in example_lists if examples in reusable}
    if new_lists:
        dimensions = len(generation.manifest.model.probe)
        vectors |= _embed(new_lists, reusable, encoder, dimensions)
    return with_hints(generation, hints, vectors)


def _embed(
    example_lists: list[tuple[str, ...]],
    reusable: ExampleVectors,
    encoder: Encoder,
    dimensions: int,
) -> dict[tuple[str, ...], Vectors]:
    texts = dict.fromkeys(chain.from_iterable(example_lists))
    by_text: dict[str, Vectors] = {}
    for examples, rows in reusable.items():
        if not texts.keys().isdisjoint(examples):
            by_text.update(zip(examples, rows, strict=True))
    missing = [text for text in texts if text not in by_text]
    starts = range(0, len(missing), _EXAMPLES_PER_BATCH)
    for start in track(starts, f"Embedding {len(missing)} example requests"):
        batch = missing[start : start + _EXAMPLES_PER_BATCH]
        encoded = encoder.encode(batch, dimensions=dimensions)
        # Rounded as they will be stored, so that this process ranks as its readers do.
        rounded = as_stored(encoded)
        by_text.update(zip(batch, rounded, strict=True))
    return {examples: np.stack([by_text[text] for text in examples]) for examples in example_lists}
