import pytest

from langchain_octopus.evaluation import Case
from langchain_octopus.evaluation.protocol import Binding, Scores, play, score


class Scripted:
    """Binds one list a turn, of tools whose ids are letters and whose names are capitals."""

    def __init__(self, *lists):
        self.lists, self.seen, self.resets = list(lists), [], 0

    def reset(self):
        self.resets += 1

    def select(self, messages):
        self.seen.append([(m.type, m.name or m.text) for m in messages])
        return Binding({key: key.upper() for key in self.lists.pop(0)})


def case(*golds, **first):
    turns = [{"user": f"turn {n}", "gold": list(gold)} for n, gold in enumerate(golds, 1)]
    return Case(id="c", turns=[turns[0] | first, *turns[1:]])


def test_the_measures_follow_their_definitions():
    contestant = Scripted("ab", "ab", "ba", "bacd", "x")

    played = [play(contestant, case("a", "", "ac", "cd")), play(contestant, case("x"))]

    # The turn without gold counts for churn alone, and a new order is a change.
    assert score(played) == Scores(complete=3 / 4, bound=9 / 4, churn=2 / 3)
    assert contestant.resets == 2
    assert contestant.seen[-1] == [("human", "turn 1")]


@pytest.mark.parametrize(
    ("called", "results"), [(None, ["A"]), (["b", "z"], ["B"]), ([], [])], ids=str
)
def test_only_called_tools_that_were_bound_enter_the_history(called, results):
    contestant = Scripted("ab", "")

    play(contestant, case("az", "", called=called, assistant="Done"))

    calls = [message for name in results for message in (("ai", ""), ("tool", name))]
    assert contestant.seen[1] == [("human", "turn 1"), *calls, ("ai", "Done"), ("human", "turn 2")]


def test_a_measure_that_no_turn_counts_toward_is_none():
    assert score([play(Scripted("a"), case(""))]) == Scores(None, None, None)
