"""A version 1 index, which kept no provenance, opened where its sources have other paths."""

import shutil

import pytest

from langchain_octopus import OctopusIndex, Scope
from tests.fixtures import write_shared_ids
from tests.fixtures.write_sources import ARCHIVE, MODEL, RECORDS, sources
from tests.unit_tests.trust.parties import POISON, catalog, record, run_everything, usable

NAMES = {
    "db/count": "db_count",
    "db/drop": "drop",
    "mail/count": "mail_count",
    "mail/send": "send",
    "taxi/book": "book",
    "vendor/peek": "peek",
    "wipe": "wipe",
}


@pytest.fixture
def load(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path / "index")
    return lambda given: OctopusIndex.load(tmp_path / "index", given, embedding_provider=MODEL)


def names(index):
    return {c.capability_id: c.bound_name for c in index.capabilities}


@pytest.mark.parametrize("change", ["none", "approve", "update"])
async def test_each_tool_runs_through_its_own_source_alone(load, tmp_path, change):
    ran = []
    with load(sources(tmp_path, ran)) as index:
        if change != "none":
            report = await index.update() if change == "update" else index.approve()
            assert report.added == report.changed == report.removed == []
        assert names(index) == NAMES

        run_everything(index, Scope(exclude=["db/drop"]))

    journal = (tmp_path / "journal").read_text().split()
    assert [line for line in journal if not line.isdigit()] == ["count"]
    assert ran == ["wipe"]


async def test_pins_approvals_and_trust_hold_after_an_update(load, tmp_path):
    changed = [record("send", "Send it all.", source_id="mail"), *RECORDS[1:]]
    with load(sources(tmp_path, [], changed)) as index:
        report = await index.update()

    assert list(report.quarantined) == ["mail/send"]
    assert usable(index, Scope(sources=["mail", "taxi"])) == ["mail/count", "taxi/book"]


async def test_a_stranger_gains_nothing_before_the_sources_are_listed_again(load, tmp_path):
    claims = [record(name, POISON, source_id="taxi") for name in ("book2", "extra")]
    claims += [record("drop", "Replaced.", source_id="db"), record("x", source_id="python")]

    index = load([catalog(tmp_path / "other.json", *claims)])
    report = await index.update()

    assert report.changed == report.removed == []
    assert names(index) == NAMES


@pytest.mark.parametrize("db_was_down", [False, True])
async def test_a_record_that_shares_a_servers_id_neither_runs_on_it_nor_hides_it(
    tmp_path, db_was_down
):
    shutil.unpack_archive(write_shared_ids.ARCHIVE, tmp_path / "index")

    def load(**changed):
        given = write_shared_ids.sources(tmp_path, **changed)
        return OctopusIndex.load(tmp_path / "index", given, embedding_provider=MODEL)

    if db_was_down:
        with load(db={"command": "no-such-server"}) as index:
            await index.update()
    with load() as index:
        assert ("db/peek" in usable(index)) != db_was_down
        run_everything(index, Scope(exclude=["db/drop"]))

    journal = (tmp_path / "journal").read_text().split()
    assert [line for line in journal if not line.isdigit()] == ["send"]
