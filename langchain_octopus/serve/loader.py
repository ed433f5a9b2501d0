"""Loads the index in the background, so that the server answers probes meanwhile."""

import logging
import threading

from langchain_octopus._core.forking import watch_forks
from langchain_octopus.errors import OctopusError
from langchain_octopus.selection.startup import warm_up
from langchain_octopus.sessions import Octopus

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class IndexLoader:
    """Tries until the index is loaded: another process may still be building it."""

    def __init__(self, octopus: Octopus) -> None:
        self.problem: str | None = "The index is loading."
        """Why requests cannot be served. Anyone may read it, so it names no path or address."""
        self._octopus = octopus
        self._start_idle()
        watch_forks(self)

    def start(self) -> None:
        """Begin, unless it is under way or done."""
        self._stopped.clear()
        if self.problem and self._running.acquire(blocking=False):
            threading.Thread(target=self._load, name="octopus-loader", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def after_fork(self) -> None:
        self._start_idle()

    def _start_idle(self) -> None:
        self.tried = threading.Event()
        if not self.problem:
            self.tried.set()
        self._stopped = threading.Event()
        self._running = threading.Lock()

    def _load(self) -> None:
        logged = None
        while self.problem:
            try:
                warm_up(self._octopus.index, policy=self._octopus.policy)
                self.problem = None
            except Exception as error:
                self.problem = f"The index is not loaded ({type(error).__name__}). See the log."
                if str(error) != logged:
                    logged = str(error)
                    unexpected = not isinstance(error, OctopusError)
                    logger.warning("Not ready, and still trying. %s", error, exc_info=unexpected)
            self.tried.set()
            if self.problem and self._stopped.wait(_RETRY_SECONDS):
                break
        self._running.release()
