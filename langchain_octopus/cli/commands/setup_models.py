"""`langchain-octopus setup-models`."""

from langchain_octopus.cli import options
from langchain_octopus.cli.output import key_values, print_result


def setup_models_command(model: options.Model = None, as_json: options.Json = False) -> None:
    """Fetch the embedding model ahead, for containers and offline hosts."""
    from huggingface_hub.constants import HF_HUB_CACHE

    provider = options.make_embeddings(model)
    dimensions = len(provider.embed_query("ready"))  # fetches it, and proves that it runs
    name = folder = model
    if provider.model_name:  # a model from the Hub, not from a folder
        name, folder = provider.model_name, HF_HUB_CACHE
    print_result(
        as_json,
        {"model": name, "dimensions": dimensions, "folder": folder},
        key_values(("Ready", f"{name}, {dimensions} dimensions"), ("Kept in", str(folder))),
    )
