"""The default model: all-MiniLM-L6-v2, quantised to int8, on onnxruntime."""

import json
import logging
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from langchain_octopus.embeddings.base import ArrayEmbeddings, Vectors
from langchain_octopus.errors import EmbeddingError

logger = logging.getLogger(__name__)

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 128
_MAX_THREADS = 8


def fetch_model(*, download: bool = True) -> list[Path]:
    """The paths of the model and its tokenizer, downloaded if they are not in the cache."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(REPOSITORY, file, revision=REVISION) for file in _FILES]
    if all(isinstance(path, str) for path in cached):
        return [Path(str(path)) for path in cached]
    offline = constants.HF_HUB_OFFLINE
    unavailable = EmbeddingError(
        f"The embedding model {REPOSITORY} is not on this machine and was not downloaded"
        f"{', because HF_HUB_OFFLINE is set' if offline else ''}. With "
        f"network access, run `hf download {REPOSITORY} {' '.join(_FILES)} --revision {REVISION}`; "
        "for an offline host, run it with HF_HOME set to a folder, and ship that folder."
    )
    if offline or not download:
        raise unavailable
    logger.warning("Downloading the embedding model %s (23 MB, first use only)", REPOSITORY)
    try:
        return [Path(hf_hub_download(REPOSITORY, file, revision=REVISION)) for file in _FILES]
    except Exception as error:
        raise unavailable from error


class DefaultEmbeddings(ArrayEmbeddings):
    """A small English model that needs no torch and no key. It downloads on first use."""

    model_name = REPOSITORY

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None
        self._pools: dict[int, ThreadPoolExecutor] = {}

    @property
    def _workers(self) -> ThreadPoolExecutor:
        """One pool for each process: a forked worker inherits a pool but not its threads."""
        with self._lock:
            if (process := os.getpid()) not in self._pools:
                self._pools[process] = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
            return self._pools[process]

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        self._load()
        # The model runs on one core, which for short texts is as fast as on several. The cores
        # are better spent on a text each.
        embed = self._workers.map if len(texts) > 1 else map
        return np.stack(list(embed(self._embed, texts)))

    def _embed(self, text: str) -> Vectors:
        # One text a run: nothing is padded, and since int8 ranges are measured over the whole
        # batch, it is also the only way for a text always to get the same vector.
        session, tokenizer = self._load()
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        pooled: Vectors = session.run(None, feed)[0][0].sum(axis=0)
        return pooled / np.linalg.norm(pooled)

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            if self._loaded is None:
                model, tokenizer = fetch_model()
                self._loaded = _open_session(model), _open_tokenizer(tokenizer)
            return self._loaded


def _open_session(path: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _open_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    # Set in the file's own format, because tokenizers 0.x (which transformers pins) and 1.x
    # have different setters. Only 1.x has, and needs, `compile`.
    spec = json.loads(path.read_bytes())
    spec["padding"] = None
    spec["truncation"]["max_length"] = _MAX_TOKENS
    tokenizer = Tokenizer.from_str(json.dumps(spec))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
