"""Which parts of a generation differ from an earlier one."""

from dataclasses import dataclass

import numpy as np

from langchain_octopus.capability import Capability
from langchain_octopus.index.change import Change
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


def changes_between(old: Generation, new: Generation, change: Change | None) -> Changes | None:
    """Say what changed, or give `None` if a delta cannot hold it, as with another model.

    `change` leads to the tools of `new`. It saves a comparison if it starts from those of `old`.
    """
    if old.manifest.model != new.manifest.model:
        return None
    if change is None or change.old_tools is not old.capabilities:
        change = Change.by_identity(old.capabilities, new.capabilities)
    manifest = touched_between(old.manifest, new.manifest)
    hints = touched_between(old.stored_hints, new.stored_hints)
    if manifest is None or hints is None:
        return None
    return Changes(
        _changed_tools(old, new, change), manifest, hints, _changed_example_lists(old, new)
    )


def tool_json(capability: Capability) -> bytes:
    """Write a capability as it is stored, on one line."""
    return capability.model_dump_json(exclude_defaults=True).encode()


def _changed_tools(old: Generation, new: Generation, change: Change) -> frozenset[str]:
    changed = change.gone_tools + change.fresh_tools
    # A tool's vector depends on the other tools of its source, so it can change alone.
    if old.vectors is not new.vectors:
        for start in range(0, len(change.kept), _ROWS_PER_STEP):
            rows = change.kept[start : start + _ROWS_PER_STEP]
            differs = (old.vectors[change.old_rows[rows]] != new.vectors[rows]).any(axis=1)
            changed += [new.capabilities[row] for row in rows[differs]]
    return frozenset(tool.capability_id for tool in changed)


def _changed_example_lists(old: Generation, new: Generation) -> frozenset[tuple[str, ...]]:
    if old.stored_vectors is new.stored_vectors:
        return frozenset()
    changed = []
    for examples, rows in new.stored_vectors.items():
        before = old.stored_vectors.get(examples)
        if before is None or not (before is rows or np.array_equal(before, rows)):
            changed.append(examples)
    return frozenset(changed)
