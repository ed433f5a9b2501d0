import gc
import os
import signal

import pytest

from langchain_octopus import DefaultEmbeddings
from tests.support.processes import run_script  # noqa: F401
from tests.support.vectors import cached_default_model


@pytest.fixture(scope="session")
def embeddings():
    """The real default model. It is loaded once, and embeds each text once."""
    return cached_default_model()


@pytest.fixture(scope="session")
def uncached_embeddings():
    """For a test of the model itself, or of running it from several threads."""
    return DefaultEmbeddings()


@pytest.fixture
def shared_default_model(embeddings, monkeypatch):
    """Makes code that creates its own default model, as a command does, use `embeddings`."""
    monkeypatch.setattr(DefaultEmbeddings, "encode", staticmethod(embeddings.encode))


def pytest_configure():
    # A shell's background job starts with Ctrl-C ignored, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(50_000)


def pytest_collection_finish():
    # Otherwise every full collection walks all the imported libraries.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skipped test fails: {report.longrepr}"
    return report
