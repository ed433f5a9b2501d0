"""A WSGI app for gunicorn's `--preload`: its indexes are opened, and used, before the fork.

`/NAME/select?TEXT` gives the best tool for a text, and `/NAME/add?TOOL` adds one.
"""

import asyncio
import json
import os
from urllib.parse import unquote

from langchain_octopus import DefaultEmbeddings, OctopusIndex
from langchain_octopus.errors import StorageError
from langchain_octopus.sources import PythonToolSource
from tests.support.databases import chroma_client

TOOLS = [{"name": "send_email", "description": "Send an email."}]


def create_app(folder, port, builds):
    model = DefaultEmbeddings()
    places = {"folder": {"index_path": folder}, "server": {"client": chroma_client(port)}}
    indexes = {
        name: OctopusIndex.load(embedding_provider=model, **place) for name, place in places.items()
    }
    if builds:
        indexes["memory"] = OctopusIndex.from_tools(TOOLS, embedding_provider=model)
    for index in indexes.values():
        index.as_retriever().invoke("send an email")
        index._versions._loading.acquire()  # as a thread of the parent may hold it at the fork

    def app(environ, start_response):
        _, name, action = environ["PATH_INFO"].split("/")
        index, text = indexes[name], unquote(environ["QUERY_STRING"])
        try:
            if action == "add":
                source = PythonToolSource([{"source_id": "worker", "name": text}])
                asyncio.run(index.add_source(source))
            answer = index.as_retriever(k=1).invoke(text)[0].id
        except StorageError as error:
            answer = str(error)
        start_response("200 OK", [("Content-Type", "application/json"), ("Pid", str(os.getpid()))])
        return [json.dumps(answer).encode()]

    return app
