"""The classic cut: Min-4 Bounded Max Gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from langchain_octopus.errors import ConfigurationError


@dataclass(frozen=True)
class MaxGapCut:
    """Cuts a ranking at the largest gap between neighbours among its top `maximum + 1` scores.

    Args:
        minimum: The fewest tools to keep, wherever the gap is.
        maximum: The most tools to keep, and how many are kept when no gap is large enough.
        min_gap: The smallest gap that counts, as a fraction of the top score.

    Raises:
        ConfigurationError: If an option is out of its range.

    Example:
        ```python
        policy = SelectionPolicy(cut=MaxGapCut(minimum=2, maximum=8))
        ```
    """

    minimum: int = 4
    maximum: int = 16
    min_gap: float = 0.02

    def __post_init__(self) -> None:
        for name, least in (("minimum", 1), ("maximum", self.minimum)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise ConfigurationError(
                    f"MaxGapCut({name}={value!r}): pass whole numbers, 1 <= minimum <= maximum."
                )
        if not isinstance(self.min_gap, int | float) or not 0 <= self.min_gap <= 1:
            raise ConfigurationError(
                f"MaxGapCut(min_gap={self.min_gap!r}): pass a fraction from 0 to 1, such as 0.02."
            )

    def __call__(self, scores: Sequence[float]) -> int:
        """How many of one intent's `scores`, in descending order, to keep."""
        if len(scores) <= self.minimum:
            return len(scores)
        gaps = [higher - lower for higher, lower in pairwise(scores[: self.maximum + 1])]
        largest = max(gaps)
        if largest < self.min_gap * abs(scores[0]):
            return min(self.maximum, len(scores))
        return max(self.minimum, gaps.index(largest) + 1)
