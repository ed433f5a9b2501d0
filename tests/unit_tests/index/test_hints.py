import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from langchain_octopus import OctopusIndex
from langchain_octopus.errors import ConfigurationError, StorageError
from langchain_octopus.index.generation import Hint
from langchain_octopus.index.storage.embedded import EmbeddedChroma
from tests.fixtures.write_stored import ARCHIVE
from tests.unit_tests.index.test_updates import Config, Watched, files

HINTS = {"mail/send": {"examples": ["drop Ann a line", "tell Bo"], "needs": ["mail/read"]}}
IN_FORCE = {"mail/send": Hint(examples=("drop Ann a line", "tell Bo"), needs=("mail/read",))}
TOOLS = [{"source_id": "mail", "name": name} for name in ("read", "send")]


def in_force(index):
    return index.snapshot().generation.hints


def assert_embedded(index, embeddings):
    generation = index.snapshot().generation
    expected = embeddings.embed_documents(HINTS["mail/send"]["examples"])
    assert generation.hints == IN_FORCE
    assert list(generation.example_vectors) == ["mail/send"]
    np.testing.assert_allclose(generation.example_vectors["mail/send"], expected, atol=1e-3)


def test_hints_from_a_file_are_stored_and_leave_the_tools_alone(
    from_tools, load, embeddings, tmp_path
):
    path = tmp_path / "hints.json"
    path.write_text(f"// ours\n{json.dumps(HINTS)}", encoding="utf-8-sig")

    written = from_tools(TOOLS, tmp_path / "index", hints=path)

    read, plain = load(tmp_path / "index"), from_tools(TOOLS)
    for index in (written, read):
        assert_embedded(index, embeddings)
        assert index.capabilities == plain.capabilities
        assert index.snapshot().generation.manifest == plain.snapshot().generation.manifest
        shown = [index.get_tool("mail/send"), *index.as_retriever(k=2).invoke("drop Ann a line")]
        assert "tell Bo" not in repr(shown)
    np.testing.assert_array_equal(*(i.snapshot().generation.vectors for i in (written, plain)))


@pytest.mark.parametrize("constructor", [OctopusIndex.from_api, OctopusIndex.from_mcp_registry])
def test_constructors_with_a_source_of_their_own_take_hints(constructor, embeddings):
    with pytest.raises(ConfigurationError, match="entry 'send'"):
        constructor("http://127.0.0.1/tools", embedding_provider=embeddings, hints={"send": 1})


async def test_hints_survive_every_kind_of_change(from_sources, load, embeddings, tmp_path):
    config = Config(mail=["read", "send"])
    await from_sources([config], tmp_path, hints=HINTS).create()
    index = load(tmp_path, [config])
    config.descriptions["send"] = "Send a letter."

    await index.update()
    await index.add_source(Config("other", taxi=["book"]))
    await index.remove_source("mail")
    assert in_force(index) == {}
    await index.add_source(config)
    await index.create()
    assert_embedded(load(tmp_path), embeddings)

    other_model = DeterministicFakeEmbedding(size=8)
    await OctopusIndex(index_path=tmp_path, embedding_provider=other_model).rebuild()
    generation = load(tmp_path, embedding_provider=other_model).snapshot().generation
    assert generation.hints == IN_FORCE
    assert generation.example_vectors["mail/send"].shape == (2, 8)


async def test_load_replaces_hints_for_everyone_and_embeds_only_new_examples(
    from_tools, load, embeddings, tmp_path
):
    updater = from_tools(TOOLS, tmp_path, hints=HINTS)
    watched = Watched(embeddings)

    edited = {"mail/read": {"examples": ["tell Bo", "any news?"]}}
    load(tmp_path, embedding_provider=watched, hints=edited)

    assert watched.texts == ["any news?"]
    assert updater.export_hints() == edited
    await updater.update()
    assert updater.export_hints() == edited
    load(tmp_path, hints={})
    assert in_force(updater) == {}


def test_the_same_hints_write_nothing(from_tools, load, tmp_path):
    from_tools(TOOLS, tmp_path, hints=HINTS)
    before = files(tmp_path)

    load(tmp_path, hints=HINTS)
    from_tools(TOOLS, tmp_path, hints=HINTS)
    from_tools(TOOLS, tmp_path)

    assert files(tmp_path) == before


