"""From segments back to a generation, keeping the objects that the reader already holds."""

from collections.abc import Sequence

import numpy as np
from pydantic import TypeAdapter

from langchain_octopus._core.collector import collector_paused
from langchain_octopus.capability import Capability
from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.index.derived import derive
from langchain_octopus.index.generation import Generation, Manifest, StoredHints
from langchain_octopus.index.hints.combining import with_hints
from langchain_octopus.index.hints.packing import unpack_examples
from langchain_octopus.index.storage.changes import Changes, tool_json
from langchain_octopus.index.storage.patches import apply_patch
from langchain_octopus.index.storage.segment import Segment

_CAPABILITIES = TypeAdapter(tuple[Capability, ...])


def open_whole(segment: Segment, held: Generation | None) -> Generation:
    """Read the generation in `segment`, reusing the capability objects that `held` has too."""
    with collector_paused():
        capabilities = _parse(segment.tools, held)
        manifest = Manifest.model_validate_json(segment.records["manifest"])
        hints = StoredHints.model_validate_json(segment.records["hints"])
        examples = unpack_examples(
            hints.example_lists(), segment.records["examples"], segment.header.dimensions
        )
        generation = Generation(capabilities, segment.vectors, manifest, derived=segment.derived)
        return with_hints(generation, hints, examples)


def apply_deltas(
    start: Generation, deltas: Sequence[Segment], held: Generation | None
) -> tuple[Generation, list[Changes]]:
    """Apply `deltas` to `start`, and say what each of them changes."""
    if not deltas:
        return start, []
    capabilities, vectors = start.capabilities, start.vectors
    manifest, hints, examples = start.manifest, start.stored_hints, dict(start.stored_vectors)
    changes = []
    for delta in deltas:
        header = delta.header
        tools = _parse(delta.tools, held)
        touched = frozenset([*header.removed, *(tool.capability_id for tool in tools)])
        if touched:
            capabilities, vectors = _spliced(capabilities, vectors, touched, tools, delta)
        manifest, in_manifest = apply_patch(manifest, delta.records["manifest"])
        hints, in_hints = apply_patch(hints, delta.records["hints"])
        lists = header.example_lists
        examples.update(unpack_examples(lists, delta.records["examples"], header.dimensions))
        changes.append(Changes(touched, in_manifest, in_hints, frozenset(lists)))
    in_use = {key: examples[key] for key in hints.example_lists()}
    with collector_paused():
        generation = with_hints(Generation(capabilities, vectors, manifest), hints, in_use)
    # A delta has no derived arrays, which are as large as the catalog.
    return derive(generation, start), changes


def _spliced(
    capabilities: tuple[Capability, ...],
    vectors: Vectors,
    touched: frozenset[str],
    tools: tuple[Capability, ...],
    delta: Segment,
) -> tuple[tuple[Capability, ...], Vectors]:
    """Put the delta's rows among those that are not `touched`, keeping their order."""
    kept = [row for row, c in enumerate(capabilities) if c.capability_id not in touched]
    rows = delta.header.rows
    from_delta = np.zeros(len(kept) + len(rows), dtype=bool)
    from_delta[rows] = True
    sources = np.zeros(len(from_delta), dtype=np.intp)
    sources[~from_delta] = kept
    new_vectors = vectors[sources] if kept else np.empty_like(delta.vectors)
    new_vectors[rows] = delta.vectors
    sources[rows] = np.arange(len(tools)) + len(capabilities)
    candidates = capabilities + tools
    return tuple([candidates[source] for source in sources.tolist()]), new_vectors


def _parse(tools: Sequence[bytes], held: Generation | None) -> tuple[Capability, ...]:
    parsed = _CAPABILITIES.validate_json(b"[%b]" % b",".join(tools))
    if not (held and parsed):
        return parsed
    by_id = {capability.capability_id: capability for capability in held.capabilities}
    capabilities = []
    for capability, text in zip(parsed, tools, strict=True):
        known = by_id.get(capability.capability_id)
        if known is not None and tool_json(known) == text:
            capabilities.append(known)
        else:
            capabilities.append(capability)
    return tuple(capabilities)
