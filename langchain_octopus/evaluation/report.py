"""What an evaluation found."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

RANK_DEPTH = 100
"""How far down the ranking a missed tool is looked for."""


class Report(BaseModel):
    """What the reports on cases and on runs share."""

    model_config = ConfigDict(frozen=True)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain JSON."""
        return self.model_dump(mode="json")


class MissedTool(BaseModel):
    """A tool that a turn needed and did not get."""

    model_config = ConfigDict(frozen=True)

    capability_id: str
    rank: int | None
    """From 1, for the turn's message on its own. `None` if it is not in the first 100."""
    score: float | None
    """The score that goes with `rank`."""
    near_miss: bool
    """Whether, within the conversation, it was among the best few that were not bound."""


class Miss(BaseModel):
    """A turn that lacked a tool, and why."""

    model_config = ConfigDict(frozen=True)

    case_id: str
    """The `id` of its case."""
    turn: int
    """From 1."""
    user: str
    missing: tuple[MissedTool, ...]
    intents: tuple[str, ...]
    bound: tuple[str, ...]
    """The ids that were bound instead."""


class ExperienceReport(BaseModel):
    """What to set beside the measures of a run with experience."""

    model_config = ConfigDict(frozen=True)

    recorded_count: int
    """The turns of the first half of the cases that were recorded."""
    complete_without: float
    bound_without: float
    churn_without: float | None
    unrecorded_count: int
    """The scored turns none of whose gold tools was ever recorded."""
    unrecorded_complete: float | None
    unrecorded_complete_without: float | None


class CurvePoint(BaseModel):
    """The measures of the cases at one threshold, with `bind_all_under=0`."""

    model_config = ConfigDict(frozen=True)

    min_probability: float
    complete: float
    bound: float
    churn: float | None


class EvaluationReport(Report):
    """The measures of one index and policy on cases. Shares run from 0 to 1."""

    tool_count: int
    case_count: int
    turn_count: int
    scored_count: int
    """The turns with gold, over which `complete`, `bound` and `bound_tokens` are taken."""
    miss_count: int
    complete: float
    """The share of turns in which every gold tool was bound."""
    bound: float
    """The mean number of tools bound."""
    bound_tokens: float
    """The mean of their definitions' estimated tokens, as bound: in full or compact."""
    catalog_tokens: int
    """The same estimate for binding every tool."""
    churn: float | None
    """The share of later turns whose list differs from the turn before; `None` without any."""
    latency_median_ms: float
    latency_p95_ms: float
    misses: tuple[Miss, ...]
    """The worst: those that lack the most tools, then the largest share of their gold."""
    experience: ExperienceReport | None = None
    """If asked for. The other measures are then of the second half of the cases, with it."""
    curve: tuple[CurvePoint, ...] = ()
    """If asked for. From the highest threshold, which binds the fewest tools, to the lowest."""


class RunMiss(BaseModel):
    """A step of a run at which the model had to search, and why."""

    model_config = ConfigDict(frozen=True)

    run_id: str
    message: int
    """The place of the assistant's message in the run, from 0."""
    user: str
    """The user's last message before it."""
    missing: tuple[MissedTool, ...]
    unfound: tuple[str, ...]
    """The missing ids that a search for their names did not bind either."""
    intents: tuple[str, ...]
    bound: tuple[str, ...]
    """The ids that were bound instead."""


class RunsCurvePoint(BaseModel):
    """The measures of the runs at one threshold, with `bind_all_under=0`."""

    model_config = ConfigDict(frozen=True)

    min_probability: float
    clean: float
    offered: float
    searches: float
    churn: float | None


class Bill(BaseModel):
    """What the runs would cost with one way of giving an agent its tools."""

    model_config = ConfigDict(frozen=True)

    tokens: float
    """Input tokens a run, each weighted by its price in the simulated cache."""
    ratio: float
    """`tokens` over that of binding everything. Above 1, binding everything is cheaper."""
    clean: float
    offered: float
    searches: float


class BillReport(BaseModel):
    """The bills of the same runs through `create_agent`. No provider is called."""

    model_config = ConfigDict(frozen=True)

    cache: Literal["simulated"] = "simulated"
    """Says that the prompt cache was not a real provider's."""
    everything: Bill
    """Every tool in every request."""
    inline: Bill
    """`OctopusMiddleware`, on a model that takes tools in mid-conversation."""
    rebind: Bill
    """`OctopusMiddleware`, on any other model."""
    dispatch: Bill
    """`OctopusMiddleware(loading="dispatch")`."""
    tool_search: Bill
    """LangChain's `ToolSearchMiddleware`."""
    tool_search_dispatch: Bill
    """`ToolSearchMiddleware(loading="dispatch")`."""


class RunsReport(Report):
    """The measures of one index and policy on logged runs. Shares run from 0 to 1."""

    tool_count: int
    run_count: int
    scored_count: int
    """The runs that call the catalog, over which `clean`, `offered` and `searches` are taken."""
    step_count: int
    """The assistant messages. The node runs before each."""
    miss_count: int
    """The steps that lacked a tool."""
    clean: float
    """The share of runs that needed no search."""
    offered: float
    """The tools bound when the catalog is called, before any search: a run's mean, then theirs."""
    searches: float
    """The mean number of `find_tools` calls in a run: one for each missing tool."""
    churn: float | None
    """The share of later model calls whose list differs from the one before; `None` without any."""
    latency_median_ms: float
    latency_p95_ms: float
    misses: tuple[RunMiss, ...]
    """The worst: those that a search did not mend, then those that lack the most tools."""
    curve: tuple[RunsCurvePoint, ...] = ()
    """From the highest threshold, which offers the fewest tools, to the lowest."""
    bill: BillReport | None = None
    """What the runs would cost, unless that was turned off."""
