"""The constants of ranking and retention, in one place so that each can be measured."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Not part of the public API: these change as the benchmarks say they should."""

    keyword_weight: float = 0.35
    keyword_damping: float = 1.8
    message_weight: float = 0.25
    source_pull: float = 0.3
    source_in_use: float = 0.12
    temperature: float = 0.09
    nothing: float = 0.3
    min_share: float = 0.02
    assistant_weight: float = 0.5
    decay: float = 0.6
    change_threshold: float = 0.3
