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
    recorded_turns = [turn for case in cases[:middle] for turn in case.turns if turn.gold]
    if not recorded_turns or not any(turn.gold for case in cases[middle:] for turn in case.turns):
        raise ConfigurationError(
            "Experience records the first half of the cases and scores the second, "
            'so each half needs a turn with a "gold" tool.'
        )
    return recorded_turns, cases[middle:]


def experience_from(index: OctopusIndex, recorded_turns: Sequence[Turn]) -> Experience:
    """An experience of these turns alone. It has a store of its own, and leaves the index's be."""
    experience = Experience(index, InMemoryStore())
    for turn in track(recorded_turns, "Recording"):
        experience.record(turn.user, turn.gold)
    # A turn waits only briefly for its records to load, and scores must not depend on that.
    experience.usage(index.snapshot(), None)
    experience.flush()
    return experience


def compare(recorded_turns: Sequence[Turn], without: Played, learnt: Played) -> ExperienceReport:
    """What the same cases scored `without` experience, and on tools that it never saw."""
    recorded = {key for turn in recorded_turns for key in turn.gold}
    before, after = _unrecorded(without, recorded), _unrecorded(learnt, recorded)
    return ExperienceReport(
        recorded_count=len(recorded_turns),
        **{f"{name}_without": value for name, value in vars(score(without)).items()},
        unrecorded_count=len(after),
        unrecorded_complete=score(after).complete,
        unrecorded_complete_without=score(before).complete,
    )


def _unrecorded(played: Played, recorded: set[str]) -> Played:
    """The labelled turns that need no `recorded` tool, each as a conversation of its own."""
    labelled = [outcome for turns in played for outcome in turns if outcome.turn.gold]
    return [[outcome] for outcome in labelled if recorded.isdisjoint(outcome.turn.gold)]
