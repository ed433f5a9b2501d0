"""The real default model, made to compute each vector once."""

from functools import cache

import numpy as np

from langchain_octopus import DefaultEmbeddings


def cached_default_model():
    """Gives exactly the vectors that a plain `DefaultEmbeddings` gives."""
    model = DefaultEmbeddings()
    encode, documents = model.encode, {}

    # A query's vector depends a little on the rest of its batch. A document's does not.
    @cache
    def encode_queries(texts):
        return encode(texts, queries=True)

    def encode_once(texts, *, queries):
        if queries:
            return encode_queries(tuple(texts)).copy()
        if new := list(set(texts).difference(documents)):
            documents.update(zip(new, encode(new, queries=False), strict=True))
        return np.stack([documents[text] for text in texts])

    model.encode = encode_once
    return model
