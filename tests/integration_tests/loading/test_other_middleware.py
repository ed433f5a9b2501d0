import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelFallbackMiddleware,
    SummarizationMiddleware,
    ToolSearchMiddleware,
    wrap_model_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import AIMessage, trim_messages
from pydantic import BaseModel

from langchain_octopus import OctopusMiddleware, Scope
from langchain_octopus.graph.loading.provider_search import warn_of_late_search
from tests.integration_tests.loading.wire import FIFTEEN_TURNS, Thread, breaks
from tests.support.chat import ScriptedModel
from tests.support.studio import CATALOG, SOURCE_OF, studio_tools


@pytest.fixture
def surface():
    return "middleware"


@pytest.mark.parametrize("loading", ["inline", "rebind", "dispatch"])
def test_prompt_caching_after_ours_marks_the_end_of_the_array(server, index, loading):
    caching = AnthropicPromptCachingMiddleware(unsupported_model_behavior="raise")
    model = server.model("anthropic", inline=True)
    thread = Thread(server, model, index, after=[caching], loading=loading)
    for text, tool in FIFTEEN_TURNS[:6]:
        thread.say(text, tool)
    for request in server.requests:
        assert "cache_control" in request.body["tools"][-1]
        assert "cache_control" in request.body
        assert request.text.count("cache_control") == 3  # the API allows four
    assert bool(breaks(server.requests)) == (loading == "rebind")


def test_prompt_caching_before_ours_still_caches_the_conversation(server, index):
    model = server.model("anthropic", inline=True)
    thread = Thread(server, model, index, before=[AnthropicPromptCachingMiddleware()])
    for text, tool in FIFTEEN_TURNS[:4]:
        assert "cache_control" in thread.say(text, tool).body
    assert breaks(server.requests) == []


def test_a_cache_marker_never_moves_into_a_message(server, index):
    model, after = server.model("anthropic", inline=True), [AnthropicPromptCachingMiddleware()]
    thread = Thread(server, model, index, after=after, find_tools=False)
    thread.say("Reserve the kiln")
    request = thread.say("Book a taxi")
    assert request.added
    assert "cache_control" not in str(request.turns)


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_fallback_gets_no_block_of_another_provider(start, server, side):
    thread = start(**{side: [ModelFallbackMiddleware(server.model("openai"))]})
    thread.say("Reserve the kiln")
    thread.send({"messages": [("user", "Book a taxi")]}, 500, "Done.")
    thread.say("Thanks")
    first, failed, fallback, back = server.requests
    assert "book_taxi" in failed.added
    assert "book_taxi" in fallback.tools
    assert [turn["role"] for turn in fallback.turns] == ["system", "user", "assistant", "user"]
    assert back.extends(first)
    assert "book_taxi" in back.added


@pytest.mark.parametrize("loading", ["inline", "dispatch"])
def test_middleware_after_ours_can_still_filter_tools(start, loading):
    @wrap_model_call
    def no_taxis(request, handler):
        return handler(request.override(tools=[t for t in request.tools if t.name != "book_taxi"]))

    request = start(after=[no_taxis], loading=loading).say("Book a taxi and order clay")
    assert "order_clay" in request.text
    assert "book_taxi" not in request.text


def test_a_summary_keeps_the_working_set_and_sheds_the_rest(start, server):
    summary = SummarizationMiddleware(
        ScriptedModel(), trigger=("messages", 44), keep=("messages", 3)
    )
    thread = start(before=[summary])
    for text, tool in FIFTEEN_TURNS:
        first = thread.say(text, tool)
        assert tool is None or tool in first.added
    [summarised] = breaks(server.requests)
    before, after = server.requests[summarised - 1 : summarised + 1]
    assert len(after.turns) < len(before.turns)
    assert "reserve_kiln" in before.added.keys() - after.added.keys()


