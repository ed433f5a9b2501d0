"""One agent and one index, with different tools for each user."""

from dataclasses import dataclass

from demo import company
from demo.script import ScriptedModel, Turn
from langchain.agents import create_agent

from langchain_octopus import OctopusIndex, OctopusMiddleware, Scope

SCOPES = {
    "accountant": Scope(sources=["billing", "mail"]),
    "auditor": Scope(sources=["billing"], read_only=True),
    "recruiter": Scope(sources=["hr", "calendar"]),
}


@dataclass
class User:
    role: str  # from your sign-in, never from the conversation


request = "Refund the second payment from Harbor Bikes."
refund = Turn(request, {"billing/refund_payment": {"payment_id": "pay-2"}}, "Refunded.")

index = OctopusIndex.from_tools(company.records(), executor=company.executor())
middleware = OctopusMiddleware(index, scope=lambda runtime: SCOPES[runtime.context.role])
agent = create_agent(
    ScriptedModel(conversation=[refund]), middleware=[middleware], context_schema=User
)

# The model searches with find_tools for a tool that it lacks. Scope limits that search too.
for role in SCOPES:
    for mode, chunk in agent.stream(
        {"messages": [("user", request)]}, context=User(role), stream_mode=["custom", "values"]
    ):
        if mode == "custom":
            bound = chunk["bound"]
        else:
            answer = chunk["messages"][-1].text
    print(f"{role} is offered: {', '.join(bound) or 'nothing'}")
    print(f"{role} is told: {answer}\n")
