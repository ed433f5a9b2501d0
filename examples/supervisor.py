"""A supervisor hands tasks to two workers. Each selects for its task, within its own scope."""

from demo import company
from demo.script import ScriptedModel, Turn
from langchain.agents import create_agent
from langchain.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain.tools import BaseTool, ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from langchain_octopus import OctopusIndex, OctopusMiddleware, Scope

SCOPES = {
    "accounts": Scope(sources=["billing", "crm", "drive"]),
    "office": Scope(sources=["mail", "calendar", "travel"]),
}

# The user names neither a refund nor an email. Only the supervisor's tasks do.
REQUEST = "Harbor Bikes are upset. Please sort it out."
REFUND, REFUNDED = "Refund the payment pay-2.", "They have their 480 euros back."
REPLY, REPLIED = "Reply to the email msg-1 with an apology.", "They have our apology."
SCRIPT = [
    Turn(REQUEST, {"transfer_to_accounts": {"message": REFUND}}, ""),
    Turn(
        REFUND,
        {
            "billing/refund_payment": {"payment_id": "pay-2"},
            "transfer_to_supervisor": {"message": REFUNDED},
        },
        "",
    ),
    Turn(REFUNDED, {"transfer_to_office": {"message": REPLY}}, ""),
    Turn(
        REPLY,
        {
            "mail/reply_to_message": {"message_id": "msg-1", "body": "Sorry! We refunded it."},
            "transfer_to_supervisor": {"message": REPLIED},
        },
        "",
    ),
    Turn(REPLIED, {}, "We refunded them and apologised."),
]


class ScriptedColleague(ScriptedModel):
    """Takes the message of the last handoff as its cue in the script."""

    def _reply(self, messages: list[AnyMessage]) -> AIMessage:
        cued = []
        for message in messages:
            if isinstance(message, ToolMessage) and message.name.startswith("transfer_to_"):
                message = HumanMessage(cued[-1].tool_calls[0]["args"]["message"])
            cued.append(message)
        return super()._reply(cued)


def handoff(agent: str) -> BaseTool:
    """A tool that passes control to `agent`. Selection knows a handoff by its name."""

    @tool(f"transfer_to_{agent}", description=f"Hand over to {agent}, with a task or a report.")
    def transfer(message: str, runtime: ToolRuntime) -> Command:
        arrival = ToolMessage(
            f"Transferred to {agent}.", name=transfer.name, tool_call_id=runtime.tool_call_id
        )
        messages = [*runtime.state["messages"], arrival]
        return Command(goto=agent, update={"messages": messages}, graph=Command.PARENT)

    return transfer


index = OctopusIndex.from_tools(company.records(), executor=company.executor())
model = ScriptedColleague(conversation=SCRIPT)  # or "provider:model"

builder = StateGraph(MessagesState)
builder.add_node("supervisor", create_agent(model, [handoff(name) for name in SCOPES]))
for name, scope in SCOPES.items():
    middleware = [OctopusMiddleware(index, scope=scope)]
    # With checkpointer=True a worker keeps its tools from one handoff to the next.
    worker = create_agent(model, [handoff("supervisor")], middleware=middleware, checkpointer=True)
    builder.add_node(name, worker)
builder.add_edge(START, "supervisor")
team = builder.compile(checkpointer=InMemorySaver())

print("User:", REQUEST)
thread = {"configurable": {"thread_id": "1"}}
for path, mode, chunk in team.stream(
    {"messages": REQUEST}, thread, stream_mode=["custom", "values"], subgraphs=True
):
    if mode == "custom":
        print(f"{path[0]} is offered: {', '.join(chunk['bound'])}")
    elif not path:
        messages = chunk["messages"]
print("Calls:", ", ".join(message.name for message in messages if message.type == "tool"))
print("Supervisor:", messages[-1].text)
