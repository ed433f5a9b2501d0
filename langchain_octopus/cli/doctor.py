"""`langchain-octopus doctor`."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.text import Text

from langchain_octopus.cli import options, stored
from langchain_octopus.cli.output import ExitCode, answer, count, explain, fail, plain, table
from langchain_octopus.embeddings import DefaultEmbeddings
from langchain_octopus.embeddings.onnx import fetch_model
from langchain_octopus.errors import EmbeddingError, IndexNotFoundError, OctopusError
from langchain_octopus.index.catalog import Catalog
from langchain_octopus.index.discovery import discover, failures
from langchain_octopus.index.merge import merge
from langchain_octopus.index.source_list import SourceList
from langchain_octopus.selection.policy import SelectionPolicy
from langchain_octopus.sources import LocalMcpCatalogSource, source_for_file

_EXTRAS = {
    "mcp": ["langchain_mcp_adapters"],
    "sentence-transformers": ["sentence_transformers"],
    "redis": ["redis"],
    "server": ["fastapi", "uvicorn"],
}
_STYLES = {"ok": "green", "note": "yellow", "broken": "bold red"}


@dataclass(frozen=True)
class _Check:
    name: str
    status: Literal["ok", "note", "broken"]
    detail: str
    fix: str = ""


def doctor_command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="MCP configs whose servers to start and list."),
    ] = None,
    index_path: options.IndexPath = None,
    model: options.Model = None,
    as_json: options.Json = False,
    classic: options.Classic = False,
) -> None:
    """Check the model, extras, index and servers, and say how to fix each."""
    with Console(stderr=True).status("Checking"):
        checks = [_model(model), *_extras(), *([_parser()] if classic else [])]
        checks += _index(index_path, model, model_works=checks[0].status == "ok")
        for file in files or ():
            checks += _servers(file)
    broken = sum(check.status == "broken" for check in checks)
    rows = ((Text(c.status, _STYLES[c.status]), c.name, _advice(c)) for c in checks)
    value = {"ok": not broken, "checks": list(map(asdict, checks))}
    answer(as_json, value, table("Checks", rows, limit=None))
    if broken:
        fail(f"{count(broken, 'check')} failed.", ExitCode.CHECK_FAILED)


def _advice(check: _Check) -> Text:
    return Text("\n").join(filter(None, [plain(check.detail), plain(check.fix, "cyan")]))


def _model(model: str | None) -> _Check:
    try:
        provider = options.make_embeddings(model)
        if isinstance(provider, DefaultEmbeddings):
            try:
                fetch_model(download=False)
            except EmbeddingError:
                fix = "langchain-octopus setup-models"
                return _Check("model", "broken", f"{provider.model_name} is not downloaded", fix)
        provider.embed_query("ready")
    except OctopusError as error:
        return _Check("model", "broken", str(error))
    except Exception as error:  # the runtime and the tokenizer each have their own types
        fix = "Delete it from the Hugging Face cache, then: langchain-octopus setup-models"
        return _Check("model", "broken", f"It does not run: {error}", fix)
    return _Check("model", "ok", str(provider.model_name or model))


def _parser() -> _Check:
    try:
        SelectionPolicy.classic().analyzer("Send the report")
    except OctopusError as error:
        return _Check("classic", "broken", str(error))
    return _Check("classic", "ok", "a trained spaCy pipeline is installed")


def _extras() -> Iterator[_Check]:
    missing = [extra for extra, modules in _EXTRAS.items() if not all(map(find_spec, modules))]
    if installed := [extra for extra in _EXTRAS if extra not in missing]:
        yield _Check("extras", "ok", ", ".join(installed))
    for extra in missing:
        fix = f'pip install "langchain-octopus[{extra}]"'
        yield _Check("extras", "note", f"{extra} is optional, and not installed", fix)


def _index(index_path: Path | None, model: str | None, *, model_works: bool) -> Iterator[_Check]:
    folder = options.index_folder(index_path)
    try:
        snapshot = (
            stored.open_index(folder, model).snapshot()
            if model_works
            else stored.read_snapshot(folder)
        )
    except IndexNotFoundError:
        # A new installation has none, but one that was named should be there.
        fix = "langchain-octopus index FILE..."
        yield _Check("index", "broken" if index_path else "note", f"none at {folder}", fix)
    except OctopusError as error:
        yield _Check("index", "broken", explain(error))
    else:
        yield _Check("index", "ok", f"{count(len(snapshot.capabilities), 'tool')} at {folder}")
        if held := len(snapshot.generation.capabilities) - len(snapshot.capabilities):
            detail = f"{count(held, 'tool')} rejected or quarantined"
            yield _Check("index", "note", detail, "langchain-octopus audit")


def _servers(file: Path) -> Iterator[_Check]:
    source = None
    try:
        source = source_for_file(file)
        found = asyncio.run(discover([source]))
    except OctopusError as error:
        yield _Check(file.name, "broken", str(error))
        return
    finally:
        if isinstance(source, LocalMcpCatalogSource):
            source.close()
    tools = merge(Catalog(), found, SourceList([source]), alone=True).capabilities.values()
    counts = Counter(tool.source_id for tool in tools)
    for name in sorted({*found[0].result.successful_sources, *counts}):
        yield _Check(name, "ok", count(counts[name], "tool"))
    for name, cause in failures(found).items():
        yield _Check(name, "broken", cause, f"Check the server, and its entry in {file}")
