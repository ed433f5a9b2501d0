import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_octopus.errors import ConfigurationError
from langchain_octopus.selection.max_gap import MaxGapCut


def slope(drops, *, top=0.8, count=30):
    """Scores that fall gently, and by `drops[n]` more after the first n."""
    return [
        top - rank / 1000 - sum(drop for after, drop in drops.items() if rank >= after)
        for rank in range(count)
    ]


@pytest.mark.parametrize(
    ("drops", "kept"),
    [
        pytest.param({7: 0.1}, 7, id="one gap"),
        pytest.param({5: 0.1, 9: 0.2}, 9, id="the largest gap"),
        pytest.param({1: 0.3, 9: 0.2}, 4, id="an early gap gives the minimum"),
        pytest.param({5: 0.1, 16: 0.2}, 16, id="the 17th score counts"),
        pytest.param({5: 0.1, 17: 0.2}, 5, id="the 18th does not"),
        pytest.param({7: 0.01}, 16, id="no gap is large enough"),
    ],
)
def test_where_it_cuts(drops, kept):
    assert MaxGapCut()(slope(drops)) == kept


def test_the_gap_is_relative_to_the_top_score():
    assert MaxGapCut()(slope({7: 0.01}, top=0.3)) == 7


def test_a_gap_of_exactly_the_threshold_counts_and_the_first_of_equals_wins():
    assert MaxGapCut(minimum=1, min_gap=0.25)([1, 1, 0.75, 0.75, 0.5]) == 2


@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 16])
def test_a_short_ranking_without_a_gap_is_kept_whole(count):
    assert MaxGapCut()(slope({}, count=count)) == count


@given(st.lists(st.floats(-1, 1), max_size=40), st.integers(1, 8), st.integers(0, 20))
def test_the_count_stays_within_its_limits(scores, minimum, room):
    kept = MaxGapCut(minimum, minimum + room)(sorted(scores, reverse=True))

    assert min(minimum, len(scores)) <= kept <= min(minimum + room, len(scores))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("minimum", 0),
        ("minimum", "4"),
        ("maximum", 3),
        ("maximum", 8.5),
        ("min_gap", -0.1),
        ("min_gap", 2),
        ("min_gap", float("nan")),
        ("min_gap", None),
    ],
)
def test_bad_limits_are_refused(name, value):
    with pytest.raises(ConfigurationError, match=f"{name}="):
        MaxGapCut(**{name: value})
