"""A host in a fresh process. It prints, as JSON, what each of its steps loaded.

Usage: python -m tests.support.cold_host FOLDER
"""

import json
import os
import sys
from pathlib import Path

from langchain.agents import create_agent

from langchain_octopus import (
    Octopus,
    OctopusIndex,
    OctopusMiddleware,
    OctopusRetriever,
    OctopusToolSelector,
    warm_up,
)
from tests.support.chat import ScriptedModel

REQUEST = "Book a taxi to the station, and email me the receipt"
FOLDER = sys.argv[1]
loads = []


def note_load(event, arguments):
    # Every turn reads the pointer to the newest generation, which is no loading.
    if event in ("import", "open") and arguments[0] != str(Path(FOLDER, "octopus.json")):
        loads.append(str(arguments[0]))


def note_sessions():
    import onnxruntime

    def open_session(*arguments, real=onnxruntime.InferenceSession, **options):
        loads.append("an ONNX session")
        return real(*arguments, **options)

    onnxruntime.InferenceSession = open_session


def loaded_by(step):
    loads.clear()
    step()
    return list(loads)


def select_in_every_way():
    assert Octopus(index).retrieve(REQUEST)
    assert OctopusRetriever(index=index).invoke(REQUEST)
    assert OctopusToolSelector(index).invoke({"messages": [("user", REQUEST)]})
    model = ScriptedModel()
    create_agent(model, middleware=[OctopusMiddleware(index)]).invoke({"messages": REQUEST})
    assert "book_taxi" in model.offered[0]


def idle() -> None:
    """Do nothing."""


# What LangChain loads for any agent is not ours to warm up.
create_agent(ScriptedModel(), [idle]).invoke({"messages": REQUEST})
sys.addaudithook(note_load)
index = OctopusIndex(index_path=FOLDER)
seen = {"warm_up": loaded_by(lambda: warm_up(index))}
note_sessions()
seen["selection"] = loaded_by(select_in_every_way)

if os.fork():
    os.wait()
else:
    seen["warm_up_in_worker"] = loaded_by(lambda: warm_up(index))
    seen["selection_in_worker"] = loaded_by(select_in_every_way)
    print(json.dumps(seen))
