"""Only damage is called damage, and nothing is dropped in silence."""

import errno
import shutil
import sys

import pytest
from chromadb.api.rust import RustBindingsAPI
from chromadb.errors import InternalError

from langchain_octopus import OctopusIndex
from langchain_octopus.errors import StorageError
from langchain_octopus.index.storage import store
from langchain_octopus.sources import PythonToolSource
from tests.fixtures.write_hinted import ARCHIVE, BOUND_NAMES, HINTS, MODEL, tools
from tests.unit_tests.index.test_updates import files


def opened(folder, **changes):
    return OctopusIndex([PythonToolSource(tools(**changes))], folder, embedding_provider=MODEL)


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    shutil.unpack_archive(ARCHIVE, folder)
    OctopusIndex.from_tools(tools(), folder, embedding_provider=MODEL, trust={"chat": False})
    return folder


@pytest.fixture
def folder(upgraded, tmp_path):
    """An index with a pin, an approval, a trust setting and hints."""
    return shutil.copytree(upgraded, tmp_path / "index")


def spoil(folder, name, text=None):
    """Ruin the newest file of this name, or only the part of it that has `text`."""
    path = max(folder.rglob(name))
    data = path.read_bytes()
    assert text is None or text in data
    path.write_bytes(data.replace(text, text.upper()) if text else b"damaged")


async def assert_create_keeps_everything(folder):
    index = opened(folder, book="Changed.")
    report = await index.create()
    assert list(report.quarantined) == ["taxi/book"]
    assert [c.bound_name for c in index.capabilities] == BOUND_NAMES[:-1]
    assert opened(folder).export_hints() == HINTS


def fail_with(error):
    def fail(*arguments, **options):
        raise error

    return fail


FAULTS = {
    "No space left": lambda patch: patch.setattr(
        shutil, "copyfile", fail_with(OSError(errno.ENOSPC, "No space left on device"))
    ),
    "disk is full": lambda patch: patch.setattr(
        RustBindingsAPI, "_get", fail_with(InternalError("database or disk is full"))
    ),
    "chromadb.api": lambda patch: patch.setitem(sys.modules, "chromadb.api", None),
    "no threads": lambda patch: patch.setattr(
        RustBindingsAPI, "start", fail_with(RuntimeError("no threads"))
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
async def test_a_fault_of_the_machine_is_named_and_costs_nothing(cause, folder, tmp_path):
    old = tmp_path / "version 1"
    shutil.unpack_archive(ARCHIVE, old)
    before = files(tmp_path)

    with pytest.MonkeyPatch.context() as patch:
        FAULTS[cause](patch)
        assert len(opened(folder).capabilities) == 3  # the copy needs neither
        with pytest.raises(StorageError, match=cause) as reading:
            opened(old).snapshot()
        with pytest.raises(StorageError, match=cause) as creating:
            await opened(folder).create()

    assert "damaged" not in f"{reading.value} {creating.value}"
    assert "create()" not in str(reading.value)
    assert files(tmp_path) == before


@pytest.mark.parametrize("name", ["copy.zip", "chroma.sqlite3"])
async def test_either_form_is_enough_and_create_restores_the_other(folder, name, caplog):
    spoil(folder, name)

    assert opened(folder).export_hints() == HINTS
    await opened(folder).create()

    assert "nothing is lost" in caplog.text
    assert next(folder.rglob(name)).read_bytes() != b"damaged"


async def test_no_delta_is_written_on_a_database_that_is_gone(folder, monkeypatch):
    monkeypatch.setattr(store, "_SMALL_CATALOG", 0)
    next(folder.rglob("chroma.sqlite3")).unlink()

    await opened(folder, book="Changed.").update()

    (directory,) = folder.glob("octopus-*")
    assert (directory / "chroma.sqlite3").exists()


async def test_create_salvages_the_settings_when_the_tools_are_damaged(folder, caplog):
    spoil(folder, "chroma.sqlite3")
    spoil(folder, "copy.zip", b"Book a taxi")

    with pytest.raises(StorageError, match="is damaged"):
        opened(folder).snapshot()
    await assert_create_keeps_everything(folder)

    assert "bound names are kept" in caplog.text
    assert "LOST" not in caplog.text


async def test_create_salvages_a_version_1_index(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    spoil(tmp_path, "chroma.sqlite3", b'"capability_id":"taxi')

    with pytest.raises(StorageError, match="is damaged"):
        opened(tmp_path).snapshot()
    await assert_create_keeps_everything(tmp_path)


@pytest.mark.parametrize("contents", [None, "{", "[]"])
async def test_a_lost_pointer_is_named_and_loses_nothing_else(folder, contents, caplog):
    (folder / "octopus.json").unlink()
    if contents:
        (folder / "octopus.json").write_text(contents)

    cause = f"is damaged: octopus.json is {'unreadable' if contents else 'missing'}"

    with pytest.raises(StorageError, match=rf"{cause}.*create\(\)"):
        opened(folder).snapshot()
    with pytest.raises(StorageError, match=cause):
        await opened(folder).update()
    await assert_create_keeps_everything(folder)

    assert cause in caplog.text


async def test_create_says_what_it_could_not_salvage(folder, caplog):
    spoil(folder, "chroma.sqlite3")
    spoil(folder, "copy.zip", b'"accepted"')

    await opened(folder).create()

    assert "approvals, trust settings and bound names could not be read and are LOST" in caplog.text
    assert opened(folder).export_hints() == HINTS


async def test_create_says_when_it_falls_back_on_earlier_settings(folder, caplog, monkeypatch):
    monkeypatch.setattr(store, "_SMALL_CATALOG", 0)
    await opened(folder, book="Changed.").update()
    shutil.rmtree(max(folder.glob("octopus-*")))

    await assert_create_keeps_everything(folder)

    assert "kept from an earlier state" in caplog.text
