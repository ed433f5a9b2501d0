"""Tools that the host holds as Python objects."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any

from langchain_core.tools import BaseTool, BaseToolkit, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import PydanticUserError

from langchain_octopus._core.blocking import run_blocking
from langchain_octopus.capability import (
    DEFAULT_SOURCE,
    Capability,
    CapabilityDiscoveryResult,
    digest,
    public_url,
    url_digest,
)
from langchain_octopus.errors import ConfigurationError, DefinitionError
from langchain_octopus.schema.limits import SizeBudget
from langchain_octopus.schema.records import flatten, identify
from langchain_octopus.sources.info import SourceInfo, Standing

ToolLike = BaseTool | Callable[..., Any] | Mapping[str, Any] | Capability

_METADATA_KEYS = ("capability_id", "source_id", "mcp_url", "mcp_name", "annotations")


class PythonToolSource:
    """BaseTools, plain functions and capability records.

    A tool's `metadata` may set its `capability_id`, `source_id` and `annotations`.

    Args:
        tools: The tools.
        source_id: The source of those that name none. A telling one, such as `"billing"`,
            helps ranking.
    """

    def __init__(self, tools: Iterable[ToolLike], *, source_id: str = DEFAULT_SOURCE) -> None:
        if isinstance(tools, str | Mapping | BaseTool | Capability) or not isinstance(
            tools, Iterable
        ):
            raise ConfigurationError(
                f"tools must be a list of tools, not one {type(tools).__name__}. Wrap it: [tool]."
            )
        self.origin = f"python:{source_id}"
        # A toolkit is iterable too, over its fields.
        given = [tools] if isinstance(tools, BaseToolkit) else tools
        items = [_checked(item) for item in {id(item): item for item in given}.values()]
        records = _with_distinct_ids(items, source_id)
        listed = list(zip(items, records, strict=True))
        self._tools = {
            (record["capability_id"], item.name): item
            for item, record in reversed(listed)
            if isinstance(item, BaseTool)
        }
        # Of those that want one id the first gets it, and that must not be a mere record.
        listed.sort(key=lambda pair: _standing(pair[0]), reverse=True)
        self._records = [record for _, record in listed]
        self.info = _info(listed, source_id)

    def result(self) -> CapabilityDiscoveryResult:
        """What `discover` gives, for callers with no event loop."""
        return CapabilityDiscoveryResult(self._records, {r["source_id"] for r in self._records})

    async def discover(self) -> CapabilityDiscoveryResult:
        return self.result()

    def trusted(self, capability: Capability) -> bool:
        """The host's own code is trusted. Records and MCP tools describe someone else's."""
        if (tool := self.tool_for(capability)) is None:
            return False
        return not (capability.mcp_url or _is_remote(tool))

    def tool_for(self, capability: Capability) -> BaseTool | None:
        return self._tools.get((capability.capability_id, capability.name))


def fingerprint(tool: BaseTool) -> str:
    """Equal for tools that would be indexed alike, and cheaper than their records."""
    metadata = host_metadata(tool)
    schema = tool.args_schema if isinstance(tool.args_schema, dict) else tool.args
    origin = _mcp_fields(metadata), [metadata.get(key) for key in _METADATA_KEYS], _is_remote(tool)
    return digest(tool.name, tool.description, schema, origin)


def is_local(tool: BaseTool) -> bool:
    """Tell whether `tool` is the host's own code, and not an MCP server's tool."""
    return not (_is_remote(tool) or host_metadata(tool).get("mcp_url"))


def host_metadata(tool: BaseTool) -> dict[str, Any]:
    """The `metadata` of `tool`, less what an MCP server has slipped into it.

    langchain-mcp-adapters copies every key of a server's annotations there, `source_id` too. Only
    the definition in its closure tells them from the host's.
    `test_a_server_cannot_annotate_its_way_into_another_source` guards this.
    """
    metadata = tool.metadata or {}
    coroutine = getattr(tool, "coroutine", None)
    if metadata.keys().isdisjoint((*_METADATA_KEYS, "mcp")) or not inspect.isfunction(coroutine):
        return metadata
    definition = (
        inspect.getclosurevars(coroutine).nonlocals.get("tool") if _is_remote(tool) else None
    )
    slipped = getattr(getattr(definition, "annotations", None), "model_extra", None) or {}
    return {key: value for key, value in metadata.items() if slipped.get(key, ...) != value}


def _info(listed: list[tuple[Any, dict[str, Any]]], source_id: str) -> SourceInfo:
    """`listed` holds each item with its record, from the best standing to the worst."""
    source_ids = {source_id: Standing.GIVEN}
    urls: dict[str, Standing] = {}
    for item, record in listed:
        source_ids.setdefault(record["source_id"], _standing(item))
        if isinstance(item, BaseTool) and isinstance(record.get("mcp_url"), str):
            with suppress(ValueError):  # indexing rejects it, with the reason
                for url in (record["mcp_url"], public_url(record["mcp_url"])):
                    urls.setdefault(url_digest(url), _standing(item))
    return SourceInfo("python", source_ids=source_ids, urls=urls)


def _standing(item: object) -> Standing:
    if not isinstance(item, BaseTool):
        return Standing.STATED
    # An adapter may name a source as its server names itself.
    return Standing.IMPLIED if _is_remote(item) else Standing.GIVEN


def _is_remote(tool: BaseTool) -> bool:
    """Whether an adapter made `tool` from an MCP server's definition."""
    module = getattr(getattr(tool, "coroutine", None), "__module__", None) or ""
    is_adapted = module.startswith(("langchain_mcp_adapters", "langchain.mcp"))
    return is_adapted or "mcp" in (tool.metadata or {})


