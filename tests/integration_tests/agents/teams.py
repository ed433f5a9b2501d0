"""Deep agents and supervisors, built as docs/agents.md says."""

from deepagents import create_deep_agent
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langchain_octopus import OctopusMiddleware, OctopusToolSelector, Scope
from tests.support.chat import ScriptedModel, call
from tests.support.docs import ROOT, python_blocks
from tests.support.graphs import Conversation, build_graph

# Both are too large to be bound whole, and they overlap.
SCOPES = {"accounts": Scope(exclude=["mail/*"]), "office": Scope(exclude=["billing/*"])}


def deep_agent(middleware, *, sync=True, model=None, **options):
    model = model or ScriptedModel()
    agent = create_deep_agent(model, middleware=middleware, checkpointer=InMemorySaver(), **options)
    return Conversation(agent, model, sync=sync)


def subagent(kind, model, middleware):
    """A subagent named after its kind, with `middleware` where that kind takes it."""
    named = {"name": kind, "description": "Helps."}
    return {
        "general-purpose": {**GENERAL_PURPOSE_SUBAGENT, "model": model, "middleware": middleware},
        "declared": {**named, "model": model, "middleware": middleware},
        "forked": {**named, "model": model, "mode": "fork"},
        "compiled": {**named, "runnable": create_agent(model, middleware=middleware)},
    }[kind]


def handoff(agent):
    """The tool that docs/agents.md shows."""
    blocks = python_blocks(ROOT / "docs" / "agents.md")
    names = {}
    exec(next(block for block in blocks if "def handoff" in block), names)
    return names["handoff"](agent)


class Team(Conversation):
    """A conversation with a supervisor. `keep` is its workers' `checkpointer`."""

    def __init__(
        self,
        index,
        *,
        surface="middleware",
        state=MessagesState,
        keep=None,
        sync=True,
        workers=None,
    ):
        self.workers = workers or {name: ScriptedModel() for name in SCOPES}
        supervisor, back = ScriptedModel(), [handoff("supervisor")]
        builder = StateGraph(state).add_edge(START, "supervisor")
        builder.add_node("supervisor", create_agent(supervisor, list(map(handoff, self.workers))))
        for name, model in self.workers.items():
            if surface == "node":
                selector = OctopusToolSelector(index, scope=SCOPES[name])
                worker = build_graph(model, selector, keep, tools=back)
            else:
                middleware = [OctopusMiddleware(index, scope=SCOPES[name])]
                worker = create_agent(model, back, middleware=middleware, checkpointer=keep)
            builder.add_node(name, worker)
        super().__init__(builder.compile(checkpointer=InMemorySaver()), supervisor, sync=sync)

    def assign(self, worker, task, *tools):
        """Script one handoff, the worker's calls and the way back."""
        self.model.script.append(call(f"transfer_to_{worker}", message=task))
        report = call("transfer_to_supervisor", message="Done.")
        self.workers[worker].script += [*map(call, tools), report]
