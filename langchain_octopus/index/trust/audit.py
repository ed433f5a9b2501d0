"""What is wrong with a catalog, for the person who maintains it."""

import numpy as np
from pydantic import BaseModel

from langchain_octopus.capability import Quarantine, Repair
from langchain_octopus.index.build import compare
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.search.dense import BACKGROUND
from langchain_octopus.search.terms import terms

_NEAR_DUPLICATE = 0.9
_ROWS_AT_ONCE = 512
_SAYS_NOTHING = frozenset(
    terms(
        "tool function helper utility method endpoint api call run execute use stuff thing misc "
        "various data todo tbd description none available provided get handle process"
    )
)


class NearDuplicate(BaseModel, frozen=True):
    """Two tools that a model will find hard to tell apart."""

    first: str
    second: str
    similarity: float


class AuditReport(BaseModel, frozen=True):
    """The catalog's problems, by capability id."""

    tool_count: int
    repairs: dict[str, tuple[Repair, ...]]
    rejected: dict[str, str]
    quarantined: dict[str, Quarantine]
    near_duplicates: list[NearDuplicate]
    """The most alike first. Each tool is paired with its closest earlier one only."""
    poor_descriptions: dict[str, str]
    """Capability id to what its description lacks."""


def audit(snapshot: Snapshot) -> AuditReport:
    state = compare(None, snapshot.generation, embedded_count=0)
    poor = {}
    for capability in snapshot.capabilities:
        telling = set(terms(capability.description)) - _SAYS_NOTHING
        named = set(terms(capability.name)) - _SAYS_NOTHING
        if any(repair.code == "description.empty" for repair in capability.repairs):
            poor[capability.capability_id] = "it has none"
        elif not telling or len(telling | named) < 2:
            poor[capability.capability_id] = "it does not say what the tool does, or to what"
    return AuditReport(
        tool_count=state.tool_count,
        repairs=state.repairs,
        rejected=state.rejected,
        quarantined=state.quarantined,
        near_duplicates=_near_duplicates(snapshot),
        poor_descriptions=poor,
    )


def _near_duplicates(snapshot: Snapshot) -> list[NearDuplicate]:
    vectors, ids = snapshot.dense.vectors, list(snapshot.by_id)
    # Measured up from the cosine of unrelated texts, which differs from model to model.
    background = np.array(snapshot.generation.manifest.model.background)
    floor = min((background @ background.T)[np.triu_indices(len(BACKGROUND), 1)].mean(), 0.99)
    pairs = []
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        block = vectors[start : start + _ROWS_AT_ONCE] @ vectors[: start + _ROWS_AT_ONCE].T
        for row, cosines in enumerate(np.tril(block, start - 1), start):
            similarity = float((cosines.max() - floor) / (1 - floor))
            if similarity >= _NEAR_DUPLICATE:
                first = ids[int(cosines.argmax())]
                pairs.append(
                    NearDuplicate(first=first, second=ids[row], similarity=round(similarity, 3))
                )
    return sorted(pairs, key=lambda pair: -pair.similarity)
