from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from langchain_octopus.errors import ConfigurationError, EmbeddingError
from langchain_octopus.selection.reranker import CrossEncoderReranker

TEXTS = ["Book a taxi ride.", "Get the weather forecast for a city.", "Send an email."]


@pytest.fixture(scope="module")
def reranker():
    return CrossEncoderReranker()


def test_each_thread_gets_the_best_text_for_its_query(reranker):
    queries = ["I need a taxi", "What's the weather in Oslo?", "Email Sam the report"]

    with ThreadPoolExecutor(3) as pool:
        scores = list(pool.map(lambda query: reranker(query, TEXTS), queries))

    assert np.argmax(scores, axis=1).tolist() == [0, 1, 2]


def test_one_text_longer_than_the_model_reads_gets_one_plain_float(reranker):
    assert [type(score) for score in reranker("taxi " * 600, ["ride " * 600])] == [float]


def test_a_wrong_name_or_device_is_explained():
    with pytest.raises(EmbeddingError, match="Check the name"):
        CrossEncoderReranker("not/a/model")("taxi", TEXTS)
    with pytest.raises(ConfigurationError, match="device='gpu'"):
        CrossEncoderReranker(device="gpu")("taxi", TEXTS)
