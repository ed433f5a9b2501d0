"""No import runs upward in the table of layers, which is read from docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = "langchain_octopus"
# `OctopusIndex.as_retriever` is released, and has to return a class of a later layer.
EXCEPTIONS = {("index/octopus_index.py", "graph")}


def read_layers():
    """The row in the table of each file and folder at the top of the package."""
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    section = page.partition("## Layers")[2].partition("\n## ")[0]
    layers = {}
    for row, cell in enumerate(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)):
        for name in re.findall(r"`(\w+)(?:/|\.py)`", cell):
            layers[name] = row
    return layers


def imported_names(source, package):
    """The full name of all that `source` imports, wherever the import stands."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif is_import_by_name(node):
            yield resolve_name(node.args[0].value, package)


def is_import_by_name(node):
    if not isinstance(node, ast.Call) or not ast.unparse(node.func).endswith("import_module"):
        return False
    return isinstance(node.args[0], ast.Constant)


def upward_imports(path, source):
    """The parts that the file at `path`, relative to the package, may not import and does."""
    layers = read_layers()
    own = Path(path.parts[0]).stem
    found = set()
    for name in imported_names(source, ".".join([PACKAGE, *path.parent.parts])):
        top, _, rest = name.partition(".")
        part = rest.partition(".")[0]
        # The package's own exports are in no row: they come from every layer.
        if top == PACKAGE and part != own and layers.get(part, len(layers)) >= layers[own]:
            found.add(part or PACKAGE)
    return found


def source_files():
    paths = (path.relative_to(ROOT / PACKAGE) for path in (ROOT / PACKAGE).rglob("*.py"))
    return [path for path in paths if path != Path("__init__.py")]


def test_the_table_lists_exactly_the_files_and_folders_that_there_are():
    assert {Path(path.parts[0]).stem for path in source_files()} == read_layers().keys()


def test_no_import_runs_upward():
    found = set()
    for path in source_files():
        source = (ROOT / PACKAGE / path).read_text(encoding="utf-8")
        found |= {(path.as_posix(), part) for part in upward_imports(path, source)}

    assert found == EXCEPTIONS


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from langchain_octopus.errors import OctopusError", set()),
        ("from langchain_octopus import errors\nfrom . import terms", set()),
        ("import langchain_octopus.graph.state", {"graph"}),
        ("def f():\n    from langchain_octopus.index import OctopusIndex", {"index"}),
        ("if TYPE_CHECKING:\n    from ..index import OctopusIndex", {"index"}),
        ("importlib.import_module('langchain_octopus.cli')", {"cli"}),
        ("from langchain_octopus import Scope", {"Scope"}),
        ("import langchain_octopus", {PACKAGE}),
    ],
)
def test_every_form_of_import_is_seen(source, found):
    assert upward_imports(Path("search/dense.py"), source) == found
