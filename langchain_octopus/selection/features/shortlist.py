"""Which tools of a very large catalog are compared with a text exactly."""

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.snapshot import Rows

EXACT_CATALOG = 10_000
"""In a catalog of up to this many tools, every one is."""
EXACT_SCOPE = 1_500
"""In a larger catalog, so is a scope of up to this many, for which an estimate saves nothing."""

_KEPT_PER_LINE = 512


def best_rows(estimate: Vectors, allowed: Rows, depth: int) -> Rows:
    """The `allowed` rows that are among the best of any line of `estimate`, ascending.

    The best `depth` by exact scores are likely to be among them.
    """
    count = max(_KEPT_PER_LINE, 2 * depth)
    if count >= len(allowed):
        return allowed
    best = np.argpartition(columns_of(estimate, allowed), -count, axis=1)[:, -count:]
    return allowed[np.unique(best)]


def columns_of(values: Vectors, rows: Rows) -> Vectors:
    """The columns for the ascending `rows`, of `values` that have one for each of the catalog's."""
    return values if len(rows) == values.shape[1] else values.take(rows, axis=1)
