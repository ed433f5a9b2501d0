"""A deep agent whose subagents stay within scope. It needs `pip install deepagents`."""

from deepagents import create_deep_agent
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
from demo import company
from demo.script import ScriptedModel, Turn

from langchain_octopus import OctopusIndex, OctopusMiddleware, Scope

TASK = "Refund the second payment from Harbor Bikes."
refund = Turn(TASK, {"billing/refund_payment": {"payment_id": "pay-2"}}, "Refunded.")
turns = [
    Turn(f"Ask {name}.", {"task": {"subagent_type": name, "description": TASK}}, "I have asked.")
    for name in ("general-purpose", "accountant")
]
model = ScriptedModel(conversation=[*turns, refund])  # or "provider:model"

index = OctopusIndex.from_tools(company.records(), executor=company.executor())
read_only = OctopusMiddleware(index, scope=Scope(read_only=True))
billing = OctopusMiddleware(index, scope=Scope(sources=["billing"]))

# The catalog is not passed as tools=, which any subagent without our middleware would run freely.
agent = create_deep_agent(
    model,
    middleware=[read_only],
    subagents=[
        # The built-in subagent of this name does not inherit our middleware.
        {**GENERAL_PURPOSE_SUBAGENT, "middleware": [read_only]},
        {"name": "accountant", "description": "Invoices and refunds.", "middleware": [billing]},
    ],
)

for turn in turns:
    print(f"\nUser: {turn.request}")
    for path, mode, chunk in agent.stream(
        {"messages": turn.request}, stream_mode=["custom", "values"], subgraphs=True
    ):
        if path and mode == "custom":
            print("The subagent is offered:", ", ".join(chunk["bound"]))
        elif path:
            report = chunk["messages"][-1].text
    print("The subagent reports:", report)
