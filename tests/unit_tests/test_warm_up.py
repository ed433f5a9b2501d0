import json
import subprocess
import sys
import threading

import pytest

from langchain_octopus import Octopus, OctopusIndex, SelectionPolicy, awarm_up, warm_up
from langchain_octopus.errors import ConfigurationError, IndexNotFoundError
from tests.support.studio import studio_tools


@pytest.fixture(scope="module")
def index(embeddings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    return OctopusIndex.from_tools(studio_tools(), folder, embedding_provider=embeddings)


def test_the_first_selection_then_loads_nothing_even_in_a_forked_worker(index):
    host = [sys.executable, "-m", "tests.support.cold_host", index.folder]
    loaded_by = json.loads(subprocess.check_output(host, timeout=240))

    assert {"onnxruntime", "tokenizers"} <= set(loaded_by["warm_up"])
    assert loaded_by["selection"] == []
    assert loaded_by["warm_up_in_worker"] == ["an ONNX session"]
    assert loaded_by["selection_in_worker"] == []


async def test_the_policys_models_are_run_off_the_event_loop(index):
    threads = {}

    def analyzer(text):
        threads["analyzer"] = threading.current_thread()
        return [text]

    def reranker(intent, texts):
        threads["reranker"] = threading.current_thread()
        return [0.0] * len(texts)

    await awarm_up(index, policy=SelectionPolicy(analyzer=analyzer, reranker=reranker))

    assert threads.keys() == {"analyzer", "reranker"}
    assert threading.current_thread() not in threads.values()


def test_a_missing_index_is_reported(tmp_path):
    with pytest.raises(IndexNotFoundError, match="no index"):
        warm_up(OctopusIndex(index_path=tmp_path))


def test_wrong_arguments_are_explained(index):
    with pytest.raises(ConfigurationError, match=r"warm_up\(octopus.index"):
        warm_up(Octopus(index))
    with pytest.raises(ConfigurationError, match="takes a SelectionPolicy"):
        warm_up(index, policy={"ttl": 2})
