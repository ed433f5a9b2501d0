"""The notebooks run, and are committed with their outputs."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
LOCAL_PATH = re.compile(r"/(home|Users|root|tmp|var|work)/|site-packages|\b[A-Z]:\\\\")

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def plot_count(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def test_there_are_notebooks():
    assert NOTEBOOKS


@each_notebook
def test_a_notebook_is_committed_with_clean_outputs_and_plots(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = code_cells(notebook)

    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert plot_count(notebook)
    assert path.stat().st_size < 250_000
    assert not any("execution" in cell.metadata for cell in cells)
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        assert not LOCAL_PATH.search(output.get("text") or output.data["text/plain"])


@each_notebook
def test_a_notebook_runs_and_draws_its_plots(path):
    notebook = nbformat.read(path, as_version=4)
    committed = plot_count(notebook)

    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": FOLDER}}).execute()

    assert plot_count(notebook) == committed
