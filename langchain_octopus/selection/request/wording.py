"""How a request is put: whether it only asks to see something, and whether it gives values."""

import re
from collections.abc import Sequence

from langchain_octopus.index.traits import READING_VERBS, REMOVING_VERBS, WRITING_VERBS
from langchain_octopus.search.terms import terms
from langchain_octopus.selection.evidence import Wording

_LOOKS = re.compile(
    r"\W*(?:(?:please|can you|could you|just|also|now) )*"
    r"(?:what|which|who|when|where|how (?:many|much|long)|is|are|was|were|did|does|any"
    r"|do (?:i|we)|tell me|pull up|look)\b",
    re.IGNORECASE,
)
# "Did they pay?" asks for no payment.
_ABOUT_THE_PAST = re.compile(
    r"\W*(?:(?:what|which|who|when|where|how)(?: \w+){0,2} )?(?:did|was|were)\b(?! you)", re.I
)
_OBTAINS = re.compile(
    r"\b(?:get (?:(?:me |us )?an?|rid|back)|check (?:in|out)|what about)\b", re.IGNORECASE
)
# After these a verb is a noun, as in "the last commit".
_NOUN = re.compile(r"\b(?:(?:an?|the|my|our|their|this|that|last|latest) )+\w+", re.IGNORECASE)
_VALUE = re.compile(r"""\d|(?<!\w)['"‘“]\w""")


def describe_wording(intents: Sequence[str], *, is_answer: bool) -> Wording:
    """The wording of the request that has these `intents`."""
    text = " ".join(intents)
    ahead = (intent for intent in intents if not _ABOUT_THE_PAST.match(intent))
    verbs = terms(_NOUN.sub("", " ".join(ahead)))
    changes = not WRITING_VERBS.isdisjoint(verbs)
    return Wording(
        terms=len(terms(text)),
        only_looks=not changes and all(map(_is_lookup, intents)),
        changes=changes,
        removes=not REMOVING_VERBS.isdisjoint(verbs),
        has_values=bool(_VALUE.search(text)),
        is_answer=is_answer,
    )


def _is_lookup(intent: str) -> bool:
    if _OBTAINS.search(intent):
        return False
    return bool(_LOOKS.match(intent)) or not READING_VERBS.isdisjoint(terms(intent)[:2])
