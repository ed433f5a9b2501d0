import json
from datetime import timedelta
from pathlib import Path

import pytest
from langchain_core.embeddings import Embeddings
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from langchain_octopus import Experience, Octopus, OctopusIndex
from langchain_octopus.errors import FormatVersionError, StorageError
from tests.support.chat import call
from tests.support.studio import studio_tools
from tests.unit_tests.experience.conftest import CLAY, DOOR, PARAPHRASE, SLANG, TAXI, select, stored

FIXTURE = Path(__file__).parents[2] / "fixtures" / "experience_v1.json"
FOR_EVER = timedelta(days=1_000_000)


class Reversed(Embeddings):
    """As good a model, with as many dimensions, whose vectors mean something else."""

    def __init__(self, real):
        self.real = real

    def embed_documents(self, texts):
        return [vector[::-1] for vector in self.real.embed_documents(texts)]

    def embed_query(self, text):
        return self.real.embed_query(text)[::-1]


def fixture_store(**changes):
    store = InMemoryStore()
    for item in json.loads(FIXTURE.read_text()):
        store.put(tuple(item["namespace"]), item["key"], item["value"] | changes)
    return store


def test_version_1_opens(index):
    with Experience(index, fixture_store(), half_life=FOR_EVER) as experience:
        assert CLAY in select(experience, PARAPHRASE).tools
        assert list(experience.linked(CLAY)) == [DOOR]


def test_a_newer_version_is_refused_and_left_alone(index, caplog):
    store = fixture_store(version=2)
    before = store.search(())
    with Experience(index, store) as experience:
        assert TAXI in select(experience, "Book a taxi").tools
        experience.record(SLANG, [CLAY])
        with pytest.raises(FormatVersionError):
            experience.prune()
    assert "The stored experience" in caplog.text
    assert store.search(()) == before


@pytest.mark.parametrize("keep_text", [False, True])
async def test_what_reaches_the_disk(start, index_of, tmp_path, keep_text):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.glob("experience*"))

    index = index_of(studio_tools()[-20:], index_path=tmp_path)
    with Experience(index, keep_text=keep_text) as experience:
        await start(index, experience=experience).say(SLANG, call("order_clay", bags="umpteen"))
        experience.record("Open sesame", [DOOR], tenant="Wedgwood")
        assert experience.stats().records == 2
        assert (b"Gustav" in on_disk(), b"sesame" in on_disk()) == (keep_text, keep_text)
        for secret in (b"umpteen", b"order_clay done", b"Wedgwood"):
            assert secret not in on_disk()
        experience.forget(tenant="Wedgwood")
        assert b"sesame" not in on_disk()


def test_a_store_that_embeds_its_values_is_not_given_ours(index):
    seen = []
    store = InMemoryStore(index={"dims": 1, "embed": lambda t: seen.extend(t) or [[1.0]] * len(t)})
    with Experience(index, store, keep_text=True) as experience:
        experience.record(SLANG, [CLAY])
        assert (experience.stats().records, seen) == (1, [])


@pytest.mark.parametrize("keep_text", [False, True])
def test_only_records_with_text_outlive_a_change_of_model(index, embeddings, store, keep_text):
    with Experience(index, store, keep_text=keep_text) as experience:
        experience.record(SLANG, [CLAY])
    other = OctopusIndex.from_tools(studio_tools(), embedding_provider=Reversed(embeddings))
    with Experience(other, store) as experience:
        assert CLAY not in select(experience, SLANG).tools
        assert experience.stats().dormant == 1
        assert experience.prune() == (0 if keep_text else 1)
        assert (CLAY in select(experience, SLANG).tools) == keep_text


def test_a_closed_experience_refuses_records_and_lets_turns_go_on(index, store, caplog):
    experience = Experience(index, store)
    experience.close()

    for use in lambda: experience.record(SLANG, [CLAY]), experience.stats, experience.flush:
        with pytest.raises(StorageError, match="closed"):
            use()
    assert TAXI in Octopus(index, experience=experience).retrieve_result("Book a taxi").tool_ids
    assert "closed" in caplog.text
    experience.close()


def test_records_expire_with_the_stores_default_ttl(index, days):
    ttl = {"default_ttl": 2 * 24 * 60, "refresh_on_read": True}
    with SqliteStore.from_conn_string(":memory:", ttl=ttl) as store:
        store.setup()
        with Experience(index, store) as experience:
            experience.record(SLANG, [CLAY])
            minutes = store.conn.execute("SELECT ttl_minutes FROM store WHERE expires_at NOT NULL")
            assert minutes.fetchall() == [(ttl["default_ttl"],)] * 2  # the record and its stamp

            days(1.5)
            experience.record("Open sesame", [DOOR])
            assert CLAY in select(experience, PARAPHRASE).tools
            days(1)
            assert CLAY not in select(experience, PARAPHRASE).tools
            assert experience.stats().tools == {DOOR: 1}
            assert [record.capability_id for record in stored(store)] == [DOOR]


@pytest.mark.parametrize("damage", ["header", "pages", "cut short", "value"])
def test_a_damaged_file_is_called_so_and_left_as_it_is(index_of, tmp_path, damage):
    index = index_of(studio_tools()[-20:], index_path=tmp_path)
    with Experience(index) as experience:
        experience.record(SLANG, [CLAY])
    path = tmp_path / "experience.sqlite"
    whole = path.read_bytes()
    damaged = {
        "header": b"x" * 100 + whole[100:],
        "pages": whole[:8192].ljust(len(whole), b"x"),
        "cut short": whole[:9000],
        "value": whole.replace(b'"version"', b'"version '),
    }[damage]
    path.write_bytes(damaged)

    def use():
        with Experience(index) as experience:
            experience.record(SLANG, [DOOR])
            experience.prune()

    with pytest.raises(StorageError, match=r"experience\.sqlite.*is damaged") as caught:
        use()
    assert "writable" not in str(caught.value)
    assert path.read_bytes() == damaged

    path.write_bytes(whole)
    with Experience(index) as experience:
        assert experience.stats().tools == {CLAY: 1}


def test_a_file_that_cannot_be_opened_is_not_called_damaged(index_of, tmp_path):
    index = index_of(studio_tools()[-2:], index_path=tmp_path)
    (tmp_path / "experience.sqlite").mkdir()

    with pytest.raises(StorageError, match=r"unable to open.*writable"):
        Experience(index)


def test_a_damaged_record_in_any_store_is_named(index):
    damaged = pytest.raises(StorageError, match=r"record of experience '\w+'.*is damaged")
    with Experience(index, fixture_store(vector=None)) as experience, damaged:
        experience.stats()
