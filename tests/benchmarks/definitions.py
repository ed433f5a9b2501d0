"""How real definitions fare: repairs, binding, compact views and quarantine."""

from collections import Counter
from itertools import islice

from jsonschema import Draft202012Validator

from langchain_octopus.index.generation import Trust
from langchain_octopus.index.trust.quarantine import screen
from langchain_octopus.schema import render
from langchain_octopus.schema.names import assign_names
from langchain_octopus.schema.records import read_record
from langchain_octopus.sources.descriptors import describe
from tests.benchmarks.common import arguments, note, table, tools_of, write_results
from tests.support.providers import PROVIDERS, provider_server

BATCH = 128
COLUMNS = ("tools", "valid", "repaired", "rejected", "meta-valid", *PROVIDERS, "quarantined")
META = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def sent(server, model, tools):
    """How many of `tools` reach the server. One that the client refuses fails its batch."""
    count, rest = 0, iter(tools)
    while batch := list(islice(rest, BATCH)):
        server.replies[:] = ["Done."]
        try:
            model.bind_tools(batch).invoke("Hello")
        except Exception as error:
            note(f"The batch from {batch[0].name} failed: {error!r:.200}")
        else:
            count += len(server.requests.pop().tools.keys() & {tool.name for tool in batch})
    return count


def measure(records, server, models):
    read = [read_record(record) for record in records]
    names = assign_names([c for c in read if not c.reasons], {})
    usable = [
        c.model_copy(update={"bound_name": names[c.capability_id]}) for c in read if not c.reasons
    ]
    valid = sum(c.status == "valid" and c.bound_name == c.name for c in usable)
    flagged = {c.capability_id: c.reasons for c in screen(usable, Trust(), {})[0] if c.reasons}
    tools = [describe(capability, (), None) for capability in usable]
    return {
        "tools": len(read),
        "valid": valid,
        "repaired": len(usable) - valid,
        "rejected": len(read) - len(usable),
        "meta-valid": sum(META.is_valid(c.input_schema) for c in usable),
        **{provider: sent(server, model, tools) for provider, model in models.items()},
        "quarantined": len(flagged),
        **{view: sum(render(c, view).tokens for c in usable) for view in ("full", "compact")},
        "reasons": flagged | {c.capability_id: c.reasons for c in read if c.reasons},
    }


def main():
    args = arguments("definitions", __doc__).parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    with provider_server() as server:
        models = {provider: server.model(provider) for provider in PROVIDERS}
        sets = {
            path.parent.name: measure(
                tools_of(args, path.parent.name)[: args.limit], server, models
            )
            for path in sorted(args.bench.glob("*/tools.jsonl"))
        }
    total = Counter()
    for counts in sets.values():
        total.update({key: counts[key] for key in (*COLUMNS, "full", "compact")})
    rows = [
        [name, *(f"{row[key]:,}" for key in COLUMNS), f"{1 - row['compact'] / row['full']:.1%}"]
        for name, row in (sets | {"all": total}).items()
    ]
    reasons = [
        [name, ascii(key), "; ".join(why)]
        for name, row in sets.items()
        for key, why in row["reasons"].items()
    ]
    tables = table(["set", *COLUMNS, "compact saves"], rows), table(["set", "id", "why"], reasons)
    write_results(args, {"sets": sets}, tables, ["langchain-openai", "langchain-anthropic"])


if __name__ == "__main__":
    main()
