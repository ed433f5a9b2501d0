"""Estimates a query's product with each of very many vectors, reading 1/24 as many bytes.

Each value is rounded to one of five levels, and the values of one dimension lie together. A query
adds up only the dimensions that matter most to it, with its signs in place of its values.
"""

import numpy as np
from numpy.typing import NDArray

from langchain_octopus.embeddings.base import Vectors

_HIGHEST_LEVEL = 2
_LEVEL_WIDTH = 0.85
"""In standard deviations. It loses least of a bell curve."""
_ADDED_AT_ONCE = np.iinfo(np.int8).max // _HIGHEST_LEVEL
_DIMENSIONS_PER_SUM = 384
"""A longer vector spreads its meaning more thinly, so more of its dimensions are added."""
_MEASURED_ON = 2048
_CALIBRATED_ON = 256
_BLOCK = 256
"""So many vectors are rounded at a time, which fit in the processor's cache."""


class RoughIndex:
    """A copy of `vectors` at a quarter of their size, for choosing which to score exactly."""

    def __init__(self, vectors: Vectors) -> None:
        count, dimensions = vectors.shape
        measured = vectors[:: count // _MEASURED_ON + 1]
        self._centre = measured.mean(axis=0)
        self._widths = _LEVEL_WIDTH * np.maximum(measured.std(axis=0), 1e-6)
        self._levels = np.empty((dimensions, count), dtype=np.int8)
        for start in range(0, count, _BLOCK):
            block = slice(start, start + _BLOCK)
            levels = np.rint((vectors[block] - self._centre) / self._widths)
            self._levels[:, block] = levels.clip(-_HIGHEST_LEVEL, _HIGHEST_LEVEL).astype(np.int8).T
        # Some models' vectors all lean one way. That part of a product is the same for any query.
        self._shared = np.vecdot(vectors, self._centre)
        self._sampled = slice(None, None, count // _CALIBRATED_ON + 1)
        self._sample = vectors[self._sampled] - self._centre
        self._most_added = _ADDED_AT_ONCE * max(dimensions // _DIMENSIONS_PER_SUM, 1)

    def products(self, queries: Vectors) -> Vectors:
        """About `queries @ vectors.T`."""
        products = np.empty((len(queries), self._levels.shape[1]), dtype=np.float32)
        for query, line in zip(queries, products, strict=True):
            self._estimate(query, line)
        return products

    def _estimate(self, query: Vectors, products: Vectors) -> None:
        own = query - self._centre
        weights = own * self._widths
        dimensions = _strongest(weights, self._most_added)
        products[:] = self._signed_sum(dimensions[:_ADDED_AT_ONCE], weights)
        for start in range(_ADDED_AT_ONCE, len(dimensions), _ADDED_AT_ONCE):
            products += self._signed_sum(dimensions[start : start + _ADDED_AT_ONCE], weights)

        # The sums have no unit. Least squares on a few exact products gives them one.
        sums, exact = products[self._sampled], np.vecdot(self._sample, own)
        mean = sums.mean()
        deviations = sums - mean
        slope = (deviations @ exact) / max(deviations @ deviations, 1)
        products *= slope
        products += self._shared
        products += own @ self._centre - slope * mean

    def _signed_sum(self, dimensions: list[int], weights: Vectors) -> NDArray[np.int8]:
        total = np.zeros(self._levels.shape[1], dtype=np.int8)
        for dimension in dimensions:
            if weights[dimension] > 0:
                total += self._levels[dimension]
            else:
                total -= self._levels[dimension]
        return total


def _strongest(weights: Vectors, most: int) -> list[int]:
    """Up to `most` dimensions, whose signs alone come closest to `weights`."""
    order = np.argsort(-np.abs(weights))[:most]
    closeness = np.abs(weights[order]).cumsum() / np.sqrt(np.arange(1, len(order) + 1))
    return list(order[: closeness.argmax() + 1].tolist())
