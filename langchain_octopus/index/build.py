"""From a catalog to the next generation, embedding only what changed."""

import logging
from typing import NamedTuple

import numpy as np

from langchain_octopus.capability import Capability, CapabilityUpdateReport
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.errors import EmbeddingError, ModelMismatchError
from langchain_octopus.index.admission import admit
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.change import Change
from langchain_octopus.index.derived import derive, ensure_derived
from langchain_octopus.index.generation import EmbeddingModel, Generation, Manifest
from langchain_octopus.index.hints.embedding import embed_hints
from langchain_octopus.index.language import language_advice
from langchain_octopus.index.texts import RECIPE
from langchain_octopus.index.trust.quarantine import RULES_VERSION, quarantined
from langchain_octopus.index.vectors import embed_tools
from langchain_octopus.search.dense import BACKGROUND

logger = logging.getLogger(__name__)

_PROBE = "Find the unpaid invoices and send each customer a reminder."
_SAME_MODEL_DISTANCE = 0.25  # int8 and fp32 builds of one model lie about 0.15 apart


def describe_model(encoder: Encoder) -> EmbeddingModel:
    """Identify and calibrate the model behind `encoder`."""
    probe = encoder.encode([_PROBE], queries=True)[0]
    background = encoder.encode(BACKGROUND, dimensions=len(probe)).astype(float).round(5)
    return EmbeddingModel(
        name=encoder.model_name, probe=probe.tolist(), background=background.tolist()
    )


def same_model(stored: EmbeddingModel, encoder: Encoder) -> bool:
    """Tell whether `encoder` is the model that `stored` describes."""
    if stored.name and encoder.model_name and stored.name != encoder.model_name:
        return False
    probe = encoder.encode([_PROBE], queries=True)[0]
    return len(probe) == len(stored.probe) and bool(
        np.linalg.norm(probe - stored.probe) < _SAME_MODEL_DISTANCE
    )


def require_model(stored: EmbeddingModel, encoder: Encoder) -> None:
    """Raise unless `encoder` is the model that `stored` describes."""
    try:
        if same_model(stored, encoder):
            return
    except EmbeddingError:
        # Its service is down. The name vouches for it, and keywords serve until it is back.
        if stored.name is not None and stored.name == encoder.model_name:
            return
        raise
    raise ModelMismatchError(
        f"The index was built with the embedding model {stored.name or '(unnamed)'}, and "
        f"{encoder.model_name or type(encoder.provider).__name__} gives other vectors. Pass the "
        "first as embedding_provider=, or rebuild it for the new one: "
        "await OctopusIndex(index_path=..., embedding_provider=...).rebuild()"
    )


class Built(NamedTuple):
    """A new generation, and how it differs from the one before."""

    generation: Generation
    change: Change
    report: CapabilityUpdateReport


def build(
    catalog: Catalog,
    before: Catalog,
    old: Generation | None,
    encoder: Encoder,
    *,
    reuse_vectors: bool,
) -> Built:
    """Make the generation that holds `catalog`. `before` is the catalog of `old`."""
    admitted = admit(catalog, before, old)
    reusable = None
    if old and reuse_vectors and old.manifest.recipe == RECIPE:
        reusable = old
    model = reusable.manifest.model if reusable else describe_model(encoder)
    manifest = Manifest(
        model=model,
        recipe=RECIPE,
        names=admitted.names,
        trust=admitted.trust,
        provenance=admitted.provenance,
        record_digests=dict(catalog.record_digests),
        rules=RULES_VERSION,
    )
    new = Generation(tuple(admitted.change.tools), np.empty((0, 0), np.float32), manifest)
    new = embed_hints(new, catalog.hints, encoder, reusable)
    new = derive(new, old, admitted.change)
    if reusable is not None:
        reusable = ensure_derived(reusable, new)
    advice = language_advice(new)
    if advice and not (reusable and language_advice(reusable)):
        logger.warning(advice)
    new, embedded_count = embed_tools(new, reusable, encoder)
    return Built(new, admitted.change, _report(new, admitted.change, embedded_count))


def compare(old: Generation | None, new: Generation, embedded_count: int) -> CapabilityUpdateReport:
    """Report what going from `old` to `new` did."""
    change = Change.by_identity(old.capabilities if old else (), new.capabilities)
    return _report(new, change, embedded_count)


def _report(new: Generation, change: Change, embedded_count: int) -> CapabilityUpdateReport:
    before = {c.capability_id: c for c in change.gone_tools if c.status != "rejected"}
    after = {c.capability_id: c for c in change.fresh_tools if c.status != "rejected"}
    notable = [c for c in new.capabilities if c.repairs or c.reasons]
    rejected = {c.capability_id: "; ".join(c.reasons) for c in notable if c.status == "rejected"}
    waiting = quarantined(new, among=notable)
    return CapabilityUpdateReport(
        tool_count=len(new.capabilities) - len(rejected) - len(waiting),
        added=[key for key in after if key not in before],
        changed=[key for key, c in after.items() if _differs(before.get(key, c), c)],
        removed=[key for key in before if key not in after],
        embedded_count=embedded_count,
        repairs={
            c.capability_id: c.repairs for c in notable if c.repairs and c.status != "rejected"
        },
        rejected=rejected,
        quarantined=waiting,
    )


def _differs(old: Capability, new: Capability) -> bool:
    """Tell whether a tool has changed in more than where its source is."""
    return old is not new and old.model_copy(update={"listed_by": new.listed_by}) != new
