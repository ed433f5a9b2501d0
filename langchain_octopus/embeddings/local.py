"""Any sentence-transformers model, from the Hugging Face Hub or a folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from langchain_octopus._core.forking import ForkSafeLock
from langchain_octopus.embeddings.base import ArrayEmbeddings, Vectors
from langchain_octopus.errors import ConfigurationError, EmbeddingError, MissingExtraError

# E5 was trained with these prefixes but does not ship them. Its instruct models take others.
_E5 = re.compile(r"\be5-(small|base|large)(?!.*instruct)", re.IGNORECASE)
_E5_PROMPTS = {"query": "query: ", "passage": "passage: "}


def load_model(
    kind: Literal["SentenceTransformer", "CrossEncoder"], name: str, device: str | None, owner: str
) -> Any:
    """Load a hub model or a folder. `owner` is the class that errors name."""
    try:
        import sentence_transformers
        import torch  # type: ignore[import-not-found, unused-ignore]
    except ImportError as error:
        raise MissingExtraError.for_extra("sentence-transformers", owner) from error
    if device is not None:
        try:
            torch.zeros(1, device=device).cpu()
        except Exception as error:  # each backend has its own type, AssertionError among them
            raise ConfigurationError(
                f"{owner}(device={device!r}): torch cannot use that device here. "
                'Pass one that it can, such as "cpu", or leave it out.'
            ) from error
    try:
        return getattr(sentence_transformers, kind)(name, device=device, trust_remote_code=False)
    except Exception as error:
        if "trust_remote_code" in str(error):
            fix = "It needs code of its own, which is never run. Choose another model."
        elif Path(name).is_dir():
            fix = "Check that the folder holds a whole model, as its save() method writes it."
        else:
            fix = (
                "Check the name, and that the Hugging Face Hub is reachable "
                "or the model is cached under HF_HOME."
            )
        raise EmbeddingError(
            f"{owner} could not load the model {name!r} ({type(error).__name__}). {fix}"
        ) from error


class LocalEmbeddingProvider(ArrayEmbeddings):
    """Embeds in this process with sentence-transformers. The model loads on first use.

    Args:
        model_name: A model on the Hugging Face Hub, such as "Qwen/Qwen3-Embedding-0.6B".
        model_path: A folder that holds a model, in place of `model_name`.
        device: A torch device, such as "cpu" or "cuda:1". By default, the best one present.
        query_prompt: Goes before each request. By default, the model's own; "" for none.
        document_prompt: The same for each tool's text.

    Raises:
        ConfigurationError: Unless exactly one of `model_name` and `model_path` is given, or if
            the folder does not exist.

    Example:
        ```python
        embeddings = LocalEmbeddingProvider("intfloat/e5-small-v2")
        index = OctopusIndex.from_tools(tools, embedding_provider=embeddings)
        ```
    """

    def __init__(
        self,
        model_name: str | None = None,
        *,
        model_path: str | os.PathLike[str] | None = None,
        device: str | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
    ) -> None:
        if bool(model_name) == bool(model_path):
            raise ConfigurationError(
                "LocalEmbeddingProvider takes exactly one of model_name= and model_path=, such as "
                'model_name="sentence-transformers/all-MiniLM-L6-v2".'
            )
        folder = Path(model_path or str(model_name)).expanduser().absolute()
        if model_path and not folder.is_dir():
            raise ConfigurationError(
                f"LocalEmbeddingProvider(model_path={str(model_path)!r}): there is no such folder. "
                "For a model on the Hugging Face Hub, pass model_name=."
            )
        # A path does not identify a model, so an index knows a folder's by its vectors alone.
        self.model_name = None if folder.is_dir() else model_name
        self._location = self.model_name or str(folder)
        self._device = device
        self._query_prompt = query_prompt
        self._document_prompt = document_prompt
        self._lock = ForkSafeLock()
        self._model: Any = None

    def encode(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        # Held throughout: a call sets padding and truncation on the shared tokenizer.
        with self._lock:
            if self._model is None:
                self._model = load_model(
                    "SentenceTransformer", self._location, self._device, type(self).__name__
                )
            encode = self._model.encode_query if queries else self._model.encode_document
            vectors = encode(
                list(texts),
                prompt=self._prompt(queries),
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32)

    def _prompt(self, queries: bool) -> str:
        given = self._query_prompt if queries else self._document_prompt
        if given is not None:
            return given
        # Looked up here because sentence-transformers gives every model an empty "document"
        # prompt, which hides one saved as "passage".
        prompts: dict[str, str] = self._model.prompts
        if not any(prompts.values()) and _E5.search(Path(self._location).name):
            prompts = _E5_PROMPTS
        names = ["query"] if queries else ["document", "passage", "corpus"]
        for name in (*names, self._model.default_prompt_name):
            if prompts.get(name):
                return prompts[name]
        return ""
