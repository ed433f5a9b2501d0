"""Draw completeness against tools bound from the results of `quality`."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from tests.benchmarks import common
from tests.benchmarks.quality import DEFAULT, OURS

TITLES = {"single": "Single requests", "conversations": "Conversations"}


def draw(axes, rows, group):
    for number, selector in enumerate(dict.fromkeys(row["selector"] for row in rows)):
        points = {
            row["setting"]: (scores["bound"], 100 * scores["complete"])
            for row in rows
            if row["selector"] == selector and (scores := row["means"][group])
        }
        curve = zip(*sorted(points.values()), strict=True)
        width = 2.5 if selector == OURS else 1.2
        axes.plot(*curve, f"{'osD^vP'[number % 6]}-C{number}", lw=width, ms=4, label=selector)
        if selector == OURS:
            axes.plot(*points[DEFAULT], f"oC{number}", ms=9)
            axes.annotate(DEFAULT, points[DEFAULT], (6, -14), textcoords="offset points")
    axes.set(title=TITLES[group], xlabel="Tools bound (mean)", xlim=(0, None))
    axes.set(ylabel="Turns with every needed tool bound (%)", ylim=(0, 102))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.plot", description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=common.WORK / "quality.json")
    parser.add_argument("--output", type=Path, default=Path("docs/images/quality.png"))
    args = parser.parse_args()

    rows = json.loads(args.results.read_bytes())["rows"]
    if not (groups := list(rows[0]["means"])):
        parser.error(f"{args.results} has no whole group of sets. Run quality without --sets.")
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    for axes, group in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        draw(axes, rows, group)
    legend = figure.axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.output, dpi=140)
    print(args.output)


if __name__ == "__main__":
    main()
