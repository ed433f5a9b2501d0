"""The reference MCP servers from npm, indexed to disk and used by an agent."""

import json
import select
import shutil
import subprocess
from contextlib import asynccontextmanager

import pytest
from filelock import FileLock
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from langchain_octopus import OctopusIndex, OctopusMiddleware
from langchain_octopus.sources import LocalMcpCatalogSource
from tests.servers import http_shop, listening, url_of
from tests.support.chat import ScriptedModel, call
from tests.support.graphs import Conversation
from tests.support.hints import HintWriter

pytestmark = pytest.mark.skipif(shutil.which("npm") is None, reason="npm is not installed")

SERVERS = ("filesystem", "memory", "everything")
VERSION = "2026.8.31"


@pytest.fixture(scope="module")
def packages(pytestconfig, tmp_path_factory):
    cache = getattr(pytestconfig, "cache", None)
    folder = (cache.mkdir if cache else tmp_path_factory.mktemp)(f"npm-servers-{VERSION}")
    with FileLock(folder / "lock"):
        if not (folder / "installed").exists():
            pins = [f"@modelcontextprotocol/server-{name}@{VERSION}" for name in SERVERS]
            flags = ["--no-save", "--no-audit", "--no-fund", "--ignore-scripts"]
            command = [shutil.which("npm"), "install", "--prefix", folder, *flags, *pins]
            subprocess.run(command, check=True)
            (folder / "installed").touch()
    return folder / "node_modules" / "@modelcontextprotocol"


class Host:
    """An application that keeps nothing between runs but its files."""

    def __init__(self, folder, packages, embeddings):
        self.folder, self.embeddings = folder, embeddings
        self.files, self.notes = folder / "files", folder / "notes.jsonl"
        self.files.mkdir()
        self.servers = {
            name: {"command": "node", "args": [str(packages / f"server-{name}/dist/index.js")]}
            for name in SERVERS
        }
        self.servers["filesystem"]["args"].append(str(self.files))
        self.servers["memory"]["env"] = {"MEMORY_FILE_PATH": str(self.notes)}

    async def create_index(self):
        config = self.folder / "mcp.json"
        config.write_text(json.dumps({"mcpServers": self.servers}))
        sources, path = [LocalMcpCatalogSource(config)], self.folder / "index"
        with OctopusIndex.from_sources(sources, path, embedding_provider=self.embeddings) as index:
            assert (await index.create()).failed_sources == {}
        return index

    @asynccontextmanager
    async def run(self, *, sync=False, connected=True):
        sources = [LocalMcpCatalogSource(self.folder / "mcp.json")] if connected else []
        path, database = self.folder / "index", str(self.folder / "threads.sqlite")

        def start(saver):
            model = ScriptedModel()
            agent = create_agent(model, middleware=[OctopusMiddleware(index)], checkpointer=saver)
            return Conversation(agent, model, sync=sync)

        with OctopusIndex.load(path, sources, embedding_provider=self.embeddings) as index:
            if sync:
                with SqliteSaver.from_conn_string(database) as saver:
                    yield start(saver)
            else:
                async with AsyncSqliteSaver.from_conn_string(database) as saver:
                    yield start(saver)


@pytest.fixture
def host(tmp_path, packages, embeddings):
    return Host(tmp_path, packages, embeddings)


async def use(conversation, request, tool, /, **arguments):
    """A turn that needs `tool`, which must be among the few that are bound. Gives its result."""
    offered = await conversation.say(request, call(tool, **arguments))
    assert tool in offered
    assert len(offered) < 25
    return conversation.results[-1]


