import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest

from langchain_octopus import DefaultEmbeddings
from langchain_octopus.embeddings.onnx import REPOSITORY, fetch_model


@pytest.fixture
def embeddings(uncached_embeddings):
    return uncached_embeddings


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


FORKING = """
import os, signal, sys, threading
from langchain_octopus import DefaultEmbeddings

model = DefaultEmbeddings()
expected = model.embed_query("send an email"), model.embed_documents(["a tool", "another"])
stop = threading.Event()

def keep_busy():
    while not stop.is_set():
        model.embed_query("a long request " * 30)

threading.Thread(target=keep_busy).start()
for is_used in (True, False):
    if not (child := os.fork()):
        signal.alarm(60)
        if is_used:
            assert expected[0] == model.embed_query("send an email")
            assert expected[1] == model.embed_documents(["a tool", "another"])
        sys.exit()  # as gunicorn's workers leave, through every destructor
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
stop.set()
"""


def test_a_child_forked_while_the_model_is_in_use_embeds_and_exits():
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}

    run = subprocess.run(
        [sys.executable, "-c", FORKING], env=environment, capture_output=True, text=True
    )

    assert run.stdout.split() == ["0", "0"], run.stderr


def test_threads_get_the_vectors_that_one_alone_gets(embeddings):
    texts = [f"send {count} emails to the team" for count in range(40)]
    alone = list(map(embeddings.embed_query, texts))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(embeddings.embed_query, texts)) == alone
