"""`Generation.derived`: what is worked out from each tool, carried from one generation to the next.

The arrays for embedding have a row for each tool, and those for ranking for each usable one.
"""

from dataclasses import replace

import numpy as np
import Stemmer

from langchain_octopus.index.change import Change
from langchain_octopus.index.generation import Generation, Hint
from langchain_octopus.index.language import is_foreign
from langchain_octopus.index.prerequisites import derive_prerequisites
from langchain_octopus.index.texts import RECIPE, keywords
from langchain_octopus.index.traits import derive_traits
from langchain_octopus.index.vectors import derive_texts
from langchain_octopus.search.postings import Arrays, Rows, key_of
from langchain_octopus.search.terms import STOP_WORDS

DERIVED_VERSION = 1
"""Raise it whenever the same tools would give other arrays, so that stored ones are ignored."""

# A reader whose libraries make other terms than the writer's could not match its queries.
_VERSION = key_of(repr((DERIVED_VERSION, RECIPE, Stemmer.version(), sorted(STOP_WORDS))))
_NO_HINT = Hint()


def derive(
    generation: Generation, previous: Generation | None, change: Change | None = None
) -> Generation:
    """Give `generation` new derived arrays, reading only the tools that `previous` lacks.

    The result is the same whatever `previous` is. It depends on the tools and the hints in
    force, and not on any vector. `change` leads from the tools of `previous`, if it is known.
    """
    old: Arrays = {}
    if previous is None or not _is_derived(previous):
        change = Change.by_identity((), generation.capabilities)
    else:
        old = previous.derived
        change = change or Change.between(previous.capabilities, generation.capabilities)
        change = change.refreshing(_rows_with_other_examples(previous, generation))
    tools = change.fresh_tools
    foreign = np.array([is_foreign(tool.description) for tool in tools], dtype=bool)
    usable = change.column(old, "usable", np.array([not t.reasons for t in tools], dtype=bool))
    ranked = change.among(old.get("usable", usable[:0]), usable)
    derived = {
        "version": np.array([_VERSION]),
        "usable": usable,
        "foreign": change.column(old, "foreign", foreign),
        **derive_texts(old, change),
        **_derive_keywords(old, ranked, generation),
        **derive_traits(old, ranked),
        **derive_prerequisites(old, ranked),
    }
    return replace(generation, derived=derived)


def ensure_derived(generation: Generation, similar: Generation | None) -> Generation:
    """Derive the arrays of `generation` from `similar`, if its own are missing or outdated."""
    return generation if _is_derived(generation) else derive(generation, similar)


def _is_derived(generation: Generation) -> bool:
    return np.array_equal(generation.derived.get("version", ()), [_VERSION])


def _rows_with_other_examples(old: Generation, new: Generation) -> Rows:
    if old.hints is new.hints:
        return np.empty(0, np.intp)
    before = {key: hint.examples for key, hint in old.hints.items()}
    changed = {key for key, hint in new.hints.items() if before.pop(key, ()) != hint.examples}
    changed.update(key for key, examples in before.items() if examples)
    return np.flatnonzero([tool.capability_id in changed for tool in new.capabilities])


def _derive_keywords(old: Arrays, change: Change, generation: Generation) -> Arrays:
    counts = (
        keywords(tool, generation.hints.get(tool.capability_id, _NO_HINT).examples)
        for tool in change.fresh_tools
    )
    return change.postings(old, "keywords", counts).to_arrays("keywords")
