"""The conversations that the scorer is fitted on, with the tools needed at each step."""

import json
import random
from dataclasses import dataclass, replace

import numpy as np

from langchain_octopus.evaluation import read_runs
from langchain_octopus.evaluation.replay import experience_from, halves
from langchain_octopus.evaluation.runs import Prompt, Reply
from langchain_octopus.evaluation.steps import to_messages
from langchain_octopus.graph.history import History
from langchain_octopus.selection.turn_input import Task, TurnInput
from tests.benchmarks import common

FAMILIES = {
    "agentdojo": ("agentdojo",),
    "agentdyn": ("agentdyn",),
    "workbench": ("workbench",),
    "tau_airline": ("tau_airline",),
    "livemcp": ("livemcp_runs", "livemcpbench"),
    "bfcl": ("bfcl_live", "bfcl_multi_intent", "bfcl_multi_turn"),
    "metatool": ("metatool",),
    "seal_tools": ("seal_tools",),
    "sgd": ("sgd",),
    "tooltalk": ("tooltalk",),
    "api_bank": ("api_bank",),
}
"""Sets that share tasks, tools or makers are left out together. `everyday` is never fitted on."""

VARIANTS = {
    "plain": 1,
    "hints": 1,
    "experience": 0.6,
    "no sources": 0.3,
    "small scope": 0.15,
    "nothing fits": 0.3,
    "casual": 0.3,
    "casual with hints": 0.3,
    "off topic": 0.2,
    "announced": 0.15,
}
"""The ways in which a set is presented, and the weight of each."""

_SAMPLED = 80
_LARGEST_NARROW_CATALOG = 130
"""A larger catalog has a tool for nearly any question."""
_SMALLEST_SET = 90


@dataclass(frozen=True)
class Episode:
    snapshot: object
    allowed: np.ndarray
    steps: list
    """Each is a `TurnInput`, and the ids needed from then until the user next speaks."""
    past_use: object = None
    weight: float = 1.0
    variant: str = "plain"


def episodes_of(args, name, embeddings):
    """All variants of one set, weighted so that sets of any size count alike."""
    folder = args.bench / name
    index = common.kept_index(args, name, embeddings)
    snapshot = index.snapshot()
    if (folder / "runs.jsonl").exists():
        cases, runs = None, read_runs(folder / "runs.jsonl")[: args.limit]
    else:
        # A case that needs no tool at all may still be on a tool's topic.
        cases = [c for c in common.cases_of(args, name) if any(turn.gold for turn in c.turns)]

    def whole(snapshot, part=slice(None), past_use=None):
        rows = np.arange(len(snapshot.capabilities))
        steps_of, items = (_case_steps, cases) if cases else (_run_steps, runs)
        return [Episode(snapshot, rows, steps_of(i, snapshot), past_use) for i in items[part]]

    variants = {"plain": whole(snapshot)}
    if (folder / "hints.json").exists():
        hinted = common.kept_index(args, name, embeddings, hints=folder / "hints.json")
        variants["hints"] = whole(hinted.snapshot())
    if cases:
        recorded_turns, rest = halves(cases)
        with experience_from(index, recorded_turns) as experience:
            past_use = experience.usage(snapshot, None)
        variants["experience"] = whole(snapshot, slice(-len(rest), None), past_use)
    if name not in common.GROUPS["single"]:
        bare = common.kept_index(args, name, embeddings, with_sources=False)
        variants["no sources"] = whole(bare.snapshot(), slice(None, None, 3))

    chance = random.Random(name)
    openings = [episode.steps[0] for episode in variants["plain"] if episode.steps[0][1]]
    sample = chance.sample(openings, min(len(openings), _SAMPLED))
    if "hints" in variants:
        variants |= _casual(args, name, embeddings, snapshot, chance)
        sample += [episode.steps[0] for episode in variants["casual"][:_SAMPLED]]
    variants |= _narrowed(snapshot, sample, chance)
    if len(snapshot.capabilities) <= _LARGEST_NARROW_CATALOG:
        variants["off topic"] = _off_topic(args, variants, chance)
    if cases:
        variants["announced"] = _announced(snapshot, sample, chance)

    # Single requests have one step each, and would otherwise count for little.
    importance = 2 if name in common.GROUPS["single"] else 1
    for variant, episodes in variants.items():
        size = max(len(episodes), 1 if variant == "announced" else _SMALLEST_SET)
        weight = importance * VARIANTS[variant] / size
        yield from (replace(episode, weight=weight, variant=variant) for episode in episodes)


