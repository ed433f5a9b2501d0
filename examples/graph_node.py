"""Select tools in a graph of your own: select -> model -> tools -> select."""

from demo import company
from demo.script import ScriptedModel
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition

from langchain_octopus import OctopusIndex, OctopusState, OctopusToolSelector

index = OctopusIndex.from_tools(company.records(), executor=company.executor())
selector = OctopusToolSelector(index)
model = ScriptedModel()  # or any chat model that can call tools


def call_model(state: OctopusState) -> dict:
    return {"messages": [selector.bind(model, state).invoke(state["messages"])]}


builder = StateGraph(OctopusState)
builder.add_node("select", selector)
builder.add_node("model", call_model)
builder.add_node("tools", selector.tool_node())
builder.add_edge(START, "select")
builder.add_edge("select", "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "select")
graph = builder.compile()

request = "Find the email from Harbor Bikes and pull up their May invoice."
state = graph.invoke({"messages": [("user", request)]})

print(f"Catalog: {len(index.capabilities)} tools")
print("Bound:", ", ".join(tool.name for tool in selector.active_tools(state)))
for message in state["messages"]:
    if message.text:
        print(f"{message.name or message.type}: {message.text[:90]}")
