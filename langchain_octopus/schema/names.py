"""Names that OpenAI, Anthropic, Gemini and Bedrock all accept."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from langchain_octopus.capability import DEFAULT_SOURCE, FIND_TOOLS, Capability, digest

_MAX_LENGTH = 64
_PORTABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def is_portable(name: str) -> bool:
    return _PORTABLE.fullmatch(name) is not None


def assign_names(capabilities: Iterable[Capability], given: Mapping[str, str]) -> dict[str, str]:
    """Extend `given` (capability id to name) with a name for each capability that has none.

    A name in `given` is never reused. Newcomers that want the same name all pass it up, so the
    result does not depend on their order.
    """
    names = dict(given)
    taken = {FIND_TOOLS, *names.values()}
    waiting = [c for c in capabilities if c.capability_id not in names]
    for propose in _PROPOSALS:
        proposals = [propose(capability) for capability in waiting]
        wanted = Counter(proposals)
        for capability, name in zip(waiting, proposals, strict=True):
            if wanted[name] == 1 and name not in taken and is_portable(name):
                names[capability.capability_id] = name
        taken.update(proposals)
        waiting = [c for c in waiting if c.capability_id not in names]
    return names


def could_be_named(capability: Capability, name: str) -> bool:
    """Tell whether `name` is one that `assign_names` might give `capability`."""
    return any(propose(capability) == name for propose in _PROPOSALS)


def spell(text: str) -> str:
    """Write `text` in portable characters. The result is empty if no letter survives."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    spelled = re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_-")
    return f"_{spelled}" if spelled[:1].isdigit() else spelled


def _with_source(capability: Capability) -> str:
    name = spell(capability.name)
    if not name or capability.source_id == DEFAULT_SOURCE:
        return ""
    return spell(f"{capability.source_id}_{name}")


def _with_digest(capability: Capability, digits: int) -> str:
    stem = spell(capability.name) or "tool"
    return f"{stem[: _MAX_LENGTH - digits - 1]}_{digest(capability.capability_id)[:digits]}"


_PROPOSALS: tuple[Callable[[Capability], str], ...] = (
    lambda capability: capability.name,
    lambda capability: spell(capability.name),
    _with_source,
    lambda capability: _with_digest(capability, 6),
    lambda capability: _with_digest(capability, 24),
)
