"""What the notebooks share: the examples' tools and stand-in model, and a style for plots."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

sys.path.append(str(Path(__file__).resolve().parents[1]))

from examples.demo import company
from examples.demo.script import ScriptedModel, Turn

__all__ = ["BLUE", "GREY", "ORANGE", "ScriptedModel", "Turn", "company", "figure"]

BLUE, ORANGE, GREY = "#2b6cb0", "#dd6b20", "#b8c0cc"


def figure(title: str, height: float = 3.5, **labels: str) -> plt.Axes:
    """The axes of a new figure."""
    _, axes = plt.subplots(figsize=(8, height), layout="constrained")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(title=title, **labels)
    return axes
