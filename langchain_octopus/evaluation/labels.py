"""Checks the ids in cases and runs, so that a typo cannot count as a miss."""

from collections.abc import Iterable
from difflib import get_close_matches

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.snapshot import Snapshot


def require_known(labels: Iterable[tuple[str, str]], snapshot: Snapshot, more: str = "") -> None:
    """Raise for the first of `labels`, each a place and an id, that no selection could bind.

    `more` is further advice, for the end of the message.
    """
    unknown = [(where, key) for where, key in labels if key not in snapshot.by_id]
    if not unknown:
        return
    where, key = unknown[0]
    sentences = [f"{where}: the index has no usable tool with the id {key!r}."]
    sentences.append(_advice(key, snapshot))
    if more:
        sentences.append(more)
    if len(unknown) > 1:
        sentences.append(f"In all, {len(unknown)} labels are unknown.")
    raise ConfigurationError(" ".join(sentences))


def _advice(key: str, snapshot: Snapshot) -> str:
    for capability in snapshot.generation.capabilities:
        if capability.capability_id == key:
            return f"It was set aside: {'; '.join(capability.reasons)}."
    namesakes = [c.capability_id for c in snapshot.capabilities if key in (c.name, c.bound_name)]
    similar = namesakes or get_close_matches(key, snapshot.by_id, n=1)
    if similar:
        return f"Did you mean {' or '.join(map(repr, similar[:3]))}?"
    return 'A label is the "capability_id" of a tool.'
