"""Give `create_agent` 120 tools through the middleware, and watch what each turn binds."""

from demo import company
from demo.script import CONVERSATION, ScriptedModel
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusIndex, OctopusMiddleware

index = OctopusIndex.from_tools(company.records(), executor=company.executor())
model = ScriptedModel()  # or "provider:model"
agent = create_agent(model, middleware=[OctopusMiddleware(index)], checkpointer=InMemorySaver())
thread = {"configurable": {"thread_id": "1"}}

for turn in CONVERSATION:
    print(f"\nUser: {turn.request}")
    for event in agent.stream({"messages": [("user", turn.request)]}, thread, stream_mode="custom"):
        added = ", ".join(event["added"]) or "none"
        print(f"Bound {len(event['bound'])} of {len(index.capabilities)}. New: {added}")
    print("Agent:", agent.get_state(thread).values["messages"][-1].text)
