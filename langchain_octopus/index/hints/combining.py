"""Lay the host's hints over the chat model's, for ranking and for export."""

from collections.abc import Iterator
from dataclasses import replace

from langchain_octopus.index.generation import ExampleVectors, Generation, Hint, StoredHints

Entries = dict[str, dict[str, tuple[str, ...]]]
"""For each tool, the fields of its hint that are set."""


def with_hints(generation: Generation, stored: StoredHints, vectors: ExampleVectors) -> Generation:
    """Put `stored` into `generation`, with the hints of its usable tools in force."""
    usable: set[str] = set()
    if stored.host or stored.model:
        usable = _usable_ids(generation)
    hints = {}
    example_vectors = {}
    for key, entry in _combine(stored, usable).items():
        if key not in usable:
            continue
        examples = entry.get("examples", ())
        needs = entry.get("needs", ())
        if key in needs or not usable.issuperset(needs):
            needs = tuple(need for need in needs if need in usable and need != key)
        if examples or needs:
            hints[key] = Hint(examples=examples, needs=needs)
        if examples:
            example_vectors[key] = vectors[examples]
    return replace(
        generation,
        hints=hints,
        example_vectors=example_vectors,
        stored_hints=stored,
        stored_vectors=vectors,
    )


def with_hints_of(generation: Generation, old: Generation) -> Generation:
    """Put the hints of `old` into `generation`. Usually the same ones are in force."""
    stored = old.stored_hints
    if stored.host or stored.model:
        came_or_went = _usable_ids(generation) ^ _usable_ids(old)
        if came_or_went and not came_or_went.isdisjoint(_mentioned(stored)):
            return with_hints(generation, stored, old.stored_vectors)
    return replace(
        generation,
        hints=old.hints,
        example_vectors=old.example_vectors,
        stored_hints=stored,
        stored_vectors=old.stored_vectors,
    )


def export_hints(generation: Generation) -> dict[str, dict[str, list[str]]]:
    """Return the hints in force, and the host's that wait for their tool, as plain JSON."""
    entries = _combine(generation.stored_hints, _usable_ids(generation))
    return {
        key: {field: list(values) for field, values in entry.items()}
        for key, entry in sorted(entries.items())
    }


def host_entries(stored: StoredHints) -> Entries:
    """Return the fields that the host has set, with ids in place of the names that match a tool."""
    ids = stored.ids_of_names
    # Names first, so that an entry under the same tool's id overrides them.
    keys = sorted(stored.host.keys() & ids.keys()) + [key for key in stored.host if key not in ids]
    entries: Entries = {}
    for key in keys:
        hint = stored.host[key]
        entry = entries.setdefault(ids.get(key, key), {})
        if hint.examples is not None:
            entry["examples"] = hint.examples
        if hint.needs is not None:
            entry["needs"] = tuple(dict.fromkeys(ids.get(need, need) for need in hint.needs))
    return entries


def _combine(stored: StoredHints, usable: set[str]) -> Entries:
    entries: Entries = {}
    for key, hint in stored.model.items():
        if key in usable:
            needs = tuple(filter(usable.__contains__, hint.needs))
            entries[key] = {"examples": hint.examples, "needs": needs}
    for key, entry in host_entries(stored).items():
        entries.setdefault(key, {}).update(entry)
    return entries


def _mentioned(stored: StoredHints) -> Iterator[str]:
    """Return every id that has a hint or is needed by one."""
    yield from stored.ids_of_names.values()
    for hints in (stored.host, stored.model):
        yield from hints
        for hint in hints.values():
            yield from hint.needs or ()


def _usable_ids(generation: Generation) -> set[str]:
    return {c.capability_id for c in generation.capabilities if not c.reasons}
