"""`OctopusIndex`: the public face of the catalog."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import LanguageModelLike
from langchain_core.tools import BaseTool
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from langchain_octopus import sources as builtin
from langchain_octopus._core.cancelling import to_cancellable_thread
from langchain_octopus.capability import Capability, CapabilityUpdateReport
from langchain_octopus.embeddings import DefaultEmbeddings
from langchain_octopus.embeddings.encoder import Encoder
from langchain_octopus.errors import ConcurrentUpdateError, ConfigurationError, DiscoveryError
from langchain_octopus.index.generation import ModelHint, StoredHints
from langchain_octopus.index.hints.combining import export_hints
from langchain_octopus.index.hints.enrich import Enrichment, EnrichReport, check_enrich_options
from langchain_octopus.index.hints.names import unmatched, warn_of_unmatched
from langchain_octopus.index.hints.reading import HintsOption, read_hints
from langchain_octopus.index.merge import Catalog, Discovery, discover, failures, merge, why_empty
from langchain_octopus.index.options import (
    IndexOptions,
    StrPath,
    check_options,
    checked_sources,
    client_store,
    split_options,
    trust_settings,
)
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.index.storage.folder_store import FolderStore
from langchain_octopus.index.trust.audit import AuditReport, audit
from langchain_octopus.index.trust.quarantine import approving
from langchain_octopus.index.versions import Base, Mode, Versions
from langchain_octopus.sources.base import CapabilitySource
from langchain_octopus.sources.descriptors import Executor, compacted, describe
from langchain_octopus.sources.python import PythonToolSource, ToolLike

if TYPE_CHECKING:
    from langchain_octopus.graph.retriever import OctopusRetriever

logger = logging.getLogger(__name__)


# Each round of a race has a winner, so this many writers can start at once and all succeed.
_retry_on_conflict = retry(
    retry=retry_if_exception_type(ConcurrentUpdateError),
    stop=stop_after_attempt(8),
    wait=wait_random_exponential(0.05, max=2),
    reraise=True,
)


class OctopusIndex:
    """A searchable catalog of tools, stored in Chroma.

    Args:
        sources: Where tools are discovered, and through which they run.
        index_path: The folder of the index. Without it or `client`, the index is in memory.
            With `client`, it only names the index, so that a server can hold several.
        embedding_provider: Any LangChain `Embeddings`. The default is a small English model.
        client: A Chroma client, to keep the index on a server.
        executor: Runs tools that are only records: `executor(capability, arguments)`,
            sync or async.
        trust: Source id to whether it is trusted. By default only Python tools are.
        pin: Quarantine any tool whose definition changes, until it is approved.
        strict: Reject definitions that need repair. Like `trust` and `pin`, it takes effect at
            the next create or update, and is stored: leave it `None` to keep what was set.
        hints: Example requests and companions that help to rank tools, as a mapping or the path
            of a JSON file: `{"git/git_commit": {"examples": [...], "needs": ["git/git_add"]}}`.
            They are stored by `from_tools`, by `load`, or else with the next change, in place of
            all that were passed before. `{}` removes those, and `None` keeps them.

    Example:
        ```python
        index = OctopusIndex.from_tools([send_email, book_room])
        agent = create_agent(model, middleware=[OctopusMiddleware(index)])
        ```
    """

    def __init__(
        self,
        sources: Iterable[CapabilitySource] = (),
        index_path: StrPath | None = None,
        *,
        embedding_provider: Embeddings | None = None,
        client: Any = None,
        executor: Executor | None = None,
        trust: Mapping[str, bool] | None = None,
        pin: bool | None = None,
        strict: bool | None = None,
        hints: HintsOption | None = None,
    ) -> None:
        self._sources = checked_sources(sources)
        check_options(index_path, client, executor)
        self._executor = executor
        self._settings = trust_settings(trust, pin, strict)
        self._hints = None if hints is None else read_hints(hints)
        self._hints_are_stored = False
        self._unmatched_hints: set[str] = set()
        self._removed: set[str] = set()
        self._descriptors: dict[str, tuple[Capability, BaseTool]] = {}
        self.folder = None
        """The folder of an index on disk."""
        if index_path is not None and client is None:
            self.folder = Path(index_path).expanduser().absolute()
        self._versions = Versions(
            FolderStore(self.folder) if self.folder else client_store(client, index_path),
            Encoder(DefaultEmbeddings() if embedding_provider is None else embedding_provider),
            shared=index_path is not None or client is not None,
        )
        self.report: CapabilityUpdateReport | None = None
        """What the last change made through this object did."""

    @classmethod
    def from_tools(
        cls,
        tools: Iterable[ToolLike],
        index_path: StrPath | None = None,
        **options: Unpack[IndexOptions],
    ) -> Self:
        """Index BaseTools, functions and capability records, ready at once.

        An index already at `index_path` is updated, so only what changed is embedded.
        """
        source = PythonToolSource(tools)
        discoveries = [Discovery(source, source.result())]
        if (causes := why_empty(discoveries)) is not None:
            raise ConfigurationError(f"from_tools() got no usable tool. Pass at least one.{causes}")
        index = cls([source], index_path, **options)
        index._edit("create_or_update", lambda old: merge(old, discoveries, alone=False))
        return index

    @classmethod
    def from_sources(
        cls,
        sources: Iterable[CapabilitySource],
        index_path: StrPath | None = None,
        **options: Unpack[IndexOptions],
    ) -> Self:
        """An index over `sources`. Nothing is contacted until `create` or `update`."""
        return cls(sources, index_path, **options)

    @classmethod
    def from_mcp_registry(cls, url: str, index_path: StrPath | None = None, **options: Any) -> Self:
        """`from_sources` over one `McpRegistrySource`, whose options it takes as well."""
        ours, theirs = split_options(options)
        return cls([builtin.McpRegistrySource(url, **theirs)], index_path, **ours)

    @classmethod
    def from_api(cls, url: str, index_path: StrPath | None = None, **options: Any) -> Self:
        """`from_sources` over one `ApiCapabilitySource`, whose options it takes as well."""
        ours, theirs = split_options(options)
        return cls([builtin.ApiCapabilitySource(url, **theirs)], index_path, **ours)

    @classmethod
    def load(
        cls,
        index_path: StrPath | None = None,
        sources: Iterable[CapabilitySource] = (),
        **options: Unpack[IndexOptions],
    ) -> Self:
        """Open a stored index, contacting no source.

        Credentials are never stored, so pass `sources` again to run or update its tools.
        It writes only if `hints` are given and differ from the stored ones.
        """
        if index_path is None and options.get("client") is None:
            raise ConfigurationError("load() needs the index's folder (index_path=) or client=.")
        index = cls(sources, index_path, **options)
        index.snapshot()
        index._store_host_hints()
        return index

    async def create(self) -> CapabilityUpdateReport:
        """Build the index from these sources alone, in place of any that is there."""
        return await self._discover(self._sources, "create")

    async def update(self) -> CapabilityUpdateReport:
        """Bring the index up to date with these sources, leaving other sources' tools alone."""
        return await self._discover(self._sources, "update")

    async def add_source(self, source: CapabilitySource) -> CapabilityUpdateReport:
        """Add or refresh one source, contacting no other."""
        report = await self._discover(checked_sources([source]), "update", revive=True)
        self._sources = [*(other for other in self._sources if other is not source), source]
        self._descriptors = {}
        return report

    async def remove_source(self, source_id: str) -> CapabilityUpdateReport:
        """Remove one source's tools, contacting none. This object's updates then skip it."""

        def change(old: Catalog) -> Catalog:
            known = sorted({capability.source_id for capability in old.capabilities.values()})
            if source_id not in known:
                raise ConfigurationError(f"There is no source {source_id!r} among {known[:20]}.")
            return old.without([source_id])

        report = await to_cancellable_thread(self._edit, "update", change)
        self._removed.add(source_id)
        return report

    async def rebuild(self) -> CapabilityUpdateReport:
        """Embed the stored tools again with this object's model, contacting no source."""
        return await to_cancellable_thread(self._edit, "rebuild", lambda old: old)

    async def enrich(
        self,
        chat_model: LanguageModelLike,
        *,
        language: str = "English",
        max_concurrency: int = 4,
        rewrite: bool = False,
    ) -> EnrichReport:
        """Have a chat model write hints for the tools that are new or changed, and store them.

        Hints are saved as they arrive, and on cancellation, so another run asks only for the
        rest. Those passed as `hints=` stay in force.

        Args:
            chat_model: Any LangChain chat model. It is sent the ids, descriptions and arguments
                of usable tools, and asked about up to 25 in each call.
            language: The language in which your users write, for the example requests.
            max_concurrency: The most calls at once.
            rewrite: Also ask for tools whose hints are up to date, as for a better model.

        Returns:
            The tools that got hints, and the cause for each that did not. A failed call or a
            malformed reply does not raise; after three in a row, no more calls are started.

        Raises:
            ConfigurationError: An argument is wrong.
            EmbeddingError: The examples could not be embedded.
            StorageError: There is no index yet, or it could not be written.

        Example:
            ```python
            report = await index.enrich(init_chat_model("openai:gpt-5-mini"))
            print(len(report.written), report.failed)
            ```
        """
        check_enrich_options(chat_model, language, max_concurrency)
        await to_cancellable_thread(self._store_host_hints)
        snapshot = await asyncio.to_thread(self.snapshot)
        enrichment = Enrichment(
            snapshot.generation,
            chat_model,
            self._store_model_hints,
            language=language,
            max_concurrency=max_concurrency,
        )
        report = await enrichment.run(rewrite=rewrite)
        for cause, count in Counter(report.failed.values()).items():
            logger.warning("Tools that got no hints: %d; %s.", count, cause)
        return report

    def export_hints(self) -> dict[str, dict[str, list[str]]]:
        """Give the hints in force, the host's and the chat model's, in the shape of `hints=`.

        Returns:
            A plain JSON copy, by capability id. It includes the host's hints for tools that are
            absent or quarantined, so that passing it back loses none.

        Raises:
            StorageError: There is no index yet, or it could not be read.

        Example:
            ```python
            hints = index.export_hints()
            hints["git/git_commit"]["examples"].append("save my work")
            index = OctopusIndex.load("data/index", hints=hints)
            ```
        """
        return export_hints(self.snapshot().generation)

    def approve(self, *capability_ids: str) -> CapabilityUpdateReport:
        """Release quarantined tools, as this object last saw them, until they change again."""
        shown = self.snapshot(refresh=False).generation
        return self._edit(
            "update", lambda old: replace(old, trust=approving(old.trust, shown, capability_ids))
        )

    def audit(self) -> AuditReport:
        """Repairs, rejections, quarantine, near-duplicates, and descriptions too poor to find."""
        return audit(self.snapshot())

    @property
    def all_capabilities(self) -> tuple[Capability, ...]:
        """Every stored capability, the rejected and the quarantined among them."""
        return self.snapshot().generation.capabilities

    @property
    def capabilities(self) -> tuple[Capability, ...]:
        """The capabilities that can be selected."""
        return self.snapshot().capabilities

    def snapshot(self, *, refresh: bool = True) -> Snapshot:
        """The generation that selection reads. With `refresh`, look for a newer one first."""
        return self._versions.snapshot(refresh=refresh)

    def get_tool(self, capability_id: str) -> BaseTool:
        """The `BaseTool` that stands for a capability, and runs it."""
        if (capability := self.snapshot().by_id.get(capability_id)) is None:
            raise ConfigurationError(
                f"The index has no usable tool with the id {capability_id!r}. "
                "index.capabilities lists those it has."
            )
        return self.descriptor(capability)

    def descriptor(self, capability: Capability, *, compact: bool = False) -> BaseTool:
        """`get_tool` for a capability of a snapshot in hand."""
        cached = self._descriptors.get(capability.capability_id)
        if cached is None or cached[0] is not capability:
            cached = capability, describe(capability, self._sources, self._executor)
            self._descriptors[capability.capability_id] = cached
        return compacted(cached[1], capability) if compact else cached[1]

    def as_retriever(self, **options: Any) -> "OctopusRetriever":
        """A retriever over the tools. `options` are `k`, `scope`, `policy` and `experience`."""
        from langchain_octopus.graph.retriever import OctopusRetriever

        return OctopusRetriever(index=self, **options)

    def close(self) -> None:
        """Close the sources' connections, which ends the MCP servers that they started."""
        for source in self._sources:
            if close := getattr(source, "close", None):
                close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @_retry_on_conflict
    async def _discover(
        self, sources: Sequence[CapabilitySource], mode: Mode, *, revive: bool = False
    ) -> CapabilityUpdateReport:
        if not sources:
            raise ConfigurationError(
                f"{mode}() has no sources to read, and sources are never stored. Pass them: "
                "OctopusIndex.from_sources([...], index_path=...)."
            )
        # The base is read first, so that a listing older than the index can never overwrite it.
        base = await asyncio.to_thread(self._versions.base, mode)
        discoveries = await discover(sources)
        if mode != "update" and (causes := why_empty(discoveries)) is not None:
            raise DiscoveryError(
                f"No source gave any tool, so the index was left as it was. Check them.{causes}"
            )

        def change(old: Catalog) -> Catalog:
            new = merge(old, discoveries, alone=mode == "create")
            if revive:
                self._removed -= new.origins.keys()
            return new.without(self._removed)

        return await to_cancellable_thread(self._commit, base, change, failures(discoveries))

    @_retry_on_conflict
    def _edit(self, mode: Mode, change: Callable[[Catalog], Catalog]) -> CapabilityUpdateReport:
        return self._commit(self._versions.base(mode), change, {})

    def _commit(
        self, base: Base, change: Callable[[Catalog], Catalog], failed: dict[str, str]
    ) -> CapabilityUpdateReport:
        def configured(old: Catalog) -> Catalog:
            new = change(old)
            # Stored once, so that a long-lived updater does not undo hints that were set later.
            if not self._hints_are_stored or base.generation is None:
                new = replace(new, hints=self._with_host_hints(new.hints))
            return replace(new, trust=new.trust.model_copy(update=self._settings))

        report = self._versions.commit(base, configured)
        report = report.model_copy(update={"failed_sources": failed})
        _log(report)
        self._note_hints_stored()
        self._descriptors = {}
        self.report = report
        return report

    @_retry_on_conflict
    def _store_host_hints(self) -> None:
        if self._hints is not None and not self._hints_are_stored:
            self._versions.commit_hints(self._with_host_hints)
            self._note_hints_stored()

    @_retry_on_conflict
    def _store_model_hints(self, hints: Mapping[str, ModelHint]) -> None:
        self._versions.commit_hints(
            lambda stored: stored.model_copy(update={"model": {**stored.model, **hints}})
        )

    def _with_host_hints(self, stored: StoredHints) -> StoredHints:
        if self._hints is None:
            return stored
        return stored.model_copy(update={"host": self._hints})

    def _note_hints_stored(self) -> None:
        """Record that `hints=` is stored, and warn once of each name in it that matches no tool."""
        self._hints_are_stored = True
        generation = self.snapshot(refresh=False).generation
        names = unmatched(generation)
        new_names = [name for name in names if name not in self._unmatched_hints]
        warn_of_unmatched(new_names, generation.capabilities)
        self._unmatched_hints = set(names)


def _log(report: CapabilityUpdateReport) -> None:
    for source, cause in report.failed_sources.items():
        logger.warning("The source %r failed; any tools it had are kept: %r", source, cause)
    for key in (*report.added, *report.changed):
        for repair in report.repairs.get(key, ()):
            logger.debug("Repaired %r: %s at %r", key, repair.code, repair.path)
    for verdict, ids in (("rejected", report.rejected), ("quarantined", report.quarantined)):
        if ids:
            logger.warning("Tools %s: %d; see index.audit(): %r", verdict, len(ids), list(ids)[:5])
