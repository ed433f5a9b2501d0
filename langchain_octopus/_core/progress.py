"""Progress of long work: a bar on a terminal, log lines elsewhere."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from langchain_octopus._core.cancelling import stop_if_cancelled

T = TypeVar("T")

logger = logging.getLogger("langchain_octopus")

_LOG_EVERY_SECONDS = 5


def track(steps: Sequence[T], description: str) -> Iterator[T]:
    """Yield `steps`, showing how far along they are. Cancelled work stops between two."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if len(steps) > 1 and console.is_terminal:
        # Left to itself, rich would send the host's own stdout to stderr while the bar shows.
        with Progress(console=console, transient=True, redirect_stdout=False) as bar:
            for step in bar.track(steps, description=description):
                stop_if_cancelled()
                yield step
        return
    logged = time.monotonic()
    for done, step in enumerate(steps):
        stop_if_cancelled()
        if time.monotonic() - logged > _LOG_EVERY_SECONDS:
            logger.info("%s: %d%%", description, 100 * done // len(steps))
            logged = time.monotonic()
        yield step