def _names(snapshot, ids):
    return [snapshot.by_id[key].bound_name for key in ids]


def _case_steps(case, snapshot):
    steps, called, assistant = [], (), ""
    for turn in case.turns:
        turn_input = TurnInput(
            called=_names(snapshot, called), assistant=assistant, request=turn.user
        )
        steps.append((turn_input, turn.gold))
        called = turn.gold if turn.called is None else turn.called
        assistant = turn.assistant or ""
    return steps


def _run_steps(run, snapshot):
    messages = list(to_messages(run, snapshot))
    steps, seen = [], None
    for position, message in enumerate(run.messages):
        if not isinstance(message, Reply):
            continue
        history = History(messages[:position], snapshot.by_name)
        turn_input, _ = history.since([seen], turns=1)
        seen = history.last_mark
        needed = []
        for later in run.messages[position:]:
            if isinstance(later, Prompt):
                break
            needed += later.needed if isinstance(later, Reply) else []
        steps.append((turn_input[-1], needed))
    return steps


def _casual(args, name, embeddings, snapshot, chance):
    """One example of each tool's hint as a request, without hints and with the other examples."""
    hints = json.loads((args.bench / name / "hints.json").read_bytes())
    steps = []
    for key, hint in hints.items():
        if key in snapshot.by_id and hint["examples"]:
            request = hint["examples"].pop(chance.randrange(len(hint["examples"])))
            steps.append((TurnInput(request=request), [key]))
    chance.shuffle(steps)
    path = args.work / f"{name}-other-examples.json"
    path.write_text(json.dumps(hints), encoding="utf-8")
    hinted = common.kept_index(args, name, embeddings, hints=path).snapshot()
    rows = np.arange(len(snapshot.capabilities))
    return {
        "casual": [Episode(snapshot, rows, [step]) for step in steps],
        "casual with hints": [Episode(hinted, rows, [step]) for step in steps],
    }


def _off_topic(args, variants, chance):
    """Trivia and chat, for which no tool is needed."""
    lines = (args.bench / "nothing" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [row["question"] for row in map(json.loads, lines) if row["kind"] != "utility"]
    catalogs = [variants[name][0] for name in ("plain", "hints", "no sources") if name in variants]
    return [
        replace(chance.choice(catalogs), steps=[(TurnInput(request=question), [])])
        for question in questions
    ]


def _narrowed(snapshot, openings, chance):
    """Scopes of 3 to 150 tools of other sources, with the needed tools and without."""
    variants = {"small scope": [], "nothing fits": []}
    for turn_input, needed in openings:
        rows = [snapshot.row_of[key] for key in needed]
        others = np.flatnonzero(~np.isin(snapshot.groups, snapshot.groups[rows])).tolist()
        if others:
            others = chance.sample(others, min(int(3 * 50 ** chance.random()), len(others)))
            scope = np.unique(others + rows)
            variants["small scope"].append(Episode(snapshot, scope, [(turn_input, needed)]))
            variants["nothing fits"].append(
                Episode(snapshot, np.unique(others), [(turn_input, [])])
            )
    return variants


def _announced(snapshot, openings, chance):
    """Long tasks made of unrelated requests, each announced one step ahead.

    The logged runs have no todo lists or handoffs, and their models seldom say what comes next.
    """
    rows, episodes = np.arange(len(snapshot.capabilities)), []
    for start in range(0, len(openings), 8):
        steps = [openings[start]]
        for turn_input, needed in openings[start + 1 : start + 8]:
            announcement = chance.choice(
                [
                    {"tasks": [Task(turn_input.request)]},
                    {"plan": f"Next: {turn_input.request}"},
                    {"results": [f"Next: {turn_input.request}"]},
                ]
            )
            called = _names(snapshot, steps[-1][1])
            steps.append((TurnInput(called=called, **announcement), needed))
        episodes.append(Episode(snapshot, rows, steps))
    return episodes
