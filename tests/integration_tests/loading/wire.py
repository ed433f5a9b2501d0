"""A conversation with a provider's real client, seen from the server."""

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from langchain_octopus import OctopusMiddleware, OctopusToolSelector
from tests.support.graphs import build_graph
from tests.support.providers import added_by

FIFTEEN_TURNS = [
    ("Reserve the kiln for Friday", "reserve_kiln"),
    ("How hot is the kiln right now?", "get_kiln_temperature"),
    ("Thanks!", None),
    ("Book a taxi to the station", "book_taxi"),
    ("What will the fare be?", "get_fare"),
    ("Pay the staff their salaries for May", "run_payroll"),
    ("Fetch Ada's payslip", "get_payslip"),
    ("Order ten bags of clay", "order_clay"),
    ("Enrol Bo in the pottery class", "enrol_student"),
    ("Create an invoice for Bo", "create_invoice"),
    ("Print a shipping label for the vase", "print_label"),
    ("Dim the lights in the hall", "dim_lights"),
    ("What's the weather in Oslo?", "get_weather"),
    ("Merge pull request 7", "github_merge_pull_request"),
    ("Cancel Friday's firing", "cancel_firing"),
]


class Thread:
    """One thread of the node's graph, or of an agent with middleware `before` and `after` ours."""

    def __init__(self, server, model, index, surface="middleware", *, saver=None, **options):
        self.server, self.config = server, {"configurable": {"thread_id": "1"}}
        self.saver = InMemorySaver() if saver is None else saver
        before, after, tools = (options.pop(key, ()) for key in ("before", "after", "tools"))
        if surface == "node":
            selector = OctopusToolSelector(index, **options)
            self.graph = build_graph(model, selector, self.saver, tools=tools)
        else:
            middleware = [*before, OctopusMiddleware(index, **options), *after]
            self.graph = create_agent(
                model,
                tools,
                system_prompt="Be brief.",
                middleware=middleware,
                checkpointer=self.saver,
            )

    def say(self, text, *calls, **options):
        """Run a turn in which the model makes `calls`, and give its first request."""
        replies = [(call, {}) if isinstance(call, str) else call for call in calls if call]
        return self.send({"messages": [("user", text)]}, *replies, "Done.", **options)

    def send(self, update, *replies, config=None, **options):
        first = len(self.server.requests)
        self.server.replies.extend(replies)
        self.output = self.graph.invoke(update, config or self.config, **options)
        return self.server.requests[first]

    @property
    def results(self):
        return [message for message in self.output["messages"] if message.type == "tool"]


def breaks(requests):
    """The positions of the requests that do not extend the one before."""
    return [at for at in range(1, len(requests)) if not requests[at].extends(requests[at - 1])]


def assert_well_placed(request):
    """The providers' rules: after a user's turn or a result, and before a reply or the end."""
    turns = [turn for turn in request.turns if added_by(turn) or turn.get("role") != "system"]
    for at, turn in enumerate(turns):
        if not added_by(turn):
            continue
        assert at > 0
        before, after = turns[at - 1], turns[at + 1 : at + 2]
        assert before.get("role") == "user" or before["type"] == "function_call_output"
        assert all(t.get("role") == "assistant" or t["type"] == "function_call" for t in after)
        assert turn["role"] == ("developer" if "tools" in turn else "system")
    assert any(not tool.get("defer_loading") for tool in request.tools.values())
    if "tool_definition" in request.text:
        assert "inline-tools" in request.betas
