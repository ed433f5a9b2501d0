"""Which parts of a generation differ from an earlier one."""

from dataclasses import dataclass

import numpy as np

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation
from langchain_octopus.index.storage.patches import Touched, combined, touched_between

_ROWS_PER_STEP = 512  # keeps the temporary arrays in the processor's cache


@dataclass(frozen=True)
class Changes:
    """The keys of what was added, changed or removed. A generation supplies the values."""

    tools: frozenset[str]
    manifest: Touched
    hints: Touched
    example_lists: frozenset[tuple[str, ...]]

    @property
    def size(self) -> int:
        """About how many tools are concerned."""
        entries = [keys or () for keys in (*self.manifest.values(), *self.hints.values())]
        return max(map(len, [self.tools, self.example_lists, *entries]))

    def __or__(self, other: "Changes") -> "Changes":
        return Changes(
            self.tools | other.tools,
            combined(self.manifest, other.manifest),
            combined(self.hints, other.hints),
            self.example_lists | other.example_lists,
        )


def changes_between(old: Generation, new: Generation) -> Changes | None:
    """What changed, or `None` if a delta cannot say it: another model, or another order."""
    if old.manifest.model != new.manifest.model:
        return None
    tools = _changed_tools(old, new)
    manifest = touched_between(old.manifest, new.manifest)
    hints = touched_between(old.stored_hints, new.stored_hints)
    if tools is None or manifest is None or hints is None:
        return None
    return Changes(tools, manifest, hints, _changed_example_lists(old, new))


def tool_json(capability: Capability) -> bytes:
    """A capability as it is stored, on one line."""
    return capability.model_dump_json(exclude_defaults=True).encode()


def _changed_tools(old: Generation, new: Generation) -> frozenset[str] | None:
    if old.capabilities is new.capabilities and old.vectors is new.vectors:
        return frozenset()
    unmatched = {c.capability_id: row for row, c in enumerate(old.capabilities)}
    changed, old_rows, new_rows = [], [], []
    for row, capability in enumerate(new.capabilities):
        old_row = unmatched.pop(capability.capability_id, None)
        if old_row is not None and _same(old.capabilities[old_row], capability):
            old_rows.append(old_row)
            new_rows.append(row)
        else:
            changed.append(capability.capability_id)
    if old_rows != sorted(old_rows):
        return None
    # A tool's vector depends on the other tools of its source, so it can change alone.
    for start in range(0, len(new_rows), _ROWS_PER_STEP):
        step = slice(start, start + _ROWS_PER_STEP)
        differs = (old.vectors[old_rows[step]] != new.vectors[new_rows[step]]).any(axis=1)
        for offset in np.flatnonzero(differs):
            changed.append(new.capabilities[new_rows[start + offset]].capability_id)
    return frozenset([*changed, *unmatched])


def _same(first: Capability, second: Capability) -> bool:
    # Not ==, to which true is 1 and the order of a schema's properties is nothing.
    return first is second or tool_json(first) == tool_json(second)


def _changed_example_lists(old: Generation, new: Generation) -> frozenset[tuple[str, ...]]:
    if old.stored_vectors is new.stored_vectors:
        return frozenset()
    changed = []
    for examples, rows in new.stored_vectors.items():
        before = old.stored_vectors.get(examples)
        if before is None or not (before is rows or np.array_equal(before, rows)):
            changed.append(examples)
    return frozenset(changed)
