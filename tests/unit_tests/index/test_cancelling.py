"""Cancelled work stops, and changes nothing."""

import asyncio
import json
import signal
import threading

import pytest
from langchain_core.embeddings import Embeddings
from typer.testing import CliRunner

from langchain_octopus import OctopusIndex
from langchain_octopus._core.cancelling import stop_if_cancelled
from langchain_octopus.cli import app, options
from langchain_octopus.index.storage import folder_store
from tests.benchmarks.faults import MODEL, Depot
from tests.servers import wait_until
from tests.unit_tests.index.test_updates import files


class Interrupted(Embeddings):
    """Presses Ctrl-C during each batch of tools, once `armed`."""

    def __init__(self):
        self.armed, self.batches = False, 0

    def embed_query(self, text):
        return MODEL.embed_query(text)

    def embed_documents(self, texts):
        if self.armed and any("count" in text.split() for text in texts):
            self.batches += 1
            press_ctrl_c()
        return MODEL.embed_documents(texts)


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    wait_until(is_cancelled)


def is_cancelled():
    try:
        stop_if_cancelled()
    except asyncio.CancelledError:
        return True
    return False


@pytest.mark.parametrize("size", [5, 400], ids=["in the last batch", "in the first of several"])
@pytest.mark.parametrize("method", ["create", "update"])
def test_a_cancelled_change_stops_embedding(tmp_path, method, size):
    model, depot = Interrupted(), Depot("main", 0, 3)
    index = OctopusIndex([depot], tmp_path, embedding_provider=model)
    asyncio.run(index.create())
    before = files(tmp_path)
    model.armed, depot.size = True, size

    with pytest.raises(KeyboardInterrupt):
        asyncio.run(getattr(index, method)())

    assert model.batches == 1
    assert files(tmp_path) == before
    assert len(index.capabilities) == 3


def test_a_change_cancelled_after_writing_is_not_published(tmp_path, monkeypatch):
    depot, write = Depot("main", 0, 3), folder_store.write_directory
    index = OctopusIndex([depot], tmp_path, embedding_provider=MODEL)
    asyncio.run(index.create())
    before, depot.size = sorted(tmp_path.rglob("*")), 4
    monkeypatch.setattr(folder_store, "write_directory", lambda *a: (write(*a), press_ctrl_c()))

    with pytest.raises(KeyboardInterrupt):
        asyncio.run(index.update())

    assert sorted(tmp_path.rglob("*")) == before
    assert len(index.capabilities) == 3


def test_ctrl_c_stops_the_index_command(tmp_path, monkeypatch):
    model = Interrupted()
    model.armed = True
    monkeypatch.setattr(options, "make_embeddings", lambda name: model)
    file = tmp_path / "tools.json"
    file.write_text(json.dumps([{"name": f"count_{number}"} for number in range(400)]))

    result = CliRunner().invoke(app, ["index", str(file), "--index-path", str(tmp_path / "index")])

    assert (result.exit_code, model.batches) == (130, 1)
    assert not (tmp_path / "index").exists()
