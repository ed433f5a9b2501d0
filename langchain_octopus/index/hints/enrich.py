"""Have a chat model write the hints that an index lacks."""

import asyncio
from collections.abc import Iterable, Sequence

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from langchain_octopus._core.progress import track
from langchain_octopus.capability import Capability, digest
from langchain_octopus.errors import ConfigurationError
from langchain_octopus.index.generation import Generation, ModelHint
from langchain_octopus.index.hints.batches import NeighbourFinder, split_into_batches
from langchain_octopus.index.hints.combining import host_entries
from langchain_octopus.index.hints.prompt import can_be_shown, write_prompt
from langchain_octopus.index.hints.reply import read_reply
from langchain_octopus.index.hints.saving import HintBuffer, Save
from langchain_octopus.index.trust.quarantine import definition

_MAX_FAILURES_IN_A_ROW = 3
_NO_ENTRY = "the reply had no usable entry for it"
_NO_ENTRIES = (
    "the reply had no JSON entry under any of the ids asked for; the model may have refused, run "
    "out of output tokens or ignored the format, so raise its limit or try a stronger one"
)
_UNFIT_ID = "not asked, because its id is too long or holds a URL or markup"


class EnrichReport(BaseModel, frozen=True):
    """What `OctopusIndex.enrich` did, by capability id.

    Example:
        ```python
        report = await index.enrich(chat_model)
        print(len(report.written), report.failed)
        ```
    """

    written: list[str] = []
    """The tools whose hints the model wrote, and that are stored."""
    failed: dict[str, str] = {}
    """The cause for each tool that got no new hints. The next run asks for these."""
    skipped_count: int = 0
    """How many tools had up-to-date hints already."""


def check_enrich_options(chat_model: object, language: object, max_concurrency: object) -> None:
    if not hasattr(chat_model, "ainvoke"):
        raise ConfigurationError(
            f"enrich() needs a LangChain chat model, not {type(chat_model).__name__}. "
            'Pass init_chat_model("provider:model").'
        )
    if not isinstance(language, str) or not language.strip():
        raise ConfigurationError('language must name a language, such as "German".')
    if not isinstance(max_concurrency, int) or max_concurrency < 1:
        raise ConfigurationError("max_concurrency must be a whole number, 1 or more.")


class Enrichment:
    """One run of `enrich` over the tools of `generation`."""

    def __init__(
        self,
        generation: Generation,
        chat_model: LanguageModelLike,
        save: Save,
        *,
        language: str,
        max_concurrency: int,
    ) -> None:
        self._generation = generation
        self._chat_model = chat_model
        self._language = language
        self._usable = {c.capability_id: c for c in generation.capabilities if not c.reasons}
        shown = [tool for tool in self._usable.values() if can_be_shown(tool)]
        self._neighbours = NeighbourFinder(generation, shown)
        self._buffer = HintBuffer(save)
        self._slots = asyncio.Semaphore(max_concurrency)
        self._failed: dict[str, str] = {}
        self._recent_failures: list[str] = []

    async def run(self, *, rewrite: bool) -> EnrichReport:
        wanted = await asyncio.to_thread(self._tools_to_write, rewrite)
        self._fail((tool for tool in wanted if not can_be_shown(tool)), _UNFIT_ID)
        batches = split_into_batches(filter(can_be_shown, wanted))
        tasks = [asyncio.create_task(self._write_batch(batch)) for batch in batches]
        finished = asyncio.as_completed(tasks)
        try:
            for _ in track(tasks, f"Writing hints for {len(wanted)} tools"):
                await next(finished)
                await self._buffer.save_if_due()
        finally:
            for task in tasks:
                task.cancel()
            await self._buffer.save()
        return EnrichReport(
            written=sorted(self._buffer.hints),
            failed=dict(sorted(self._failed.items())),
            skipped_count=len(self._usable) - len(wanted),
        )

    def _tools_to_write(self, rewrite: bool) -> list[Capability]:
        stored = self._generation.stored_hints
        host = host_entries(stored)
        wanted = []
        for key, tool in self._usable.items():
            if host.get(key, {}).keys() == {"examples", "needs"}:
                continue  # the host's would hide all that the model wrote
            earlier = stored.model.get(key)
            if rewrite or earlier is None or earlier.definition != digest(definition(tool)):
                wanted.append(tool)
        return wanted

    async def _write_batch(self, batch: Sequence[Capability]) -> None:
        async with self._slots:
            if len(self._recent_failures) >= _MAX_FAILURES_IN_A_ROW:
                cause = self._recent_failures[-1]
                self._fail(batch, f"not asked, after several calls in a row in which {cause}")
                return
            prompt = await asyncio.to_thread(self._prompt, batch)
            try:
                reply = await self._chat_model.ainvoke(prompt)
            except Exception as error:
                # Only the type: a client's message may quote its key.
                cause = (
                    f"the model failed with {type(error).__name__}; "
                    "check its name, key, quota and service"
                )
                self._fail_call(batch, cause)
                return
            self._accept(batch, reply)

    def _prompt(self, batch: Sequence[Capability]) -> str:
        return write_prompt(batch, self._neighbours.find(batch), self._language)

    def _accept(self, batch: Sequence[Capability], reply: object) -> None:
        text = reply.text if isinstance(reply, BaseMessage) else str(reply)
        hints = read_reply(text, [tool.capability_id for tool in batch], self._usable)
        if not hints:
            self._fail_call(batch, _NO_ENTRIES)
            return
        self._recent_failures.clear()
        for key, hint in hints.items():
            fingerprint = digest(definition(self._usable[key]))
            self._buffer.hints[key] = ModelHint(
                examples=hint.examples, needs=hint.needs, definition=fingerprint
            )
        self._fail((tool for tool in batch if tool.capability_id not in hints), _NO_ENTRY)

    def _fail_call(self, batch: Sequence[Capability], cause: str) -> None:
        self._recent_failures.append(cause)
        self._fail(batch, cause)

    def _fail(self, tools: Iterable[Capability], cause: str) -> None:
        for tool in tools:
            self._failed[tool.capability_id] = cause
