import subprocess
import sys
from importlib.resources import files

import langchain_octopus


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
        "merge_state",
    ]
    assert all(hasattr(langchain_octopus, name) for name in langchain_octopus.__all__)


def test_importing_loads_nothing_heavy_or_optional():
    code = "import sys, langchain_octopus, langchain_octopus.sources; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert "langchain_octopus.sources" in loaded
    assert not loaded & {"spacy", "chromadb", "onnxruntime", "torch", "mcp", "bm25s"}


def test_the_package_is_marked_as_typed():
    assert files(langchain_octopus).joinpath("py.typed").is_file()
