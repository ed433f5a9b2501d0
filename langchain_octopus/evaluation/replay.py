"""The experience protocol: learn from the first half of the cases, and score the second."""

from collections.abc import Sequence

from langgraph.store.memory import InMemoryStore

from langchain_octopus._core.progress import track
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation.cases import Case, Turn
from langchain_octopus.evaluation.protocol import Outcome, score
from langchain_octopus.evaluation.report import ExperienceReport
from langchain_octopus.experience import Experience
from langchain_octopus.index import OctopusIndex

Played = Sequence[Sequence[Outcome]]


def halves(cases: Sequence[Case]) -> tuple[list[Turn], Sequence[Case]]:
    """The turns to record, and the cases to score."""
    middle = len(cases) // 2
    lessons = [turn for case in cases[:middle] for turn in case.turns if turn.gold]
    if not lessons or not any(turn.gold for case in cases[middle:] for turn in case.turns):
        raise ConfigurationError(
            "Experience records the first half of the cases and scores the second, "
            'so each half needs a turn with a "gold" tool.'
        )
    return lessons, cases[middle:]


def taught(index: OctopusIndex, lessons: Sequence[Turn]) -> Experience:
    """An experience of `lessons` alone. It is in memory, so the index's own is left untouched."""
    experience = Experience(index, InMemoryStore())
    for turn in track(lessons, "Recording"):
        experience.record(turn.user, turn.gold)
    # A turn waits only briefly for its records to load, and scores must not depend on that.
    experience.usage(index.snapshot(), None)
    experience.flush()
    return experience


def compare(lessons: Sequence[Turn], without: Played, learnt: Played) -> ExperienceReport:
    """What the same cases scored `without` experience, and on tools that it never saw."""
    recorded = {key for turn in lessons for key in turn.gold}
    before, after = (
        [[o] for turns in played for o in turns if o.turn.gold and recorded.isdisjoint(o.turn.gold)]
        for played in (without, learnt)
    )
    return ExperienceReport(
        recorded_count=len(lessons),
        **{f"{name}_without": value for name, value in vars(score(without)).items()},
        unrecorded_count=len(after),
        unrecorded_complete=score(after).complete,
        unrecorded_complete_without=score(before).complete,
    )
