import os
import re
import subprocess
import sys

import huggingface_hub
import pytest

from langchain_octopus import DefaultEmbeddings
from langchain_octopus.embeddings.onnx import REPOSITORY, fetch_model


@pytest.fixture
def downloads(monkeypatch):
    """An empty cache, and a hub that serves the real files. Lists what was downloaded."""
    model, tokenizer = fetch_model()
    cache = {}

    def download(repository, file, *, revision):
        cache[repository, file, revision] = str(model if file.endswith(".onnx") else tokenizer)
        return cache[repository, file, revision]

    def look_up(repository, file, *, revision):
        return cache.get((repository, file, revision))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", look_up)
    return cache


def test_offline_with_an_empty_cache_the_error_says_what_to_run(tmp_path):
    code = "import langchain_octopus as o; o.OctopusIndex.from_tools([{'name': 'ping'}])"
    offline = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}

    run = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | offline, capture_output=True, text=True
    )

    error = run.stderr.splitlines()[-1]
    assert error.startswith("langchain_octopus.errors.EmbeddingError")
    assert "`langchain-octopus setup-models`" in error


def test_the_first_use_downloads_a_pinned_revision_and_logs_one_line(downloads, caplog):
    model = DefaultEmbeddings()
    assert not downloads

    model.embed_query("first")
    model.embed_query("second")
    DefaultEmbeddings().embed_query("from the cache")

    (line,) = caplog.messages
    assert f"Downloading the embedding model {REPOSITORY}" in line
    (revision,) = {revision for _, _, revision in downloads}
    assert re.fullmatch("[0-9a-f]{40}", revision)


def test_a_vector_does_not_depend_on_the_rest_of_its_batch(embeddings):
    alone = embeddings.embed_query("send an email")

    assert embeddings.embed_documents(["send an email", "word " * 2000, ""])[0] == alone
