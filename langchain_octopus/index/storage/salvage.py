"""What `create()` keeps of an index that cannot be read whole."""

import logging
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

from langchain_octopus.index.generation import Generation, Manifest, StoredHints
from langchain_octopus.index.storage.patches import apply_patch, is_patch

M = TypeVar("M", bound=BaseModel)

logger = logging.getLogger(__name__)

_SETTINGS = "pins, approvals, trust settings and bound names"


def salvage(
    remains: Sequence[Mapping[str, bytes]], loaded: Generation | None, location: str, cause: object
) -> tuple[Generation | None, StoredHints]:
    """Recover the manifest, as a generation without tools, and the hints. Log what is lost.

    Args:
        remains: The records that are whole in each segment, oldest first.
        loaded: An earlier generation that this process holds, for what no segment has.
        location: Where the index is.
        cause: What is wrong with it.
    """
    manifest, manifest_is_current = latest_manifest(remains)
    hints, hints_are_current = _latest(StoredHints, [part.get("hints") for part in remains])
    if loaded is not None:
        manifest = manifest or loaded.manifest
        hints = hints or loaded.stored_hints
    advice = ""
    if not manifest_is_current:
        advice = " Set pin, strict and trust again, and review the tools: a change may be accepted."
    logger.warning(
        "The index %s is damaged: %s. It is being built again from the sources. Its %s %s. "
        "Its hints, if it had any, %s.%s",
        location,
        cause,
        _SETTINGS,
        _fate(manifest, manifest_is_current),
        _fate(hints, hints_are_current),
        advice,
    )
    hints = hints or StoredHints()
    if manifest is None:
        return None, hints
    no_vectors = np.empty((0, len(manifest.model.probe)), dtype=np.float32)
    return Generation((), no_vectors, manifest, stored_hints=hints), hints


def latest_manifest(remains: Sequence[Mapping[str, bytes]]) -> tuple[Manifest | None, bool]:
    """Return the newest manifest that can be put together, and whether it is the current one."""
    return _latest(Manifest, [part.get("manifest") for part in remains])


def _latest(model: type[M], records: Sequence[bytes | None]) -> tuple[M | None, bool]:
    """Return the value that `records` add up to, and whether none that it needs is lost."""
    value, is_current = None, False
    for data in records:
        try:
            if data is None:
                is_current = False
            elif not is_patch(data):
                value, is_current = model.model_validate_json(data), True
            elif value is not None:
                value, _ = apply_patch(value, data)
        except ValueError:  # version 1 kept no checksum of its manifest
            is_current = False
    return value, is_current


def _fate(value: BaseModel | None, is_current: bool) -> str:
    if value is None:
        return "could not be read and are LOST"
    if is_current:
        return "are kept"
    return "are kept from an earlier state, and later changes are LOST"
