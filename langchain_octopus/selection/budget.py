"""Holds the bound definitions to a number of tokens."""

from collections.abc import Sequence

from langchain_octopus.index.snapshot import Snapshot


def fit(snapshot: Snapshot, wanted: Sequence[str], budget: int) -> tuple[list[str], list[str]]:
    """Which of `wanted`, strongest first, to keep, and which of those to show compact.

    Every tool is compacted before any is dropped, and the weakest goes first both times.
    """
    kept = [key for key in wanted if snapshot.tokens(key, True) <= budget]
    spent = sum(snapshot.tokens(key, True) for key in kept)
    while spent > budget:
        spent -= snapshot.tokens(kept.pop(), True)
    for position, key in enumerate(kept):
        spent += snapshot.tokens(key, False) - snapshot.tokens(key, True)
        if spent > budget:
            return kept, kept[position:]
    return kept, []
