import ast
import inspect
from importlib import import_module
from importlib.resources import files

import pytest

import langchain_octopus

PARTS = ["embeddings", "evaluation", "experience", "index", "schema", "sessions", "sources"]
LAZY_PACKAGES = ["langchain_octopus", *(f"langchain_octopus.{part}" for part in PARTS)]


def test_the_public_names():
    assert langchain_octopus.__all__ == [
        "Capability",
        "CapabilityDiscoveryResult",
        "CapabilityUpdateReport",
        "CrossEncoderReranker",
        "DefaultEmbeddings",
        "Experience",
        "HttpEmbeddingProvider",
        "InMemorySessionStore",
        "LocalEmbeddingProvider",
        "MaxGapCut",
        "Octopus",
        "OctopusError",
        "OctopusIndex",
        "OctopusMiddleware",
        "OctopusRetriever",
        "OctopusState",
        "OctopusToolRetriever",
        "OctopusToolSelector",
        "RedisSessionStore",
        "RetrievalResult",
        "Scope",
        "SelectionPolicy",
        "SessionStore",
        "SpacyAnalyzer",
        "VerbObjectAnalyzer",
        "awarm_up",
        "merge_state",
        "warm_up",
    ]
    assert all(hasattr(langchain_octopus, name) for name in langchain_octopus.__all__)


@pytest.mark.parametrize("package", LAZY_PACKAGES)
def test_type_checkers_and_editors_see_the_same_exports_as_python(package):
    module = import_module(package)
    source = ast.parse(inspect.getsource(module))
    [for_checkers] = [node for node in source.body if isinstance(node, ast.If)]
    declared = {}
    for statement in for_checkers.body:
        for alias in statement.names:
            declared[alias.name] = getattr(import_module(statement.module), alias.name)

    assert declared == {name: getattr(module, name) for name in module.__all__}
    assert set(module.__all__) <= set(dir(module))


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="has no attribute 'OctopusIdnex'"):
        langchain_octopus.OctopusIdnex  # noqa: B018


def test_the_import_paths_of_the_first_release_work():
    from langchain_octopus.capability import FIND_TOOLS
    from langchain_octopus.sources.python import PythonToolSource

    assert FIND_TOOLS == "find_tools"
    assert PythonToolSource is langchain_octopus.sources.PythonToolSource


def test_the_package_is_marked_as_typed():
    assert files(langchain_octopus).joinpath("py.typed").is_file()
