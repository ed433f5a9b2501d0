"""Select tools for a loop of your own, with any model SDK. The host runs the tools."""

from demo import company
from demo.script import CONVERSATION

from langchain_octopus import Octopus, OctopusIndex

octopus = Octopus(OctopusIndex.from_tools(company.records()))

reply, called = "", []
for turn in CONVERSATION[:3]:
    # The last reply gives "yes" its meaning, and the tools that were called stay bound.
    result = octopus.retrieve_result(turn.request, session_id="c1", assistant=reply, called=called)
    definitions = [
        {"name": t["bound_name"], "description": t["description"], "parameters": t["input_schema"]}
        for t in result.tools
    ]

    # Here you would send `definitions` to your model, and run the calls that it makes.
    reply, called = turn.answer, [key for key in turn.calls if key in result.tool_ids]

    print(f"Turn {result.turn}: {turn.request}")
    print("  offered:", ", ".join(definition["name"] for definition in definitions))
    print("  called:", ", ".join(called))

octopus.delete_session("c1")
print("After deletion:", octopus.get_session("c1")["active_tool_ids"])
