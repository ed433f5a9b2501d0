"""Options that commands share, and the objects that they stand for."""

from pathlib import Path
from typing import Annotated, Any

import typer

from langchain_octopus.embeddings import DefaultEmbeddings, LocalEmbeddingProvider
from langchain_octopus.selection.policy import SelectionPolicy


def _limit(least: int, meaning: str) -> Any:
    return typer.Option(min=least, help=meaning, rich_help_panel="Policy")


Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")]
Model = Annotated[
    str | None,
    typer.Option(help="A sentence-transformers model, by name or folder, in place of the default."),
]
Classic = Annotated[
    bool,
    typer.Option("--classic", help="Use Brown Octopus's pipeline.", rich_help_panel="Policy"),
]
MaxPerIntent = Annotated[int | None, _limit(1, "The most tools that one intent brings in.")]
MaxActive = Annotated[int | None, _limit(1, "The most tools bound at once.")]
Ttl = Annotated[int | None, _limit(0, "The most turns that an unused tool stays bound.")]


def make_policy(*, classic: bool, **limits: int | None) -> SelectionPolicy:
    """The chosen policy, with those `limits` that were given."""
    given: dict[str, Any] = {name: value for name, value in limits.items() if value is not None}
    return SelectionPolicy.classic(**given) if classic else SelectionPolicy(**given)


def make_embeddings(model: str | None) -> DefaultEmbeddings | LocalEmbeddingProvider:
    """The model in the folder `model`, or of that name, or else the default."""
    if model is None:
        return DefaultEmbeddings()
    if Path(model).is_dir():
        return LocalEmbeddingProvider(model_path=model)
    return LocalEmbeddingProvider(model_name=model)
