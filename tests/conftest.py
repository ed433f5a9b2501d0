import os

import pytest

from langchain_octopus import DefaultEmbeddings


@pytest.fixture(scope="session")
def embeddings():
    """The real default model, loaded once."""
    return DefaultEmbeddings()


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
