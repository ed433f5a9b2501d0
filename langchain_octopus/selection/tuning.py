"""The constants of ranking and retention, in one place so that each can be measured."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Not part of the public API: these change as the benchmarks say they should.

    A score is a standardised cosine plus a keyword part: unrelated tools lie near 0, and a plain
    match near 0.6. A share is a tool's part of a request, from 0 to 1.
    """

    # Reading
    clean: bool = True
    """Drop pasted lines, and mask addresses, quotations and numbers."""
    implied_weight: float = 1.0
    reply_weight: float = 0.2

    # Scores
    standardise: bool = True
    keyword_weight: float = 0.55
    keyword_damping: float = 2.9
    """Keeps the best of several weak keyword matches from counting as a strong one."""
    context_weight: float = 0.3
    """How much of a clause's score is the whole message's."""
    source_in_use: float = 0.17

    # Shares
    temperature: float = 0.07
    nothing: float = 0.25
    """The score of the choice "no tool"."""
    absent_rival: float = 0.06
    confidence: float = 1.5
    """How much less an intent counts when even its best tool matches poorly."""
    length_power: float = 0.8
    dilution: float = 0.38
    """Shares are divided by the number of intents to this power."""
    sibling_share: float = 0.13
    lone_discount: float = 0.7
    ahead_share: float = 0.05
    prerequisite_share: float = 0.15
    leading_score: float = 0.37
    """An intent's best tool is always chosen if it scores this."""
    min_share: float = 0.011

    # Stability: any one of these changes the list.
    change_score: float = 0.8
    """With `change_lead`: an intent's best tool scores this, and leads every bound one by that."""
    change_lead: float = 0.15
    change_share: float = 0.35
    """One newcomer has this share."""
    order_share: float = 0.05
    """Or this, if the intent is an order whose best tool leads by `order_lead`."""
    order_lead: float = 0.05
    change_evidence: float = 5.0
    """The newcomers' shares, times the number of terms in the request, come to this."""
    answer_discount: float = 0.67

    # Retention
    decay: float = 0.6
    found_weight: float = 0.5
    min_weight: float = 0.15
    """When the list changes, a tool that has faded below this goes."""

    # Experience
    recall_margin: float = 0.05
    """A tool's similarity rises to that of the past requests it served, less this."""
    rival_share: float = 0.35
    """What a tool keeps, at least, of the share it would have had if no rival had a history."""
    failure_floor: float = 0.35
    """A past failure counts against a tool only for requests more similar than this."""
    familiarity: float = 2.7
    """A much-used tool's share grows by up to this many times itself."""
    familiar_uses: float = 5.0
    """The number of uses that earns half of that."""
    link_share: float = 0.06
