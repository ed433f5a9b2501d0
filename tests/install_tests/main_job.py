"""The main job with only the installed package: an mcp.json to an agent that calls a tool."""

import asyncio
import json
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

import langchain_octopus
from langchain_octopus import OctopusIndex, OctopusMiddleware, SelectionPolicy
from langchain_octopus.sources import LocalMcpCatalogSource

offered = []


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        offered.append([tool.name for tool in tools])
        return self


Path("mcp.json").write_text(
    json.dumps({"mcpServers": {"shop": {"command": sys.executable, "args": ["shop.py"]}}})
)
call = AIMessage("", tool_calls=[{"name": "open_basket", "args": {}, "id": "1"}])
with OctopusIndex.from_sources([LocalMcpCatalogSource("mcp.json")], "index") as index:
    asyncio.run(index.create())
    # By default so small a catalog is bound whole, which would leave selection untested.
    policy = SelectionPolicy(min_probability=0.2, bind_all_under=0)
    middleware = OctopusMiddleware(index, policy=policy)
    agent = create_agent(Model(messages=iter([call, "Done."])), middleware=[middleware])
    result = agent.invoke({"messages": "Start a new basket"})["messages"][-2].text
print(json.dumps({"package": langchain_octopus.__file__, "offered": offered[0], "result": result}))
