"""What the parent of `worker_processes` imports for its children."""
# ruff: noqa: F401

import gc

import bm25s
import chromadb.api.rust
import langgraph.prebuilt
import langgraph.store.postgres
import pytest

from langchain_octopus import Octopus, OctopusToolSelector

gc.freeze()