async def test_a_name_stands_for_its_tool_even_after_a_namesake_arrives(from_tools, caplog):
    index = from_tools(TOOLS, hints={"send": HINTS["mail/send"] | {"needs": ["read", "send"]}})
    assert in_force(index) == IN_FORCE

    await index.add_source(Config(chat=["send"]))

    assert in_force(index) == IN_FORCE
    assert caplog.text == ""


def test_an_ambiguous_name_is_not_guessed(from_tools, caplog):
    tools = [*TOOLS, {"source_id": "chat", "name": "send"}]

    assert in_force(from_tools(tools, hints={"send": {"examples": ["tell Bo"]}})) == {}
    assert "['chat/send', 'mail/send']" in caplog.text


async def test_hints_for_an_unknown_tool_warn_once_and_wait_for_it(from_tools, caplog):
    hints = {"mails/send": {"examples": ["tell Bo"]}, "mail/read": {"needs": ["mails/send"]}}
    index = from_tools(TOOLS, hints=hints)
    await index.update()

    (warning,) = caplog.messages
    assert "'mails/send'" in warning
    assert "Did you mean 'mail/send'?" in warning
    assert (in_force(index), index.export_hints()) == ({}, hints)

    await index.add_source(Config(mails=["send"]))
    assert in_force(index)["mails/send"].examples == ("tell Bo",)
    assert in_force(index)["mail/read"].needs == ("mails/send",)


async def test_a_quarantined_tool_has_no_hints_until_it_is_approved(from_sources):
    config = Config(mail=["read", "send"])
    index = from_sources([config], pin=True, hints=HINTS | {"read": {"needs": ["send"]}})
    await index.create()
    config.descriptions["send"] = "Send a letter."
    await index.update()
    assert (in_force(index), index.snapshot().generation.example_vectors) == ({}, {})

    index.approve("mail/send")

    assert in_force(index) == IN_FORCE | {"mail/read": Hint(needs=("mail/send",))}


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ([HINTS], "must map tool ids"),
        ('{"send": {}}', "not JSON text"),
        ("missing.json", "Cannot read missing.json"),
        ({1: {}}, "the key 1"),
        ({"send": ["tell Bo"]}, "entry 'send': write it as"),
        ({"send": {"example": ["tell Bo"]}}, "no field 'example'. Use \"examples\""),
        ({"send": {"examples": "tell Bo"}}, "must be a list of strings"),
        ({"send": {"examples": ["ok", " "]}}, "item 2"),
        ({"send": {"examples": ["\ud800"]}}, "item 1"),
        ({"send": {"needs": [None]}}, '"needs", item 1'),
        ({"send": {"examples": ["x" * 301]}}, "Shorten it to 300"),
        ({"send": {"examples": list("abcdefghijklmnopqrstu")}}, "Keep the best 20"),
        ({"send": {"needs": list("abcdefghijk")}}, "Keep the best 10"),
    ],
)
def test_malformed_hints_are_refused_before_any_write(from_tools, tmp_path, hints, message):
    with pytest.raises(ConfigurationError, match=message):
        from_tools(TOOLS, tmp_path, hints=hints)

    assert not any(tmp_path.iterdir())


def test_a_version_1_index_takes_hints(load, tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    before = load(tmp_path / "index").capabilities

    load(tmp_path / "index", hints={"book_taxi": {"examples": ["get me home"]}})

    index = load(tmp_path / "index")
    assert index.capabilities == before
    assert list(in_force(index)) == ["taxi/book_taxi"]


@pytest.mark.parametrize("damage", ["lost", "changed"])
def test_hints_are_in_chroma_and_damage_is_noticed(from_tools, load, embeddings, tmp_path, damage):
    from_tools(TOOLS, tmp_path, hints=HINTS)
    (directory,) = tmp_path.glob("octopus-*")
    (directory / "copy.zip").unlink()
    assert_embedded(load(tmp_path), embeddings)

    with closing(EmbeddedChroma(directory)) as database:
        (collection,) = database.list_collections()
        metadata = dict(collection.metadata)
        text = metadata.pop("examples")
        if damage == "changed":
            metadata["examples"] = text[:100] + "A" * 100 + text[200:]
        collection.modify(metadata=metadata)

    with pytest.raises(StorageError, match=r"damaged.*examples"):
        load(tmp_path)


def test_hints_add_no_rows(from_tools, tmp_path):
    from_tools(TOOLS, tmp_path, hints=HINTS)

    with closing(EmbeddedChroma(*tmp_path.glob("octopus-*"))) as database:
        (collection,) = database.list_collections()
        assert sorted(collection.get()["ids"]) == ["0", "1"]
