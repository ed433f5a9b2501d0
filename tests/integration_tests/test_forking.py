"""Workers that gunicorn forks from a parent which has opened the index."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from langchain_octopus import OctopusIndex
from tests.servers.preloaded import TOOLS
from tests.support import databases

FEED = {"name": "feed_cat", "description": "Feed the cat."}


@contextmanager
def gunicorn(app, log):
    """Gives a function that asks a worker. Every worker must end by itself afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
        options = ["--preload", "--workers=2", f"--bind=fd://{listener.fileno()}"]
        options += ["--no-control-socket", "--timeout=120", "--graceful-timeout=40"]
        process = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, app],
            pass_fds=[listener.fileno()],
            stderr=output,
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        # A new connection for each request, so that any worker may get it.
        with httpx.Client(headers={"Connection": "close"}, timeout=100, trust_env=False) as client:
            yield lambda path: client.get(url + path).json()
        process.terminate()
        assert process.wait(30) == 0
    finally:
        process.terminate()
        process.wait()
    assert "[ERROR]" not in log.read_text()


@pytest.mark.parametrize("builds", [False, True], ids=["the parent loads", "the parent builds"])
def test_forked_workers_follow_updates_and_never_hang(builds, chroma_server, embeddings, tmp_path):
    client = databases.chroma_client(chroma_server.port)
    for collection in client.list_collections():
        client.delete_collection(collection.name)
    places = {"folder": {"index_path": tmp_path / "index"}, "server": {"client": client}}
    for place in places.values():
        OctopusIndex.from_tools(TOOLS, embedding_provider=embeddings, **place)
    arguments = (str(tmp_path / "index"), chroma_server.port, builds)

    with gunicorn(f"tests.servers.preloaded:create_app{arguments}", tmp_path / "log") as ask:
        for name, place in places.items():
            assert ask(f"/{name}/select?feed the cat") == "send_email"
            OctopusIndex.from_tools([*TOOLS, FEED], embedding_provider=embeddings, **place)
            with ThreadPoolExecutor(4) as pool:
                assert set(pool.map(ask, [f"/{name}/select?feed the cat"] * 8)) == {"feed_cat"}

        assert ask("/server/add?walk_dog") == "worker/walk_dog"
        if builds:
            assert "was forked" in ask("/folder/add?walk_dog")
            assert "was forked" in ask("/memory/add?walk_dog")
            assert ask("/memory/select?write to Ann") == "send_email"
        else:
            assert ask("/folder/add?walk_dog") == "worker/walk_dog"
