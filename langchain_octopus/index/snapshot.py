"""A generation's usable capabilities, laid out in memory for ranking."""

from collections import Counter
from collections.abc import Hashable
from functools import cache, cached_property, lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.capability import DEFAULT_SOURCE, Capability, digest
from langchain_octopus.embeddings.base import Vectors, unit
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.index.generation import Generation, Hint
from langchain_octopus.index.links import Links, link
from langchain_octopus.index.texts import keywords
from langchain_octopus.index.traits import Traits
from langchain_octopus.index.trust.identities import Identities
from langchain_octopus.schema.views import render
from langchain_octopus.search.dense import DenseIndex
from langchain_octopus.search.keywords import KeywordIndex

Rows = NDArray[np.intp]

_NO_HINT = Hint()
_WEIGHT_PER_EXAMPLE = 0.5
_EXAMPLES_COUNTED = 5


class Filter(Hashable, Protocol):
    """Says which capabilities a request may use."""

    def allows(self, capability: Capability) -> bool: ...

    def without_tenant(self) -> "Filter": ...


class Snapshot:
    """Immutable, so a turn that holds one never sees half of an update."""

    def __init__(self, generation: Generation, encoder: Encoder) -> None:
        usable = [row for row, c in enumerate(generation.capabilities) if not c.reasons]
        self.generation = generation
        self.encoder = encoder
        self.capabilities = tuple(generation.capabilities[row] for row in usable)
        self.by_id = {c.capability_id: c for c in self.capabilities}
        self.by_name = {c.bound_name: c for c in self.capabilities}
        self.row_of = {c.capability_id: row for row, c in enumerate(self.capabilities)}
        self.fingerprint = digest(list(self.by_id))
        hints = [generation.hints.get(key, _NO_HINT) for key in self.by_id]
        self.keywords = KeywordIndex(
            keywords(c, hint.examples) for c, hint in zip(self.capabilities, hints, strict=True)
        )
        self.groups = _groups(self.capabilities)
        self.group_sizes = np.bincount(self.groups)
        background = np.array(generation.manifest.model.background, dtype=np.float32)
        everything = len(usable) == len(generation.capabilities)  # then there is no need to copy
        vectors = generation.vectors[slice(None) if everything else usable]
        examples = [generation.example_vectors.get(key) for key in self.by_id]
        self.dense = DenseIndex(_with_examples(vectors, examples), background)
        self.namesakes: dict[str, list[Capability]] = {}
        for capability in self.capabilities:
            for name in {capability.name, capability.bound_name}:
                self.namesakes.setdefault(name, []).append(capability)
        self.traits = Traits(self.capabilities)
        self.prerequisites = Links(link(self.capabilities), len(usable))
        """What each tool is likely to need first, judged from the definitions."""
        self.companions = Links(
            {
                row: tuple(self.row_of[key] for key in hint.needs if key in self.row_of)
                for row, hint in enumerate(hints)
                if hint.needs
            },
            len(usable),
        )
        """What each tool is used with, according to its hint."""
        self.tokens = cache(self._tokens)
        self._cached_rows = lru_cache(maxsize=128)(self._rows_allowed)
        self._cached_sizes = lru_cache(maxsize=128)(self._source_sizes)

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.generation)

    def _tokens(self, capability_id: str, compact: bool) -> int:
        return render(self.by_id[capability_id], "compact" if compact else "full").tokens

    def rows_allowed(self, scope: Filter) -> Rows:
        return self._cached_rows(scope.without_tenant())

    def source_sizes(self, scope: Filter) -> Counter[str]:
        return self._cached_sizes(scope.without_tenant())

    def _rows_allowed(self, scope: Filter) -> Rows:
        return np.flatnonzero([scope.allows(capability) for capability in self.capabilities])

    def _source_sizes(self, scope: Filter) -> Counter[str]:
        return Counter(self.capabilities[row].source_id for row in self.rows_allowed(scope))


def _with_examples(vectors: Vectors, examples: list[Vectors | None]) -> Vectors:
    """`vectors`, each moved toward the requests that its tool serves."""
    hinted = {row: own for row, own in enumerate(examples) if own is not None}
    moved = vectors.copy() if hinted else vectors
    for row, own in hinted.items():
        # One or two examples must not outweigh the description, which covers other uses too.
        weight = _WEIGHT_PER_EXAMPLE * min(len(own), _EXAMPLES_COUNTED)
        moved[row] = unit(vectors[row] + weight * own.mean(axis=0))
    return moved


def _groups(capabilities: tuple[Capability, ...]) -> Rows:
    """A number for each tool's source. The default source relates nothing, so each has its own."""
    numbers: dict[str | int, int] = {}
    sources = (
        row if c.source_id == DEFAULT_SOURCE else c.source_id for row, c in enumerate(capabilities)
    )
    return np.array([numbers.setdefault(source, len(numbers)) for source in sources], dtype=np.intp)
