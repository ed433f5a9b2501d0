"""Whether a request is worth changing the bound list, which discards the provider's cache."""

import re

import numpy as np

from langchain_octopus.embeddings.base import Vectors
from langchain_octopus.search.terms import STOP_WORDS
from langchain_octopus.selection.reading import Reading
from langchain_octopus.selection.scoring import Scores
from langchain_octopus.selection.small_talk import is_small_talk
from langchain_octopus.selection.tuning import Tuning

_MAX_TERMS_COUNTED = 24
_LARGE_CATALOG = 1000
_VERB_AND_OBJECT = re.compile(
    r"(?:(?:please|now|also|then) )?([a-z]+) "
    r"(?:an?|the|some|me|my|us|our|her|him|them|that|this|up|on|off|out)\b"
)


def is_unserved(
    scores: Scores, shares: Vectors, held: list[int], reading: Reading, tools: int, tuning: Tuning
) -> bool:
    """Whether the `held` rows, in a catalog of so many `tools`, leave the request unmet.

    "Three, at seven, in Lisbon" matches some tool a little, as any words do. So a short message
    must point firmly at a newcomer: more so if it answers the assistant's question, or if the
    catalog is large enough for chance matches, and less so if it is plainly an order.
    """
    is_held = np.isin(scores.rows, held)
    alone = scores.alone[scores.intents]
    best = alone.max(axis=1)
    lead = best - alone[:, is_held].max(axis=1, initial=-1)
    unmet = lead > tuning.change_lead
    if (unmet & (best > tuning.change_score)).any():
        return True

    firm = tuning.change_share
    newcomers = shares[~is_held & (shares > tuning.min_share)]
    if any(_is_order(reading.asked[line]) for line in np.flatnonzero(lead > tuning.order_lead)):
        firm = tuning.order_share
    elif reading.reply:
        newcomers = newcomers * tuning.answer_discount
    if unmet.any():
        firm *= min(tools / _LARGE_CATALOG, 1) ** 0.6
    evidence = newcomers.sum() * min(scores.term_count, _MAX_TERMS_COUNTED)
    return bool(evidence > tuning.change_evidence or newcomers.max(initial=0) > firm)


def _is_order(intent: str) -> bool:
    match = _VERB_AND_OBJECT.match(intent.lower())
    return match is not None and match[1] not in STOP_WORDS and not is_small_talk(match[1])
