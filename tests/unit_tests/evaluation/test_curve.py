from collections import Counter

import pytest

from langchain_octopus import MaxGapCut, OctopusIndex, SelectionPolicy
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.evaluation import evaluate, evaluate_runs
from langchain_octopus.evaluation.curve import THRESHOLDS, curve_policies
from tests.support.studio import studio_tools
from tests.unit_tests.evaluation.logs import calls, logged, user
from tests.unit_tests.graph.conftest import WatchedEmbeddings

REQUEST = "How much is a ride to the station?"
RUNS = [logged(user(REQUEST), calls("taxi/get_fare"), calls("stock/order_clay"))]
CASES = [{"id": n, "turns": [{"user": REQUEST, "gold": ["taxi/get_fare"]}]} for n in range(2)]


def test_a_point_is_what_that_policy_scores_without_binding_all(index):
    roomy = SelectionPolicy(max_active=100, bind_all_under=10**6)

    high, low = evaluate_runs(index, RUNS, policy=roomy, curve=[0.001, 0.2]).curve

    for point in high, low:
        policy = SelectionPolicy(
            max_active=100, bind_all_under=0, min_probability=point.min_probability
        )
        alone = evaluate_runs(index, RUNS, policy=policy, curve=False)
        assert (point.clean, point.offered) == (alone.clean, alone.offered)
    assert high.offered < low.offered


@pytest.mark.parametrize("experience", [False, True])
def test_cases_get_a_curve_when_asked(index, experience):
    policy = SelectionPolicy(min_probability=0.001, bind_all_under=0)

    report = evaluate(index, CASES, policy=policy, curve=[0.2, 0.001], experience=experience)

    high, low = report.curve
    assert high.bound < low.bound == report.bound


def test_the_sweep_embeds_each_text_once_and_leaves_the_index_alone(embeddings):
    watched = WatchedEmbeddings(embeddings)
    index = OctopusIndex.from_tools(studio_tools(), embedding_provider=watched)
    encoder = index.snapshot().encoder
    watched.reset()

    report = evaluate_runs(index, RUNS, max_misses=0)

    assert len(report.curve) == len(THRESHOLDS)
    assert 1 <= Counter(watched.queries)[REQUEST] <= 2  # the timed replay embeds for itself
    assert index.snapshot().encoder is encoder


@pytest.mark.parametrize("policy", [SelectionPolicy.classic(), SelectionPolicy(cut=MaxGapCut())])
def test_a_policy_without_a_threshold_has_no_curve(policy):
    assert curve_policies(policy, None) == []
    with pytest.raises(ConfigurationError, match="Leave out the curve"):
        curve_policies(policy, True)


@pytest.mark.parametrize("curve", [0.01, "0.01", [0], [1], [float("nan")], [None]], ids=str)
def test_thresholds_are_checked(index, curve):
    with pytest.raises(ConfigurationError, match="above 0 and below 1"):
        evaluate_runs(index, RUNS, curve=curve)
