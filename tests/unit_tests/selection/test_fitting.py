"""The fitting script, on our own small set."""

from argparse import Namespace
from pathlib import Path

from langchain_octopus import OctopusIndex, SelectionPolicy
from langchain_octopus.evaluation import evaluate, read_tools
from langchain_octopus.selection.scorer import shipped_scorer
from tests.benchmarks.episodes import episodes_of
from tests.benchmarks.fit import fit

AGENCY = Path(__file__).parents[2] / "fixtures" / "evaluation"


def test_the_script_fits_every_weight_that_the_package_ships(embeddings, tmp_path):
    (tmp_path / "agency").symlink_to(AGENCY)
    (tmp_path / "nothing").mkdir()
    (tmp_path / "nothing" / "questions.jsonl").write_text(
        '{"question": "How deep is the Baltic?", "kind": "trivia"}\n'
    )
    args = Namespace(bench=tmp_path, work=tmp_path, limit=None, model=None)

    fitted, shipped = fit(list(episodes_of(args, "agency", embeddings))), shipped_scorer()

    assert fitted.match.keys() == shipped.match.keys()
    assert fitted.reasons.keys() == shipped.reasons.keys()
    for kind, weights in fitted.conditions.items():
        assert weights.keys() == shipped.conditions[kind].keys()
    index = OctopusIndex.from_tools(
        read_tools(AGENCY / "tools.jsonl"), embedding_provider=embeddings
    )
    report = evaluate(index, AGENCY / "cases.jsonl", policy=SelectionPolicy(scorer=fitted))
    assert report.complete > 0.6
