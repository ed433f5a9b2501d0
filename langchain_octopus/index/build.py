"""From a catalog to the next generation, embedding only what changed."""

import logging

import numpy as np

from langchain_octopus.capability import Capability, CapabilityUpdateReport
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.errors import EmbeddingError, ModelMismatchError
from langchain_octopus.index.admission import admit
from langchain_octopus.index.catalog import Catalog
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
    """Whether `encoder` is the model that `stored` describes."""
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


def build(
    catalog: Catalog, old: Generation | None, encoder: Encoder, *, reuse_vectors: bool
) -> tuple[Generation, CapabilityUpdateReport]:
    """The generation that holds `catalog`, and how it differs from `old`."""
    admitted = admit(catalog, old)
    capabilities = admitted.capabilities
    reusable = old if old and reuse_vectors and old.manifest.recipe == RECIPE else None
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
    new = Generation(capabilities, np.empty((0, 0), np.float32), manifest)
    new = embed_hints(new, catalog.hints, encoder, reusable)
    new = derive(new, old)
    reusable = ensure_derived(reusable, new) if reusable else None
    advice = language_advice(new)
    if advice and not (reusable and language_advice(reusable)):
        logger.warning(advice)
    new, embedded_count = embed_tools(new, reusable, encoder)
    return new, compare(old, new, embedded_count)


def compare(old: Generation | None, new: Generation, embedded_count: int) -> CapabilityUpdateReport:
    """The report of going from `old` to `new`."""
    before = {
        c.capability_id: c for c in (old.capabilities if old else ()) if c.status != "rejected"
    }
    after = {c.capability_id: c for c in new.capabilities if c.status != "rejected"}
    rejected = (c for c in new.capabilities if c.status == "rejected")
    return CapabilityUpdateReport(
        tool_count=sum(not c.reasons for c in after.values()),
        added=[key for key in after if key not in before],
        changed=[key for key, c in after.items() if _differs(before.get(key, c), c)],
        removed=[key for key in before if key not in after],
        embedded_count=embedded_count,
        repairs={key: c.repairs for key, c in after.items() if c.repairs},
        rejected={c.capability_id: "; ".join(c.reasons) for c in rejected},
        quarantined=quarantined(new),
    )


def _differs(old: Capability, new: Capability) -> bool:
    """A tool whose source has only moved is unchanged."""
    return old is not new and old.model_copy(update={"listed_by": new.listed_by}) != new
