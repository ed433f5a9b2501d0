"""A host that serves a turn and then forks, as gunicorn's preload does.

Usage: forked_host.py FOLDER REDIS_URL SERVICE_URL. It prints what each side saw, as JSON.
"""

import asyncio
import faulthandler
import json
import os
import sys
import threading
from pathlib import Path

from langchain_octopus import (
    Experience,
    HttpEmbeddingProvider,
    Octopus,
    OctopusIndex,
    RedisSessionStore,
)
from langchain_octopus.experience.tool_use import ToolUse
from langchain_octopus.sources import LocalMcpCatalogSource
from tests.servers import call, scripted, tool_of
from tests.support.studio import studio_tools

folder, redis_url, service_url = sys.argv[1:]
index = OctopusIndex.from_tools(studio_tools()[-20:], Path(folder))
experience = Experience(index)
in_memory = Octopus(index, experience=experience)
in_redis = Octopus(index, session_store=RedisSessionStore(redis_url))
server = tool_of(LocalMcpCatalogSource({"s": scripted()}), "s", "one")
service = HttpEmbeddingProvider(service_url, "m")


def serve(side, request):
    experience.record(request, ["stock/order_clay"], tenant=side)
    reply = asyncio.run(server.ainvoke(call()))
    return {
        "tenants": experience.stats().tenants,
        "learned": "stock/order_clay" in in_memory.retrieve_result(SLANG, side).tool_ids,
        "redis_turn": in_redis.retrieve_result(request, "shared").turn,
        "server": reply.artifact["structured_content"]["pid"],
        "port": service.embed_query(request)[0],
    }


def hold_a_conversation(text):
    holding.set()
    released.wait()
    return text


SLANG = "Gustav is singing the blues again"
holding, released = threading.Event(), threading.Event()
experience.record(SLANG, ["stock/order_clay"])
seen = {"before": serve("before", "Fetch the blue one")}
store = in_memory.session_store
threading.Thread(target=store.update, args=["before", hold_a_conversation]).start()
holding.wait()
experience.observe(ToolUse("It is raining frogs", ["stock/order_clay"], 1), "under way")

if not (child := os.fork()):
    faulthandler.dump_traceback_later(90, exit=True)
    held_turn = in_memory.retrieve_result("Order clay", "before").turn
    print(json.dumps({"child": serve("child", "Open sesame") | {"held_turn": held_turn}}))
    sys.exit()  # not `os._exit`: a worker runs its exit hooks, which must spare the parent's things

released.set()
seen["status"] = os.waitpid(child, 0)[1]
seen["after"] = serve("after", "Mind the gap")
print(json.dumps(seen))
