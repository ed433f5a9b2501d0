"""A selection and its reasons, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from langchain_octopus.cli.output import names_by_source, plain, table
from langchain_octopus.index.snapshot import Snapshot
from langchain_octopus.selection.selection import Match, Selection
from langchain_octopus.selection.working_set import WorkingSet

_EXCERPT = 200


def describe_selection(selection: Selection) -> Iterator[RenderableType]:
    """List the intents, the tools chosen and the near misses, each with its reasons."""
    numbers = {intent: str(number) for number, intent in enumerate(selection.intents, 1)}
    yield table("Intents", ((n, plain(text, limit=_EXCERPT)) for text, n in numbers.items()))
    columns = "Tool", ">Chance", ">Intent", "Why"
    for title, style, matches in (
        ("Chosen", "green", selection.chosen),
        ("Near misses", "yellow", selection.near_misses),
    ):
        rows = [
            (m.capability.capability_id, f"{m.score:.1%}", numbers.get(m.intent, ""), _why(m))
            for m in matches
        ]
        yield table(title, rows, *columns, style=style, limit=None)


def _why(match: Match) -> str:
    if not match.reasons:  # a cut chose it, by these scores alone
        scores = {"meaning": match.similarity, "words": match.keyword, "past use": match.experience}
        return ", ".join(f"{name} {value:.2f}" for name, value in scores.items() if round(value, 2))
    reasons = list(match.reasons)[:2]
    if match.needed_by:
        reasons.append(f"needed by {match.needed_by}")
    if match.experience > 0:
        reasons.append("past use")
    features = [f"{name} {value:+.1f}" for name, value in list(match.features.items())[:2]]
    return "; ".join(filter(None, [", ".join(reasons), ", ".join(features)]))


def describe_turn(
    selection: Selection, snapshot: Snapshot, text: str
) -> Iterator[tuple[str, Text]]:
    """List the tools that a turn of a conversation added, kept and evicted."""
    yield f"Turn {selection.turn:<2}", plain(text, "bold", limit=_EXCERPT)
    kept = [c.capability_id for c in selection.bound if c.capability_id not in selection.added]
    for label, style, ids in (
        ("Added", "green", selection.added),
        ("Kept", "", kept),
        ("Evicted", "red", selection.evicted),
    ):
        sources = names_by_source(snapshot.by_id[key] for key in ids).items()
        for source, names in sources:
            line = Text.assemble(plain(source, "bold"), ": ", plain(", ".join(names)), style=style)
            yield label, line
            label = ""  # only the first line has it


def describe_cost(
    selection: Selection, snapshot: Snapshot, working_set: WorkingSet
) -> tuple[str, str]:
    """Compare the bound tools and their tokens with the whole catalog."""
    ids = [capability.capability_id for capability in selection.bound]
    tokens = sum(snapshot.tokens(key, key in working_set.compact) for key in ids)
    whole = sum(snapshot.tokens(key, False) for key in snapshot.by_id)
    tools = f"{len(ids)} of {len(snapshot.by_id):,} tools"
    cost = f"{tools}, about {tokens:,} of {whole:,} tokens"
    if selection.keywords_only:
        cost += "; ranked by keywords alone"
    return "Bound", cost
