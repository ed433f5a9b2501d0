"""Which tools of a very large catalog are compared with a text exactly."""

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows

EXACT_CATALOG = 10_000
"""In a catalog of up to this many tools, every one is."""
EXACT_SCOPE = 1_500
"""In a larger catalog, so is a scope of up to this many, for which an estimate saves nothing."""

_KEPT_PER_LINE = 512
_GROUPS_PER_KEPT = 4


def best_rows(estimate: Vectors, allowed: Rows, depth: int) -> Rows:
    """The `allowed` rows that are among the best of any line of `estimate`, ascending.

    The best `depth` by exact scores are likely to be among them.
    """
    count = max(_KEPT_PER_LINE, 2 * depth)
    if count >= len(allowed):
        return allowed
    is_kept = np.zeros(len(allowed), dtype=bool)
    for line in columns_of(estimate, allowed):
        is_kept[_highest(line, count)] = True
    return allowed[np.flatnonzero(is_kept)]


def _highest(values: Vectors, count: int) -> Rows:
    """Where the `count` highest `values` are."""
    # Each group's maximum is one of the values, so at least `count` reach the lowest of these.
    groups = _GROUPS_PER_KEPT * count
    if len(values) < 2 * groups:
        return np.argpartition(values, -count)[-count:]
    maxima = values[: len(values) // groups * groups].reshape(-1, groups).max(axis=0)
    high = np.flatnonzero(values >= np.partition(maxima, -count)[-count])
    return high[np.argpartition(values[high], -count)[-count:]]


def columns_of(values: Vectors, rows: Rows) -> Vectors:
    """The columns for the ascending `rows`, of `values` that have one for each of the catalog's."""
    if len(rows) == values.shape[1]:
        return values
    return values.take(rows, axis=1)
