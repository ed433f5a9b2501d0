"""Match the ids and names in a host's hints to tools, and warn of those that match none."""

import difflib
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from langchain_octopus.capability import Capability
from langchain_octopus.index.generation import Generation, StoredHints

logger = logging.getLogger(__name__)

_MAX_WARNINGS = 10  # looking for a close match among thousands of ids is slow


def match_names(hints: StoredHints, capabilities: Sequence[Capability]) -> dict[str, str]:
    """Return the capability id for each tool name that the host wrote in place of one."""
    names = _not_ids(hints, capabilities)
    if not names:
        return {}
    wanted = set(names)
    by_name = _ids_by_name(c for c in capabilities if c.name in wanted or c.bound_name in wanted)
    matches = {}
    for name in names:
        candidates = by_name.get(name, [])
        if len(candidates) == 1:
            matches[name] = candidates[0]
        elif hints.ids_of_names.get(name) in candidates:
            # A namesake that arrives later must not cost the first tool its hints.
            matches[name] = hints.ids_of_names[name]
    return matches


def unmatched(generation: Generation) -> list[str]:
    """Return the ids and names in the host's hints that stand for no one tool."""
    hints = generation.stored_hints
    names = _not_ids(hints, generation.capabilities)
    return [name for name in names if name not in hints.ids_of_names]


def warn_of_unmatched(names: Sequence[str], capabilities: Sequence[Capability]) -> None:
    """Log each of `names` with the tools that the host may have meant."""
    if not names:
        return
    by_name = _ids_by_name(capabilities)
    spellings = by_name | {c.capability_id: [c.capability_id] for c in capabilities}
    for name in names[:_MAX_WARNINGS]:
        if name in by_name:
            logger.warning(
                "The hints name %r, which several tools are called. Use one of the ids %r.",
                name,
                by_name[name][:5],
            )
            continue
        advice = ""
        for close in difflib.get_close_matches(name, spellings, n=1):
            advice = f" Did you mean {spellings[close][0]!r}?"
        logger.warning(
            "The hints name %r, which is not in the index. They are kept in case it appears.%s",
            name,
            advice,
        )
    if len(names) > _MAX_WARNINGS:
        logger.warning("%d more names in the hints match no tool.", len(names) - _MAX_WARNINGS)


def _not_ids(hints: StoredHints, capabilities: Sequence[Capability]) -> list[str]:
    """List the keys and needs in the host's hints that are not the id of a tool."""
    if not hints.host:
        return []
    ids = {capability.capability_id for capability in capabilities}
    needs = chain.from_iterable(hint.needs or () for hint in hints.host.values())
    return list(dict.fromkeys(name for name in chain(hints.host, needs) if name not in ids))


def _ids_by_name(capabilities: Iterable[Capability]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for capability in capabilities:
        if capability.status == "rejected":
            continue
        for name in {capability.name, capability.bound_name}:
            ids[name].append(capability.capability_id)
    return dict(ids)