@pytest.mark.parametrize("sync", [True, False], ids=["sync", "async"])
async def test_an_agent_writes_reads_and_takes_a_note_across_restarts(host, sync):
    index = await host.create_index()
    assert {capability.source_id for capability in index.capabilities} == set(SERVERS)
    assert len(index.capabilities) > 30
    assert index.report.rejected == {}
    plan, text = host.files / "plan.txt", "Fire the kiln on Friday."
    note = {"name": "Ann", "entityType": "person", "observations": ["prefers blue glaze"]}

    async with host.run(sync=sync) as chat:
        request = "Write my plan to a new file, plan.txt"
        await use(chat, request, "write_file", path=str(plan), content=text)
        before = chat.model.offered[-1]
    assert plan.read_text() == text

    async with host.run(sync=sync) as chat:
        assert await chat.say("Thanks!") == before
        result = await use(chat, "Read that file back to me", "read_text_file", path=str(plan))
        assert result.text == text
        request = "Create an entity in my knowledge graph: Ann prefers blue glaze"
        await use(chat, request, "create_entities", entities=[note])
    assert json.loads(host.notes.read_text()).items() >= note.items()

    async with host.run(sync=sync) as chat:
        result = await use(chat, "Search the knowledge graph for Ann", "search_nodes", query="Ann")
        assert "prefers blue glaze" in result.text
        assert "42" in (await use(chat, "What is the sum of 40 and 2?", "get-sum", a=40, b=2)).text
        assert [result.status for result in chat.results] == ["success"] * 5


async def test_everyday_words_reach_real_tools_once_a_model_has_written_hints(host):
    index = await host.create_index()
    written = {
        "memory/create_entities": {
            "examples": ["remember that Bo is my neighbour", "don't forget who Sam is"],
            "needs": ["memory/search_nodes"],
        }
    }
    plain = {"examples": ["do it"], "needs": []}
    writer = HintWriter(reply=lambda ids: json.dumps({key: written.get(key, plain) for key in ids}))
    assert (await index.enrich(writer)).failed == {}
    note = {"name": "Ann", "entityType": "person", "observations": ["is my sister"]}

    async with host.run() as chat:
        await use(chat, "Don't forget that Ann is my sister", "create_entities", entities=[note])
        assert chat.model.offered[0][0] == "create_entities"
        assert "search_nodes" in chat.model.offered[0]
    assert "is my sister" in host.notes.read_text()


async def test_a_loaded_index_without_sources_contacts_nothing(host, monkeypatch):
    with listening() as listener:
        host.servers["shop"] = {"url": f"{url_of(listener)}/mcp"}
        with http_shop(listener):
            await host.create_index()
        while select.select([listener], [], [], 0)[0]:
            listener.accept()[0].close()
        started, start = [], subprocess.Popen.__init__

        def record(process, command, *args, **options):
            started.append(str(command))
            start(process, command, *args, **options)

        monkeypatch.setattr(subprocess.Popen, "__init__", record)

        async with host.run(connected=False) as chat:
            path = str(host.files / "plan.txt")
            await use(chat, "Write a new file", "write_file", path=path, content="plan")
            await use(chat, "Start an empty basket", "open_basket")

        assert not select.select([listener], [], [], 0)[0]
    assert not [command for command in started if "server-" in command]
    assert not any(host.files.iterdir())
    assert [(r.status, "sources=" in r.text) for r in chat.results] == [("error", True)] * 2


async def test_no_secret_reaches_the_index_or_the_checkpoints(host, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hush-variable")
    host.servers["everything"]["env"] = {"API_KEY": "hush-env"}
    host.servers["memory"]["args"].append("--token=hush-argument")
    with listening() as listener, http_shop(listener) as url:
        headers = {"Authorization": "Bearer ${SHOP_TOKEN}", "X-Key": "hush-header"}
        host.servers["shop"] = {"url": f"{url}/mcp?key=hush-query", "headers": headers}
        await host.create_index()
        async with host.run() as chat:
            await use(chat, "Echo this message back", "echo", message="marco")
            await use(chat, "Start an empty basket", "open_basket")
    assert [result.status for result in chat.results] == ["success"] * 2

    index, checkpoints = stored(host.folder, "index/**/*"), stored(host.folder, "threads.sqlite*")

    assert b"open_basket" in index
    assert b"open_basket" in checkpoints
    assert b"hush-" not in index + checkpoints


def stored(folder, pattern):
    return b"".join(path.read_bytes() for path in folder.glob(pattern) if path.is_file())