@pytest.mark.parametrize("side", ["before", "after"])
def test_trimming_a_request_keeps_the_tools_in_use_and_no_others(start, side):
    @wrap_model_call
    def trim(request, handler):
        last = trim_messages(request.messages, max_tokens=3, token_counter=len, start_on="human")
        return handler(request.override(messages=last))

    thread = start(**{side: [trim]})
    for text in ("Reserve the kiln", "Thanks", "Great"):
        request = thread.say(text)
    assert 'Reserve the kiln"' not in request.text
    assert "reserve_kiln" in request.added
    for text, tool in FIFTEEN_TURNS[3:-1]:
        request = thread.say(text)
        assert tool in request.added
    assert "reserve_kiln" not in request.added


@pytest.mark.parametrize("loading", ["inline", "dispatch"])
def test_structured_output_stays_in_the_array(server, index, provider, loading):
    class Booking(BaseModel):
        """The booking."""

        reference: str

    server.replies.append(("Booking", {"reference": "A7"}))
    agent = create_agent(
        server.model(provider, inline=True),
        middleware=[OctopusMiddleware(index, loading=loading)],
        response_format=ToolStrategy(Booking),
    )
    assert agent.invoke({"messages": "Book a taxi"})["structured_response"].reference == "A7"
    assert "Booking" in server.requests[0].tools
    assert "book_taxi" in str(server.requests[0].turns)


@pytest.mark.filterwarnings("ignore:.*is in beta")
class TestTheProvidersOwnSearch:
    @pytest.fixture
    def searching(self, start):
        tools = studio_tools()
        search = ToolSearchMiddleware(searchable_tools=tools, loading="native")
        return lambda **options: start(tools=tools, before=[search], **options)

    def test_selected_tools_are_loaded_and_the_rest_can_be_found(self, searching, server):
        thread = searching()
        for text, tool in FIFTEEN_TURNS[:6]:
            first = thread.say(text, tool)
            assert tool is None or tool in first.visible
        assert breaks(server.requests) == []
        assert all(first.tools[name]["defer_loading"] for name in SOURCE_OF)
        assert "play_music" not in first.visible
        assert "defer_loading" not in str(first.turns)

    def test_rebinding_stops_deferring_what_it_selects(self, searching):
        request = searching(loading="rebind").say("Book a taxi")
        assert request.tools.keys() >= SOURCE_OF.keys()
        assert "book_taxi" in request.visible
        assert "play_music" not in request.visible

    def test_it_cannot_find_what_the_scope_forbids(self, searching):
        thread = searching(scope=Scope(exclude=["payroll/*"]))
        request = thread.say("Book a taxi", "play_music", "run_payroll")
        assert not any(name in request.text for name, *_ in CATALOG["payroll"])
        assert [result.status for result in thread.results] == ["success", "error"]

    def test_what_it_found_earlier_goes_when_the_scope_narrows(self, searching, provider):
        names = ["run_payroll", "play_music"]
        references = [{"type": "tool_reference", "tool_name": name} for name in names]
        result = {"type": "tool_search_tool_search_result", "tool_references": references}
        found = {
            "anthropic": {"type": "tool_search_tool_result", "tool_use_id": "s", "content": result},
            "openai": {
                "type": "tool_search_output",
                "id": "s",
                "tools": [{"type": "function", "name": name} for name in names],
            },
        }[provider]
        reply = AIMessage([found, {"type": "text", "text": "Which one?"}])
        thread = searching(scope=Scope(exclude=["payroll/*"]))
        request = thread.send({"messages": [("user", "Hi"), reply, ("user", "Thanks")]}, "Done.")
        assert "play_music" in str(request.turns)
        assert "run_payroll" not in request.text

    def test_the_wrong_order_is_logged(self, start, caplog):
        warn_of_late_search.cache_clear()
        tools = studio_tools()
        search = ToolSearchMiddleware(searchable_tools=tools, loading="native")
        start(tools=tools, after=[search]).say("Book a taxi", "book_taxi")
        assert caplog.text.count("List ToolSearchMiddleware before OctopusMiddleware") == 1
