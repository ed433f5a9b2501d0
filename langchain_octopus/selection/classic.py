"""Brown Octopus's published ranker: each intent as it stands, and plain cosines."""

import numpy as np

from langchain_octopus.selection.counted import CountedRanker
from langchain_octopus.selection.features.comparison import Comparison, compare, embed


class ClassicRanker(CountedRanker):
    """Uses no keywords and no context, unless the embedding model fails."""

    cleans_text = False

    def compare(self, intents: tuple[str, ...]) -> Comparison:
        vectors = embed(self.snapshot, intents)
        if vectors is None:
            return compare(self.snapshot, self.allowed, intents, None, None, self.depth)
        dense = self.snapshot.dense
        cosines = dense.scores(vectors, standardise=False)[:, self.allowed]
        nothing = lift = np.zeros_like(cosines)
        if self.past_use is not None:
            lift = self.past_use.lift(vectors, dense.scores(vectors))[:, self.allowed]
        score = cosines + lift
        return Comparison(
            intents=intents,
            terms=[],
            vectors=vectors,
            rows=self.allowed,
            scope_size=len(self.allowed),
            similarity=cosines,
            keyword=nothing,
            lift=lift,
            score=score,
            in_context=score,
        )
