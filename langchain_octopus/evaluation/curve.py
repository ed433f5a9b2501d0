"""A sweep over `min_probability`, which embeds each text once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Real

from langchain_octopus._core.progress import track
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.caching import CachingIndex
from langchain_octopus.experience import Experience
from langchain_octopus.graph.selector import OctopusToolSelector
from langchain_octopus.index import OctopusIndex
from langchain_octopus.selection.policy import SelectionPolicy

THRESHOLDS = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002)


def curve_policies(
    policy: SelectionPolicy, curve: bool | Iterable[float] | None
) -> list[SelectionPolicy]:
    """`policy` at each threshold of `curve`, highest first. `None` is `True` where it can be."""
    has_threshold = policy.cut is None
    if curve is None:
        curve = has_threshold
    if isinstance(curve, bool):
        curve = THRESHOLDS if curve else ()
    thresholds = _checked(curve)
    if thresholds and not has_threshold:
        raise ConfigurationError(
            "A curve varies min_probability, but the classic policy and a cut of your own do not "
            "cut by it. Leave out the curve, or use the default cut."
        )
    # A catalog that is bound whole would give the same point at every threshold.
    return [replace(policy, min_probability=value, bind_all_under=0) for value in thresholds]


def sweep(
    index: OctopusIndex, policies: Sequence[SelectionPolicy], experience: Experience | None = None
) -> Iterator[tuple[SelectionPolicy, OctopusToolSelector]]:
    """Each policy with a selector for it. The selectors share their embeddings."""
    view = CachingIndex(index)
    for policy in track(policies, "Drawing the curve"):
        yield policy, OctopusToolSelector(view, policy=policy, experience=experience)


def _checked(curve: Iterable[float]) -> list[float]:
    if isinstance(curve, Iterable):
        values = list(curve)
        if all(isinstance(value, Real) and 0 < value < 1 for value in values):
            return sorted(set(map(float, values)), reverse=True)
    raise ConfigurationError(
        "A curve takes a list of thresholds above 0 and below 1, such as [0.05, 0.01]."
    )
