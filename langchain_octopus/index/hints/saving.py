"""Save a chat model's hints as they arrive, without writing the index after every reply."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping

from langchain_octopus.index.generation import ModelHint

Save = Callable[[Mapping[str, ModelHint]], None]

# A save has a cost of its own. Waiting this many times as long keeps it to a tenth of the run.
_PAUSE_PER_SAVE = 9


class HintBuffer:
    """Collects hints, and passes the unsaved ones to `save` on a worker thread."""

    def __init__(self, save: Save) -> None:
        self.hints: dict[str, ModelHint] = {}
        self._save = save
        self._saved: set[str] = set()
        self._saving = threading.Lock()
        self._due = 0.0  # at once, so that an index that cannot be written wastes few calls

    async def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            await self.save()

    async def save(self) -> None:
        """Save what has arrived. It goes on even if the caller is cancelled."""
        await asyncio.shield(asyncio.to_thread(self._write, dict(self.hints)))

    def _write(self, hints: dict[str, ModelHint]) -> None:
        with self._saving:
            unsaved = {key: hint for key, hint in hints.items() if key not in self._saved}
            if not unsaved:
                return
            started = time.monotonic()
            self._save(unsaved)
            self._saved.update(unsaved)
            finished = time.monotonic()
            self._due = finished + _PAUSE_PER_SAVE * (finished - started)
