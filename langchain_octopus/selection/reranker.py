"""A second opinion on the best candidates, from a model that reads request and tool together."""

from collections.abc import Sequence
from typing import Any

from langchain_octopus._core.forking import ForkSafeLock
from langchain_octopus.embeddings.local import load_model
from langchain_octopus.errors import ConfigurationError


class CrossEncoderReranker:
    """Scores texts against a query with a cross-encoder, which loads on first use.

    Args:
        model_name: A model on the Hugging Face Hub, or a folder that holds one.
        device: A torch device, such as "cpu" or "cuda:1". By default, the best one present.

    Raises:
        ConfigurationError: On first use, if the model is a classifier with several labels.
        MissingExtraError: On first use, if the `sentence-transformers` extra is not installed.

    Example:
        ```python
        policy = SelectionPolicy(reranker=CrossEncoderReranker())
        ```
    """

    def __init__(
        self, model_name: str = "cross-encoder/ms-marco-MiniLM-L6-v2", device: str | None = None
    ) -> None:
        self.model_name = model_name
        self._device = device
        self._lock = ForkSafeLock()
        self._model: Any = None

    def __call__(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """One score for each of `texts`, on the model's own scale. Higher is better."""
        if not texts:
            return []
        # Held throughout: a call sets padding and truncation on the shared tokenizer.
        with self._lock:
            if self._model is None:
                self._model = load_model(
                    "CrossEncoder", self.model_name, self._device, type(self).__name__
                )
            scores = self._model.predict([(query, text) for text in texts], show_progress_bar=False)
        if scores.ndim != 1:
            raise ConfigurationError(
                f"{self.model_name} is a classifier with {scores.shape[1]} labels. "
                "CrossEncoderReranker needs a reranking model, which gives one score."
            )
        return [float(score) for score in scores]
