import time
from types import SimpleNamespace

import pytest
from langgraph.store.memory import InMemoryStore

from langchain_octopus import Experience, OctopusIndex, OctopusToolSelector
from langchain_octopus.evaluation.node import NodeContestant
from langchain_octopus.experience.record import Record
from langchain_octopus.experience.record_store import ROOT
from tests.support.studio import studio_tools
from tests.unit_tests.graph.conftest import index_of, start, surface, sync  # noqa: F401

# Studio slang for ordering clay, which no description would lead to.
SLANG, PARAPHRASE = "Gustav is singing the blues again", "Gustav has started singing the blues"
CLAY, TAXI, DOOR = "stock/order_clay", "taxi/book_taxi", "building/unlock_door"


@pytest.fixture(scope="package")
def index(embeddings):
    return OctopusIndex.from_tools(studio_tools(), embedding_provider=embeddings)


@pytest.fixture
def store():
    return InMemoryStore()


@pytest.fixture
def experience(index, store):
    with Experience(index, store) as experience:
        yield experience


@pytest.fixture
def days(monkeypatch):
    """Moves the clock of experience forward."""
    passed = []
    clock = SimpleNamespace(time=lambda: time.time() + 86_400 * sum(passed))
    for module in ("experience", "tenant_cache", "record_store", "tool_use"):
        monkeypatch.setattr(f"langchain_octopus.experience.{module}.time", clock)
    return passed.append


def stored(store):
    items = store.search((ROOT,), limit=1000)
    return [Record.from_json(i.key, i.value) for i in items if i.namespace[-1] == "records"]


def weights(store):
    return sorted((record.capability_id, round(record.weight, 2)) for record in stored(store))


def select(experience, request, **options):
    """A first turn's binding, once the records have loaded."""
    scope = options.get("scope")
    experience.flush()
    experience.usage(experience.index.snapshot(), scope and scope.tenant)
    experience.flush()
    selector = OctopusToolSelector(experience.index, experience=experience, **options)
    return NodeContestant(selector).select([("user", request)])


def part(binding, key):
    """What the event says that experience did for a tool."""
    matches = binding.event["chosen"] + binding.event["near_misses"]
    return next((m["experience"] for m in matches if m["capability_id"] == key), 0)