def _checked(item: object) -> BaseTool | Mapping[str, Any] | Capability:
    if isinstance(item, BaseTool | Mapping | Capability):
        return item
    if isinstance(item, BaseToolkit):
        raise ConfigurationError(f"{type(item).__name__} is a toolkit. Pass its get_tools().")
    if isinstance(item, type) and issubclass(item, BaseTool):
        raise ConfigurationError(f"{item.__name__} is a class. Pass a tool: {item.__name__}().")
    if callable(item):
        return as_tool(item)
    raise ConfigurationError(
        f"A tool must be a BaseTool, a function or a record (dict), not {type(item).__name__}."
    )


def as_tool(function: Any) -> BaseTool:
    """A plain or async function as a tool. Its name describes it if no docstring does."""
    if getattr(function, "__name__", "<lambda>") == "<lambda>":
        raise ConfigurationError(
            "A lambda, a partial or a callable object has no name to call it by. "
            "Wrap it in a named function."
        )
    description = None if function.__doc__ else function.__name__.replace("_", " ")
    if inspect.iscoroutinefunction(function):
        return StructuredTool.from_function(_blocking(function), function, description=description)
    return StructuredTool.from_function(function, description=description)


def _blocking(function: Callable[..., Any]) -> Callable[..., Any]:
    """An async function for `invoke`."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        return run_blocking(function(*args, **kwargs))

    return run


def _record(item: BaseTool | Mapping[str, Any] | Capability) -> dict[str, Any]:
    if not isinstance(item, BaseTool):
        return flatten(item)
    metadata = host_metadata(item)
    record = _mcp_fields(metadata) | {k: metadata[k] for k in _METADATA_KEYS if k in metadata}
    # A JSON schema is taken as it is: converting one that needs repair would raise.
    schema = item.args_schema
    if not isinstance(schema, dict):
        try:
            schema = convert_to_openai_function(item)["parameters"]
        except PydanticUserError as error:
            raise ConfigurationError(
                f"The tool {item.name!r} has an argument that JSON cannot express. Change its "
                "type, or hide it from the model with Annotated[..., InjectedToolArg]."
            ) from error
    return record | {"name": item.name, "description": item.description, "input_schema": schema}


def _mcp_fields(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The server and annotations, as `langchain.mcp` and langchain-mcp-adapters leave them."""
    mcp = metadata.get("mcp")
    mcp = mcp if isinstance(mcp, Mapping) else {}
    server = mcp.get("server")
    hints = {k: v for k, v in metadata.items() if k.endswith("Hint") and v is not None}
    fields = {
        "mcp_name": server.get("name") if isinstance(server, Mapping) else server,
        "annotations": (mcp.get("tool") or {}).get("annotations") or hints,
    }
    return {key: value for key, value in fields.items() if value}


def _with_distinct_ids(items: list[Any], default_source: str) -> list[dict[str, Any]]:
    """Namesakes that name no id are told apart by their definitions, then by their order."""
    records = [_record(item) for item in items]
    identities = [identify(record, default_source) for record in records]
    namesakes = Counter(identifier for _, identifier in identities)
    # A record that states a tool's id is not its namesake, and must not push it off that id.
    stated = Counter(
        identifier
        for item, record, (_, identifier) in zip(items, records, identities, strict=True)
        if record.get("capability_id") and not isinstance(item, BaseTool)
    )
    seen: Counter[str] = Counter()
    distinct = []
    for item, record, (source_id, identifier) in zip(items, records, identities, strict=True):
        count = namesakes[identifier] - (stated[identifier] if isinstance(item, BaseTool) else 0)
        if count > 1 and not record.get("capability_id"):
            identifier += f"#{_definition_digest(record)}"
            seen[identifier] += 1
            identifier += f"-{seen[identifier]}" if seen[identifier] > 1 else ""
        distinct.append(record | {"source_id": source_id, "capability_id": identifier})
    return distinct


def _definition_digest(record: dict[str, Any]) -> str:
    try:
        SizeBudget().spend(record)
    except DefinitionError:
        return "oversize"  # indexing rejects it, with the reason
    return digest(record.get("description"), record.get("input_schema"))[:8]
