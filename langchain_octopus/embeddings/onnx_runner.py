"""Runs an ONNX model on two cores for a lone caller, and on one each for several."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langchain_octopus._core.forking import ForkSafeLock, never_free, watch_forks

_THREADS_ALONE = 2  # more gain nothing on a sentence
_SHARED_FOR_SECONDS = 1.0
"""After two runs overlap. Between their runs, callers need the cores for work of their own."""


class OnnxRunner:
    """A session's threads are fixed, so there is one session for each number, made on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = ForkSafeLock()
        self._sessions: dict[int, Any] = {}
        self._running = 0
        self._shared_until = 0.0
        watch_forks(self)

    def run(self, feed: Mapping[str, Any]) -> Any:
        """The model's first output."""
        with self._lock:
            session = self._choose_session()
            self._running += 1
        try:
            return session.run(None, feed)[0]
        finally:
            with self._lock:
                self._running -= 1

    def after_fork(self) -> None:
        never_free(self._sessions)
        self._sessions = {}
        self._running = 0
        self._shared_until = 0.0

    def _choose_session(self) -> Any:
        now = time.monotonic()
        if self._running:
            self._shared_until = now + _SHARED_FOR_SECONDS
        threads = 1 if now < self._shared_until else min(os.cpu_count() or 1, _THREADS_ALONE)
        if threads not in self._sessions:
            self._sessions[threads] = _open_session(self._path, threads)
        return self._sessions[threads]


def _open_session(path: Path, threads: int) -> Any:
    # Otherwise the import starts an uploader, whose thread a forked child waits for as it exits.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle threads must not spin on the host's cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
