import json

from langchain_core.callbacks import BaseCallbackHandler

from langchain_octopus import OctopusToolSelector, SelectionPolicy
from tests.support.chat import call

TAXI = {"messages": [("user", "Book a taxi")]}


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def on_custom_event(self, name, data, **details):
        assert name == "octopus_selection"
        self.events.append(data)


async def test_a_selection_is_streamed_once_a_turn(start):
    chat = start()
    chat.model.script += [call("book_taxi")]
    if chat.sync:
        (event,) = chat.graph.stream(TAXI, chat.config, stream_mode="custom")
    else:
        (event,) = [e async for e in chat.graph.astream(TAXI, chat.config, stream_mode="custom")]
    assert json.loads(json.dumps(event)) == event
    assert (event["type"], event["intents"]) == ("octopus_selection", ["Book a taxi"])
    assert event["chosen"][0]["name"] == "book_taxi"
    assert event["chosen"][0]["score"] > 0
    assert "elapsed_ms" in event


async def test_astream_events_shows_the_selection_and_one_run_of_the_tool(start):
    chat = start()
    chat.model.script += [call("book_taxi")]
    events = [(e["event"], e["name"]) async for e in chat.graph.astream_events(TAXI, chat.config)]
    assert events.count(("on_custom_event", "octopus_selection")) == 1
    assert events.count(("on_tool_start", "book_taxi")) == 1


async def test_callbacks_hear_what_was_retained_and_evicted(start):
    chat, listener = start(policy=SelectionPolicy(max_active=1)), Listener()
    chat.config["callbacks"] = [listener]
    for text in ("Book a taxi", "thanks", "Order clay"):
        await chat.say(text)
    for event, key in zip(listener.events, ("added", "retained", "evicted"), strict=True):
        assert "taxi/book_taxi" in event[key]


async def test_callbacks_hear_a_selector_outside_a_graph(index):
    selector, listener = OctopusToolSelector(index), Listener()
    selector.invoke(TAXI, {"callbacks": [listener]})
    await selector.ainvoke(TAXI, {"callbacks": [listener]})
    assert len(listener.events) == 2
